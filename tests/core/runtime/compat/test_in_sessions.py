"""The rewrite and the supplied modules leave limits, tracebacks, variables and stored sessions as they were.

stored/v1-with-re.session is scripted, and was made by release 0.1.0: never remake it. Its script has imported Monty's
own `re`, as `re`, `rx` and `sub`, holds a `pattern` and a match `found`, and waits for approval.
stored/v1-hidden-re.session was made in the same way. It keeps Monty's `re` in a function, a dict and a class.
"""

import asyncio
import shutil
from pathlib import Path

import psutil
import pytest

from greenroom.core import (
    DevToolset,
    Grants,
    Limits,
    MontyRuntime,
    Mount,
    OneShotExecutor,
    ReplExecutor,
    SessionStore,
    Workspace,
    events,
)
from tests.support.agents import agent_with, bash, logged, script, told


def echo(value: int) -> int:
    return value


@pytest.fixture
async def tools(tmp_path):
    (tmp_path / "project").mkdir()
    async with Workspace(tmp_path / "project", mode="ask") as workspace:
        yield [DevToolset(workspace)]


async def run(tmp_path, *scripts, **options):
    """The calls that the scripts made, and how each ended."""
    agent = agent_with(*map(script, scripts), "done", tools=[echo], **options)
    with SessionStore(tmp_path).create() as session:
        await agent.run("go", session=session)
        return logged(session, events.CallStarted), logged(session, events.ScriptFinished)


async def test_a_search_makes_no_call_after_its_answer(tmp_path):
    code = """
        any(call_tool("echo", {"value": n}) for n in [0, 1, 2])
        next(call_tool("echo", {"value": n}) for n in [3, 4])
    """
    calls, _ = await run(tmp_path, code)
    assert [(call.arguments["value"], call.line) for call in calls] == [(0, 1), (1, 1), (3, 2)]


@pytest.mark.parametrize(
    "use",
    [
        "[n for n in calls()]",
        "list(calls())",
        "[*calls()]",
        "a, b = calls()\n[a, b]",
        "out = []\nout.extend(calls())\nout",
        "sorted(calls())",
        "[m for m in range(4) if m in (echo(n) for n in [1, 2])]",
        "[n for _, n in enumerate(calls())]",
        "list(itertools.chain.from_iterable([n] for n in calls()))",
        "list(map(echo, [1, 2]))",
        "sorted([2, 1], key=lambda n: echo(n))",
    ],
)
async def test_an_iterator_can_call_tools_whatever_reads_it(tmp_path, use):
    first = """
        import itertools
        def echo(n): return call_tool("echo", {"value": n})
        def calls(): return (echo(n) for n in [1, 2])
    """
    _, (_, ended) = await run(tmp_path, first, use)
    assert ended.value == [1, 2], ended.error


async def test_a_generator_makes_each_call_when_its_item_is_needed(tmp_path):
    code = """
        for n in (call_tool("echo", {"value": n}) for n in [1, 2, 3]):
            call_tool("echo", {"value": -n})
            if n == 2:
                break
    """
    calls, _ = await run(tmp_path, code)
    assert [(call.arguments["value"], call.line) for call in calls] == [(1, 1), (-1, 2), (2, 1), (-2, 2)]


async def test_a_call_where_monty_cannot_pause_says_what_to_do(tmp_path):
    code = 'import itertools\nlist(itertools.pairwise(call_tool("echo", {"value": n}) for n in [1, 2]))'
    _, (ended,) = await run(tmp_path, code)
    assert "in a loop or a list comprehension" in ended.error


async def test_a_later_script_asks_an_earlier_class_for_its_truth(tmp_path):
    _, (_, ended) = await run(tmp_path, "class Empty:\n    def __len__(self): return 0", "not Empty()")
    assert ended.value is True


async def test_cancelling_ends_the_hosts_search():
    def searching():
        workers = [child for child in psutil.Process().children() if child.status() == psutil.STATUS_RUNNING]
        return [worker for worker in workers if "regex_worker" in " ".join(worker.cmdline())]

    task = asyncio.create_task(OneShotExecutor().execute("import re\nre.search('(a*)*b', 'a' * 99 + 'cb')"))
    while not (workers := searching()):
        assert not task.done()
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert psutil.wait_procs(workers, timeout=10)[1] == []


async def test_pure_work_is_no_call_and_no_variable(tmp_path):
    code = """
        import re, textwrap
        found = [re.search("a", textwrap.dedent(" a")) for _ in range(50)]
        first = next(match for match in found)
        call_tool("echo", {"value": 1}), first, first.re
    """
    calls, (ended,) = await run(tmp_path, code, runtime=MontyRuntime(limits=Limits(calls=1)))
    assert len(calls) == 1
    assert ended.value == [1, "<re.Match object; span=(0, 1), match='a'>", "re.compile('a')"]
    assert ended.variables == {"found": "list of 50", "first": "Match"}


async def test_a_traceback_shows_the_script_as_it_was_written(tmp_path):
    first = "from re import (\n    sub,\n)\ndef f(xs):\n    return any(sub('(', '', x) for x in xs)\nf(['a'])"
    _, (ended, later) = await run(tmp_path, first, "x = 1\nf(['b'])")
    assert ended.line == 5
    assert (
        "line 5, in f\n    return any(sub('(', '', x) for x in xs)\nre.PatternError: missing )" in ended.error
    )
    assert later.line == 2
    assert "__" not in ended.error + later.error


