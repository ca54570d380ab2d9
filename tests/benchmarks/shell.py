"""What the shell adds to a plain child process, on each back end.

python -m tests.benchmarks.shell
"""

import asyncio
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from greenroom.core.workspace.policy import Policy
from tests.support.shell import SANDBOXES, ShellSession

STARTS = 100
FLOODS = 5
FLOOD = "seq 1 20000000"


def plain(command):
    with subprocess.Popen(["bash", "-c", command], stdout=subprocess.PIPE) as process:
        while os.read(process.stdout.fileno(), 1 << 16):
            pass


async def beside_plain(session, command, runs):
    """Median seconds through the tool, review included, and through a plain pipe. The two take turns."""
    ours, floor = [], []
    for _ in range(runs):
        start = time.perf_counter()
        result = await session.run(command)
        middle = time.perf_counter()
        plain(command)
        ours.append(middle - start)
        floor.append(time.perf_counter() - middle)
        assert result["exit_code"] == 0, result
    return median(ours), median(floor)


async def growth(session, megabytes):
    """The most that this process grows while a command prints so much, in MiB."""
    process = psutil.Process()
    before = most = process.memory_info().rss
    task = asyncio.create_task(session.run(f"yes 0123456789 | head -c {megabytes}000000"))
    while not task.done():
        most = max(most, process.memory_info().rss)
        await asyncio.sleep(0.002)
    assert (await task)["truncated"]
    return (most - before) / 2**20


async def measure(root, sandbox):
    session = ShellSession(Policy(root=root, mode="auto", sandbox=sandbox))
    enforcement = await session.shell.enforcement()
    if not enforcement.sandboxed:
        print(*enforcement.details[1:])
        return
    print(sandbox)
    ours, floor = await beside_plain(session, "true", STARTS)
    print(f"  true: {ours * 1000:.1f} ms, plain {floor * 1000:.1f} ms, adds {(ours - floor) * 1000:.1f} ms")
    for megabytes in (20, 200, 2000):
        session.events.clear()
        grown = await growth(session, megabytes)
        log = f"{len(session.events)} events, {len(session.shown) / 1024:.0f} KiB"
        print(f"  {megabytes} MB of output: memory grows {grown:.1f} MiB; {log}")
    ours, floor = await beside_plain(session, FLOOD, FLOODS)
    print(f"  {FLOOD}: {ours:.2f} s, plain pipe {floor:.2f} s, {ours / floor:.2f}x")
    await session.shell.aclose()


def main():
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as data:
        os.environ["GREENROOM_HOME"] = data
        subprocess.run(["git", "init", "-q", project], check=True)
        for sandbox in SANDBOXES:
            asyncio.run(measure(Path(project).resolve(), sandbox))


if __name__ == "__main__":
    main()
