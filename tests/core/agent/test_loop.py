import asyncio
import re
import time

import pytest

from greenroom.core import (
    CodeActAgent,
    Limits,
    LiteLLMModel,
    MontyRuntime,
    Session,
    SessionError,
    events,
    tool,
)
from tests.support.agents import agent_with, cancel, logged, script, told, until_logged
from tests.support.provider import Fault, Provider, Reply

ONE = '{"type": "observation", "value": 1}'


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


async def observe(*codes, **options):
    agent = agent_with(*map(script, codes), "done", **{"tools": [add], **options})
    assert (await agent.run("go")).value == "done"
    return [told(agent, turn + 1) for turn in range(len(codes))]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('{"type": "observation", "value": {"a": (1, 2)}}', 'Observation:\n{"a": [1, 2]}'),
        ("1 + 1", "Observation:\n2"),
        ("return 3\n4", "Observation:\n3"),
        ("print('hi')", "Printed:\nhi"),
        ('{"type": "error", "message": "no luck"}', "Error:\nno luck"),
        ('{"type": "final", "value": 1}', "unknown type 'final'. Did you mean 'final_result'"),
        ('{"type": "final_result"}', "needs a value"),
        ('{"type": "transfer_to_agent", "agent_name": "x"}', "cannot transfer"),
        ("x = 1\ny = (", "SyntaxError"),
        ("x = 1\n\n1 / 0", "line 3"),
        ("import socket", "No module named 'socket'"),
        ("def f():\n    yield 1", "does not yet support yield"),
        ('{"file": "a\\n\\tb\\n", "n": 1}', '{"n": 1}\n--- file\na\n\tb'),
        (
            '[{"path": p, "line": n, "text": " x"} for p in "ab" for n in (1, 2)]',
            "a\n1:  x\n2:  x\nb\n1:  x\n2:  x",
        ),
        ("x = [1]\nfor _ in range(40):\n    x = [x, x]\nx", "too large"),
        ("x = []\nfor _ in range(5000):\n    x = [x]\nx", "nested too deeply"),
        ("float('nan'), 10 ** 5000, b'a'", '[null, "<an int of 16,610 bits>", "b\'a\'"]'),
    ],
)
async def test_what_goes_back_to_the_model(code, expected):
    (observation,) = await observe(code)
    assert expected in observation


@pytest.mark.parametrize(
    "code",
    [
        '{"type": "final_result", "value": [42]}',
        'é = "é"\nif é:\n    {"type": "final_result", "value": [42]}\nelse:\n    {"type": "error", "message": ""}',
        'try:\n    1 / 0\nexcept Exception:\n    é = 1; {"type": "final_result", "value": [42]}',
    ],
)
async def test_a_final_result_ends_the_run(code):
    outcome = await agent_with(script(code)).run("go")
    assert (outcome.status, outcome.value) == ("done", [42])
    assert logged(outcome.session)[-1] == events.FinalResult([42])


@pytest.mark.parametrize(
    ("call", "correction"),
    [
        ("add(1)", 'NameError add is a tool, not a function. Write call_tool("add"'),
        ('call_tool("add", a=1)', "TypeError call_tool takes no keyword arguments"),
        ('call_tool("add", [1])', "TypeError A tool's arguments must be a dict, not list"),
        ('call_tool("add", {1: 2})', "TypeError The names of a tool's arguments must be strings"),
        ("call_tool()", "TypeError call_tool takes a tool's name"),
        ('call_tool("addd")', "NameError There is no tool 'addd'. Did you mean 'add'?"),
        ('call_tool("add")', "TypeError Wrong arguments for add: a: Field required"),
        (
            'call_tool("add", {"a": "1"})',
            "TypeError Wrong arguments for add: a: Input should be a valid integer",
        ),
        ('call_tool("add", {"a": 1, "zz": 1})', "TypeError add has no argument 'zz'. It takes: a, b."),
        (
            'call_tool("add", {"a": b"1"})',
            "TypeError Arguments must be JSON values, and one is of type bytes",
        ),
        ("nothing()", "NameError name 'nothing' is not defined"),
    ],
)
async def test_a_wrong_call_raises_a_catchable_correction(call, correction):
    (observation,) = await observe(
        f"try:\n    {call}\nexcept Exception as e:\n    print(type(e).__name__, e)"
    )
    assert observation.startswith(f"Printed:\n{correction}")


