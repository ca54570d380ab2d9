import asyncio
import os

import pytest

from greenroom.core import ConfigurationError, Session, SessionStore, Tool, Toolbox, ToolContext, events, tool
from tests.support.agents import agent_with, logged, script, told


class Flaky:
    def __init__(self, *outcomes):
        self.outcomes = list(outcomes)
        self.calls = 0

    def fetch(self):
        self.calls += 1
        if not self.outcomes.pop(0):
            raise OSError("down")
        return "data"


def tries(count, name="fetch"):
    return script(f"""
        seen = []
        for _ in range({count}):
            try:
                seen.append(call_tool("{name}"))
            except Exception as error:
                seen.append(str(error))
        {{"type": "final_result", "value": seen}}
    """)


async def test_functions_and_tool_objects_are_tools():
    async def later(a: int):
        return a + 1

    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    raw = Tool(name="raw tool", description="", parameters=schema, handler=lambda given, _: given["a"] * 2)
    code = "call_tool('raw tool', {'a': call_tool('later', {'a': 1})})"
    agent = agent_with(script(code), script("call_tool('raw tool', {'a': 'x'})"), "ok", tools=[later, raw])
    await agent.run("go")
    assert told(agent, 1).startswith("Observation:\n4")
    assert "TypeError: Wrong arguments for raw tool" in told(agent, 2)


class Daily:
    def __init__(self, name):
        self.name, self.released = name, 0

    async def open(self, vault):
        def release():
            self.released += 1

        return Toolbox(
            tools=[tool(lambda: self.name, name=self.name)], prompt="About today.", release=release
        )


async def test_a_toolset_is_resolved_each_run_and_a_clash_is_an_error():
    daily = Daily("monday")
    agent = agent_with(tries(1, "monday"), toolsets=[daily], tools=[Flaky().fetch])
    assert (await agent.run("go")).value == ["monday"]
    assert "About today." in agent.model.requests[0].messages[0].content
    daily.name = "friday"
    assert "no tool 'monday'" in (await agent.run("go")).value[0]
    assert daily.released == 2
    daily.name = "fetch"
    with pytest.raises(ConfigurationError, match="Two tools are named 'fetch'"):
        await agent.run("go")


async def test_a_time_out_cancels_the_tool_and_is_catchable():
    cancelled = []

    async def fetch():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    assert (
        "no result in 0.05 s"
        in (await agent_with(tries(1), tools=[fetch], tool_timeout=0.05).run("go")).value[0]
    )
    assert cancelled == [True]


@pytest.mark.parametrize(
    ("options", "calls", "result"),
    [
        ({}, 1, "down"),
        ({"default_retry_budget": 1}, 2, "down"),
        ({"default_retry_budget": 5}, 3, "data"),
        ({"default_retry_budget": 5, "tool_retry_budget": {"fetch": 0}}, 1, "down"),
        ({"tool_retry_budget": {"fetch": 2}}, 3, "data"),
    ],
)
async def test_retry_budgets(options, calls, result):
    flaky = Flaky(False, False, True)
    assert (await agent_with(tries(1), tools=[flaky.fetch], **options).run("go")).value == [result]
    assert flaky.calls == calls


async def test_the_breaker_counts_consecutive_failures_and_lasts_one_run():
    flaky, session = Flaky(False, True, False, False, True), Session()
    agent = agent_with(tries(6), tries(1), tools=[flaky.fetch], circuit_breaker_threshold=2)
    seen = (await agent.run("go", session=session)).value
    assert seen[:4] == ["down", "data", "down", "down"]
    assert all("off for this run" in text for text in seen[4:])
    assert (await agent.run("again", session=session)).value == ["data"]


async def test_a_fallback_comes_after_the_retries():
    def fallback(call):
        return f"{call.error.kind} after {call.attempt}"

    agent = agent_with(tries(1), tools=[Flaky(0, 0).fetch], default_retry_budget=1, on_tool_error=fallback)
    assert (await agent.run("go")).value == ["OSError after 2"]


