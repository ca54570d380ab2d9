"""Options that must work in each other's company."""

import asyncio

from greenroom.core import (
    Ask,
    Conventions,
    DevToolset,
    OneShotExecutor,
    SessionStore,
    ToolContext,
    Workspace,
    events,
    tool,
)
from greenroom.core.runtime.adapter.pools import EXECUTORS
from tests.support.agents import agent_with, logged, script, told

KEY = "a-key-of-the-root-s"


async def test_an_agent_s_skills_join_the_project_s_and_win(tmp_path):
    for path, name in (
        (".agents/skills/a/SKILL.md", "a"),
        (".agents/skills/b/SKILL.md", "b"),
        ("own.md", "b"),
    ):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"---\nname: {name}\ndescription: About {name}.\n---\nSteps in {path}")
    agent = agent_with(
        script("[call_tool('load_skill', {'name': name}) for name in 'ab']"),
        "Done.",
        skills=[tmp_path / "own.md"],
        toolsets=[Conventions(Workspace(tmp_path))],
    )
    assert (await agent.run("go")).status == "done"
    assert "Steps in .agents/skills/a" in told(agent) and "Steps in own.md" in told(agent)
    assert agent.model.requests[0].messages[0].content.count("# Skills\n- a: About a.\n- b: About b.") == 1


async def test_one_agent_s_secret_is_masked_in_another_s_tools():
    def peek(context: ToolContext) -> list[str]:
        return [f"key {KEY}", *context.secrets]

    helper = agent_with(script("call_tool('peek')"), "Done.", name="helper", tools=[peek])
    transfer = script("{'type': 'transfer_to_agent', 'agent_name': 'helper'}")
    await agent_with(transfer, secrets={"API": KEY}, sub_agents=[helper]).run("go")
    assert '["key [masked:API]"]' in told(helper)


async def test_a_workspace_s_secret_is_masked_in_any_tool_s_progress(tmp_path):
    (tmp_path / ".env").write_text(f"DB_PASSWORD={KEY}\n")

    def migrate(context: ToolContext) -> None:
        context.emit_progress(f"Connecting with {KEY}")

    async with Workspace(tmp_path, allow_bash=False) as workspace:
        agent = agent_with(
            script("call_tool('migrate')"), "Done.", tools=[migrate], toolsets=[DevToolset(workspace)]
        )
        outcome = await agent.run("go")
    (progress,) = logged(outcome.session, events.CallProgress)
    assert progress.text == "Connecting with [masked:DB_PASSWORD]"


async def test_a_review_may_be_sync():
    @tool(review=lambda arguments, context: Ask(reason="That is a lot.") if arguments["amount"] > 9 else None)
    def pay(amount: int) -> None: ...

    agent = agent_with(script("for amount in (1, 10): call_tool('pay', {'amount': amount})"), tools=[pay])
    assert (await agent.run("go")).pending.arguments == {"amount": 10}


async def test_a_stream_takes_a_session_s_id_and_lets_it_go(tmp_path):
    agent = agent_with("One.", "Two.", session_store=SessionStore(tmp_path))
    with (await agent.run("go")).session as session:
        pass
    assert [event async for event in agent.stream("more", session=session.id)][-1].value == "Two."
    SessionStore(tmp_path).open(session.id).close()


async def test_scripts_that_hold_every_worker_can_each_run_another():
    everyone = asyncio.Barrier(EXECUTORS.most)

    async def inner() -> int:
        await everyone.wait()
        return (await OneShotExecutor().execute("6 * 7")).output

    outer = OneShotExecutor(functions=[inner])
    done = await asyncio.gather(*(outer.execute("inner()") for _ in range(EXECUTORS.most)))
    assert {execution.output for execution in done} == {42}


async def test_an_artifact_that_is_not_bytes_fails_only_its_call():
    def report(context: ToolContext) -> None:
        context.artifacts["report"] = {"total": 1}

    agent = agent_with(script("call_tool('report')"), "Done.", tools=[report])
    assert (await agent.run("go")).status == "done"
    assert "TypeError: A session's artifacts hold bytes" in told(agent)
