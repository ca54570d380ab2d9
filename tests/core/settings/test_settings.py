import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest

from greenroom.core.errors import ConfigurationError
from greenroom.core.settings import Settings, load_settings, project_file, save_settings, trust, user_file
from greenroom.core.settings.schema import SettingValues
from greenroom.core.workspace.policy import Policy

WIDENING = {
    "effort": '"max"',
    "model": '"openai/other"',
    "api_base": '"http://127.0.0.1:9"',
    "context_window": "9000000",
    "model_parameters": "{n = 50}",
    "keep_warm": "9999",
    "script_format": '"fence"',
    "mode": '"auto"',
    "allow": '["curl"]',
    "add_dirs": '["~"]',
    "bash_timeout": "9999",
    "max_output_bytes": "999999999",
    "env_allowlist": '["A_KEY"]',
    "inherit_env": "true",
    "sandbox": '"off"',
    "sandbox_network": "true",
    "sandbox_writable": '["/"]',
    "max_iterations": "9999",
    "max_calls": "999999",
    "script_seconds": "999",
    "memory_mib": "99999",
    "observation_chars": "999999",
    "max_cost": "999",
    "keys": '{approve = "enter"}',
    "mcp_servers": '{a = {command = "a"}}',
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("GREENROOM_KEEP_WARM")
    project_file(tmp_path).parent.mkdir()
    return tmp_path


def test_with_nothing_set_a_workspace_gets_its_own_defaults(root):
    options = load_settings(root).workspace_options()
    assert Policy(root=root, **options) == Policy(root=root)
    assert {field.name for field in dataclasses.fields(Policy)} - set(options) == {"root", "secrets"}


def test_each_source_overrides_the_one_before(root, monkeypatch):
    user_file().write_text("max_iterations = 1\nmax_calls = 1\nmemory_mib = 1\nbash_timeout = 1")
    project_file(root).write_text("max_calls = 2\nmemory_mib = 2\nbash_timeout = 2")
    trust(root)
    monkeypatch.setenv("GREENROOM_MEMORY_MIB", "3")
    monkeypatch.setenv("GREENROOM_BASH_TIMEOUT", "3")
    found = load_settings(root, {"bash_timeout": 4, "memory_mib": None})
    assert (found.max_iterations, found.max_calls, found.memory_mib, found.bash_timeout) == (1, 2, 3, 4)


def test_lists_and_tables_add_up(root, monkeypatch):
    user_file().write_text('allow = ["ls", "make"]\nadd_dirs = ["~/a", "../b"]\n[keys]\nx = "f2"\ny = "f3"')
    monkeypatch.setenv("GREENROOM_KEYS", '{y = "f4"}')
    found = load_settings(root, {"allow": ("make", "pytest"), "add_dirs": (Path("c"),)})
    assert found.allow == ("ls", "make", "pytest")
    assert found.add_dirs == (Path.home().resolve() / "a", root.parent / "b", Path.cwd() / "c")
    assert found.keys == {"x": "f2", "y": "f4"}


@pytest.mark.parametrize(
    ("model", "api_base", "window"),
    [("openai/a", "http://here", 9), ("openai/b", "http://here", None), ("anthropic/c", None, None)],
)
def test_an_address_stays_with_its_provider(root, model, api_base, window):
    user_file().write_text('model = "openai/a"\napi_base = "http://here"\ncontext_window = 9')
    found = load_settings(root, {"model": model})
    assert (found.model, found.api_base, found.context_window) == (model, api_base, window)


def test_an_address_set_for_no_model_serves_any(root):
    user_file().write_text('api_base = "http://gateway"')
    assert load_settings(root, {"model": "anthropic/c"}).api_base == "http://gateway"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('modle = "x"', "'modle' is not a setting. Did you mean .*'model'"),
        ('mode = "edit"', "mode is wrong.*plan, ask, edits, auto. Did you mean 'edits'"),
        ("max_iterations = 0", "max_iterations is wrong.*>= 1"),
        ("bash_timeout = nan", "bash_timeout is wrong"),
        ('allow = "ls"', "allow is wrong. Expected `array`"),
        ('allow = ["ls", ""]', r"allow\[1\]"),
        ("add_dirs = [1]", "add_dirs is wrong. Expected a path"),
        ('add_dirs = ["~nobody-of-this-name"]', "add_dirs is wrong"),
        ('api_key = "sk-private"', "'api_key' does not belong"),
        ('[model_parameters]\napi_key = "sk-private"', "'api_key' does not belong"),
        ('[model_parameters]\nmode = "plan"', "above the first"),
        ('[mcp_servers.a]\ncomand = "x"', "'comand' .* 'a'. Did you mean 'command'"),
        ('[mcp_servers.a]\ncommand = "x"\nurl = "y"', "'a' is wrong.*either"),
        ("untrusted = {}", "not a setting"),
        ("\nmodel = gpt", "not valid TOML.*line 2"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(root, text, said):
    user_file().write_text(text)
    with pytest.raises(ConfigurationError, match=f"{re.escape(str(user_file()))}.*{said}") as caught:
        load_settings(root)
    assert "sk-private" not in str(caught.value)


def test_a_mistake_in_a_variable_names_it(root, monkeypatch):
    monkeypatch.setenv("GREENROOM_BELL", "loud")
    with pytest.raises(ConfigurationError, match="GREENROOM_BELL: bell"):
        load_settings(root)


def test_a_file_saved_on_windows_is_read(root):
    user_file().write_bytes(b'\xef\xbb\xbf# mine\r\ntheme = "light"\r\n')
    assert load_settings(root).theme == "light"


def test_an_endless_file_is_refused(root):
    project_file(root).symlink_to("/dev/zero")
    with pytest.raises(ConfigurationError, match="ordinary file"):
        load_settings(root)


def test_an_untrusted_project_widens_nothing(root):
    harmless = {"theme", "bell", "notifications", "read_only", "allow_bash"}
    assert set(WIDENING) == set(SettingValues.__struct_fields__) - harmless
    project_file(root).write_text("\n".join(f"{key} = {value}" for key, value in WIDENING.items()))
    found = load_settings(root)
    assert found == Settings(untrusted=found.untrusted, project_digest=found.project_digest)
    assert set(found.untrusted) == set(WIDENING)
    trust(root)
    found = load_settings(root)
    assert not found.untrusted
    assert all(getattr(found, key) != getattr(Settings(), key) for key in WIDENING)


def test_an_untrusted_project_may_narrow_but_not_undo_the_users_limits(root):
    user_file().write_text("read_only = true")
    project_file(root).write_text('mode = "plan"\nallow_bash = false\nread_only = false\ntheme = "light"')
    found = load_settings(root)
    assert (found.mode, found.allow_bash, found.read_only, found.theme) == ("plan", False, True, "light")
    assert found.untrusted == {"read_only": False}


def test_trust_is_for_the_content_that_was_shown(root):
    project_file(root).write_text('allow = ["make"]')
    shown = load_settings(root)
    project_file(root).write_text('allow = ["curl"]')
    trust(root, shown.project_digest)
    assert load_settings(root).untrusted == {"allow": ["curl"]}
    project_file(root).write_text('allow = ["make"]')
    assert load_settings(root).allow == ("make",)


def test_a_server_takes_keys_from_the_environment(root, monkeypatch):
    user_file().write_text('[mcp_servers.a]\nurl = "http://a"\nheaders = {Authorization = "Bearer ${A_KEY}"}')
    server = load_settings(root).mcp_servers["a"]
    with pytest.raises(ConfigurationError, match="A_KEY"):
        server.expanded()
    monkeypatch.setenv("A_KEY", "k")
    assert server.expanded().headers == {"Authorization": "Bearer k"}


def test_saving_keeps_comments_tables_and_links(root):
    dotfile = root / "dotfile.toml"
    dotfile.write_text('# mine\ntheme = "dark"  # at night\nbell = false\n\n[keys]\nx = "f2"\n')
    user_file().symlink_to(dotfile)
    save_settings(theme="light", model="openai/a", bell=None)
    assert dotfile.read_text().startswith('# mine\ntheme = "light"  # at night\n')
    found = load_settings(root)
    assert found == Settings(theme="light", model="openai/a", keys={"x": "f2"}, sources=found.sources)


def test_saving_makes_the_file_and_refuses_what_would_not_load(root, monkeypatch):
    monkeypatch.setenv("GREENROOM_HOME", str(root / "new" / "home"))
    save_settings(mode="edits")
    for key, value in [("mode", "wild"), ("api_key", "sk-private")]:
        with pytest.raises(ConfigurationError, match=key):
            save_settings(theme="light", **{key: value})
    assert user_file().read_text() == 'mode = "edits"\n'


def test_loading_imports_nothing_heavy(root):
    user_file().write_text('theme = "light"\nmodel = "openai/a"')
    code = (
        "import sys, pathlib; from greenroom.core.settings import load_settings;"
        "load_settings(pathlib.Path()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"tomlkit", "rapidfuzz", "pydantic", "litellm", "asyncio", "keyring"} & set(loaded)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (
            '[model_parameters]\ntemperature = "0.2"',
            "model_parameters.temperature takes a number without quotes",
        ),
        ('mode = "EDITS"', "Did you mean 'edits'"),
    ],
)
def test_a_value_as_people_type_it_gets_its_fix(tmp_path, greenroom_home, text, hint):
    (greenroom_home / "settings.toml").write_text(text)
    with pytest.raises(ConfigurationError, match=hint):
        load_settings(tmp_path)


def test_a_missing_added_folder_names_the_file_that_lists_it(root):
    user_file().write_text('add_dirs = ["gone"]')
    settings = load_settings(root, {"add_dirs": (root,)})
    with pytest.raises(ConfigurationError) as refusal:
        settings.workspace_options()
    assert str(refusal.value) == f"{user_file()}: add_dirs is wrong. {root / 'gone'} is not a folder."


@pytest.mark.parametrize("table", ["[keys]", '[mcp_servers.a]\ncommand = "a"'])
@pytest.mark.parametrize("line", ['mode = "plan"', 'model = "openai/gpt"', 'sandbox = "off"', "bell = false"])
def test_a_setting_appended_below_a_table_is_refused(root, table, line):
    user_file().write_text(f"{table}\n{line}\n")
    with pytest.raises(ConfigurationError, match=r"settings\.toml: .* goes above the first"):
        load_settings(root)


def test_the_actions_named_like_settings_can_be_given_keys(root):
    user_file().write_text('[keys]\nmode = "alt+m"\nmodel = "F9, ctrl+b"\n')
    assert load_settings(root).keys == {"mode": "alt+m", "model": "F9, ctrl+b"}
