import random
import shutil
import subprocess

import pytest

from greenroom.core import CodeActAgent, DevToolset, ScriptedModel, Workspace
from greenroom.core.events import ChangesApplied
from greenroom.tui.text.git_patch import patch
from greenroom.tui.text.net_diff import net_changes
from tests.support.agents import script

NAMES = ["a.txt", "b.txt", "c.txt", "d.txt"]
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


def random_calls(rng, present, count):
    for step in range(count):
        path = rng.choice(NAMES)
        free = [name for name in NAMES if name not in present]
        if path not in present:
            present.add(path)
            yield [("write_file", {"path": path, "content": f"top\nborn {step}\nend\n"})]
        elif free and rng.random() < 0.45:
            to = rng.choice(free)
            present ^= {path, to}
            yield [("move_file", {"path": path, "to": to})]
        elif rng.random() < 0.25:
            present.remove(path)
            yield [("read_file", {"path": path}), ("delete_file", {"path": path})]
        else:
            old = rng.choice(["top\n", "end\n"])
            edit = {"path": path, "old_string": old, "new_string": f"step {step}\n{old}"}
            yield [("read_file", {"path": path}), ("edit_file", edit)]


@pytest.mark.parametrize("seed", range(25))
async def test_git_applies_the_net_patch_of_a_session_that_edits_and_moves(tmp_path, seed):
    root = tmp_path / "project"
    root.mkdir()
    for name in NAMES[:2]:
        (root / name).write_text("top\n" + "".join(f"{name} {line}\n" for line in range(12)) + "end\n")
    copy = shutil.copytree(root, tmp_path / "copy")
    scripts = [
        script("\n".join(f"call_tool({name!r}, {arguments})" for name, arguments in calls))
        for calls in random_calls(random.Random(seed), set(NAMES[:2]), 8)
    ]
    async with Workspace(root, mode="edits", allow_bash=False) as workspace:
        agent = CodeActAgent(
            name="a", model=ScriptedModel([*scripts, "Done."]), toolsets=[DevToolset(workspace)]
        )
        applied = (await agent.run("go")).session.entries(ChangesApplied)
    assert len(applied) == len(scripts)
    text = patch(net_changes(entry.event.files for entry in applied))
    subprocess.run(["git", "apply", "--allow-empty"], input=text, text=True, cwd=copy, check=True)
    assert contents(copy) == contents(root)
