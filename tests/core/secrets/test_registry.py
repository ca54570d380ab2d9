import base64
import json
import os
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.secrets.files.file_names import is_secret_file, suspects
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.policy import Policy

VALUE = "zq81-hunter2-Lx0w93"


@pytest.fixture
def secrets(tmp_path):
    return Secrets(Policy(root=tmp_path))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", VALUE),
        ("npm_token", VALUE),
        ("PGPASSWORD", VALUE),
        ("DB_PASS", VALUE),
        ("DB_PW", VALUE),
        ("SMTP_PASS_PROD", VALUE),
        ("SECRET_KEY_BASE", VALUE),
        ("AWS_SECRET_ACCESS_KEY", "/k3Xq9Zr/0aB+cdEf71hij"),
        ("ANYTHING", "sk-" + "a1B2" * 8),
    ],
)
def test_a_secret_in_the_environment_is_masked(secrets, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    masked = secrets.mask(f"<{value}> and <{value}>")
    assert masked == f"<[masked:{name}]> and <[masked:{name}]>"
    assert secrets.holds_mask(masked)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_KEY", "too-short"),
        ("PWD", "/nowhere/some/project"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-abcdef/agent.1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/google/account.json"),
        ("TLS_KEY", "./certs/server.key"),
        ("TOKEN_URL", "https://example.com/oauth/token"),
        ("GIT_AUTHOR_NAME", "Somebody With A Name"),
        ("KEYBOARD_LAYOUT", "us-international"),
        ("TOKENIZERS_CACHE", "some-long-value"),
        ("STRIPE_PUBLISHABLE_KEY", "pk_test_0123456789"),
        ("API_KEY", "${OTHER_VARIABLE}"),
        ("FIRST_PASS_MODEL", "some-model-4-5"),
        ("REGISTRY", "http://localhost:${PORT}/packages/@scope"),
        ("REGISTRY", "https://example.com:8443/some/long/path/@scope"),
    ],
)
def test_a_harmless_value_is_not_masked(secrets, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert secrets.mask(f"the value is {value}") == f"the value is {value}"


def test_only_the_password_of_a_url_is_masked(secrets, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:long%40enough-pw@db/app")
    assert secrets.mask(os.environ["DATABASE_URL"]) == "postgres://app:[masked:DATABASE_URL]@db/app"
    assert secrets.mask("it is long@enough-pw") == "it is [masked:DATABASE_URL]"


def test_a_urls_password_may_hold_a_slash(secrets, monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://:made/up+0123456789@localhost/0")
    assert secrets.mask(os.environ["REDIS_URL"]) == "redis://:[masked:REDIS_URL]@localhost/0"


@pytest.mark.parametrize(
    "content",
    [
        f"API_KEY={VALUE}\n",
        f"\ufeffAPI_KEY={VALUE}\r\nOTHER=1\r\n",
        f"not a line\nexport API_KEY='{VALUE}' # why\n",
        f'PRIVATE_KEY="-----BEGIN-----\\n{VALUE}\\n-----END-----"',
        f'PRIVATE_KEY="-----BEGIN-----\n{VALUE}\n-----END-----"',
        f"export API_KEY={VALUE} OTHER=1\n",
        f"API_KEY: {VALUE}\n",
        f"# API_KEY={VALUE}\n",
        f"NAME='open\nAPI_KEY={VALUE}\nOTHER='1'\n",
    ],
)
@pytest.mark.parametrize("name", [".env", ".env.local", "apps/web/.env"])
def test_an_env_file_is_masked_as_people_write_it(secrets, tmp_path, name, content):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(content)
    assert VALUE not in secrets.mask(content)
    assert VALUE not in secrets.mask(f"     2\t{VALUE}")


@pytest.mark.parametrize(
    "name",
    [".vercel/.env.production.local", "build/.env", ".docker/db/.env", "../../.env.local", "../api/.env"],
)
def test_an_env_file_is_found_in_hidden_folders_and_around_the_root(tmp_path, name):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/HEAD").touch()
    (root := tmp_path / "apps/web").mkdir(parents=True)
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(f"TOKEN={VALUE}\n")
    assert Secrets(Policy(root=root)).mask(VALUE) == "[masked:TOKEN]"


def test_generated_folders_do_not_crowd_out_the_projects_own(secrets, tmp_path):
    for number in range(500):
        (tmp_path / f".cache/{number}").mkdir(parents=True)
    (tmp_path / "services/shop/config").mkdir(parents=True)
    (tmp_path / "services/shop/config/.env").write_text(f"TOKEN={VALUE}\n")
    assert secrets.mask(VALUE) == "[masked:TOKEN]"


def test_words_in_an_env_files_comments_and_commands_are_not_masked(secrets, tmp_path):
    text = (
        "# CACHE_KEY=user_profiles\nA=1 # auth=authentication\nexport NPM_TOKEN=$(secret-tool-lookup npm)\n"
    )
    (tmp_path / ".envrc").write_text(text)
    words = "user_profiles authentication $(secret-tool-lookup other)"
    assert secrets.mask(words) == words


def test_a_changed_env_file_is_noticed_and_its_old_value_stays_masked(secrets, tmp_path):
    assert secrets.mask(VALUE) == VALUE
    for value in (VALUE, "another-long-value"):
        (tmp_path / ".env").write_text(f"TOKEN={value}\n")
        while secrets.mask(value) == value:
            pass
    assert secrets.mask(f"{VALUE} another-long-value") == "[masked:TOKEN] [masked:TOKEN]"


def test_a_deep_env_file_is_taken_in_when_it_is_about_to_be_read(secrets, tmp_path):
    (path := tmp_path / "a/b/c/d/e/.env").parent.mkdir(parents=True)
    path.write_text(f"TOKEN={VALUE}\n")
    secrets.watch(path)
    assert secrets.mask(VALUE) == "[masked:TOKEN]"


def test_npms_token_is_masked(secrets, tmp_path):
    (tmp_path / ".npmrc").write_text(f"//registry.example.com/:_authToken={VALUE}\n")
    assert secrets.holds_mask(secrets.mask(VALUE))


def test_a_template_and_a_named_pipe_are_not_read(secrets, tmp_path):
    (tmp_path / ".env.example").write_text("TOKEN=put-your-token-here\n")
    os.mkfifo(tmp_path / ".env")
    assert secrets.mask("put-your-token-here") == "put-your-token-here"


def test_given_and_added_values_are_masked_also_where_they_overlap(tmp_path):
    secrets = Secrets(Policy(root=tmp_path, secrets=("abcdefghijklmn",)))
    secrets.add("ijklmnopqrstuv", "keyring")
    assert secrets.mask("abcdefghijklmnopqrstuv, ijklmnopqrstuv") == "[masked:secret], [masked:keyring]"


def test_secret_files_are_known_by_name():
    secret = [
        ".env",
        "a/.env.production",
        "prod.env",
        ".envrc",
        "id_ed25519",
        "tls/server.KEY",
        "a.pem",
        ".netrc",
    ]
    ordinary = [".env.example", ".env.local.sample", "id_rsa.pub", "env.py", "keys.py", ".environment"]
    assert [name for name in secret + ordinary if is_secret_file(name)] == secret
    assert suspects(["a.py", *secret]) == secret


PIECES = ["abababababab", "ababababababX", "Xcdcdcdcdcdcd", "ab", "X", "c", " ", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.lists(st.integers(0, 60)))
def test_a_stream_is_masked_like_the_whole_text(tmp_path_factory, pieces, cuts):
    secrets = Secrets(Policy(root=tmp_path_factory.getbasetemp() / "none", secrets=tuple(PIECES[:3])))
    text, edges = "".join(pieces), [0, *sorted(cuts), None]
    stream = secrets.stream()
    streamed = "".join(stream.feed(text[a:b]) for a, b in zip(edges, edges[1:], strict=False))  # noqa: RUF007
    assert streamed + stream.finish() == secrets.mask(text)


def test_a_stream_holds_back_only_what_could_be_a_secret(secrets):
    secrets.add(VALUE)
    stream = secrets.stream()
    assert stream.feed("50% done.") == "50% done."
    assert stream.feed("key: " + VALUE[:9]) == "key: "
    stream.gap()
    assert stream.feed(VALUE[4:] + " and on.") == " and on."


@pytest.mark.parametrize("codec", ["utf-16", "cp1252"])
def test_an_env_file_that_windows_saved_is_masked(secrets, tmp_path, codec):
    (tmp_path / ".env").write_bytes(f"PASSWORD=é{VALUE}\r\n".encode(codec))
    assert secrets.mask(f"é{VALUE}") == "[masked:PASSWORD]"


BODY = base64.encodebytes(random.Random(1).randbytes(57 * 3 + 14)).decode().split()
KEY = ["-----BEGIN RSA PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----"]
CERTIFICATE = f"-----BEGIN CERTIFICATE-----\n{'Public' * 10}\n-----END CERTIFICATE-----\n"
SHOWN_KEYS = [
    "\n".join([*KEY, CERTIFICATE]),
    "\r\n".join(KEY[:3]),
    json.dumps({"private_key": "\n".join(KEY)}),
    "".join(f"-{line}\n" for line in KEY),
    "".join(f'    "{line}\\n"\n' for line in KEY),
    "\n".join([KEY[0], "Proc-Type: 4,ENCRYPTED", "", *KEY[1:]]),
]


@pytest.mark.parametrize("text", SHOWN_KEYS)
def test_a_private_key_is_masked_wherever_it_stands(secrets, text):
    expected = text
    for line in BODY:
        expected = expected.replace(line, "[masked:PRIVATE_KEY]")
    assert secrets.mask(text) == expected
    for size in (1, 7, 100):
        stream = secrets.stream()
        chunks = [stream.feed(text[at : at + size]) for at in range(0, len(text), size)]
        assert "".join(chunks) + stream.finish() == expected


def test_code_that_names_a_keys_header_is_left_alone(secrets):
    code = f'if pem.startswith("{KEY[0]}"):\n    return loadPrivateKeyFromPem(pem)\n# {"=" * 70}\n'
    assert secrets.mask(code) == code


def test_the_lines_of_key_files_are_masked_without_their_header(secrets, tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/server.pem").write_text(SHOWN_KEYS[0])
    (tmp_path / "config/master.key").write_text("0123456789abcdef" * 2 + "\n")
    for number in range(30):
        secrets.add(f"{VALUE}-{number}")
    masked = secrets.mask(f"{BODY[1]} {'0123456789abcdef' * 2} \udcff {CERTIFICATE}")
    assert masked == f"[masked:PRIVATE_KEY] [masked:PRIVATE_KEY] \udcff {CERTIFICATE}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_CONNECTION", "Server=db;User Id=app;Password={};Encrypt=true"),
        ("DB_CONNECTION", "Driver=x;Pwd={}"),
        ("AZURE_STORAGE", "AccountName=app;AccountKey={};EndpointSuffix=core.example.com"),
        ("FEED_URL", "https://example.com/v1?api_key={}&page=1"),
        ("SENTRY_DSN", "https://{}@example.com/1"),
        ("SLACK_WEBHOOK_URL", "https://example.com/services/T0/B0/{}"),
    ],
)
def test_a_secret_inside_a_longer_value_is_masked(secrets, monkeypatch, name, value):
    monkeypatch.setenv(name, value.format(VALUE + "0a"))
    assert secrets.mask(os.environ[name]) == value.format(f"[masked:{name}]")


@pytest.mark.parametrize(
    "value", ["1234", "p#s,w;d", "[x9]kq]", "{a9Kx", "yourmom9", "NOT_ME", "two words", "root"]
)
@pytest.mark.parametrize("name", ["DB_PASSWORD", "DBPASS", "JWT_KEY"])
def test_an_odd_password_is_masked_whole(secrets, tmp_path, name, value):
    text = f"EMPTY_PASSWORD=\nPASSWORD_MIN_LENGTH=8\nUSE_AUTH=true\n{name}={value} # why\n"
    (tmp_path / ".env").write_text(text)
    assert secrets.mask(text) == text.replace(value, f"[masked:{name}]")


@pytest.mark.parametrize(
    "value",
    [
        *("Your$ecret99x", "k8{Zq}w!Lp29x", "Wait...what9x", "todo4Life!xyz", "<9fK2!x7Lq0Zp3>", "$uperman"),
        *(
            "!@#$%^&*()_+~",
            "your-horse-is-here",
            "file:9xK!2mQ7",
            "@Summer24@",
            "$(x9!Lq0Zp3",
            "${A:-hunter2x}",
        ),
    ],
)
def test_a_password_with_a_sign_of_a_placeholder_is_masked_everywhere(secrets, tmp_path, value):
    (tmp_path / ".env").write_text(f"DB_PASSWORD='{value}'\n")
    assert secrets.mask(f"it is {value}") == "it is [masked:DB_PASSWORD]"


@pytest.mark.parametrize(
    "value",
    [
        *(
            "${DB_PASSWORD}",
            "$DB_PASS_2",
            "$password",
            "Bearer ${TOKEN}",
            "${HOME}/key.pem",
            "$(pass show db)",
        ),
        *("<your api key>", "your-stripe-key-here", "changeme", "sk-xxxxxxxx", "sk-...", "TODO", "********"),
        *('"{{ vault_password }}"', "__PASSWORD__", "op://dev/db/password"),
    ],
)
def test_a_value_that_is_all_placeholder_is_left_alone(secrets, tmp_path, value):
    text = f"DB_PASSWORD={value}\n"
    (tmp_path / ".env").write_text(text)
    assert secrets.mask(text) == text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SESSION_KEY", "blue_horse_battery"),
        ("session_key", "blue_horse_battery"),
        ("SECRET_WORDS", "blue horse battery"),
    ],
)
def test_a_doubtful_value_is_masked_after_its_name_only(secrets, tmp_path, name, value):
    (tmp_path / ".env").write_text(f"{name}={value}\n")
    assert secrets.mask(f"{name}={value}\nuse {value}") == f"{name}=[masked:{name}]\nuse {value}"


