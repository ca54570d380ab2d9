"""A grep that is shared among processes must be the same grep."""

import asyncio
import os
import signal
import threading

import psutil
import pytest

from greenroom.core import CodeActAgent, DevToolset, ScriptedModel, Workspace
from greenroom.core.workspace.search import matcher
from greenroom.core.workspace.search import pool as crew
from greenroom.core.workspace.tools import searching
from tests.support.files import SECRET, put

_FILES = {
    f"d{n % 23}/e{n % 3}/f{n}.txt": f"one {n}\n" + "two\r\n" * (n % 4) + f"key={SECRET}\n" * (n % 5 == 0)
    for n in range(400)
} | {"d9/.env": "one", "d9/a.bin": b"one\0", "d9/caf\udce9": "one é"}


@pytest.fixture(autouse=True)
def small_crews(monkeypatch):
    monkeypatch.setattr(crew, "_cores", lambda: 3)
    monkeypatch.setattr(crew, "_WORTH_SHARING", 100)
    monkeypatch.setattr(crew, "_HANDFUL", 10)


def helpers():
    found = []
    for child in psutil.Process().children():
        try:
            found += [child] * (crew._HELPER in child.cmdline())
        except psutil.Error:
            continue
    return found


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def hand_over(desk):
    """Have every file belong to a helper, however slowly those start."""
    await desk.grep("nothing")
    team = desk.files._crews.current()
    assert len(team._helpers) == 2
    team._owners = {path: team._helpers[number % 2] for number, path in enumerate(team._owners)}
    team.corpus._cache.clear()
    return team


async def alone(desk, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crew, "_cores", lambda: 1)
        desk.files.release()
        result = await desk.grep(*arguments)
    desk.files.release()
    return result


@pytest.mark.parametrize("pattern", ["one", "^two$", "key=.*", f"key={SECRET[:3]}"])
async def test_helpers_find_the_same_and_see_no_secret(desk, pattern):
    desk.put(_FILES)
    expected = await alone(desk, pattern)
    team = await hand_over(desk)
    assert await desk.grep(pattern) == expected
    assert not team.corpus._cache
    assert SECRET not in str(expected)
    assert expected["note"].startswith("Files skipped: 1 binary, 1 secret")


async def test_the_matches_that_are_kept_do_not_depend_on_who_found_them(desk, monkeypatch):
    monkeypatch.setattr(searching, "MOST_MATCHES", 90)
    desk.put(_FILES)
    expected = await alone(desk, "one|two")
    assert expected["truncated"]
    await hand_over(desk)
    assert await desk.grep("one|two") == expected


async def test_helpers_see_saved_and_staged_files_and_new_secrets(desk):
    desk.put(_FILES)
    await hand_over(desk)
    assert await desk.hits("^one 7$") == [("d7/e1/f7.txt", 1)]
    desk.put({"d7/e1/f7.txt": "\nfresh-and-long-enough\n"})
    await desk.edit("d8/e2/f8.txt", "one 8", "fresh")
    assert await desk.hits("^one [78]$|fresh") == [("d7/e1/f7.txt", 2), ("d8/e2/f8.txt", 1)]
    desk.files._secrets.add("fresh-and-long-enough")
    assert await desk.hits("fresh") == [("d8/e2/f8.txt", 1)]


async def test_the_share_of_a_helper_that_died_is_still_searched(desk):
    desk.put(_FILES)
    expected = await alone(desk, "one")
    team = await hand_over(desk)
    os.kill(team._helpers[0]._process.pid, signal.SIGKILL)
    assert await desk.grep("one") == expected


async def test_a_pattern_that_takes_a_helper_too_long_gets_the_message(desk, monkeypatch):
    monkeypatch.setattr(matcher, "_SECONDS_A_FILE", 0.1)
    desk.put(_FILES | {"d9/slow": "a" * 60 + "!"})
    await hand_over(desk)
    with pytest.raises(TimeoutError, match="d9/slow"):
        await desk.grep(r"^(a|aa)+\1$")
    assert await desk.hits("^one 7$") == [("d7/e1/f7.txt", 1)]


async def test_a_search_does_not_wait_for_a_helper_that_another_keeps_busy(desk, monkeypatch):
    monkeypatch.setattr(crew, "_PATIENCE", 0)
    desk.put(_FILES)
    expected = await alone(desk, "one")
    team, other_search = await hand_over(desk), threading.Event()
    team._helpers[0]._thread.submit(other_search.wait)
    try:
        assert await asyncio.wait_for(desk.grep("one"), 30) == expected
    finally:
        other_search.set()


async def test_cancelling_ends_the_helpers_that_are_still_searching(desk):
    desk.put(_FILES)
    team = await hand_over(desk)
    slow = psutil.Process(team._helpers[0]._process.pid)
    slow.suspend()
    search = asyncio.create_task(desk.grep("one"))
    await asyncio.sleep(0.05)
    search.cancel()
    await until(lambda: not slow.is_running())


async def test_a_search_that_was_cancelled_while_listing_starts_no_helper(desk):
    desk.put(_FILES)
    await until(lambda: not helpers())
    with desk.files.index._lock:
        search = asyncio.create_task(desk.grep("one"))
        await asyncio.sleep(0.05)
        search.cancel()
        await asyncio.wait([search])
    await asyncio.sleep(0.3)
    assert not helpers()


async def test_a_run_starts_helpers_without_keys_and_ends_them(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", SECRET)
    put(tmp_path, _FILES)
    await until(lambda: not helpers())

    async def look() -> list[str]:
        """The helpers' environments."""
        await until(lambda: len(helpers()) == 2)
        return [name for helper in helpers() for name in helper.environ()]

    model = ScriptedModel(['```python\n{"type": "final_result", "value": call_tool("look")}\n```'])
    async with Workspace(tmp_path, read_only=True) as workspace:
        agent = CodeActAgent(name="a", model=model, toolsets=[DevToolset(workspace)], tools=[look])
        names = (await agent.run("go")).value
        assert "GLIBC_TUNABLES" in names and "SOME_API_KEY" not in names
        await until(lambda: not helpers())


async def test_undo_is_no_run_and_starts_no_helper(tmp_path, monkeypatch):
    monkeypatch.setattr(crew, "_WARMING_DELAY", 0)
    put(tmp_path, _FILES)
    async with Workspace(tmp_path, read_only=True) as workspace:
        agent = CodeActAgent(name="a", model=ScriptedModel(["done"]), toolsets=[DevToolset(workspace)])
        await agent.rewind((await agent.run("go")).session)
        await asyncio.sleep(0.3)
        await until(lambda: not helpers())