async def test_names_need_not_be_identifiers_and_call_tool_is_a_value():
    tools = [tool(lambda: 7, name="a b-c")]
    (observation,) = await observe('f = call_tool\nf("a b-c")', tools=tools)
    assert observation == "Observation:\n7\n[Called a b-c.]"


async def test_a_tools_failure_is_catchable_as_the_nearest_builtin():
    class Missing(FileNotFoundError):
        pass

    def fail():
        raise Missing("it is gone")

    code = 'try:\n    call_tool("fail")\nexcept FileNotFoundError as e:\n    print(e)'
    assert "Printed:\nit is gone" in (await observe(code, tools=[fail]))[0]


async def test_variables_persist_through_errors_and_messages():
    agent = agent_with(script("x = 2\ndef f(): return x * 3\n1 / 0"), "first", script("f()"), "second")
    outcome = await agent.run("one")
    await agent.run("two", session=outcome.session)
    assert told(agent).startswith("Observation:\n6")
    assert [message.role for message in agent.model.requests[-1].messages] == [
        *("system", "user", "assistant", "user", "assistant", "user", "assistant", "user")
    ]
    assert logged(outcome.session, events.ScriptFinished)[-1].variables == {"x": "2", "f": "function"}


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("try:\n    while True: pass\nexcept: pass", "may compute for 0.5 s"),
        ("y = 'a' * (200 << 20)", "may take 32 MiB"),
        ("raise MemoryError()", "MemoryError"),
        ("def call_tool(*args): pass", "rebound call_tool"),
        ("while True:\n    try: call_tool('add', {'a': 1})\n    except: pass", "may make 50 calls"),
    ],
)
async def test_the_earlier_state_is_restored(harm, cause):
    runtime = MontyRuntime(limits=Limits(seconds=0.5, memory=32 << 20, calls=50))
    _, harmed, after = await observe(
        "x = 1", f"x = 2\n{harm}", "x, call_tool('add', {'a': 1})", runtime=runtime
    )
    assert cause in harmed
    assert "Variables are as they were before this script" in harmed
    assert after.startswith("Observation:\n[1, 2]")


async def test_a_script_may_make_thousands_of_calls():
    code = 'sum(call_tool("add", {"a": n}) for n in range(1500))'
    assert "1125750" in (await observe(code, tools=[tool(add, effects="none")]))[0]


async def test_long_output_keeps_both_ends_and_states_the_cut():
    (observation,) = await observe("for n in range(50_000): print(n)\n'<' + 'x' * 99_998 + '>'")
    assert observation.startswith("Printed:\n0\n1\n")
    assert "49999\nObservation:\n<x" in observation
    assert "84,000 characters cut: lines 1 to 1 of these 1." in observation
    assert observation.endswith("x>")
    assert len(observation) < 32_400


async def test_nothing_is_said_of_effects_where_there_were_none():
    assert await observe("1 + 1") == ["Observation:\n2"]


@pytest.mark.parametrize("show", ["print(text)", "text"])
async def test_a_cut_names_its_lines_and_gives_them_back(show):
    cut, rest = await observe(
        f"text = ''.join(f'{{n:09}}\\n' for n in range(1, 301))\n{show}",
        "call_tool('read_cut', {'id': 1}).split()[::199]",
        max_observation_chars=1000,
    )
    assert "000000050\n[… 2,000 characters cut: lines 51 to 250 of these 300." in cut
    assert 'call_tool("read_cut", {"id": 1}) returns them as a string …]\n000000251\n' in cut
    assert rest == 'Observation:\n["000000051", "000000250"]'


async def test_a_small_overrun_is_spared():
    assert await observe("'x' * 1200", max_observation_chars=1000) == ["Observation:\n" + "x" * 1200]


async def test_calls_and_failures_carry_their_line():
    codes = [
        "def f():\n    return call_tool('add', {'a': 1})",
        "é = 'éé'\ncall_tool('add', {'a': 1})\nf()\n1 / 0",
    ]
    outcome = await agent_with(*map(script, codes), "done", tools=[add]).run("go")
    assert [call.line for call in logged(outcome.session, events.CallStarted)] == [2, None]
    assert logged(outcome.session, events.ScriptFinished)[-1].line == 4


async def test_three_identical_failing_replies_stop_the_run_and_it_can_go_on():
    agent = agent_with(*[script("1 / 0")] * 2, script("1"), *[script("1 / 0")] * 3, "done")
    outcome = await agent.run("go")
    assert outcome.status == "failed"
    assert "same failing reply 3 times" in outcome.message
    assert len(agent.model.requests) == 6
    assert (await agent.resume(outcome.session)).value == "done"


