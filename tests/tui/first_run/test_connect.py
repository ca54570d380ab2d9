"""Connecting a model, on the real engine, against servers on loopback."""

import os
from urllib.parse import urlsplit

import keyring
import pytest
from keyring.backends import fail
from textual import events

from greenroom.core.models.providers.known import HOSTED
from greenroom.core.service.options import SessionOptions
from greenroom.core.settings import load_settings, save_settings
from greenroom.tui.sources.live import LiveSource
from tests.support.command import COMMAND
from tests.support.contacts import watch_contacts
from tests.support.keyrings import MemoryKeyring
from tests.support.provider import Fault, Provider, Reply
from tests.support.terminal import Terminal
from tests.support.workbench import workbench

KEY = "sk-ant-typed-into-the-dialog-0123456789"
MODEL = HOSTED["anthropic"].model
TAGS = {"models": [{"name": "qwen3:8b"}, {"name": "odd[/x]"}]}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture(autouse=True)
def ring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", MemoryKeyring())
    return keyring.get_keyring()


@pytest.fixture
def provider(monkeypatch):
    """It stands for Anthropic and Ollama alike."""
    with Provider(pages={"/api/tags": TAGS}) as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.origin)
        monkeypatch.setenv("OLLAMA_API_BASE", provider.origin)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "")  # So that a key which is put there is taken out again.
        yield provider


def opened(root, size=(80, 24), **options):
    return workbench(LiveSource(SessionOptions(root, **options)), size)


