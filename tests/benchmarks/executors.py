"""The executors beside bare Monty, and many sessions and agents at once.

python -m tests.benchmarks.executors
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from statistics import median

import psutil
import pydantic_monty as monty

from greenroom.core import Grants, MontyPythonCodeTool, Mount, OneShotExecutor, ReplExecutor, ToolContext
from tests.support.agents import agent_with, script

SCRIPTS = {
    "1 + 1": ("1 + 1", 2000),
    "a loop of 100,000": ("sum(n * n for n in range(100_000))", 40),
    "10,000 printed lines": ("for n in range(10_000): print(n)", 40),
    "a result of 10,000 rows": ("[{'id': n, 'name': str(n)} for n in range(10_000)]", 40),
    "100 host calls": ("sum([double(n) for n in range(100)])", 40),
    "a mounted file": ("open('/data/a.txt').read()", 500),
}


async def double(number: int) -> int:
    return number * 2


async def timed(work):
    start = time.perf_counter()
    result = await work
    return time.perf_counter() - start, result


async def one_shot(folder):
    """Both take a fresh session from a warm pool, with the same memory cap. They take turns."""
    async with monty.AsyncMonty() as pool:
        for label, (code, runs) in SCRIPTS.items():
            mounted = "/data" in code
            mount = (
                monty.MountDir(host_path=folder, virtual_path="/data", mode="read-only") if mounted else None
            )
            grants = Grants(mounts=[Mount("/data", folder)] * mounted)
            executor = OneShotExecutor(grants=grants, functions=[double])

            async def bare(code=code, mount=mount):
                async with pool.checkout(limits={"max_memory": 256 << 20}) as session:
                    return await session.feed_run(
                        code,
                        mount=mount,
                        print_callback=monty.CollectStreams(),
                        external_lookup={"double": lambda number: number * 2},
                    )

            ours, floor = [], []
            for _ in range(runs):
                (mine, done), (theirs, value) = await timed(executor.execute(code)), await timed(bare())
                assert (done.status, done.output) == ("success", value), done
                ours.append(mine), floor.append(theirs)
            ours, floor = median(ours) * 1000, median(floor) * 1000
            print(f"one-shot, {label}: {ours:.2f} ms, bare Monty {floor:.2f} ms, {ours / floor:.2f}x")


async def repl_by_state():
    for megabytes in (0, 1, 50):
        repl = ReplExecutor()
        await repl.execute(f"kept = 'x' * ({megabytes} << 20)")
        seconds = median([(await timed(repl.execute("1 + 1")))[0] for _ in range(9)])
        print(f"REPL, 1 + 1 with {megabytes} MiB of variables: {seconds * 1000:.2f} ms")


async def sessions(count=1000):
    before = psutil.Process().memory_info().rss
    tool = MontyPythonCodeTool(repl=True, max_sessions=count)

    async def use(number):
        await tool.run({"code": "x = input", "input": number}, session=("app", "user", number))
        return (await tool.run({"code": "x"}, session=("app", "user", number)))["output"]

    seconds, outputs = await timed(asyncio.gather(*map(use, range(count))))
    assert outputs == list(range(count))
    grown = (psutil.Process().memory_info().rss - before) / 2**20
    print(
        f"{count:,} REPL sessions at once, kept apart: {seconds:.2f} s, {workers()} workers, {grown:.0f} MiB more"
    )


async def agents(count=50):
    everyone, before = asyncio.Barrier(count), workers()

    async def who(context: ToolContext):
        await everyone.wait()
        return context.user_id

    replies = script("me = call_tool('who')"), script("{'type': 'final_result', 'value': me}")
    runs = [agent_with(*replies, tools=[who]).run("go", user_id=str(number)) for number in range(count)]
    seconds, outcomes = await timed(asyncio.gather(*runs))
    assert [outcome.value for outcome in outcomes] == [str(number) for number in range(count)]
    print(f"{count} scripted agents at once, kept apart: {seconds:.2f} s, {workers() - before} workers")


def workers():
    return len(psutil.Process().children())


def imports():
    code = (
        "import sys, time; start = time.perf_counter(); from greenroom.core import *; "
        "print(f'{(time.perf_counter() - start) * 1000:.0f} ms;', 'of litellm, textual and mcp it loads', "
        "[name for name in ('litellm', 'textual', 'mcp') if name in sys.modules])"
    )
    print(
        "importing every public name:", subprocess.check_output([sys.executable, "-P", "-c", code], text=True)
    )


async def main():
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/a.txt", "w") as file:
            file.write("text\n" * 100)
        await one_shot(folder)
    await repl_by_state()
    await sessions()
    await agents()
    imports()


if __name__ == "__main__":
    asyncio.run(main())
