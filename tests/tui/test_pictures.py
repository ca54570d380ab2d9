"""Pictures in the workbench's prompt, on the real engine."""

import os
import shlex
import sys

import pytest
from textual import events

from greenroom.core import GreenroomError, ScriptedModel
from greenroom.core.service.options import SessionOptions
from greenroom.tui.prompt.history import PromptHistory
from greenroom.tui.prompt.pictures import DraftPictures
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.terminal.clipboard import read_picture
from tests.support.agents import bash, script
from tests.support.pictures import BLUE, RED, png, shown
from tests.support.workbench import workbench

AWKWARD = "Tom's shot\u202f(1).png"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "red.png").write_bytes(png("red"))
    (tmp_path / "project" / "broken.png").write_bytes(png()[:50])
    (tmp_path / "project" / "wait.sh").write_text("echo waiting; until [ -e go ]; do sleep 0.02; done")
    (tmp_path / AWKWARD).write_bytes(png("blue"))
    return tmp_path / "project"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts a program of this name and Python code first on the PATH, on a machine with no display."""
    for name in ("SSH_CONNECTION", "WAYLAND_DISPLAY", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def install(name, printed):
        code = f"#!{sys.executable}\nfrom sys import *\nPNG = {png('blue')!r}\nstdout.buffer.write({printed})"
        (tmp_path / "bin" / name).write_text(code)
        (tmp_path / "bin" / name).chmod(0o755)

    return install


def live(root, model, **options):
    return workbench(LiveSource(SessionOptions(root, **options), model=model))


async def paste(screen, text):
    screen.app.post_message(events.Paste(str(text)))
    await screen.settled()


async def test_a_path_is_recognised_as_each_terminal_pastes_it(root):
    loaded = []

    async def load(path, name):
        loaded.append(path)
        raise GreenroomError

    path = root.parent / AWKWARD
    escaped = str(path).replace(" ", "\\ ").replace("'", "\\'").replace("(", "\\(").replace(")", "\\)")
    forms = [str(path), f"{shlex.quote(str(path))} ", f'"{path}"', f"{escaped} ", f"{path.as_uri()}\r\n"]
    for pasted in forms:
        with pytest.raises(GreenroomError):
            await DraftPictures(root, load).tags_for_paste(pasted)
    assert loaded == [path] * len(forms)
    for pasted in ("", "see red.png", "gone.png", "wait.sh", "it's red.png", "~\0.png", "x" * 300 + ".png"):
        assert await DraftPictures(root, load).tags_for_paste(pasted) == ""


async def test_pasted_pictures_are_shown_removed_sent_and_handed_back(root):
    model = ScriptedModel(["Seen.", "Seen again."])
    async with live(root, model) as screen:
        prompt = screen.app.prompt
        await screen.type("Fix ")
        await paste(screen, shlex.join([str(root / "red.png"), str(root.parent / AWKWARD)]))
        await screen.sees("Fix ⟦picture 1: red.png⟧ ⟦picture 2: Tom's shot")
        await screen.press("backspace", "backspace", "enter")
        await screen.sees("Seen.", "▣ red.png (40×30)")
        assert model.requests[0].messages[-1].content.count("Fix [picture: red.png]") == 1
        assert shown(model) == [("red.png", RED)]

        (root / "red.png").unlink()
        await screen.type("/undo\n")
        await screen.sees("take it back")
        await screen.press("y")
        await screen.until(lambda: prompt.text == "Fix ⟦picture 1: red.png⟧")
        await screen.press("enter")
        await screen.until(lambda: len(model.requests) == 2)
        assert shown(model) == [("red.png", RED)]
    history = PromptHistory(root)
    await history.load()
    assert history.messages[0] == "Fix [picture: red.png]"


async def test_a_path_stays_text_in_a_command_or_if_the_picture_is_damaged(root):
    async with live(root, ScriptedModel([])) as screen:
        await paste(screen, "broken.png")
        await screen.sees("broken.png is a damaged PNG file")
        assert screen.app.prompt.text == "broken.png"
        await screen.press("ctrl+c")
        await screen.type("!rm ")
        await paste(screen, "red.png")
        assert screen.app.prompt.text == "!rm red.png"


async def test_the_clipboard_s_picture_steers_a_run_and_returns_if_that_stops(root, programs, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    programs("xclip", "b'TARGETS image/png' if argv[-1] == 'TARGETS' else PNG")
    wait = script(bash("sh wait.sh"))
    model = ScriptedModel([wait, wait, "Seen."])
    async with live(root, model, task="wait", allow=("sh wait.sh",), images=(root / "red.png",)) as screen:
        await screen.sees("waiting")
        await screen.press("ctrl+v", "enter")
        await screen.sees("1 message queued")
        await screen.press("escape")
        await screen.until(lambda: screen.app.prompt.text == "⟦picture 1: clipboard⟧")
        draft = screen.app.prompt.text
        screen.app.prompt.set_draft("")
        await screen.type("again\n")
        await screen.until(lambda: len(model.requests) == 2)
        screen.app.prompt.set_draft(draft)
        await screen.press("enter")
        await screen.sees("1 message queued")
        (root / "go").touch()
        await screen.sees("Seen.", "▣ clipboard (40×30)")
        assert shown(model) == [(str(root / "red.png"), RED), ("clipboard", BLUE)]


async def test_a_task_whose_picture_is_refused_is_not_sent(root):
    model = ScriptedModel([])
    async with live(root, model, task="Look", images=(root / "broken.png", root / "red.png")) as screen:
        await screen.sees("damaged", "Look ⟦picture 1: red.png⟧")
        assert not model.requests


def test_each_system_s_clipboard_is_read(programs, monkeypatch):
    programs("osascript", "f'«data PNGf{PNG.hex().upper()}»'.encode()")
    assert read_picture() == png("blue")
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    programs(
        "wl-paste", "b'text/html image/png' if '--list-types' in argv else PNG * (argv[-1] == 'image/png')"
    )
    assert read_picture() == png("blue")
    programs("wl-paste", "b'text/plain'")
    assert read_picture() is None
    monkeypatch.setenv("SSH_CONNECTION", "1")
    with pytest.raises(GreenroomError, match="Over SSH"):
        read_picture()
