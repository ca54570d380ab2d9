"""The rewrite and the supplied modules leave limits, tracebacks, variables and stored sessions as they were.

stored/v1-with-re.session is scripted, and was made by release 0.1.0: never remake it. Its script has imported Monty's
own `re`, as `re`, `rx` and `sub`, holds a `pattern` and a match `found`, and waits for approval.
"""

import shutil
from pathlib import Path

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
        ("import re\nre.search(r'(a|aa)+\\1(?!a)b', 'a' * 90 + 'cb')", "backtracking|TimeoutError"),
    ],
)
async def test_the_limits_hold_inside_a_supplied_module(tmp_path, code, error):
    runtime = MontyRuntime(limits=Limits(seconds=0.5, memory=64 << 20))
    _, (ended, after) = await run(tmp_path, code, "import re\nre.sub('a$', 'b', 'a\\n')", runtime=runtime)
    assert any(word in ended.error for word in error.split("|")), ended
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