async def test_a_run_has_a_limit_of_turns():
    agent = agent_with(*[script("1")] * 5, max_iterations=2)
    assert "limit of 2 turns" in (await agent.run("go")).message
    assert len(agent.model.requests) == 2


async def test_a_doubtful_reply_gets_a_correction():
    agent = agent_with("```python\ncall_tool('add', {'a': 1})\n", "done", tools=[add])
    outcome = await agent.run("go")
    assert told(agent).startswith("Nothing ran. Your script's block is not closed")
    assert not logged(outcome.session, events.CallStarted)


async def test_a_cancel_cannot_be_caught_and_leaves_the_session_usable():
    effects = []

    async def wait():
        await asyncio.Event().wait()

    code = "x = 2\nprint('so far')\ntry:\n    call_tool('wait')\nexcept BaseException:\n    pass\ncall_tool('later')"
    tools = [wait, tool(lambda: effects.append(1), name="later")]
    agent, session = agent_with(script("x = 1"), script(code), script("x"), "done", tools=tools), Session()
    task = asyncio.create_task(agent.run("go", session=session))
    await until_logged(session, events.CallRunning)
    await cancel(task)
    assert logged(session)[-1].status == "cancelled"
    assert (await agent.run("again", session=session)).value == "done"
    assert not effects
    assert "so far" in told(agent, 2)
    assert "the user cancelled it" in told(agent, 2)
    assert told(agent).startswith("Observation:\n1")


async def test_a_cancel_stops_a_script_that_only_computes():
    agent = agent_with(script("while True: pass"), "done", runtime=MontyRuntime(limits=Limits(seconds=600)))
    task = asyncio.create_task(agent.run("go", session=(session := Session())))
    await until_logged(session, events.ScriptStarted)
    await asyncio.sleep(0.1)
    await cancel(task)
    assert (await agent.resume(session)).value == "done"


async def test_waiting_is_free_and_each_turn_has_its_full_time():
    async def slowly(request):
        await asyncio.sleep(1.5)
        return True

    began = time.perf_counter()
    await observe(work := "for n in range(300_000): pass")
    limits = Limits(seconds=max(0.5, 5 * (time.perf_counter() - began)))
    replies = [script("call_tool('add', {'a': 1})"), *[script(work)] * 10, "done"]
    agent = agent_with(
        *replies, tools=[add], require_tool_confirmation=True, runtime=MontyRuntime(limits=limits)
    )
    outcome = await agent.run("go", approve=slowly)
    assert [end.status for end in logged(outcome.session, events.ScriptFinished)] == ["observation"] * 11


async def test_a_host_failure_aborts_the_run_but_not_the_session():
    def broken(call):
        raise RuntimeError("the hook broke")

    agent = agent_with(script("call_tool('add', {'a': 1})"), "done", tools=[add], after_tool=broken)
    outcome = await agent.run("go")
    assert (outcome.status, outcome.message) == ("failed", "RuntimeError: the hook broke")
    assert (await agent.run("again", session=outcome.session)).value == "done"
    assert "perhaps after taking effect: add" in told(agent)


async def test_a_message_during_a_run_reaches_the_next_turn():
    session = Session()
    tools = [tool(lambda: session.steer("also this"), name="work")]
    agent = agent_with(script("call_tool('work')"), "done", tools=tools)
    await agent.run("go", session=session)
    assert told(agent).endswith("]\n\nalso this")


async def test_a_session_takes_one_run_at_a_time():
    agent, session = agent_with(script("import time\ntime.sleep(60)")), Session()
    task = asyncio.create_task(agent.run("go", session=session))
    await until_logged(session, events.ScriptStarted)
    with pytest.raises(SessionError, match="busy"):
        await agent.run("too", session=session)
    await cancel(task)


async def test_stream_yields_the_log_with_chunks_merged():
    agent = agent_with(script("call_tool('add', {'a': 1})", "Adding."), "x" * 4000, tools=[add])
    agent.model.pace = 1e-9
    seen = [event async for event in agent.stream("go")]
    assert [event.type for event in seen if event.type != "reply_chunk"] == [
        *("user_message", "run_started", "turn_started", "reply_finished", "script_started", "call_started"),
        *(
            "call_running",
            "call_finished",
            "script_finished",
            "turn_started",
            "reply_finished",
            "final_result",
        ),
    ]
    prose = [event.text for event in seen if event.type == "reply_chunk" and event.kind == "prose"]
    assert "".join(prose) == "Adding.\n" + "x" * 4000
    assert len(prose) < 250


