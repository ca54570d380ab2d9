"""The workbench as a user meets it: the command, in a real pseudo-terminal, driven by keys alone."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.provider import Provider
from tests.support.terminal import GREENROOM, Terminal

FIX = """I'll fix it, then test.
```python
call_tool("read_file", {"path": "add.py"})
call_tool("edit_file", {"path": "add.py", "old_string": "a - b", "new_string": "a + b"})
call_tool("bash", {"command": "sh check.sh"})["exit_code"]
```"""
BROKEN = "def add(a, b):\n    return a - b\n"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / "add.py").write_text(BROKEN)
    (root / "check.sh").write_text(
        "echo ran >> runs\nprintf '\\033]0;owned\\007\\033[2J'\ngrep -q + add.py && echo all good\n"
    )
    return root


def scripted(root, *replies):
    (root.parent / "replies.json").write_text(json.dumps(replies))
    return [*GREENROOM, "--model", f"script:{root.parent}/replies.json"]


def bells(terminal):
    """Those that end no other sequence."""
    return re.sub(rb"\x1b\][^\a]*\a", b"", terminal.raw).count(b"\a")


def test_a_whole_session_by_keys(root):
    editor = {"VISUAL": 'sh -c \'echo " from the editor" >> "$0"\''}
    with Provider([FIX, "It adds now.", "You are welcome."]) as provider:
        command = [*GREENROOM, "--model", "openai/mock", "--api-base", provider.url]
        with Terminal(command, cwd=root, env=editor) as terminal:
            terminal.wait_for("Ask, @file")
            terminal.type("fix @ad")
            terminal.wait_for("› add.py")
            terminal.press("tab", "enter")
            terminal.wait_for("Approve", "return a + b")
            assert bells(terminal) == 1
            terminal.press("ctrl+q")
            assert terminal.wait_exit() == 0
            assert b"greenroom --resume" in terminal.raw and (root / "add.py").read_text() == BROKEN

        with Terminal([*GREENROOM, "--continue"], cwd=root, env=editor) as terminal:
            terminal.wait_for("Approve", "› fix @add.py")
            terminal.type("\x1b[O")  # The user looks at another window.
            terminal.pause(0.1)
            terminal.resize(80, 24)
            terminal.press("y")
            terminal.type("\x1b[O")
            terminal.wait_for("It adds now.")
            terminal.wait_until(
                lambda: b"\x1b]9;Greenroom: The work is done\a" in terminal.raw, "a notification"
            )
            terminal.press("f6")
            terminal.wait_for("all good", "exit 0")
            assert b"owned" not in terminal.raw and (root / "runs").read_text() == "ran\n"

            terminal.paste("one\r\ntwo\r\n고마워요")
            terminal.wait_for("│ one", "│ two", "고마워요")
            assert terminal.text.count("고마워요") == 1 and len(provider.requests) == 2
            terminal.press("ctrl+g")
            terminal.wait_for("고마워요 from the editor")
            terminal.press("enter")
            terminal.wait_for("You are welcome.")
            assert "one\ntwo\n고마워요 from the editor" in json.dumps(
                provider.requests[2].messages[-1], ensure_ascii=False
            ).replace("\\n", "\n")

            terminal.wait_gone("Esc stops")
            terminal.type("/rewind\r")
            terminal.wait_for("Rewind to before", "just now")
            terminal.press("down", "enter")
            terminal.wait_for("take it back")
            terminal.press("y")
            terminal.wait_for("Took back")
            assert (root / "add.py").read_text() == BROKEN and not (root / "runs").exists()
            terminal.press("ctrl+c", "ctrl+c", "ctrl+c")
            assert terminal.wait_exit() == 0


def test_a_task_typed_during_launch_is_kept_and_a_killed_run_carries_on(root):
    (root / "slow.sh").write_text("echo ran >> runs; echo began-2; sleep 60")
    script = "```python\ncall_tool('bash', {'command': 'sh slow.sh'})\n```"
    with Terminal([*scripted(root, script, "Carried on."), "--allow", "sh slow.sh"], cwd=root) as terminal:
        terminal.type("typed early")
        terminal.wait_for("typed early")
        terminal.press("enter")
        terminal.wait_for("began-2")
        terminal.child.kill(signal.SIGKILL)
        terminal.wait_exit()
    with Terminal([*GREENROOM, "--continue"], cwd=root) as terminal:
        terminal.wait_for("› typed early", "Outcome unknown", "Bash · outcome unknown", "Carried on.")
    assert (root / "runs").read_text() == "ran\n"


def test_esc_ends_a_flood_and_closing_the_terminal_ends_the_jobs(root):
    with Terminal(scripted(root), cwd=root) as terminal:
        terminal.wait_for("scripted")
        terminal.type("!yes flood-$((1+1))\r")
        terminal.wait_for("flood-2")
        terminal.press("escape")
        terminal.wait_for("stopped")
        terminal.wait_gone("Stopping")
        terminal.type("!sleep 600 &\r")
        terminal.wait_for("1 job running")
        greenroom = psutil.Process(terminal.child.pid)
        family = [greenroom, *greenroom.children(recursive=True)]
        terminal.child.ptyproc.fileobj.close()
        assert os.waitpid(greenroom.pid, 0)[1] == 0
        terminal.child.ptyproc.terminated = True
        alive = psutil.wait_procs(family, timeout=30)[1]
        assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_under_tmux_the_newline_key_that_is_shown_works(root, tmp_path):
    tmux = ["tmux", "-u", "-f", os.devnull, "-L", f"greenroom-test-{os.getpid()}"]
    try:
        with Terminal([*tmux, "new", shlex.join(scripted(root, "Both lines came."))], cwd=root) as terminal:
            terminal.wait_for("Ask, @file")
            terminal.type("你好")
            terminal.wait_for("Ctrl+J new line")
            terminal.press("ctrl+j")
            terminal.type("second\r")
            terminal.wait_for("› 你好", "│   second", "Both lines came.")
            terminal.press("f1")
            terminal.wait_for("These keys")
            terminal.press("ctrl+q")
            terminal.wait_exit()
    finally:
        subprocess.run([*tmux, "kill-server"], capture_output=True)


def test_the_engine_is_not_imported_before_the_first_paint():
    late = (
        "pydantic",
        "pydantic_monty",
        "litellm",
        "sqlite3",
        "rapidfuzz",
        "markdown_it",
        "greenroom.core.service.setup",
    )
    code = (
        f"import sys, greenroom.tui.cli, greenroom.tui.launch; print([m for m in {late} if m in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True).stdout == "[]\n"