def files_holding(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


@pytest.mark.parametrize("size", [(120, 40), (80, 24), (40, 12)])
async def test_it_opens_on_the_choice_and_esc_leaves_a_usable_workbench(root, size, provider):
    async with opened(root, size, task="My task") as screen:
        await screen.sees("Connect a model")
        screen.snapshot(f"connect-{size[0]}", screen.dialog)
        await screen.press("up")
        assert "› Demo" in screen.text
        await screen.press("escape")
        await screen.until(lambda: screen.app.prompt.text == "My task")
        await screen.press("ctrl+c")
        await screen.type("!echo still-$((40 + 2))\n")
        bash = screen.main_screen.bash
        await screen.until(lambda: "exit 0" in bash.detail() and not screen.main_screen.status.activity)
        await screen.type("/connect\n")
        await screen.sees("Connect a model")
    assert not provider.requests and not provider.other_requests


async def test_a_key_is_hidden_checked_kept_in_the_keyring_and_forgotten(
    root, provider, ring, greenroom_home
):
    (root / "notes.txt").write_text(KEY)
    provider.add("OK", '```python\ncall_tool("read_file", {"path": "notes.txt"})\n```', "Hello there.")
    async with opened(root, task="Read my notes") as screen:
        await screen.sees("Connect a model")
        await screen.type(f"\n{KEY}")  # In one burst with the Enter that chooses the provider.
        screen.snapshot("connect-key", screen.dialog)
        await screen.press("enter")
        await screen.sees("Hello there.")
        assert KEY not in screen.text
    assert [request.headers["x-api-key"] for request in provider.requests] == [KEY] * 3
    assert list(ring.passwords.values()) == [KEY] and not os.environ["ANTHROPIC_API_KEY"]
    assert load_settings(root).model == MODEL and not files_holding(KEY, greenroom_home)
    async with opened(root) as screen:
        await screen.sees(MODEL.partition("/")[2])
        await screen.type("/connect\n")
        await screen.sees("key found")
        await screen.type("forget\n")
        await screen.sees("is removed")
    assert not ring.passwords


async def test_a_wrong_key_is_not_kept_and_the_next_one_replaces_it(root, provider, ring):
    provider.add(Fault(401), "OK")
    async with opened(root) as screen:
        await screen.sees("Connect a model")
        await screen.type("\n\n")
        await screen.sees("The key is empty")
        await screen.type("a-wrong-key\n")
        await screen.sees("did not accept the key")
        assert not ring.passwords and load_settings(root).model is None
        screen.app.post_message(events.Paste(f"\r\n {KEY}\r\n"))
        await screen.app.settled()
        await screen.press("enter")
        await screen.sees(f"Using {MODEL}")
    assert list(ring.passwords.values()) == [KEY]


async def test_esc_stops_a_check_and_one_that_fails_can_be_overruled(root, provider, ring):
    provider.add(Reply("O", end="hang"), Fault(503))
    async with opened(root) as screen:
        await screen.sees("Connect a model")
        await screen.type(f"\n{KEY}\n")
        await screen.until(lambda: provider.requests)
        await screen.press("escape")
        await screen.until(provider.requests[0].abandoned.is_set)
        await screen.press("enter")
        await screen.sees("anyway")
        await screen.press("enter")
        await screen.sees(f"Using {MODEL}")
    assert len(provider.requests) == 2 and list(ring.passwords.values()) == [KEY]


async def test_with_no_keyring_the_key_lasts_for_the_process(root, provider, monkeypatch, greenroom_home):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    provider.add("OK", "Hello there.")
    async with opened(root, (120, 40)) as screen:
        await screen.sees("Connect a model")
        await screen.type(f"\n{KEY}\n")
        await screen.sees("kept only", "ANTHROPIC_API_KEY")
        await screen.type("hi\n")
        await screen.sees("Hello there.")
    assert provider.requests[1].headers["x-api-key"] == KEY and not files_holding(KEY, greenroom_home)
    assert KEY not in os.environ.values()


async def test_a_model_that_lacks_its_key_opens_on_that_key(root, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_BASE", raising=False)
    save_settings(model="openai/gpt-4o-mini")
    async with opened(root) as screen:
        await screen.sees("Paste your key", "openai/gpt-4o-mini")
        await screen.press("escape", "escape")
        await screen.sees("There is no key for OpenAI")


async def test_a_key_in_the_environment_needs_no_question(root, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    async with opened(root) as screen:
        await screen.sees(f"Using {MODEL}")
        assert screen.app.screen is screen.main_screen


async def test_a_local_server_is_asked_only_once_chosen_and_its_address_can_be_mended(root, monkeypatch):
    listing = {"data": [{"id": "coder.gguf", "meta": {"n_ctx": 32768}}, {"id": "odd[/x]"}]}
    with Provider() as wrong, Provider(["Hello there."], pages={"/v1/models": {"data": []}}) as right:
        monkeypatch.setenv("HOSTED_VLLM_API_BASE", wrong.url)
        async with opened(root) as screen:
            await screen.sees("Connect a model")
            await screen.type("llama.c\n")
            assert wrong.url in screen.text and not wrong.other_requests
            await screen.press("enter")
            await screen.sees("does not look like llama.cpp")
            await screen.press("ctrl+u")
            await screen.type(f"{urlsplit(right.url).netloc}\n")
            await screen.sees("has no model yet")
            right.pages["/v1/models"] = listing
            await screen.press("enter")
            await screen.sees("32,768 tokens", "odd[/x]")
            await screen.press("enter")
            await screen.sees("Using hosted_vllm/coder.gguf")
            await screen.type("hi\n")
            await screen.sees("Hello there.")
    settings = load_settings(root)
    assert (settings.model, settings.api_base) == ("hosted_vllm/coder.gguf", right.url)


async def test_a_providers_key_does_not_go_to_the_local_server_before_it(root, provider):
    provider.add("OK")
    with Provider() as local:
        save_settings(model="ollama_chat/qwen3", api_base=local.origin, context_window=4096)
        async with opened(root) as screen:
            await screen.sees("qwen3")
            await screen.type("/connect\n")
            await screen.sees("Connect a model")
            await screen.type(f"\n{KEY}\n")
            await screen.sees(f"Using {MODEL}")
    settings = load_settings(root)
    assert (local.requests, settings.api_base, settings.context_window) == ([], None, None)


async def test_an_address_from_a_flag_is_shown_and_used_but_not_remembered(root, provider):
    with Provider(["OK"]) as proxy:
        async with opened(root, (120, 40), api_base=proxy.origin) as screen:
            await screen.sees("Connect a model")
            await screen.press("enter")
            assert urlsplit(proxy.origin).netloc in screen.text
            await screen.type(f"{KEY}\n")
            await screen.sees(f"Using {MODEL}")
    assert (len(proxy.requests), provider.requests, load_settings(root).api_base) == (1, [], None)


def test_from_an_empty_home_in_a_terminal(root, tmp_path, provider, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    for name in ("GREENROOM_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    contacts = watch_contacts(tmp_path / "watch", monkeypatch, provider)
    environment = {"HOME": str(home), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    provider.add("OK", "Hosted hello.", "Local hello.", "Remembered hello.")
    with Terminal(COMMAND, cwd=root, env=environment) as terminal:
        terminal.wait_for("Connect a model")
        assert not contacts()
        terminal.press("enter")
        terminal.paste(KEY)
        terminal.press("enter")
        terminal.wait_for("kept only")
        terminal.type("hi\r")
        terminal.wait_for("Hosted hello.")
        terminal.type("/connect\r")
        terminal.wait_for("Connect a model")
        terminal.type("ollama\r\r")
        terminal.wait_for("qwen3:8b")
        terminal.press("enter")
        terminal.wait_for("Using ollama_chat/qwen3:8b")
        terminal.type("again\r")
        terminal.wait_for("Local hello.")
        terminal.type("/quit\r")
        assert terminal.wait_exit() == 0 and KEY.encode() not in terminal.raw
    with Terminal([*COMMAND, "once more"], cwd=root, env=environment) as terminal:
        terminal.wait_for("Remembered hello.")
    assert not files_holding(KEY, home, root)
    assert contacts() == {urlsplit(provider.origin).netloc}


def test_the_demo_is_one_of_the_choices(root):
    with Terminal(COMMAND, cwd=root) as terminal:
        terminal.wait_for("Connect a model")
        terminal.type("demo\r")
        terminal.wait_for("Demo · scripted model")
        terminal.press("ctrl+q")
        assert terminal.wait_exit() == 0 and b"greenroom doctor" in terminal.raw
