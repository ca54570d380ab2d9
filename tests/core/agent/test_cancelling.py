"""Whenever a cancel comes, and however often, the model is told the truth and the session goes on."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from greenroom.core import MontyRuntime, Session, events, tool
from tests.support.agents import agent_with, cancel, logged, rewrite, script, told

WORK = f"x = 2\n{rewrite('a.txt', 'A')}call_tool('note')\n{rewrite('b.txt', 'B')}"


async def approve_slowly(request):
    await asyncio.sleep(0)
    return True


def look_at_x(request):
    return "done" if "x=" in request.messages[-1].content else script("f'x={x}'")


async def cancel_again_and_again(task):
    while task.cancel():
        await asyncio.sleep(0)


async def test_cancels_from_each_entry_on(coder, root):
    for moment in range(1, 100):
        notes, seen, session = [], [], Session()
        (root / "a.txt").write_text("one")
        (root / "b.txt").write_text("two")

        async def note(notes=notes):
            notes.append(1)
            await asyncio.sleep(0)

        agent = coder(script("x = 1"), "ready", script(WORK), "done", tools=[note])
        await agent.run("start", session=session)
        reached = asyncio.Event()

        def count(entry, seen=seen, moment=moment, reached=reached):
            seen.append(entry)
            if len(seen) == moment:
                reached.set()

        session.subscribe(count)
        task = asyncio.create_task(agent.run("go", session=session, approve=approve_slowly))
        task.add_done_callback(lambda _, reached=reached: reached.set())
        await reached.wait()
        await cancel_again_and_again(task)
        if not task.cancelled():
            break
        assert (session.pending, session.interrupted) == (None, False)
        assert len(logged(session, events.CallStarted)) == len(logged(session, events.CallFinished))
        observation = logged(session, events.ScriptFinished)[-1].observation
        applied = observation.partition("[Applied")[2].partition("Discarded")[0]
        assert ((root / "a.txt").read_text() == "A") == ("a.txt" in applied)
        assert ((root / "b.txt").read_text() == "B") == ("b.txt" in applied)
        assert not notes or "note" in observation
        agent.model.replies[2:] = [look_at_x] * 4
        await agent.run("and now?", session=session)
        assert ("x=1" in told(agent)) == ("as they were" in observation or not applied)
        assert len(notes) <= 1
    assert moment > 15


async def test_variables_are_restored_if_a_cancel_comes_as_the_interpreter_closes():
    closing = asyncio.Queue()

    class SlowToClose(MontyRuntime):
        @asynccontextmanager
        async def open(self, outside):
            async with super().open(outside) as interpreter:
                yield interpreter
            closing.put_nowait(None)
            await asyncio.sleep(0.05)

    agent = agent_with(script("x = 1"), script("x = 2"), script("x"), "done", runtime=SlowToClose())
    session = Session()
    task = asyncio.create_task(agent.run("go", session=session))
    await closing.get()
    await closing.get()
    await cancel(task)
    await agent.resume(session)
    assert "as they were" in told(agent, -2)
    assert told(agent).startswith("Observation:\n1")


@pytest.mark.parametrize("then", ["returns", "raises"])
async def test_a_tool_that_swallows_a_cancel_does_not_keep_the_script_going(then):
    begun, later = asyncio.Event(), []

    async def stubborn():
        begun.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        assert then == "returns"

    code = "try: call_tool('stubborn')\nexcept Exception: pass\ncall_tool('later')"
    agent = agent_with(script(code), "done", tools=[stubborn, tool(lambda: later.append(1), name="later")])
    task = asyncio.create_task(agent.run("go"))
    await begun.wait()
    await cancel(task)
    assert not later


async def test_a_cancel_inside_a_tool_is_only_that_tools_failure():
    async def wait():
        future = asyncio.Future()
        future.cancel()
        await future

    agent = agent_with(script("call_tool('wait')"), "done", tools=[wait])
    assert (await agent.run("go")).value == "done"
    assert "something that was cancelled" in told(agent)


async def test_a_late_result_that_is_not_recorded_can_be_given_again():
    faults = [RuntimeError("the hook broke")]

    def after_tool(call):
        if faults:
            raise faults.pop()

    tools = [tool(lambda: "ticket", name="start", long_running=True)]
    plugin = type("Plugin", (), {"after_tool": staticmethod(after_tool)})()
    agent = agent_with(script("call_tool('start')"), "done", tools=tools, plugins=[plugin])
    outcome = await agent.run("go")
    with pytest.raises(RuntimeError, match="the hook broke"):
        await agent.resume(outcome.session, outcome.pending.complete(7))
    await agent.resume(outcome.session, outcome.pending.complete(7))
    assert told(agent).startswith("Observation:\n7")


async def test_a_tool_s_own_words_do_not_make_it_cut_off(store):
    def send():
        """Send."""
        raise RuntimeError("Stopped: quota reached")

    agent = agent_with(script("call_tool('send')"), "Done.", tools=[send])
    with store.create() as session:
        await agent.run("go", session=session)
        assert "Called send (RuntimeError)." in told(agent)
        assert session.latest(events.CallFinished).cut_off is None
