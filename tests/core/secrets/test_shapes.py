"""Secrets that nothing but their own text gives away. The values are dummies."""

import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.secrets.masks import MaskedStream, Masks, masker
from greenroom.core.workspace.search.matcher import Matcher
from tests.support.files import ProjectTools

RANDOM = "q7Zr2Lx9Vb4Nc8Km3Wd6Ty1Hs5Pf0GjAe7Ru2Xo9"
SHOWN = [
    ("origin\thttps://{}@git.example.com/a.git (fetch)", "ghp_" + RANDOM[:36]),
    ("https://{}@git.example.com/a.git", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
    ("https://{}:x-oauth-basic@git.example.com/a.git", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
    ("https://{}:@git.example.com/a.git", "0123456789abcdef0123456789abcdef01234567"),
    ("https://{}:x@git.example.com/a.git", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
    ("https://oauth2:{}@git.example.com/a.git", "glpat-" + RANDOM[:20]),
    ("postgres://app:{}@db/shop", "hunter2"),
    ("redis://:{}@cache:6379/0", "p@ss-w9"),
    ("jdbc:postgresql://db/shop?user=app&password={}&ssl=true", "hunter2x"),
    ('key = "{}"', "sk-proj-" + RANDOM),
    ('"first\\n{}\\n"', "sk-ant-api03-" + RANDOM),
    ("-{}", "xoxb-1234567890-" + RANDOM[:24]),
    ("id {}.", "AKIA" + "Q7ZR2LX9VB4NC8KM"),
    ("{}", f"eyJ{RANDOM[:16]}.eyJ{RANDOM[16:]}.{RANDOM}"),
    ("> Authorization: Bearer {}", RANDOM),
    ("http.extraheader=AUTHORIZATION: basic {}", RANDOM + "=="),
    ("A=1\nDB_PASSWORD={}\nB=2", "hunter2x"),
    ("C_PASSWORD={}", "todo4Life!xyz"),
    ("DB_PASSWORD={}", "123456"),
    ("ADMIN_PASSWORD='{}'", "correct horse battery"),
    ("SHOP_TOKEN={}", "qZrLxVbNcKmWdTyHsPfG"),
    ("deep/.env:3:export SMTP_PASS='{}'", "swordfish"),
    ("diff --git a/secrets.yaml b/secrets.yaml\n@@ -1 +0,0 @@\n-password: {}\n-port: 1", "swordfish"),
]
ORDINARY = [
    "postgres://user:password@host/db",
    "postgres://postgres:postgres@localhost",
    "mysql://scott:tiger@localhost/test",
    "postgres://app:${DB_PASSWORD}@db, postgres://app:$DB_PASSWORD@db",
    'f"amqp://{user}:{password}@{host}", "amqp://%s:%s@%s", https://<user>:<token>@host',
    "https://user:****@example.com, http://localhost:8080/@scope/name, ssh://git@example.com:22/a",
    r"re.compile('://[^:]+:[^@]+@')",
    "sk-learn-compatible-estimator-wrapper, task-q7Zr2Lx9Vb4Nc8Km3Wd6Ty1, hf_hub_download_with_retries_enabled",
    "sk-xxxxxxxxxxxxxxxxxxxxxxxx, ghp_your_personal_access_token, AKIAIOSFODNN7EXAMPLE",
    "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b, sha512-" + RANDOM,
    'Basic internationalisation, Bearer resource_metadata="x", Bearer YOUR_ACCESS_TOKEN_HERE',
    "SORT_KEY=created_at_time\nCACHE_KEY=9f86d081884c7d659a2f\nMAX_TOKEN=4096\nAPI_KEY=your-key-here",
    "API_KEY=$1\nTOKEN=$(cat file)\n    SECRET_KEY=settings.key,\n    DB_PASSWORD=read_password()",
    "Done. PASS=42 WARN=0\n** TESTS=3 PASS=3/3 FAIL=0\nPASS=1204,FAIL=10",
    'PASSWORD="$newPass"\nAPI_TOKEN=$token2\nTOKEN="$GH_TOKEN_2"\nDB_PASSWORD="pre$suffix"\nSECRET="$@"',
    'INVALID_PASSWORD="Invalid password"\nINVALID_TOKEN="The token has expired"\nLABEL_PASSWORD="Passwort:"',
    'RESET_PASSWORD="reset_password"\nADMIN_PASSWORD="Enter the password"\nWRONG_PASSWORD="密码错误"',
    'WHITESPACE_TOKEN="[a-z]+"\nHEX_TOKEN="0x[0-9a-f]+"\nRENDER_PASS=2\nSHADOW_PASS=depth\nPASS="[ OK ]"',
    "http://localhost:8080?email=bob@example.com http://example.com?to=mailto:bob@example.com",
    "docker://alpine:3.18@sha256:9f86d081884c7d659a2feaa0c55ad015 redis://:$REDIS_PASS1@redis",
    "HostKeyAlgorithms sk-ssh-ed25519-cert-v01@openssh.com, https://a:b@example.com",
    "diff --git a/app.py b/app.py\n@@ -1 +0,0 @@\n-password = read_one",
]
MASKS = Masks({"known-0123456789": "K"}, {("DB_PW", "shop"), ("password", "ab cd")})
PIECES = [
    *(text.format(value) for text, value in SHOWN),
    *("known-0123456789", "DB_PW", "password", "shop", "ab cd", "sk-", "ta", "=", ": ", '"', " ", "\n"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@pytest.mark.parametrize(("text", "value"), SHOWN)
@pytest.mark.parametrize("padding", ["", "A long text takes another path.\n" * 300], ids=["short", "long"])
def test_only_the_secret_is_masked_and_only_once(text, value, padding):
    masked = masker()(padding + text.format(value))
    assert re.sub(r"\[masked:\w+\]", "{}", masked) == padding + text
    assert masker()(masked) == masked


@pytest.mark.parametrize("text", ORDINARY)
def test_what_is_no_secret_is_left_alone(text):
    assert masker()(text) == text


@pytest.mark.parametrize("unit", ["eyJ", "diff --git ", "://a:", 'KEY="'])
def test_a_flood_of_openings_is_passed_over(unit):
    """A pattern that starts again at each of them would take minutes."""
    assert masker()(unit * 30_000) == unit * 30_000


def test_a_flood_of_diffs_with_a_margin_is_read_once():
    unit = "| diff --git a/.env b/.env\n| +A_PW={}\n"
    assert masker()(unit.format("x9") * 3000) == unit.format("[masked:A_PW]") * 3000


def streamed(text, cuts):
    stream = MaskedStream(lambda: MASKS)
    chunks = [stream.feed(text[start:end]) for start, end in pairwise([0, *sorted(cuts), None])]
    return "".join(chunks) + stream.finish()


@pytest.mark.parametrize("text", [*PIECES[: len(SHOWN)], *ORDINARY, '{"DB_PW": "shop"} DB_PW=shopping'])
def test_a_stream_of_single_letters_is_masked_like_the_whole(text):
    assert streamed(text, range(len(text))) == MASKS.mask(text)


DIFF = [
    "diff --git a/secrets.yml b/secrets.yml",
    "index 1111111..2222222 100644",
    "--- a/secrets.yml",
    "+++ b/secrets.yml",
    "@@ -1,2 +1,2 @@",
    " token: {}",
    "-password: {}",
    "+port: 1",
    "@@ -9 +9,2 @@",
    " host: db",
    "+secret: {}",
]
CODE = ["    token = request.token", "- password: form.value", "secret = compute"]


@pytest.mark.parametrize("margin", ["", "| ", "| |   ", "{}:", "{:6}\t"])
@pytest.mark.parametrize("lines", [DIFF + CODE, DIFF[:7] + CODE[::-1]], ids=["whole", "cut short"])
def test_a_diff_of_a_secret_file_ends_where_its_lines_do(margin, lines):
    shown = "".join(f"{margin.format(number)}{line}\n" for number, line in enumerate(lines, 1))
    text = shown.replace("{}", "swordfish") * 3
    assert re.sub(r"\[masked:\w+\]", "{}", MASKS.mask(text)) == shown * 3
    assert streamed(text, range(len(text))) == MASKS.mask(text)


@given(texts, st.lists(st.integers(0, 300), max_size=30))
def test_any_stream_is_masked_like_the_whole(text, cuts):
    assert streamed(text, cuts) == MASKS.mask(text)


@pytest.mark.parametrize("rest", [RANDOM[9:], "ter2@db", "_PW=shop"])
def test_the_end_of_a_secret_is_dropped_after_a_gap(rest):
    stream = MaskedStream(lambda: MASKS)
    stream.gap()
    assert stream.feed(rest + "\nnext\n") in ("\nnext\n", "@db\nnext\n")


async def test_grep_finds_what_it_would_in_the_masked_text(tmp_path):
    text = ("filler\n" * 400).join(shown.format(value) + "\n" for shown, value in SHOWN[:-1])
    lines = list(enumerate(masker()(text).splitlines(), 1))
    with ProjectTools(tmp_path) as project:
        project.put({"a.txt": text})
        for pattern in (
            "hunter|example",
            "hunter",
            "app:.*@db",
            r"app:\[",
            "app:h",
            "TOKEN",
            "masked",
            r"\d$",
        ):
            found = [(match["line"], match["text"]) for match in (await project.grep(pattern))["matches"]]
            assert found == [line for line in lines if re.search(pattern, line[1])], pattern


PARTS = ["masked", "TOKEN", "URL_", "app", ":", "@db", "d", r"\[", r"\]", ".", ".*", r"\w+", r"\W", "$", "|"]


@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map("".join), st.booleans())
def test_putting_off_the_masking_loses_grep_no_match(pattern, any_case):
    """Or whether a file is passed over would depend on its secret."""
    matcher = Matcher(pattern, any_case)
    for text in PIECES[: len(SHOWN) - 1]:
        if list(matcher.lines("file", masker()(text).encode())):
            assert matcher.may_match_once_masked(text.encode()), text
