"""What undo adds to commands, in a project of 10,000 files with a 500 MB `node_modules`.

    python -m tests.benchmarks.undo

It uses only the library's public names, so it also runs on an earlier release.
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from greenroom.core import DevToolset, SessionStore, Workspace
from tests.benchmarks.search import copy_sources
from tests.support.agents import agent_with, bash, script

ROUNDS = 5


def add_dependencies(root):
    for package in range(1000):
        (folder := root / "node_modules" / f"package-{package}").mkdir(parents=True)
        for number in range(20):
            (folder / f"{number}.js").write_bytes(os.urandom(25_000))


async def seconds_for_commands(root, store, commands):
    """Each command is a run of its own, by a model that answers at once."""
    replies = [reply for command in commands for reply in (script(bash(command)), "Done.")]
    times = []
    async with Workspace(root, mode="auto") as workspace:
        await workspace.shell.enforcement()
        agent = agent_with(*replies, toolsets=[DevToolset(workspace)])
        with store.create() as session:
            for _ in commands:
                began = time.perf_counter()
                await agent.run("Go.", session=session)
                times.append(time.perf_counter() - began)
    return times


async def main(scratch):
    copy_sources(root := scratch / "project")
    add_dependencies(root)
    first, again, later, writing = [], [], [], []
    for number in range(ROUNDS):
        store = SessionStore(scratch / f"store-{number}")
        times = await seconds_for_commands(root, store, ["true"] * 11 + ["date +%N > note"] * 10)
        first.append(times[0])
        later += times[1:11]
        writing += times[11:]
        again += await seconds_for_commands(root, store, ["true"])
    for name, times in {
        "a workspace's first command": first,
        "the first command of a later launch": again,
        "a later command that changes nothing": later,
        "a later command that writes a file": writing,
    }.items():
        print(f"{name}: {statistics.median(times) * 1000:,.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GREENROOM_HOME"] = f"{folder}/home"
        asyncio.run(main(Path(folder)))
