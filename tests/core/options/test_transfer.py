import pytest

from greenroom.core import CodeActAgent, ScriptedModel, ToolContext, events
from tests.support.agents import agent_with, logged, script, told


def to(name):
    return script(f"{{'type': 'transfer_to_agent', 'agent_name': '{name}'}}")


def targets(agent):
    section = agent.model.requests[0].messages[0].content.partition("# Other agents")[2]
    return [line[2:] for line in section.splitlines() if line.startswith("- ")]


async def test_the_new_agent_has_its_own_tools_and_the_conversation_and_gives_the_result():
    def refund():
        return "refunded"

    billing = agent_with(
        script("{'type': 'final_result', 'value': call_tool('refund')}"),
        name="billing",
        description="Money.",
        tools=[refund],
        output_key="done",
    )
    root = agent_with(to("billing"), sub_agents=[billing])
    outcome = await root.run("my money back")
    assert (outcome.value, outcome.state) == ("refunded", {"done": "refunded"})
    assert targets(root) == ["billing: Money."]
    assert "refund" not in root.model.requests[0].messages[0].content
    assert billing.model.requests[0].messages[1].content == "my money back"
    assert logged(outcome.session, events.Transferred) == [events.Transferred("billing")]


@pytest.mark.parametrize(
    ("options", "shown", "wrong"),
    [
        ({}, ["root", "b"], "nobody"),
        ({"disallow_transfer_to_parent": True}, ["b"], "root"),
        ({"disallow_transfer_to_peers": True}, ["root"], "b"),
        ({"disallow_transfer_to_parent": True, "disallow_transfer_to_peers": True}, [], "a"),
    ],
)
async def test_only_valid_targets_are_shown_and_a_wrong_one_is_corrected(options, shown, wrong):
    a = agent_with(to(wrong), "mine", name="a", **options)
    outcome = await agent_with(to("a"), name="root", sub_agents=[a, agent_with(name="b")]).run("go")
    assert (outcome.value, targets(a)) == ("mine", shown)
    assert f"cannot transfer to the agent {wrong!r}" in told(a)


@pytest.mark.parametrize(("transfers", "status"), [(10, "done"), (11, "failed")])
async def test_agents_that_pass_the_run_back_and_forth_stop_at_ten(transfers, status):
    model = ScriptedModel([*(to("ba"[n % 2]) for n in range(transfers)), "ok"])
    outcome = await CodeActAgent(name="a", model=model, sub_agents=[CodeActAgent(name="b", model=model)]).run(
        "go"
    )
    assert outcome.status == status
    assert ("more than 10 times" in outcome.message) == (status == "failed")


async def test_a_tool_can_transfer_but_only_to_a_valid_target():
    def escalate(name: str, context: ToolContext):
        context.transfer_to_agent = name

    replies = [script(f"call_tool('escalate', {{'name': '{name}'}})\n1 / 0") for name in ("nobody", "boss")]
    agent = agent_with(*replies, tools=[escalate], sub_agents=[agent_with("from the boss", name="boss")])
    assert (await agent.run("go")).value == "from the boss"
    assert "Choose from: boss" in told(agent)


async def test_a_sub_agent_s_suspension_is_resumed_through_the_root():
    def pay():
        return "paid"

    child = agent_with(
        script("call_tool('pay')"), "ok", name="child", tools=[pay], require_tool_confirmation=True
    )
    root = agent_with(to("child"), "root again", sub_agents=[child])
    waiting = await root.run("go")
    assert (await root.resume(waiting.session, waiting.pending.approve())).value == "ok"
    assert "paid" in told(child)
    assert (await root.run("next", session=waiting.session)).value == "root again"


async def test_plugins_guardrails_and_memory_reach_sub_agents():
    class Seen(list):
        def before_agent(self, call):
            self.append(call.agent)

    async def recall(context: ToolContext):
        return await context.search_memory("q")

    seen = Seen()
    child = agent_with(script("call_tool('recall')"), "quiet", name="child", tools=[recall])
    root = agent_with(
        to("child"),
        sub_agents=[child],
        plugins=[seen],
        output_guardrails=[str.upper],
        memory=lambda _: ["fact"],
    )
    assert ((await root.run("go")).value, seen) == ("QUIET", ["coder", "child"])
    assert '["fact"]' in told(child)
