"""One scripted session that meets every kind of journal boundary, and what must hold however it is killed."""

import asyncio
import os
from collections import Counter

from greenroom.core import ApprovalRequest, DevToolset, SessionStore, Workspace, events, tool
from tests.support.agents import agent_with, logged, script

FILES = [f"f{number}.txt" for number in range(6)]
APPROVALS = 4


def content(version):
    return f"version {version}\n" + "filler line\n" * 5_000


_FIRST = f"""
import random, time
mark = f"{{random.random()}}-{{time.time()}}"
def effect(name, tool, arguments):
    try:
        call_tool(tool, arguments)
        print("did", name)
    except RuntimeError as error:
        assert "Outcome unknown" in str(error), error
def note(name):
    effect(name, "note", {{"line": f"{{name}} {{mark}}"}})
def command(name):
    effect(name, "bash", {{"command": f"echo {{name}} {{mark}} >> commands; echo ran"}})
def edit(old):
    for path in {FILES}:
        call_tool("read_file", {{"path": path, "limit": 1}})
        call_tool("edit_file", {{"path": path, "old_string": f"version {{old}}", "new_string": f"version {{old + 1}}"}})
note("a")
edit(0)
command("b")
note("c")
edit(1)
"""
_SECOND = """
command("d")
effect("e", "start", {"line": f"e {mark}"})
edit(2)
1 / 0
"""
_THIRD = """
edit(2)
note("f")
{"type": "final_result", "value": mark}
"""
REPLIES = [script(_FIRST), "```python\ncut off", script(_SECOND), script(_THIRD)]


def prepare(folder):
    (root := folder / "project").mkdir(parents=True)
    for name in FILES:
        (root / name).write_text(content(0))
    os.link(root / FILES[0], folder / "hard link")
    (root / "commands").touch()
    (folder / "notes").touch()


def load():
    """Import what the engine imports late, so that no life spends its time on that."""
    tool(prepare)


def _agent(folder):
    def note(line: str):
        with open(folder / "notes", "a") as notes:
            notes.write(f"{line}\n")

    tools = [note, tool(note, name="start", long_running=True)]
    return agent_with(*REPLIES, tools=tools, toolsets=[DevToolset(Workspace(folder / "project"))])


def _session(folder):
    store = SessionStore(folder / "sessions")
    return store.open(id) if (id := store.latest()) else store.create()


async def _work(folder):
    agent = _agent(folder)
    with _session(folder) as session:
        outcome = await (
            agent.resume(session) if session.entries(last=1) else agent.run("go", session=session)
        )
        while pending := outcome.pending:
            answer = pending.approve() if isinstance(pending, ApprovalRequest) else pending.complete(None)
            outcome = await agent.resume(session, answer)
        assert outcome.status == "done", outcome


async def _undo(folder):
    with _session(folder) as session:
        if session.entries(events.UserMessage):
            await _agent(folder).rewind(session)


def work(folder):
    asyncio.run(_work(folder))


def undo(folder):
    asyncio.run(_undo(folder))


def check_not_torn(folder):
    versions = {content(version) for version in range(4)}
    for name in FILES:
        assert (folder / "project" / name).read_text() in versions, f"{name} is torn"


def _check_files(folder, version):
    assert sorted(os.listdir(folder / "project")) == sorted([*FILES, "commands"])
    for path in [*(folder / "project" / name for name in FILES), folder / "hard link"]:
        assert path.read_text() == content(version), f"{path.name} is not at version {version}"


def check_worked(folder):
    _check_files(folder, 3)
    with _session(folder) as session:
        (result,) = logged(session, events.FinalResult)
        ends = logged(session, events.ScriptFinished)
        printed = "".join(event.text for event in logged(session, events.ScriptOutput))
        unknown = len(logged(session, events.Notice))
        assert len(logged(session, events.ApprovalRequested)) == APPROVALS
    assert [end.status for end in ends] == ["observation", "error", "final_result"], ends
    lines = [
        *(folder / "notes").read_text().splitlines(),
        *(folder / "project/commands").read_text().splitlines(),
    ]
    assert {line.split()[1] for line in lines} <= {result.value}, "a replay saw another clock or seed"
    effects = Counter(line.split()[0] for line in lines)
    assert set(effects.values()) <= {1}, f"an effect was repeated: {effects}"
    reported = printed.split()[1::2]
    assert set(reported) <= set(effects), "an effect was reported that never happened"
    assert len(reported) + unknown == 6, "an effect was neither reported once nor called unknown"


def check_undone(folder):
    _check_files(folder, 0)
    assert (folder / "project/commands").read_text() == ""
