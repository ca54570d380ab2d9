"""A runtime that cannot suspend. docs/examples/custom_runtime.py has one that can."""

import ast
from contextlib import asynccontextmanager

import pytest

from greenroom.core import Call, Capabilities, Completed, Raised, call_tool_lines, tool
from tests.support.agents import agent_with, script, told


class Lines:
    """Each line is a call with literal arguments. The results are the observation."""

    capabilities = Capabilities(suspension=False, persistent_variables=False)

    def prompt(self):
        return "Write one call a line."

    def render_tools(self, tools):
        return call_tool_lines(tools).upper()

    @asynccontextmanager
    async def open(self, outside):
        yield Running()


class Running:
    async def start(self, code, state):
        self.calls, self.results = [statement.value for statement in ast.parse(code).body], []
        return self.next()

    async def resume(self, result, error=None):
        self.results.append(result)
        return Raised(error=f"{error.kind}: {error.message}") if error else self.next()

    def next(self):
        if len(self.results) == len(self.calls):
            return Completed(value=self.results, output="all done")
        call = self.calls[len(self.results)]
        return Call(
            name=call.func.id,
            args=tuple(map(ast.literal_eval, call.args)),
            kwargs={keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords},
        )


@pytest.fixture
def ran():
    return []


@pytest.fixture
def agent_for(ran):
    def build(job: str):
        ran.append(job)
        return f"built {job}"

    def agent_for(code="call_tool('build', {'job': 'a'})", long_running=False, **options):
        tools = [tool(build, long_running=long_running)]
        return agent_with(script(code), "ok", runtime=Lines(), tools=tools, **options)

    return agent_for


async def test_the_prompt_and_the_steps_are_the_runtime_s(agent_for):
    agent = agent_for()
    await agent.run("go")
    prompt = agent.model.requests[0].messages[0].content
    assert all(words in prompt for words in ("one call a line", 'CALL_TOOL("BUILD"', "starts afresh"))
    assert "Monty" not in prompt
    assert told(agent).startswith('Printed:\nall done\nObservation:\n["built a"]')


async def test_the_driver_binds_its_arguments(agent_for):
    agent = agent_for("call_tool('build', job='a')")
    await agent.run("go")
    assert "takes no keyword arguments" in told(agent)


async def test_a_long_running_tool_runs_inline(agent_for):
    agent = agent_for(long_running=True)
    assert (await agent.run("go")).status == "done"
    assert "built a" in told(agent)


async def test_a_call_that_needs_a_pause_is_refused(agent_for, ran):
    agent = agent_for(require_tool_confirmation=True)
    assert ((await agent.run("go")).status, ran) == ("done", [])
    assert "cannot pause" in told(agent)


async def test_a_callback_approves_with_no_pause(agent_for, ran):
    await agent_for(require_tool_confirmation=True).run("go", approve=lambda request: True)
    assert ran == ["a"]
