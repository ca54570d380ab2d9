import threading
from types import SimpleNamespace

import pytest

from greenroom.core import (
    CodeActAgent,
    ConfigurationError,
    Conventions,
    DevToolset,
    ExecutionPolicy,
    Grants,
    LiteLLMModel,
    McpToolset,
    MontyPythonCodeTool,
    MontyRuntime,
    Mount,
    OneShotExecutor,
    ScriptedModel,
    Tool,
    Workspace,
    redact_secrets,
)
from tests.support.agents import agent_with, script


def fetch(): ...


def two_arguments(tool, arguments): ...


def unannotated(city: str, tool_context): ...


class Misspelt:
    def before_agent(self, call): ...

    def before_tool_callback(self, call): ...


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"name": " "}, "needs a name"),
        ({"instructions": "Be brief."}, "no option 'instructions'. Did you mean 'instruction'"),
        ({"model": LiteLLMModel("openai/x"), "api_base": "http://localhost:1"}, "Give it to LiteLLMModel"),
        ({"tools": [unannotated]}, "write `tool_context: ToolContext`"),
        ({"disallow_transfer_to_peers": "no"}, "disallow_transfer_to_peers is True or False"),
        ({"grants": Grants()}, r"runtime=MontyRuntime\(grants="),
        ({"tools": [agent_with()]}, "not CodeActAgent.*an agent in sub_agents="),
        ({"tools": [fetch], "require_tool_confirmation": [fetch]}, "takes the names of tools"),
        ({"require_tool_confirmation": "all"}, "require_tool_confirmation=True"),
        ({"plugins": [SimpleNamespace(priority="high")]}, "priority takes a number"),
        ({"output_key": 1}, "output_key takes text"),
        ({"model": 3}, "model"),
        ({"tools": [fetch, fetch]}, "Two tools are named 'fetch'"),
        ({"tools": fetch}, r"tools takes a list, such as \[fetch\]"),
        ({"tools": [McpToolset({})]}, "goes in toolsets"),
        ({"tools": [MontyPythonCodeTool]}, r"MontyPythonCodeTool\(\)"),
        ({"tools": [Tool(name="t", description="", handler=print, parameters={"type": "dict"})]}, "tool 't'"),
        ({"toolsets": [fetch]}, "toolsets takes"),
        ({"runtime": MontyRuntime}, "runtime takes"),
        ({"session_store": "sessions"}, r"SessionStore\(folder\)"),
        ({"tools": [fetch], "require_tool_confirmation": ["fecth"]}, "Did you mean 'fetch'"),
        ({"tools": [fetch], "require_tool_confirmation": "fetch"}, r"such as \['fetch'\]"),
        ({"tools": [fetch], "tool_retry_budget": {"fetch": -1}}, r"tool_retry_budget\['fetch'\]"),
        ({"tool_retry_budget": 2}, "tool_retry_budget takes a dict"),
        ({"default_retry_budget": 1.5}, "default_retry_budget"),
        ({"max_iterations": None}, "max_iterations"),
        ({"tool_timeout": "30"}, "tool_timeout"),
        ({"temperature": -1}, "temperature"),
        ({"include_contents": "none"}, "include_contents"),
        ({"instruction": ["Be brief."]}, "instruction takes text"),
        ({"instruction": fetch}, "fetch must take one argument"),
        ({"secrets": {"KEY": None}}, "'KEY'"),
        ({"sub_agents": ["billing"]}, "sub_agents takes agents"),
        (
            {"sub_agents": [agent_with(name="b", sub_agents=[agent_with(name="a")])]},
            "Two agents are named 'a'",
        ),
        ({"output_schema": {"type": "dict"}}, "output_schema is not a JSON Schema"),
        ({"output_schema": int}, "output_schema must be a JSON Schema"),
        ({"output_type": {"type": "object"}}, "goes in output_schema"),
        ({"output_type": threading.Event}, "Event"),
        ({"output_type": int, "output_schema": {}}, "not both"),
        ({"before_tool": two_arguments}, "before_tool: two_arguments must take one argument"),
        ({"after_model": "log"}, "after_model takes functions"),
        ({"plugins": [Misspelt()]}, "before_tool_callback.*Did you mean 'before_tool'"),
        ({"plugins": [Misspelt]}, r"Misspelt\(\)"),
        ({"plugins": [object()]}, "none of the methods"),
        ({"input_guardrails": [redact_secrets]}, r"redact_secrets\(...\)"),
        ({"output_guardrails": ["secrets"]}, "output_guardrails takes functions"),
    ],
)
def test_a_mistake_fails_when_the_agent_is_built_and_is_named(options, culprit):
    with pytest.raises(ConfigurationError, match=culprit):
        CodeActAgent(**{"name": "a", "model": ScriptedModel([]), **options})


@pytest.mark.parametrize(
    ("build", "culprit"),
    [
        (lambda: Mount("/data", ".", "read-only"), "writable is True or False"),
        (lambda: Grants(clock="off"), "clock takes True or False"),
        (lambda: ExecutionPolicy(clock="off"), "clock is True or False"),
        (lambda: Workspace(".", inherit_env="false"), "inherit_env is True or False"),
        (lambda: Workspace(".", bash_timeout="30"), "bash_timeout must be a number"),
        (lambda: Grants(mounts=Mount("/data", ".")), "mounts takes a list"),
        (lambda: Grants(environ=["HOME"]), "environ takes a dict"),
        (lambda: MontyRuntime(limits={"seconds": 1}), r"Limits\(...\)"),
        (lambda: DevToolset("."), r"Workspace\(folder\)"),
        (lambda: Conventions("."), r"Workspace\(folder\)"),
        (lambda: McpToolset([{"command": "x"}]), "servers takes a dict by name"),
        (lambda: McpToolset({}, allow=["docs"]), "Write 'mcp:docs'"),
    ],
)
def test_a_mistake_in_a_part_grants_nothing_and_is_named(build, culprit):
    with pytest.raises(ConfigurationError, match=culprit):
        build()


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"user_id": 42}, "user_id takes text"),
        ({"approve": True}, "approve takes functions"),
        ({"until": lambda: True}, "until takes a shell command"),
        ({"until": "pytest"}, "this agent has no shell"),
        ({"max_cost": "2"}, "max_cost must be a number"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"state": ["language"]}, "state takes a dict"),
        ({"session": ("app", "user", "id")}, "session takes a Session"),
    ],
)
async def test_a_mistake_in_a_run_s_options_costs_no_request(options, culprit):
    agent = agent_with("Hello.")
    with pytest.raises(ConfigurationError, match=culprit):
        await agent.run("go", **options)
    assert agent.model.requests == []


async def test_an_answer_to_approve_that_is_no_decision_runs_nothing():
    ran = []

    def pay():
        ran.append(True)

    agent = agent_with(script("call_tool('pay')"), tools=[pay], require_tool_confirmation=True)
    outcome = await agent.run("go", approve=lambda request: "n")
    assert "approve returned 'n'. Return True, False" in outcome.message and not ran


async def test_a_sync_call_inside_a_loop_names_its_twin():
    with pytest.raises(RuntimeError, match=r"`await run\(...\)` in place of run_sync"):
        agent_with().run_sync("go")
    with pytest.raises(RuntimeError, match=r"`await execute\(...\)`"):
        OneShotExecutor().execute_sync("1")


def test_a_subclass_may_take_options_of_its_own():
    class Greeter(CodeActAgent):
        def __init__(self, *, greeting):
            super().__init__(name="greeter", model=ScriptedModel([greeting]))

    assert Greeter(greeting="Hej").run_sync("go").value == "Hej"
