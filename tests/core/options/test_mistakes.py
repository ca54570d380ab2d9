import threading

import pytest

from greenroom.core import (
    CodeActAgent,
    ConfigurationError,
    McpToolset,
    MontyPythonCodeTool,
    MontyRuntime,
    ScriptedModel,
    Tool,
    redact_secrets,
)
from tests.support.agents import agent_with


def fetch(): ...


def two_arguments(tool, arguments): ...


class Misspelt:
    def before_agent(self, call): ...

    def before_tool_callback(self, call): ...


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"name": " "}, "needs a name"),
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
