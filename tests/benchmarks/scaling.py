"""What a user can do, at a usual size and at ten times that. The model is scripted.

python -m tests.benchmarks.scaling [NAME...]

Work that grows with its input takes about 10x; much more is a fault. Each figure is the best of two.
"""

import asyncio
import os
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from greenroom.core import DevToolset, SessionStore, Workspace
from greenroom.tui.recording.export import export
from tests.support.agents import agent_with, bash, script

FUNCTION = "def handler_{0}(request):\n    value = fetch(request, {0})\n    return value + {0}\n\n\n"
RENAME = """
for path in call_tool("glob", {"pattern": "**/*.py"})["matches"]:
    call_tool("read_file", {"path": path, "limit": 1})
    call_tool("edit_file", {"path": path, "old_string": "fetch", "new_string": "load", "replace_all": True})
"""


class Bench:
    def __init__(self, folder):
        self.root = folder / "project"
        self.root.mkdir()
        self.store = SessionStore(folder / "sessions")
        self.seconds = {}

    @contextmanager
    def timed(self, name):
        began = time.perf_counter()
        yield
        self.seconds[name] = time.perf_counter() - began

    @asynccontextmanager
    async def working(self, *replies, **options):
        async with Workspace(self.root, **options) as workspace:
            with self.store.create() as session:
                agent = agent_with(*replies, toolsets=[DevToolset(workspace)], max_iterations=10**6)
                yield agent, session

    def modules(self, count):
        for number in range(count):
            (folder := self.root / f"package{number // 50}").mkdir(exist_ok=True)
            (folder / f"m{number}.py").write_text("".join(FUNCTION.format(number + n) for n in range(20)))


async def changeset(bench, files):
    bench.modules(files)
    async with bench.working(script(RENAME), "done") as (agent, session):
        with bench.timed("stage and diff"):
            outcome = await agent.run("go", session=session)
        assert len(outcome.pending.files) == files
        with bench.timed("approve"):
            await agent.resume(session, outcome.pending.approve())
        with bench.timed("undo"):
            await agent.rewind(session)
        with bench.timed("redo"):
            await agent.redo(session)
        with bench.timed("fork"):
            bench.store.fork(session.id)


async def command(bench, files):
    bench.modules(files)
    work = bash("find . -name '*.py' -exec perl -pi -e s/fetch/load/ {} +")
    async with bench.working(script(work), "done", mode="auto") as (agent, session):
        with bench.timed("a command changes them all"):
            await agent.run("go", session=session)
        with bench.timed("undo"):
            assert len((await agent.rewind(session)).files) == files


async def outline(bench, files):
    bench.modules(files)
    async with Workspace(bench.root) as workspace:
        with bench.timed("outline"):
            assert (await DevToolset(workspace).call("outline", {"path": "."}))["count"] == files * 20


async def large_file(bench, kilobytes):
    (bench.root / "big.py").write_text("".join(map(FUNCTION.format, range(kilobytes * 11))))
    read = script('len(call_tool("read_file", {"path": "big.py", "raw": True})["content"])')
    edit = script(
        'call_tool("edit_file", {"path": "big.py", "old_string": "handler_7(", "new_string": "seven("})'
    )
    async with bench.working(read, "read", edit, "edited", mode="edits") as (agent, session):
        for step in ("read", "edit and apply"):
            with bench.timed(step):
                await agent.run(step, session=session)
    assert "seven(" in (bench.root / "big.py").read_text()


async def conversation(bench, turns):
    bench.modules(1)
    turn = script('call_tool("grep", {"pattern": "handler_1"})', "I will **search** again.")
    async with bench.working(*[turn] * turns, "done", "done again") as (agent, session):
        with bench.timed("run"):
            await agent.run("go", session=session)
        with bench.timed("one more message"):
            await agent.run("again", session=session)
        for suffix in ("md", "jsonl", "svg", "cast"):
            with bench.timed(f"export .{suffix}"):
                await asyncio.to_thread(export, session, bench.root / f"out.{suffix}", root=bench.root)


async def sessions(bench, count):
    for number in range(count):
        with bench.store.create() as session:
            await agent_with("done").run(f"task {number}", session=session)
    with bench.timed("list"):
        assert len(bench.store.list()) == count
    with bench.timed("search"):
        assert bench.store.list("task 7")
    with bench.timed("latest"):
        assert bench.store.latest() == session.id


CASES = {
    changeset: (100, "files"),
    command: (100, "files"),
    outline: (40, "files"),
    large_file: (1_000, "KB"),
    conversation: (30, "turns"),
    sessions: (100, "sessions"),
}


def best(case, size):
    runs = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["GREENROOM_HOME"] = f"{scratch}/home"
            asyncio.run(case(bench := Bench(Path(scratch)), size))
            runs.append(bench.seconds)
    return {step: min(run[step] for run in runs) for step in runs[0]}


if __name__ == "__main__":
    print("| Size | Step | ms | At 10x, ms | Ratio |\n|---|---|---|---|---|")
    for case, (size, unit) in CASES.items():
        if case.__name__ in (sys.argv[1:] or [case.__name__]):
            usual, large = best(case, size), best(case, size * 10)
            for step in usual:
                figures = (
                    f"{usual[step] * 1e3:,.0f} | {large[step] * 1e3:,.0f} | {large[step] / usual[step]:.1f}"
                )
                print(f"| {size:,} {unit} | {step} | {figures} |", flush=True)
