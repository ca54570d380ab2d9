"""An approval costs the same however many came before it in its script. Work is counted, not timed."""

import sqlite3
import sys
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.support.agents import agent_with, script, told


@pytest.fixture
def work(monkeypatch):
    """Counts the steps of SQLite's virtual machine. `counting_calls` adds the engine's function calls."""
    counts = Counter()
    connect = sqlite3.connect

    def counting_connect(*args, **kwargs):
        connection = connect(*args, **kwargs)
        connection.set_progress_handler(lambda: counts.update(["SQLite steps"]), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting_connect)
    return counts


@contextmanager
def counting_calls(counts):
    def count(frame, event, argument):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("greenroom."):
            counts["function calls"] += 1

    sys.setprofile(count)
    try:
        yield
    finally:
        sys.setprofile(None)


async def ping(n: int) -> int:
    return n


def pinger(calls):
    code = f"for n in range({calls}):\n    print(call_tool('ping', {{'n': n}}))"
    return agent_with(script(code), "Done.", tools=[ping], require_tool_confirmation=True)


async def by_callback(store, calls):
    with store.create() as session:
        return await pinger(calls).run("go", session=session, approve=lambda request: True)


async def by_resuming(store, calls):
    agent = pinger(calls)
    with store.create() as session:
        outcome = await agent.run("go", session=session)
        while outcome.pending:
            outcome = await agent.resume(session, outcome.pending.approve())
    return outcome


async def by_reopening(store, calls):
    with store.create() as session:
        outcome = await pinger(calls).run("go", session=session)
    while outcome.pending:
        with store.open(session.id) as session:
            outcome = await pinger(calls).resume(session, session.pending.approve())
    return outcome


@pytest.mark.parametrize("approve_all", [by_callback, by_resuming, by_reopening])
async def test_ten_times_the_approvals_take_about_ten_times_the_work(store, work, approve_all):
    totals = []
    for calls in (6, 60):
        work.clear()
        with counting_calls(work):
            assert (await approve_all(store, calls)).status == "done"
        totals.append(dict(work))
    few, many = totals
    for measure in ("SQLite steps", "function calls"):
        assert few[measure] < many[measure] < 11 * few[measure], measure


async def test_the_model_is_told_the_same_however_often_the_script_was_suspended(coder, root):
    code = """
        import time
        for n in range(15):
            time.time()
            call_tool("write_file", {"path": f"{n}.txt", "content": "x"})
            print(call_tool("ping", {"n": n}))
        call_tool("bash", {"command": "touch made"})
        call_tool("write_file", {"path": "last.txt", "content": "x"})
    """

    def decide(request):
        if request.tool:
            return request.approve()
        return request.deny("enough")

    straight = coder(script(code), "Done.", tools=[ping])
    await straight.rewind((await straight.run("go", approve=decide)).session)
    suspended = coder(script(code), "Done.", tools=[ping])
    outcome = await suspended.run("go")
    while outcome.pending:
        outcome = await suspended.resume(outcome.session, decide(outcome.pending))
    assert told(suspended) == told(straight)
    for part in ("13\n14", "Applied 15 files", "ping ×15", "That changed made", "enough"):
        assert part in told(suspended)
