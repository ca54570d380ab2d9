import json
import subprocess

from tests.support.terminal import GREENROOM, Terminal

KEY = "sk-" + "Zq7" * 10
SCRIPT = """```python
call_tool("write_file", {"path": "a.txt", "content": "from the model\\n"})
call_tool("bash", {"command": "cp a.txt b.txt"})
```"""


def test_a_session_with_an_edited_approval_is_replayed_and_exported(tmp_path):
    project, replies = tmp_path / "project", tmp_path / "replies.json"
    project.mkdir()
    replies.write_text(json.dumps([SCRIPT, "Copied it."]))
    command = [*GREENROOM, "--model", f"script:{replies}", f"copy it, with {KEY}"]
    with Terminal(command, cwd=project, env={"VISUAL": "echo from the user >>"}) as terminal:
        terminal.wait_for("Approve")
        terminal.press("e")
        terminal.wait_for("from the user", "Approve")
        terminal.press("c")
        terminal.wait_for("Keep")
        terminal.type(".new\r")
        terminal.wait_for("as you edited it", "Approve")
        terminal.press("l")
        terminal.wait_gone("Approve")
        terminal.press("ctrl+o")
        terminal.wait_for("as you edited it", "from the user", "Approve")
        terminal.press("y")
        terminal.wait_for("Copied it.")
        terminal.press("ctrl+q")
        terminal.wait_exit()
    assert (project / "b.txt.new").read_text() == "from the model\nfrom the user\n"

    for file in project.iterdir():
        file.unlink()
    with Terminal([*GREENROOM, "replay", "--speed", "4"], cwd=project) as terminal:
        terminal.wait_for("Copied it.", "Ended")
        terminal.press("q")
        assert terminal.wait_exit() == 0
        assert b"Zq7" not in terminal.raw
    assert list(project.iterdir()) == []

    done = subprocess.run([*GREENROOM, "export", "-o", "a.cast"], cwd=project, stdin=subprocess.DEVNULL)
    cast = (project / "a.cast").read_text()
    assert (done.returncode, "Approved" in cast, "Zq7" in cast) == (0, True, False)
