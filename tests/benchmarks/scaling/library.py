"""The cases through the library."""

import asyncio
from contextlib import asynccontextmanager

from greenroom.core import DevToolset, Workspace
from greenroom.tui.recording.export import export_session
from tests.benchmarks.scaling.cases import ANSWER
from tests.support.agents import agent_with


@asynccontextmanager
async def _working(case):
    async with Workspace(case.root, mode=case.mode) as workspace:
        with case.store.create() as session:
            yield agent_with(*case.replies, toolsets=[DevToolset(workspace)], max_iterations=1000), session


async def _review(case, agent, session):
    with case.timed("edit, up to the approval"):
        outcome = await agent.run("go", session=session)
    with case.timed("approve"):
        assert (await agent.resume(session, outcome.pending.approve())).value == ANSWER
    with case.timed("undo"):
        assert len((await agent.rewind(session)).files) == len(outcome.pending.files)


async def changeset(case):
    async with _working(case) as (agent, session):
        await _review(case, agent, session)
        with case.timed("redo"):
            assert len((await agent.redo(session)).files) == case.size
        with case.timed("fork"):
            case.store.fork(session.id)


async def large_file(case):
    async with _working(case) as (agent, session):
        await _review(case, agent, session)


async def command(case):
    async with _working(case) as (agent, session):
        with case.timed("a command changes them all"):
            await agent.run("go", session=session)
        with case.timed("undo"):
            assert len((await agent.rewind(session)).files) == case.size


async def outline(case):
    async with Workspace(case.root) as workspace:
        with case.timed("outline"):
            assert (await DevToolset(workspace).call("outline", {"path": "."}))["count"] >= case.size


async def conversation(case):
    async with _working(case) as (agent, session):
        for step in ("run", "one more message"):
            with case.timed(step):
                assert (await agent.run(step, session=session)).status == "done"
        for suffix in ("md", "jsonl", "svg", "cast"):
            with case.timed(f"export .{suffix}"):
                await asyncio.to_thread(
                    export_session, session, case.folder / f"out.{suffix}", root=case.root
                )


async def sessions(case):
    with case.timed("list"):
        assert len(case.store.list()) == case.size
    with case.timed("search"):
        assert len(case.store.list("task7x")) == 1