@pytest.mark.parametrize(
    ("wanted", "asked"), [(True, ["other", "fetch"]), (["fetch"], ["fetch"]), (False, [])]
)
async def test_confirmation_by_name_or_for_all(wanted, asked):
    seen, tools = [], [Flaky(True).fetch, tool(lambda: 1, name="other")]
    agent = agent_with(
        script("call_tool('other'), call_tool('fetch')"), "ok", tools=tools, require_tool_confirmation=wanted
    )
    await agent.run("go", approve=lambda request: seen.append(request.tool) or True)
    assert seen == asked
    assert '[1, "data"]' in told(agent)


async def test_the_context_names_the_call_and_shares_state_artifacts_memory_and_progress(tmp_path):
    async def look(context: ToolContext):
        context.state["visits"] += 1
        context.artifacts["chart.png"] = b"\x89PNG"
        context.emit_progress("working")
        ids = [context.call_id, context.app_name, context.user_id, context.session_id]
        return [*ids, sorted(context.scopes), await context.search_memory("cats")]

    store = SessionStore(tmp_path)
    agent = agent_with(
        tries(1, "look"),
        tools=[look],
        app_name="shop",
        memory=lambda query: [f"likes {query}"],
        session_store=store,
    )
    outcome = await agent.run("go", user_id="ann", scopes=["read"], state={"visits": 1})
    with outcome.session as session:
        (progress,) = logged(session, events.CallProgress)
    assert progress.text == "working"
    assert outcome.value == [[progress.call_id, "shop", "ann", session.id, ["read"], ["likes cats"]]]
    with store.open(session.id) as again:
        assert (again.state, dict(again.artifacts)) == ({"visits": 2}, {"chart.png": b"\x89PNG"})


async def test_required_scopes_are_enforced():
    flaky = Flaky(True)
    agent = agent_with(tries(1), tools=[tool(flaky.fetch, scopes=["read", "admin"])])
    assert "needs the scope admin" in (await agent.run("go", scopes=["read"])).value[0]
    assert flaky.calls == 0
    assert (await agent.run("go", scopes=["admin", "read"])).value == ["data"]


async def test_secrets_reach_the_tool_and_nothing_else():
    got = []

    def fetch(context: ToolContext):
        got.append(key := context.secrets["API_KEY"])
        context.emit_progress(f"using {key}")
        if len(got) == 1:
            raise OSError(f"401 for {key}")
        return {"url": f"/v1?key={key}", "context": repr(context)}

    agent = agent_with(tries(2), tools=[fetch], secrets={"API_KEY": "hunter2"})
    outcome = await agent.run("go")
    assert got == ["hunter2"] * 2
    assert (outcome.value[0], outcome.value[1]["url"]) == (
        "401 for [masked:API_KEY]",
        "/v1?key=[masked:API_KEY]",
    )
    assert "hunter2" not in repr((outcome.session.entries(), agent.model.requests, agent))


async def test_a_tool_can_end_the_run_at_once():
    flaky = Flaky(True)

    def answer(context: ToolContext):
        context.skip_summarization = True
        return {"total": 3}

    agent = agent_with(
        script("call_tool('answer')\ncall_tool('fetch')"), tools=[answer, flaky.fetch], output_key="k"
    )
    outcome = await agent.run("go")
    assert (outcome.value, outcome.state["k"], flaky.calls) == ({"total": 3}, {"total": 3}, 0)


def test_with_no_store_nothing_is_written_to_disk(tmp_path, greenroom_home, monkeypatch):
    for variable in ("HOME", "TMPDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    agent = agent_with(tries(1), tools=[Flaky(True).fetch], require_tool_confirmation=True)
    waiting = agent.run_sync("go")
    assert agent.resume_sync(waiting.session, waiting.pending.approve()).value == ["data"]
    assert os.listdir(tmp_path) == os.listdir(greenroom_home) == []


async def test_fifty_runs_at_once_keep_their_state_apart():
    everyone = asyncio.Barrier(50)

    async def who(context: ToolContext):
        await everyone.wait()
        return context.state["me"]

    agent = agent_with(
        script("me = call_tool('who')"), script("{'type': 'final_result', 'value': me}"), tools=[who]
    )
    outcomes = await asyncio.gather(*(agent.run("go", state={"me": n}) for n in range(50)))
    assert [outcome.value for outcome in outcomes] == list(range(50))
