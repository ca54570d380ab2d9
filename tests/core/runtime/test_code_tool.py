import asyncio
import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core import ExecutionPolicy, Grants, MontyPythonCodeTool, Session
from greenroom.core.runtime.adapter.pools import AGENTS
from tests.support.agents import agent_with, script, told

KEYS = {"status", "stdout", "stderr", "output", "stdoutTruncated", "stderrTruncated", "durationMs"}
ME = ("app", "user", "id")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def calling(code):
    return script(f'{{"type": "final_result", "value": call_tool("monty_python_code", {code!r})}}')


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"code": "1 + 1"}, "success"),
        ({"code": "1", "input": None, "timeout_secs": None, "reset": None}, "success"),
        ('{"code": "input + 1", "input": 1}', "success"),
        ({"code": "'\udcff'"}, "success"),
        ({"code": "1 / 0"}, "failed"),
        ({"code": "while True: pass", "timeout_secs": 1}, "timeout"),
        *(({"code": code}, "rejected") for code in ("", " \n", None, 1)),
        *(({"code": "1", "timeout_secs": seconds}, "rejected") for seconds in (0, 301, "5", True)),
        *((arguments, "rejected") for arguments in ({}, None, [], "{", {"code": "1", "cod": 1})),
    ],
)
async def test_every_outcome_has_the_whole_envelope(arguments, status):
    async with MontyPythonCodeTool(repl=True) as tool:
        envelope = await tool.run(arguments, session=ME)
    assert (envelope["status"], set(envelope)) == (status, KEYS)
    assert bool(envelope["stderr"]) == (status != "success")
    jsonschema.validate(envelope, tool.response_schema)


@given(
    JSON
    | st.fixed_dictionaries(
        {"code": st.text(max_size=8) | st.just("input")},
        optional={"input": JSON, "timeout_secs": JSON, "reset": JSON},
    )
)
def test_it_never_raises_and_always_gives_json(arguments):
    envelope = asyncio.run(MontyPythonCodeTool().run(arguments))
    assert set(json.loads(json.dumps(envelope, allow_nan=False))) == KEYS


def test_it_describes_itself_as_litellm_wants():
    tool = MontyPythonCodeTool(grants=Grants(environ={"PROJECT": "acme"}), repl=True)
    assert tool.definition == {
        "type": "function",
        "function": {
            "name": "monty_python_code",
            "description": tool.description,
            "parameters": tool.parameters,
        },
    }
    assert tool.executor.prompt_snippet() in tool.description
    assert set(tool.parameters["properties"]) == {"code", "input", "timeout_secs", "reset"}
    assert "reset" not in MontyPythonCodeTool().parameters["properties"]


async def test_state_is_keyed_by_app_user_and_session():
    tool = MontyPythonCodeTool(repl=True)
    keys = [("a", "u", "s"), ("b", "u", "s"), ("a", "v", "s"), ("a", "u", "t"), ("a:u", "", "s")]
    for number, key in enumerate(keys):
        await tool.run({"code": f"x = {number}"}, session=key)
    assert (await tool.run({"code": "x", "reset": True}, session=keys[0]))["status"] == "failed"
    assert [(await tool.run({"code": "x"}, session=key))["output"] for key in keys] == [None, 1, 2, 3, 4]
    await tool.aclose()
    assert (await tool.run({"code": "x"}, session=keys[1]))["status"] == "failed"


async def test_the_least_recently_used_session_is_evicted():
    tool = MontyPythonCodeTool(repl=True, max_sessions=2)
    for session in "abac":
        await tool.run({"code": "x = 1"}, session=session)
    await tool.run({"code": ""}, session="a rejected call evicts nobody")
    assert [(await tool.run({"code": "x"}, session=session))["output"] for session in "acb"] == [1, 1, None]


