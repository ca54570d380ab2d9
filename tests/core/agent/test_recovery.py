"""Resumption from a store. tests/crashes kills real processes; here a copy of the store stands for a crash."""

import asyncio
import os
import shutil
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from greenroom.core import Grants, MontyRuntime, Mount, SessionError, SessionStore, events, tool
from tests.support.agents import agent_with, bash, cancel, logged, rewrite, script, told, until_logged


class Effects:
    """Tools that note each run. `hang` never returns the first time."""

    def __init__(self, **options):
        self.runs = []
        self.tools = [self.note, tool(self.hang, **options)]

    def note(self, value=None):
        self.runs.append(value)
        return value

    async def hang(self):
        self.runs.append("hang")
        if self.runs.count("hang") == 1:
            await asyncio.Event().wait()
        return "came back"


async def crash_in_hang(agent, store, effects):
    """The session as a process killed during `hang` would have left it."""
    with store.create() as session:
        task = asyncio.create_task(agent.run("go", session=session))
        await until_logged(session, events.CallStarted, lambda call: "hang" in effects.runs)
        copy = shutil.copytree(store.folder, store.folder.with_name("crashed"))
        await cancel(task)
    return SessionStore(copy).open(session.id)


def change_vault(store, id, key, value):
    with closing(sqlite3.connect(store.folder / f"{id}.session")) as db, db:
        assert db.execute(
            "UPDATE vault SET value = ? WHERE name = 'interpreter' AND key = ?", (value, key)
        ).rowcount


LEARN = "import random, time, datetime\nseen = [time.time(), random.random(), str(datetime.datetime.now())]\n"


@pytest.mark.parametrize("dump", ["whole", "unreadable"])
async def test_a_script_resumes_at_the_very_call_and_each_effect_happens_once(coder, root, store, dump):
    code = (
        f"{LEARN}print('before', seen)\n{bash('echo line >> log')}{rewrite('a.txt', 'ONE')}"
        f"{bash('cat a.txt >> log')}print('after', seen, kept)"
    )
    replies = script("kept = 7"), script(code), "done"
    with store.create() as session:
        outcome = await coder(*replies).run("go", session=session)
        outcome = await coder(*replies).resume(session, outcome.pending.approve())
    if dump == "unreadable":
        change_vault(store, session.id, "script", b"not a dump")
    with store.open(session.id) as session:
        assert session.pending == outcome.pending
        agent = coder(*replies)
        assert (await agent.resume(session, session.pending.approve())).value == "done"
        printed = "".join(event.text for event in logged(session, events.ScriptOutput))
    assert (root / "log").read_text() == "line\nONE"
    before, after = printed.splitlines()
    assert after == before.replace("before", "after") + " 7"
    assert told(agent).startswith(f"Printed:\n{printed}")


async def test_read_records_outlive_the_process(coder, root, store):
    edit = 'call_tool("edit_file", {"path": "a.txt", "old_string": "one", "new_string": "1"})'
    replies = script('call_tool("read_file", {"path": "a.txt"})'), "read", script(edit), "edited"
    with store.create() as session:
        await coder(*replies).run("read", session=session)
    with store.open(session.id) as session:
        await coder(*replies, mode="edits").run("edit", session=session)
    assert (root / "a.txt").read_text() == "1\n"


CAUGHT = "try:\n    print(call_tool('hang'))\nexcept RuntimeError as e:\n    print(e)\n"


async def test_a_call_in_mid_flight_has_an_unknown_outcome(store):
    effects = Effects()
    code = f"{LEARN}print('once')\ntime.sleep(0.01)\ncall_tool('note', {{'value': seen}})\n{CAUGHT}"
    agent = agent_with(script(code + "call_tool('note', {'value': seen})"), "done", tools=effects.tools)
    with await crash_in_hang(agent, store, effects) as session:
        assert session.interrupted
        assert (await agent.resume(session)).value == "done"
        assert "Outcome unknown" in logged(session, events.Notice)[0].text
    assert effects.runs == [effects.runs[0], "hang", effects.runs[0]]
    assert told(agent).startswith("Printed:\nonce\nOutcome unknown")


async def test_an_idempotent_call_in_mid_flight_runs_again(store):
    effects = Effects(idempotent=True)
    agent = agent_with(script(CAUGHT), "done", tools=effects.tools)
    with await crash_in_hang(agent, store, effects) as session:
        await agent.resume(session)
    assert told(agent).startswith("Printed:\ncame back")


async def test_a_new_message_after_a_crash_tells_what_is_unknown(store):
    effects = Effects()
    agent = agent_with(script("call_tool('note')\n" + CAUGHT), "done", tools=effects.tools)
    with await crash_in_hang(agent, store, effects) as session:
        await agent.run("what now?", session=session)
        assert "Outcome unknown" in logged(session, events.Notice)[0].text
    assert "Called note. Cut off, perhaps after taking effect: hang." in told(agent)


