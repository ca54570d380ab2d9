"""What the model is told with a user's message."""

from pathlib import Path

import pytest

from greenroom.core import DevToolset, Workspace
from greenroom.core.workspace.tools.project_map import project_map
from tests.support.agents import agent_with, rewrite, script, told
from tests.support.files import put
from tests.support.shell import git, make_repository

TOKEN = "ghp_" + "q7Zr2Lx9Vb4N" * 3


@pytest.fixture
def root(tmp_path):
    (Path.home() / ".gitconfig").write_text("[user]\nname = T\nemail = t@example.com\n")
    (folder := tmp_path / "project").mkdir()
    put(folder, {"src/app.py": "x = 1\n", "my notes.md": "note\n", ".gitignore": "out\n", "out/big": ""})
    return folder


async def first_message(root, message, **options):
    async with Workspace(root, **options) as workspace:
        agent = agent_with("done", toolsets=[DevToolset(workspace)])
        await agent.run(message)
    return told(agent)


async def test_the_first_message_brings_the_files_and_gits_status(root):
    make_repository(root)
    git(root, "switch", "-qc", "feature")
    put(root, {"src/app.py": "x = 2\n"})
    said = await first_message(root, "go", mode="auto")
    assert "src/: app.py" in said and "out/" not in said
    assert said.endswith("Git: on feature\n M src/app.py\n</context>\n\ngo")
    assert "Git: on feature\n</context>" in await first_message(root, "go", allow_bash=False)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_a_program_in_gits_settings_gains_nothing_by_it(root, sandbox):
    make_repository(root)
    git(root, "config", "core.fsmonitor", "touch ran; false")
    assert "Git: on" in await first_message(root, "go", sandbox=sandbox)
    assert not (root / "ran").exists()


async def test_later_requests_start_as_the_first_did(root):
    async with Workspace(root, mode="edits") as workspace:
        agent = agent_with(script('call_tool("write_file", {"path": "new", "content": ""})'), "1", "2")
        agent.toolsets = [DevToolset(workspace)]
        await agent.run("again", session=(await agent.run("go")).session)
    first, _, last = agent.model.requests
    assert last.messages[:2] == first.messages
    assert told(agent) == "again"


async def test_named_files_come_with_the_message_and_count_as_read(root):
    async with Workspace(root, mode="edits") as workspace:
        write = script('call_tool("write_file", {"path": "src/app.py", "content": "x = 3"})')
        agent = agent_with(write, "done", toolsets=[DevToolset(workspace)])
        await agent.run('See @src/app.py:1, @"my notes.md" (and @src). Mail a@src about @property.')
    said = told(agent, 0)
    assert "x = 1\n--- @my notes.md" in said and "note\n--- @src holds\napp.py\n</context>" in said
    assert said.count("--- @") == 3
    assert (root / "src/app.py").read_text() == "x = 3"


async def test_small_files_come_also_without_the_sign(root):
    put(root, {"big.py": "y = 2\n" * 2000, "secrets.json": '{"port": 8123}'})
    said = await first_message(root, "Mend src/app.py, big.py and secrets.json, e.g. as in v1.2.")
    assert "--- src/app.py\n     1\tx = 1\n</context>" in said
    assert "y = 2" not in said and "8123" not in said


async def test_a_name_opens_nothing_that_read_file_would_not(root):
    put(root, {".env": "PORT=8123\n", "a.txt": TOKEN, "../outside": "beyond"})
    said = await first_message(root, "@.env @a.txt @../outside")
    assert "--- @.env is not shown" in said and "[masked:GITHUB_TOKEN]" in said
    assert not any(text in said for text in ("8123", TOKEN, "beyond"))


@pytest.mark.parametrize("guard", [{"before_tool": lambda call: None}, {"require_tool_confirmation": True}])
async def test_nothing_is_read_past_a_hook_or_a_confirmation(root, guard):
    async with Workspace(root) as workspace:
        agent = agent_with("done", toolsets=[DevToolset(workspace)], **guard)
        await agent.run("See @src/app.py")
    assert told(agent) == "See @src/app.py"


async def test_a_file_for_which_there_is_no_room_does_not_count_as_read(root):
    put(root, dict.fromkeys("abc", f"{'x' * 90}\n" * 400))
    async with Workspace(root, mode="edits") as workspace:
        write = script('call_tool("write_file", {"path": "c", "content": ""})')
        agent = agent_with(write, "done", toolsets=[DevToolset(workspace)])
        await agent.run("@a @b @c")
    assert "c has not been read" in told(agent)


async def test_a_long_file_says_where_to_go_on(root):
    put(root, {"long.txt": "".join(f"line {n} {'x' * 90}\n" for n in range(1, 900))})
    said = await first_message(root, "@long.txt")
    offset = int(said.partition("read_file with offset ")[2].split()[0])
    assert f"line {offset - 1} " in said and f"line {offset} " not in said


def test_the_map_is_small_and_puts_source_first():
    tests = [f"tests/t{n}/test_{m}.py" for n in range(300) for m in range(30)]
    shown = project_map(["README.md", ".github/workflows/ci.yml", "src/pkg/deep/core.py", *tests])
    assert len(shown) < 2_300
    assert "src/pkg/deep/: core.py" in shown and "ci.yml" not in shown


@pytest.mark.parametrize(("mode", "then"), [("plan", "edits"), ("edits", "plan")])
async def test_a_change_of_plan_mode_reaches_the_next_request(root, mode, then):
    async with Workspace(root, mode=mode) as workspace:

        def switch(request):
            workspace.policy.mode = then
            return script("1")

        agent = agent_with(
            switch, script(rewrite("src/app.py", "")), "done", toolsets=[DevToolset(workspace)]
        )
        await agent.run("go")
    system = agent.model.requests[1].messages[0].content
    assert ('"write_file"' in system, "You cannot change anything" in system) == (
        then == "edits",
        then == "plan",
    )
    assert "plan mode" in told(agent, 1)
    assert ((root / "src/app.py").read_text() == "") == (then == "edits")