async def test_no_sessions_means_one():
    tool = MontyPythonCodeTool(repl=True, max_sessions=0)
    await tool.run({"code": "x = 1"}, session="a")
    assert [(await tool.run({"code": "x"}, session=session))["output"] for session in "aba"] == [
        1,
        None,
        None,
    ]


async def test_the_host_can_narrow_a_call_and_cap_its_time():
    tool = MontyPythonCodeTool(grants=Grants(environ={"A": "1"}), max_timeout=5)
    assert (await tool.run({"code": "import os\nos.getenv('A', 0)"}, policy=ExecutionPolicy()))["output"] == 0
    assert "1 to 5" in (await tool.run({"code": "1", "timeout_secs": 6}))["stderr"]


async def test_an_agent_needs_the_scope():
    agent = agent_with(calling({"code": "1 + 1"}), "I cannot.", tools=[MontyPythonCodeTool()])
    assert (await agent.run("go")).value == "I cannot."
    assert "needs the scope code:execute" in told(agent)
    assert (await agent.run("go", scopes=["code:execute"])).value["output"] == 2


async def test_in_an_agent_it_rejects_in_an_envelope_and_keeps_sessions_apart():
    replies = [calling(arguments) for arguments in ({"code": "x = 1"}, {"code": "x"}, {"code": "x"}, {})]
    tool, sessions = MontyPythonCodeTool(repl=True), {"ann": Session(id="one"), "bob": Session(id="one")}
    agents = {
        "ann": agent_with(*replies[:2], replies[3], tools=[tool]),
        "bob": agent_with(replies[2], tools=[tool]),
    }
    outcomes = [
        await agents[user].run("go", session=sessions[user], user_id=user, scopes=["code:execute"])
        for user in ("ann", "ann", "bob", "ann")
    ]
    assert [outcome.value["status"] for outcome in outcomes] == ["success", "success", "failed", "rejected"]


async def test_scripts_that_hold_every_worker_can_still_call_the_code_tool():
    everyone = asyncio.Barrier(AGENTS.most)

    async def meet():
        await everyone.wait()

    reply = calling({"code": "2"}).replace("python\n", 'python\ncall_tool("meet")\n')
    agent = agent_with(reply, tools=[meet, MontyPythonCodeTool()])
    outcomes = await asyncio.gather(*(agent.run("go", scopes=["code:execute"]) for _ in range(AGENTS.most)))
    assert {outcome.value["output"] for outcome in outcomes} == {2}


def test_a_thousand_sessions_keep_apart_on_a_bounded_pool(run_python):
    printed = run_python("""
        import asyncio, psutil
        from greenroom.core import MontyPythonCodeTool

        async def main():
            tool = MontyPythonCodeTool(repl=True, max_sessions=1000)
            await asyncio.gather(*(tool.run({"code": f"x = {n}"}, session=n) for n in range(1000)))
            got = await asyncio.gather(*(tool.run({"code": "x"}, session=n) for n in range(1000)))
            print([each["output"] for each in got] == list(range(1000)), len(psutil.Process().children()) <= 16)

        asyncio.run(main())
    """)
    assert printed == "True True\n"


def test_the_library_loads_nothing_heavy(run_python):
    printed = run_python("""
        import sys
        from greenroom.core import *
        CodeActAgent(name="a", model=ScriptedModel(["hi"]), toolsets=[McpToolset({})]).run_sync("go")
        CodeActAgent(name="a", model="openai/gpt-5", tools=[MontyPythonCodeTool()])
        print([name for name in ("litellm", "textual", "rich", "mcp") if name in sys.modules])
    """)
    assert printed == "[]\n"


async def test_a_session_may_be_a_list_and_any_other_unhashable_is_rejected():
    tool = MontyPythonCodeTool(repl=True)
    await tool.run({"code": "x = 1"}, session=list(ME))
    assert (await tool.run({"code": "x"}, session=ME))["output"] == 1
    assert (await tool.run({"code": "x"}, session={"user": "ann"}))["status"] == "rejected"