async def test_syntax_that_the_host_may_not_know_is_mended_too(tmp_path):
    code = """
        import re
        if True:
            {"type": "observation", "value": f"{re.sub("a", r"\\n", "a")}"}
    """
    _, (ended,) = await run(tmp_path, code)
    assert ended.value == "\n"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (
            "import difflib\ndifflib.SequenceMatcher(None, 'ab' * 9000, 'ba' * 9000, False).ratio()",
            "TimeoutError",
        ),
        ("import textwrap\ntextwrap.indent('a\\n' * 1000, ' ' * 1_000_000)", "MemoryError"),
        ("import re\nre.search(r'(a|aa)+\\1(?!a)b', 'a' * 90 + 'cb')", "TimeoutError"),
        ("import re\nwhile True: re.search('(a*)*b', 'a' * 18 + 'cb')", "TimeoutError"),
        ("import re\nre.sub(' *', 'b' * 10_000, 'a' * 10_000)", "MemoryError"),
    ],
)
async def test_the_limits_hold_inside_a_supplied_module(tmp_path, code, error):
    seconds = {"TimeoutError": 0.5, "MemoryError": 60}[
        error
    ]  # On a busy machine, time must not run out first.
    runtime = MontyRuntime(limits=Limits(seconds=seconds, memory=64 << 20))
    _, (ended, after) = await run(tmp_path, code, "import re\nre.sub('a$', 'b', 'a\\n')", runtime=runtime)
    assert error in ended.error, ended
    assert after.value == "b\n"


async def test_matches_and_generators_outlast_an_approval(tmp_path, tools):
    code = (
        "import re\npattern = re.compile('(a)$')\nfound = pattern.search('ba\\n')\nrest = (n for n in [1, 2])\n"
        f"next(rest)\n{bash('touch made')}found.span(1), pattern.sub(r'\\1\\t', 'a'), next(rest)"
    )
    store = SessionStore(tmp_path / "sessions")
    with store.create() as session:
        await agent_with(script(code), toolsets=tools).run("go", session=session)
    with store.open(session.id) as session:
        agent = agent_with(script(code), "done", toolsets=tools)
        await agent.resume(session, session.pending.approve())
        assert logged(session, events.ScriptFinished)[0].value == [[1, 2], "a\t", 2]


async def test_a_released_session_resumes_and_then_has_the_right_re(tmp_path, tools):
    store = SessionStore(shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "sessions"))
    code = r"[f('a', r'\n', 'a') for f in (re.sub, rx.sub, sub)], pattern.subn(r'\1\t', 'A\n'), found[0]"
    agent = agent_with("used", script(code), "done", toolsets=tools)
    with store.open("v1-with-re") as session:
        assert (await agent.resume(session, session.pending.approve())).value == "done"
        old, new = logged(session, events.ScriptFinished)
        assert [call.line for call in logged(session, events.CallStarted)] == [7, 8]
    assert old.value == [1, 2]
    assert new.value == [["\n"] * 3, ["A\t\n", 1], "b"], told(agent)


async def test_a_repl_keeps_the_modules():
    async with ReplExecutor() as repl:
        await repl.execute("import re\nfound = re.match('a', 'a')")
        done = await repl.execute("import re as again\nagain is re, isinstance(found, again.Match)")
    assert done.output == [True, True]


async def test_a_mounted_module_comes_before_a_supplied_one(tmp_path):
    (tmp_path / "string.py").write_text("digits = 'mine'\n")
    executor = OneShotExecutor(grants=Grants(mounts=[Mount("/code", tmp_path)]))
    assert (await executor.execute("import string\nstring.digits")).output == "mine"


@pytest.mark.parametrize(
    "first_line", ['"""A library."""', "from __future__ import annotations", "def g(): pass"]
)
async def test_a_mounted_module_has_the_right_re(tmp_path, first_line):
    library = f"{first_line}\nimport re\ndef f(p, text): return re.sub(p, r'\\1\\n', text)\n"
    (tmp_path / "library.py").write_text(library)
    executor = OneShotExecutor(grants=Grants(mounts=[Mount("/code", tmp_path)]))
    done = await executor.execute(
        "import re, library\n"
        "library.f(re.compile('(a)$'), 'a\\n'), library.f('(a*)*b', 'ab'), open('/code/library.py').read()"
    )
    assert done.output == ["a\n\n", "\n", library], done.stderr


async def test_a_link_out_of_the_mount_is_not_imported(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "outside.py").write_text("import re\n")
    (tmp_path / "code" / "linked.py").symlink_to(tmp_path / "outside.py")
    executor = OneShotExecutor(grants=Grants(mounts=[Mount("/code", tmp_path / "code")]))
    assert (await executor.execute("import linked")).status == "failed"


async def test_released_patterns_are_replaced_and_released_functions_named_once(tmp_path):
    store = SessionStore(shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "sessions"))
    agent = agent_with("used", "used", script(r"patterns['a'][0].sub(r'\t', 'a\n')"), script("2"), "done")
    with store.open("v1-hidden-re") as session:
        await agent.run("go on", session=session)
        *_, first, second = logged(session, events.ScriptFinished)
    assert first.value == "\t\n"
    assert "before you rely on them: clean, Cleaner, cleaner]" in first.observation
    assert "earlier version" not in second.observation