async def test_a_replay_that_diverges_does_not_wedge_the_session(store):
    effects = Effects()
    replies = script("import os\ncall_tool('note', {'value': os.getenv('N')})\n" + CAUGHT), "done"
    first, second = (
        agent_with(*replies, tools=effects.tools, runtime=MontyRuntime(grants=Grants(environ={"N": n})))
        for n in "12"
    )
    with await crash_in_hang(first, store, effects) as session:
        assert (await second.resume(session)).value == "done"
    assert effects.runs == ["1", "hang"]
    assert "could not be resumed, since on replay" in told(second)
    assert "Called note" in told(second)


async def test_what_a_script_did_with_mounts_is_neither_repeated_nor_reread(store, root):
    effects = Effects()
    code = "seen = open('/m/a.txt').read()\nwith open('/m/log', 'a') as f:\n    f.write('x')\n"
    runtime = MontyRuntime(grants=Grants(mounts=[Mount("/m", root, writable=True)]))
    agent = agent_with(script(code + CAUGHT + "seen"), "done", tools=effects.tools, runtime=runtime)
    with await crash_in_hang(agent, store, effects) as session:
        (root / "a.txt").write_text("changed")
        await agent.resume(session)
    assert "Observation:\none" in told(agent)
    assert (root / "log").read_text() == "x"


async def test_a_tool_that_is_gone_does_not_wedge_the_session():
    replies = script("call_tool('note')"), "done"
    outcome = await agent_with(*replies, tools=Effects().tools, require_tool_confirmation=True).run("go")
    agent = agent_with(*replies)
    assert (await agent.resume(outcome.session, outcome.pending.approve())).value == "done"
    assert "the tool note is gone" in told(agent)


async def test_unreadable_variables_do_not_wedge_the_session(store):
    agent = agent_with(script("x = 1"), "first", script("x"), script("2"), "second")
    with store.create() as session:
        await agent.run("one", session=session)
    change_vault(store, session.id, "variables", b"not a dump")
    with store.open(session.id) as session:
        assert (await agent.run("two", session=session)).value == "second"
    assert "All of them are lost" in told(agent, -2)
    assert "as they were" not in told(agent, -2)
    assert told(agent).startswith("Observation:\n2")


async def test_a_dead_worker_is_replaced_and_no_effect_is_repeated():
    effects = Effects()

    def kill():
        effects.runs.append("kill")
        for child in psutil.Process().children():
            if child.name() == "monty":
                os.kill(child.pid, signal.SIGKILL)

    code = f"{LEARN}print('once')\ncall_tool('note', {{'value': seen}})\ncall_tool('kill')\n"
    agent = agent_with(
        script(code + "call_tool('note', {'value': seen})"), "done", tools=[*effects.tools, kill]
    )
    await agent.run("go")
    assert effects.runs == [effects.runs[0], "kill", effects.runs[0]]
    assert told(agent).startswith("Printed:\nonce\nObservation:")


@pytest.mark.parametrize(
    ("answer", "seen"), [("complete", "Observation:\n[1]"), ("fail", "RuntimeError: [1]")]
)
async def test_a_long_running_tool_starts_once_and_gets_its_result_by_call_id(store, answer, seen):
    effects = Effects()
    options = {"tools": [tool(effects.note, long_running=True)], "session_store": store}
    replies = script("call_tool('note', {'value': 'ticket'})"), "done"
    outcome = await agent_with(*replies, **options).run("go")
    outcome.session.close()
    assert (outcome.status, outcome.pending.ticket) == ("waiting", "ticket")
    agent, id = agent_with(*replies, **options), outcome.session.id
    with pytest.raises(SessionError, match=f"waits for the result of call {outcome.pending.call_id}"):
        await agent.resume(id, type(outcome.pending.complete(1))(call_id="other"))
    with (still := await agent.resume(id)).session:
        assert still.pending == outcome.pending
    with (done := await agent.resume(id, getattr(outcome.pending, answer)("[1]"))).session:
        assert done.value == "done"
    assert seen in told(agent)
    assert effects.runs == ["ticket"]


async def test_carrying_on_does_not_get_past_the_hook_of_an_agent_that_was_handed_the_run():
    def refuse(call):
        raise PermissionError("not for this user")

    helper = agent_with("helped", name="helper", before_agent=refuse)
    agent = agent_with(script('{"type": "transfer_to_agent", "agent_name": "helper"}'), sub_agents=[helper])
    outcome = await agent.run("go")
    assert "not for this user" in (await agent.resume(outcome.session)).message
    assert not helper.model.requests
