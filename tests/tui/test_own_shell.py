"""The user's own servers, shell and editor, in the workbench."""

import json
import socket
import sys
from pathlib import Path

import pytest

from greenroom.core import events as e
from greenroom.tui.terminal.editor import file_arguments
from greenroom.tui.text.file_mentions import file_mentions
from tests.support.shell import git, make_repository
from tests.support.terminal import GREENROOM, Terminal
from tests.support.workbench import Listed, workbench

SERVER = """
import socket
server = socket.create_server(("127.0.0.1", {port}))
while True:
    server.accept()[0].sendall(b"page")
"""


@pytest.mark.parametrize(
    ("text", "path", "line"),
    [
        ("See src/a.py.", "src/a.py", None),
        ("It's in `./src/a.py:12:4`, I think", "src/a.py", 12),
        ("[here](src/a.py#L7-L9)", "src/a.py", 7),
        ('  File "/my code/a.py", line 3, in f', "/my code/a.py", 3),
        ("`a.py` (line 8)", "a.py", 8),
        ("a.ts(5,1): error", "a.ts", 5),
        ("`app/[id]/page.tsx:2`", "app/[id]/page.tsx", 2),
        ("Makefile:4: stop", "Makefile", 4),
    ],
)
def test_a_path_is_found_with_its_line(text, path, line):
    assert (path, line) in file_mentions(text)


@pytest.mark.parametrize(
    ("editor", "arguments"),
    [("nvim", ["+3", "/a"]), ("/usr/bin/code --wait", ["--goto", "/a:3"]), ("hx", ["/a:3"])],
)
def test_each_editor_is_told_the_line_in_its_own_way(editor, arguments):
    assert file_arguments(editor, Path("/a"), 3) == arguments


async def test_the_bash_pane_shows_ports_until_their_job_ends_and_leaves_the_users_command_running():
    clash = e.Notice("Port 80 is taken.", "warning", e.JobPorts("c", (5173,), (80,)))
    source = Listed([e.CallRunning("c", "bash", {"command": "serve"}), e.JobStarted(1, "c", "serve"), clash])
    async with workbench(source) as screen:
        bash = screen.main_screen.bash
        await screen.press("f6", "z")
        await screen.sees("localhost:5173 · port 80 not open", "Port 80 is taken.")
        mine = e.CallRunning("user-1", "bash", {"command": "make"})
        source.add(e.JobEnded(1, "c", 0), mine, e.RunStopped("cancelled"))
        await screen.until(lambda: "make · running" in screen.text_of(bash))
        assert "5173" not in screen.text_of(bash) and "taken" not in screen.text_of(bash)


def test_a_server_an_interactive_command_and_the_editor_by_keys(tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    root = tmp_path / "project"
    root.mkdir()
    make_repository(root)
    (root / "sub/a.txt").write_text("a\nb\n")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (root / "server.py").write_text(SERVER.format(port=port))
    arguments = {"command": f"'{sys.executable}' -IS server.py", "background": True}
    replies = [f"```python\ncall_tool('bash', {arguments})\n```", "Look at `a.txt:2`.\n\nThat is all."]
    (tmp_path / "replies.json").write_text(json.dumps(replies))
    command = [*GREENROOM, "--model", f"script:{tmp_path}/replies.json", "--mode", "auto", "serve"]
    opened = tmp_path / "opened"
    with Terminal(command, cwd=root, env={"VISUAL": f"echo >> {opened}"}) as terminal:
        terminal.wait_for("That is all.", f"localhost:{port}")
        with socket.create_connection(("localhost", port), timeout=30) as client:
            assert client.recv(9) == b"page"

        terminal.press("f3", "end", "e")
        terminal.wait_for("Open in your editor", "sub/a.txt:2")
        terminal.press("enter")
        # The workbench asks for bracketed paste once it has the keys again.
        terminal.wait_until(lambda: opened.exists() and terminal.raw.count(b"\x1b[?2004h") == 2, "the editor")
        assert opened.read_text() == f"+2 {root}/sub/a.txt\n"

        terminal.type("i!git add -p\r")
        terminal.wait_until(
            lambda: b"Stage this hunk" in terminal.raw.partition(b"\n$ git add -p\r")[2], "git"
        )
        terminal.type("y\r")
        terminal.wait_for("exit 0")
    assert "+b" in git(root, "diff", "--cached")
