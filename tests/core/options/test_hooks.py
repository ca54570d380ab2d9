import pytest
from msgspec.structs import replace

from greenroom.core import Blocked, Failure, Message
from tests.support.agents import agent_with, script, told

POINTS = ("before_agent", "before_model", "after_model", "before_tool", "after_tool", "after_agent")
GIVE = script("{'type': 'final_result', 'value': call_tool('echo', {'text': 'a'})}")


def echo(text: str):
    if text == "bad":
        raise ValueError("bad text")
    return text


async def test_hooks_fire_in_order_and_change_nothing_by_default():
    fired = []
    hooks = {point: lambda call, point=point: fired.append(point) for point in POINTS}
    assert (await agent_with(GIVE, tools=[echo], **hooks).run("go")).value == "a"
    assert tuple(fired) == POINTS


async def test_before_hooks_rewrite_the_input():
    def agent_hook(call):
        call.message += "!"

    async def model_hook(call):
        call.request = replace(call.request, messages=[*call.request.messages, Message("user", "extra")])

    def tool_hook(call):
        call.arguments["text"] = "b"
        return call

    agent = agent_with(
        GIVE, tools=[echo], before_agent=agent_hook, before_model=model_hook, before_tool=tool_hook
    )
    assert (await agent.run("go")).value == "b"
    assert [message.content for message in agent.model.requests[0].messages[1:]] == ["go!", "extra"]


@pytest.mark.parametrize(
    ("point", "requests"), [("before_agent", 0), ("before_model", 0), ("before_tool", 1)]
)
async def test_a_before_hook_supplies_the_result(point, requests):
    agent = agent_with(GIVE, tools=[echo], require_tool_confirmation=True, **{point: lambda call: "supplied"})
    assert (await agent.run("go")).value == "supplied"
    assert len(agent.model.requests) == requests


@pytest.mark.parametrize("point", ["after_agent", "after_model", "after_tool"])
async def test_an_after_hook_replaces_the_result(point):
    assert (await agent_with(GIVE, tools=[echo], **{point: lambda call: "other"}).run("go")).value == "other"


async def test_after_a_tool_the_hook_sees_how_it_went():
    seen = []

    def note(call):
        seen.append(
            (
                call.name,
                call.arguments,
                call.result,
                call.success,
                call.error,
                call.attempt,
                call.duration > 0,
            )
        )

    code = "call_tool('echo', {'text': 'a'})\ncall_tool('echo', {'text': 'bad'})"
    await agent_with(script(code), "ok", tools=[echo], after_tool=note, default_retry_budget=1).run("go")
    assert seen == [
        ("echo", {"text": "a"}, "a", True, None, 1, True),
        ("echo", {"text": "bad"}, None, False, Failure("ValueError", "bad text"), 2, True),
    ]


@pytest.mark.parametrize("point", ["before_tool", "after_tool"])
async def test_a_hook_refuses_or_fails_a_call_by_setting_its_error(point):
    ran = []

    def echo(text: str):
        ran.append(text)

    def refuse(call):
        call.error = Failure("PermissionError", "not today")

    agent = agent_with(GIVE, "ok", tools=[echo], **{point: refuse})
    await agent.run("go")
    assert "PermissionError: not today" in told(agent)
    assert len(ran) == (point == "after_tool")


async def test_rewrites_come_before_approval_and_happen_once():
    def rewrite(call):
        call.arguments["text"] += "b"

    ended = []
    agent = agent_with(
        GIVE, tools=[echo], before_tool=rewrite, after_agent=ended.append, require_tool_confirmation=True
    )
    waiting = await agent.run("go")
    assert (waiting.pending.arguments, ended) == ({"text": "ab"}, [])
    assert (await agent.resume(waiting.session, waiting.pending.approve())).value == "ab"
    assert len(ended) == 1


async def test_after_agent_fires_only_on_a_final_result():
    fired = []
    child = agent_with(name="child", after_agent=fired.append)
    transfer = script("{'type': 'transfer_to_agent', 'agent_name': 'child'}")
    outcome = await agent_with(transfer, sub_agents=[child], after_agent=fired.append).run("go")
    assert (outcome.status, fired) == ("failed", [])


class Suffix:
    def __init__(self, priority, supplies=None):
        self.priority, self.supplies = priority, supplies

    def before_tool(self, call):
        call.arguments["text"] += str(self.priority)
        return self.supplies and call.arguments["text"] + self.supplies

    async def after_agent(self, call):
        return f"{call.result} {self.priority}"


async def test_plugins_and_hooks_chain_by_ascending_priority():
    agent = agent_with(
        GIVE, tools=[echo], plugins=[Suffix(5), Suffix(-1), Suffix(2)], after_agent=lambda c: c.result + " h"
    )
    assert (await agent.run("go")).value == "a-125 -1 h 2 5"


async def test_a_short_circuit_stops_the_chain():
    agent = agent_with(GIVE, tools=[echo], plugins=[Suffix(3), Suffix(2, supplies="!"), Suffix(1)])
    assert (await agent.run("go")).value.startswith("a12! ")


@pytest.mark.parametrize("point", POINTS)
async def test_a_hook_that_raises_stops_the_run(point):
    def stop(call):
        raise Blocked("over budget")

    outcome = await agent_with(GIVE, "ok", tools=[echo], **{point: stop}).run("go")
    assert (outcome.status, outcome.message) == ("failed", "over budget")


async def test_a_model_hook_that_returns_no_text_is_told_what_to_do():
    outcome = await agent_with("ok", before_model=lambda call: call.request).run("go")
    assert "assign to `call.request`" in outcome.message