@pytest.mark.parametrize("name", ["COSMOS_PRIMARY_KEY", "FB_PAGE_TOKEN", "PAGERDUTY_ROUTING_KEY"])
def test_a_name_with_two_senses_holds_a_secret_if_its_value_is_random(secrets, tmp_path, name):
    (tmp_path / ".env").write_text(f"{name}=q7Zr2Lx9Vb4Nc8Km3Wd6\nA_{name}=customer_account\n")
    assert secrets.mask("q7Zr2Lx9Vb4Nc8Km3Wd6 customer_account") == f"[masked:{name}] customer_account"


@pytest.mark.parametrize(
    ("file", "line"), [(".env", "{}='{}'"), (".env", "{}={}"), ("secrets.json", '"{}": "{}",')]
)
@pytest.mark.parametrize("symbols", ["!@#$%^&*()-_=+[]{}<>?./:", "${}<>[]%*._@" * 5])
def test_any_random_password_is_masked(secrets, tmp_path, file, line, symbols):
    generator = random.Random(1)
    alphabet = string.ascii_letters + string.digits + symbols
    passwords = ["".join(generator.choices(alphabet, k=generator.randint(12, 32))) for _ in range(300)]
    lines = [line.format(f"S{number}_PASSWORD", password) for number, password in enumerate(passwords)]
    (tmp_path / file).write_text("\n".join(lines))
    for shown in (lines, passwords):
        masked = secrets.mask("\n".join(shown))
        assert [password for password in passwords if password[:8] in masked or password[-8:] in masked] == []


