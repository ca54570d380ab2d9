import shutil
import subprocess

from greenroom.core import CodeActAgent, DevToolset, ScriptedModel, Workspace
from greenroom.core.events import ChangesApplied
from greenroom.tui.patches import patch

SCRIPT = """```python
for path in ("edited.txt", "old.txt", "gone.txt", "kept as is.txt"):
    call_tool("read_file", {"path": path})
call_tool("move_file", {"path": "old.txt", "to": "new.txt"})
call_tool("move_file", {"path": "kept as is.txt", "to": "a/kept as is.txt"})
for path in ("edited.txt", "new.txt"):
    call_tool("edit_file", {"path": path, "old_string": "two", "new_string": "2"})
for path in ("gone.txt", "picture.bin"):
    call_tool("delete_file", {"path": path})
call_tool("write_file", {"path": "fresh.txt", "content": "no newline"})
call_tool("write_file", {"path": "empty.txt", "content": ""})
```"""


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.txt")}


async def test_git_applies_a_patch_of_every_kind_of_change(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    for name in ("edited.txt", "old.txt", "gone.txt", "kept as is.txt"):
        (root / name).write_text(f"{name}\ntwo\nthree\n")
    (root / "picture.bin").write_bytes(b"\0\1")
    copy = shutil.copytree(root, tmp_path / "copy")
    async with Workspace(root, mode="edits", allow_bash=False) as workspace:
        agent = CodeActAgent(
            name="a", model=ScriptedModel([SCRIPT, "Done."]), toolsets=[DevToolset(workspace)]
        )
        text = patch((await agent.run("go")).session.latest(ChangesApplied).files)
    subprocess.run(["git", "apply"], input=text, text=True, cwd=copy, check=True)
    assert contents(copy) == contents(root)
    assert "# picture.bin is deleted. A binary file" in text
