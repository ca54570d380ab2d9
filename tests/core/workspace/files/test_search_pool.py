"""A grep that is spread over processes must be the same grep."""

import asyncio
import os
import signal
import threading

import psutil
import pytest

from greenroom.core import CodeActAgent, DevToolset, ScriptedModel, Workspace
from greenroom.core.workspace.search import matcher, pool
from greenroom.core.workspace.search.corpus import Corpus
from greenroom.core.workspace.search.grep import GrepQuery
from greenroom.core.workspace.tools import searching
from tests.support.files import SECRET, put

_FILES = {
    f"d{n % 23}/e{n % 3}/f{n}.txt": f"one {n}\n" + "two\r\n" * (n % 4) + f"key={SECRET}\n" * (n % 5 == 0)
    for n in range(400)
} | {"d9/.env": "one", "d9/a.bin": b"one\0", "d9/caf\udce9": "one é"}


@pytest.fixture(autouse=True)
def small_pools(monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 3)
    monkeypatch.setattr(pool, "_MIN_FILES_FOR_WORKERS", 100)
    monkeypatch.setattr(pool, "_FILES_PER_CLAIM", 10)
    monkeypatch.setattr(pool, "_BUSY_WORKER_SECONDS", 60)  # A worker that is still starting counts as busy.


def workers():
    found = []
    for child in psutil.Process().children():
        try:
            if pool.WORKER_MODULE in child.cmdline():
                found.append(child)
        except psutil.Error:
            continue
    return found


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def hand_over(project):
    """Have every file belong to a worker, however slowly those start."""
    searched = []
    search = pool.SearchPool.search

    def note_the_pool(self, *arguments):
        searched.append(self)
        return search(self, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool.SearchPool, "search", note_the_pool)
        await project.grep("nothing")
    [current] = searched
    assert len(current.workers) == 2
    current.owners = {path: current.workers[number % 2] for number, path in enumerate(current.owners)}
    return current


async def alone(project, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "usable_cores", lambda: 1)
        project.files.release()
        result = await project.grep(*arguments)
    project.files.release()
    return result


@pytest.mark.parametrize("pattern", ["one", "^two$", "key=.*", f"key={SECRET[:3]}"])
async def test_workers_find_the_same_and_see_no_secret(project, pattern, monkeypatch):
    project.put(_FILES)
    expected = await alone(project, pattern)
    await hand_over(project)
    monkeypatch.setattr(Corpus, "partly_masked", lambda *_: pytest.fail("This process read a file itself."))
    assert await project.grep(pattern) == expected
    assert SECRET not in str(expected)
    assert expected["note"].startswith("Files skipped: 1 binary, 1 secret")


async def test_the_matches_that_are_kept_do_not_depend_on_who_found_them(project, monkeypatch):
    monkeypatch.setattr(searching, "MAX_MATCHES", 90)
    project.put(_FILES)
    expected = await alone(project, "one|two")
    assert expected["truncated"]
    await hand_over(project)
    assert await project.grep("one|two") == expected


async def test_workers_see_saved_and_staged_files_and_new_secrets(project):
    project.put(_FILES)
    await hand_over(project)
    assert await project.hits("^one 7$") == [("d7/e1/f7.txt", 1)]
    project.put({"d7/e1/f7.txt": "\nfresh-and-long-enough\n"})
    await project.edit("d8/e2/f8.txt", "one 8", "fresh")
    assert await project.hits("^one [78]$|fresh") == [("d7/e1/f7.txt", 2), ("d8/e2/f8.txt", 1)]
    project.put({"d9/.env": "API_TOKEN=fresh-and-long-enough\n"})
    await asyncio.sleep(0.02)  # Secret files are looked at once in 10 ms.
    assert await project.hits("fresh") == [("d8/e2/f8.txt", 1)]


async def test_the_files_of_a_worker_that_died_are_still_searched(project):
    project.put(_FILES)
    expected = await alone(project, "one")
    current = await hand_over(project)
    os.kill(current.workers[0].process.pid, signal.SIGKILL)
    assert await project.grep("one") == expected


async def test_a_pattern_that_takes_a_worker_too_long_gets_the_message(project, monkeypatch):
    monkeypatch.setattr(matcher, "_SECONDS_PER_FILE", 0.1)
    project.put(_FILES | {"d9/slow": "a" * 60 + "!"})
    await hand_over(project)
    with pytest.raises(TimeoutError, match="d9/slow"):
        await project.grep(r"^(a|aa)+\1$")
    assert await project.hits("^one 7$") == [("d7/e1/f7.txt", 1)]


async def test_a_search_does_not_wait_for_a_worker_that_another_keeps_busy(project, monkeypatch):
    monkeypatch.setattr(pool, "_BUSY_WORKER_SECONDS", 0)
    project.put(_FILES)
    expected = await alone(project, "one")
    current, other_search = await hand_over(project), threading.Event()

    def claims_that_keep_it_waiting():
        other_search.wait()
        yield []

    current.workers[0].search(GrepQuery("other", False, 1), claims_that_keep_it_waiting(), {})
    try:
        assert await asyncio.wait_for(project.grep("one"), 30) == expected
    finally:
        other_search.set()


async def test_cancelling_ends_the_workers_that_are_still_searching(project):
    project.put(_FILES)
    current = await hand_over(project)
    slow = psutil.Process(current.workers[0].process.pid)
    slow.suspend()
    search = asyncio.create_task(project.grep("one"))
    await asyncio.sleep(0.05)
    search.cancel()
    await until(lambda: not slow.is_running())


async def test_a_search_that_was_cancelled_while_listing_starts_no_worker(project, monkeypatch):
    project.put(_FILES)
    await until(lambda: not workers())
    cancelled = threading.Event()
    view = project.files.index.view

    def slow_view(*arguments):
        listing = view(*arguments)
        cancelled.wait(30)
        return listing

    monkeypatch.setattr(project.files.index, "view", slow_view)
    search = asyncio.create_task(project.grep("one"))
    await asyncio.sleep(0.05)
    search.cancel()
    await asyncio.wait([search])
    cancelled.set()
    await asyncio.sleep(0.3)
    assert not workers()


async def test_a_run_starts_workers_without_keys_and_ends_them(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", SECRET)
    put(tmp_path, _FILES)
    await until(lambda: not workers())

    async def look() -> list[str]:
        """The workers' environments."""
        await until(lambda: len(workers()) == 2)
        return [name for worker in workers() for name in worker.environ()]

    model = ScriptedModel(['```python\n{"type": "final_result", "value": call_tool("look")}\n```'])
    async with Workspace(tmp_path, read_only=True) as workspace:
        agent = CodeActAgent(name="a", model=model, toolsets=[DevToolset(workspace)], tools=[look])
        names = (await agent.run("go")).value
        assert "HOME" in names and "SOME_API_KEY" not in names
        await until(lambda: not workers())


async def test_undo_is_no_run_and_starts_no_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_WARMING_DELAY", 0)
    put(tmp_path, _FILES)
    async with Workspace(tmp_path, read_only=True) as workspace:
        agent = CodeActAgent(name="a", model=ScriptedModel(["done"]), toolsets=[DevToolset(workspace)])
        await agent.rewind((await agent.run("go")).session)
        await asyncio.sleep(0.3)
        await until(lambda: not workers())