def test_a_key_in_another_tools_settings_is_masked(home, tmp_path):
    (home / ".claude").mkdir(parents=True)
    (home / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": VALUE}}))
    assert Secrets(Policy(root=tmp_path)).mask(VALUE) == "[masked:ANTHROPIC_AUTH_TOKEN]"


def test_private_files_are_hidden_where_the_environment_has_moved_them(tmp_path, monkeypatch):
    moved = {"ZDOTDIR": ".zsh_history", "CODEX_HOME": "auth.json", "HISTFILE": ""}
    for variable, name in moved.items():
        (tmp_path / variable / name).parent.mkdir(exist_ok=True)
        (tmp_path / variable / name).touch()
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert str(tmp_path / variable / name) in Policy(root=tmp_path).hidden_paths()
    monkeypatch.setenv("HISTFILE", "/dev/null")
    assert "/dev/null" not in Policy(root=tmp_path).hidden_paths()


def test_settings_that_are_only_about_secrets_are_left_alone(secrets, tmp_path):
    text = 'key = "k8303"\nkey_name = "deployer"\ncreate_secret = true\nexistingSecret = "database-login"\n'
    (tmp_path / "terraform.tfvars").write_text(text)
    assert secrets.mask(text) == text


def test_a_bearer_token_is_masked_without_its_scheme(secrets, monkeypatch):
    monkeypatch.setenv("AUTHORIZATION", f"Bearer {VALUE}")
    assert secrets.mask(VALUE) == "[masked:AUTHORIZATION]"