async def through_litellm(*steps, **options):
    with Provider(list(steps)) as provider:
        model = LiteLLMModel("openai/mock", api_base=provider.url, retry_wait=0.01)
        outcome = await CodeActAgent(name="coder", model=model, tools=[add]).run("go", **options)
    return outcome, provider.requests


CUT = "```python\ncall_tool('add', {'a': 1})\n"


@pytest.mark.parametrize(
    "reply",
    [Reply(CUT, end="stop"), Reply(CUT, end="drop"), Reply(CUT), Reply("Half an ans", finish="length")],
)
async def test_a_stream_that_stops_early_runs_nothing(reply):
    outcome, _ = await through_litellm(reply, "done")
    assert outcome.value == "done"
    assert not logged(outcome.session, events.ScriptStarted)


async def test_reasoning_is_never_code_and_is_not_sent_back():
    outcome, requests = await through_litellm(Reply(script(ONE), reasoning=script("draft = " + ONE)), "done")
    assert [event.code for event in logged(outcome.session, events.ScriptStarted)] == [ONE + "\n"]
    assert b"draft" not in requests[1].raw
    assert outcome.session.usage.input_tokens == 200


async def test_a_native_call_of_another_tool_becomes_a_script():
    outcome, requests = await through_litellm(Reply("I will look.", finish="tool_call"), "done")
    assert outcome.value == "done"
    result = requests[1].messages[-1]
    assert result["role"] == "tool" and "There is no tool 'bash'" in result["content"]


async def test_a_long_rate_limit_is_a_stop_that_can_be_resumed():
    with Provider([Fault(429, headers={"Retry-After": "18000"}), "done"]) as provider:
        agent = CodeActAgent(name="coder", model="openai/mock", api_base=provider.url)
        outcome = await agent.run("go")
        assert outcome.status == "failed"
        assert "5 h" in outcome.message
        assert (await agent.resume(outcome.session)).value == "done"


async def test_a_short_rate_limit_is_a_visible_retry_that_a_cancel_stops():
    with Provider([Fault(429, headers={"Retry-After": "60"})]) as provider:
        agent, session = CodeActAgent(name="coder", model="openai/mock", api_base=provider.url), Session()
        task = asyncio.create_task(agent.run("go", session=session))
        await until_logged(session, events.ModelRetry, lambda retry: retry.wait >= 60)
        await cancel(task)
        assert len(provider.requests) == 1


async def test_a_run_stops_at_its_cost():
    with Provider([Reply(script(ONE), input_tokens=100_000)] * 9) as provider:
        agent = CodeActAgent(name="coder", model="openai/gpt-4o", api_base=provider.url)
        outcome = await agent.run("go", max_cost=0.4)
    assert "its limit is $0.4" in outcome.message
    assert len(provider.requests) == 2


@pytest.mark.parametrize(
    ("low", "work"),
    [
        (Limits(seconds=0.2), "while kept: pass"),
        (Limits(memory=8 << 20), "big = 'a' * (20 << 20)"),
    ],
)
async def test_a_raised_limit_takes_effect_once_the_old_one_is_hit(low, work):
    replies = [
        script("kept = 1"),
        "One.",
        script("kept + 1"),
        script(work),
        script(f"kept = 0\n{work}"),
        "Two.",
    ]
    agent = agent_with(*replies, runtime=MontyRuntime(limits=low))
    session = (await agent.run("go")).session
    agent.runtime = MontyRuntime(limits=Limits(seconds=60))
    await agent.run("again", session=session)
    assert told(agent, -3).startswith("Observation:\n2")
    assert "raised that limit since" in told(agent, -2) and "all are cleared" in told(agent, -2)
    assert told(agent).startswith("Observation")
    assert logged(session, events.ScriptFinished)[-2].variables == {}


@pytest.mark.parametrize(
    ("code", "tool"),
    [
        ("import subprocess", "bash"),
        ("import os\nos.system('ls')", "bash"),
        ("open('a.txt')", "read_file"),
        ("import shutil", "read_file"),
        ("1 / 0", None),
    ],
)
async def test_a_habit_from_real_python_is_pointed_to_the_tools(coder, code, tool):
    agent = coder(script(code), "Done.")
    await agent.run("go")
    assert re.findall(r'call_tool\("(\w+)"', told(agent)) == ([tool] if tool else [])
