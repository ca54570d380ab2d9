"""What the journal costs. The model is scripted.

python -m tests.benchmarks.sessions
"""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from greenroom.core import SessionStore, events, tool
from tests.support.agents import agent_with, script

RUNS = 5
KEPT = 10_000


async def fetch(size: int) -> str:
    return "x" * size


READ = tool(fetch, effects="none")


async def run_script(store, code, fetching=READ):
    """Seconds for a run of one script, and the bytes that its session leaves."""
    agent = agent_with(script(code), "done", tools=[fetching])
    began = time.perf_counter()
    with store.create() as session:
        await agent.run("go", session=session)
        assert session.latest(events.ScriptFinished).status == "observation"
    seconds = time.perf_counter() - began
    return seconds, sum(path.stat().st_size for path in store.folder.glob(f"{session.id}.*"))


async def a_call(store, calls=2_000):
    code = f"for n in range({calls}):\n    call_tool('fetch', {{'size': 100}})"
    alone, read, effect = [], [], []
    for _ in range(RUNS):
        began = time.perf_counter()
        for _ in range(calls):
            await fetch(100)
        alone.append(time.perf_counter() - began)
        read.append((await run_script(store, code))[0])
        effect.append((await run_script(store, code, tool(fetch)))[0])
    for name, seconds, target in (
        ("read-only call", read, " (at most 0.5)"),
        ("call with effects", effect, ""),
    ):
        print(
            f"A journalled {name}: {(median(seconds) - median(alone)) / calls * 1e3:.2f} ms more than the tool{target}"
        )


async def growth(store):
    runs = {200: [], 2_000: []}
    for _ in range(RUNS):
        for calls, results in runs.items():
            results.append(
                await run_script(
                    store, f"kept = [call_tool('fetch', {{'size': {KEPT}}}) for n in range({calls})]"
                )
            )
    few, many = (median(seconds for seconds, _ in results) for results in runs.values())
    print(f"2,000 calls that keep 10 KB each: {many:.2f} s, {many / few:.1f}x the time of 200 (at most 10)")
    print(f"  stored: {runs[2_000][0][1] / (2_000 * KEPT):.1f}x their data (at most 3)")


async def approve_all(store, calls, how):
    """Seconds for a script that needs this many approvals."""
    code = f"for n in range({calls}):\n    call_tool('fetch', {{'size': 100}})"
    agent = agent_with(script(code), "done", tools=[fetch], require_tool_confirmation=True)
    began = time.perf_counter()
    session = store.create()
    if how == "by the callback":
        outcome = await agent.run("go", session=session, approve=lambda request: True)
    else:
        outcome = await agent.run("go", session=session)
    while outcome.pending:
        if how == "by reopening the session":
            session.close()
            session = store.open(session.id)
        outcome = await agent.resume(session, outcome.pending.approve())
    session.close()
    assert outcome.status == "done"
    return time.perf_counter() - began


async def approvals(store):
    for how in ("by the callback", "by resuming", "by reopening the session"):
        runs = {30: [], 300: []}
        for _ in range(RUNS):
            for calls, seconds in runs.items():
                seconds.append(await approve_all(store, calls, how))
        few, many = map(median, runs.values())
        print(f"300 approvals {how}: {many:.2f} s, {many / few:.1f}x the time of 30 (about 10)")


async def opening(store):
    ids = []
    for turns in (0, 1_250):
        agent = agent_with(
            *[script("call_tool('fetch', {'size': 100})\nprint(1)")] * turns, "done", tools=[READ]
        )
        agent.max_iterations = turns + 1
        with store.create() as session:
            await agent.run("go", session=session)
            ids.append(session.id)
            count = len(session.entries())
    times = {id: [] for id in ids}
    for _ in range(200):
        for id in ids:
            began = time.perf_counter()
            with store.open(id) as session:
                assert (session.pending, session.interrupted, session.name) == (None, False, "go")
                times[id].append(time.perf_counter() - began)
    empty, long = map(median, times.values())
    print(
        f"Opening {count:,} events: {long * 1e3:.2f} ms, {long / empty:.2f}x a session of one message (at most 1.5)"
    )


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (a_call, growth, approvals, opening):
            await measure(SessionStore(Path(scratch)))


if __name__ == "__main__":
    asyncio.run(main())
