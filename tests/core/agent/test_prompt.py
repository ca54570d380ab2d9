import re

import pytest

from greenroom.core import Grants, MontyRuntime, Mount, tool
from greenroom.core.runtime.monty import MODULES
from tests.support.agents import agent_with, bash, script, told


async def prompt_of(agent):
    await agent.run("go")
    return agent.model.requests[0].messages[0].content


async def test_the_prompt_is_small_and_stable(coder):
    agent = coder(script("1"), "done")
    prompt = await prompt_of(agent)
    assert len(prompt.encode()) < 7_500
    first, second = agent.model.requests
    assert second.messages[:2] == first.messages
    assert await prompt_of(coder("done", mode="auto")) == prompt


@pytest.mark.parametrize(("check", "replies"), [("true", 1), ("false", 2)])
async def test_the_ending_that_it_teaches_saves_a_turn_when_the_tests_pass(coder, check, replies):
    ending = re.search(r"end it with `(.*)`", await prompt_of(coder("done")))[1]
    agent = coder(script(f"answer = 'done'\nr = {bash(check)}{ending}"), "done", mode="auto")
    assert (await agent.run("go", approve=lambda request: True)).value == "done"
    assert len(agent.model.requests) == replies


async def test_it_is_rendered_from_the_live_tools_and_grants(tmp_path):
    def rows(table: str, limit: int | None = None) -> list[int]:
        """Read a table."""

    grants = Grants(mounts=[Mount("/data", tmp_path)], environ={"REGION": "north"})
    prompt = await prompt_of(agent_with("done", tools=[rows], runtime=MontyRuntime(grants=grants)))
    assert 'call_tool("rows", {"table": str, "limit"?: int}) -> [int]\n  Read a table.' in prompt
    assert "/data is mounted read-only" in prompt
    assert "REGION" in prompt
    assert "north" not in prompt
    assert "bash" not in prompt


async def fails(code):
    agent = agent_with(script(code), "done", tools=[tool(lambda: 1, name="one")])
    await agent.run("go")
    return told(agent).startswith("Error:")


async def test_what_it_says_of_montys_modules_is_true():
    missing = re.search(r"- Modules.* Not (.*)\.", await prompt_of(agent_with("done")))[1]
    assert not await fails("\n".join(f"import {module}" for module in MODULES))
    for module in re.split(r", | or ", missing):
        assert await fails(f"import {module}"), module


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("def f():\n    yield", True),
        ("x = {1: 1}\ndel x[1]", True),
        ("class E(Exception): pass", True),
        ("class L(list): pass", True),
        ("class A:\n    @property\n    def x(self): pass", True),
        ("class A:\n    def __init__(self): super().__init__()\nA()", True),
        ("from collections import OrderedDict", True),
        ("from typing import NamedTuple", True),
        ("from typing import TypedDict", True),
        ("from functools import cmp_to_key", True),
        ("class A:\n    @classmethod\n    def x(cls): pass", True),
        ("class A:\n    def __setattr__(self, name, value): pass", True),
        *[(name, True) for name in ("bytearray", "callable", "dir", "vars")],
        ("import re\nre.sub('a', lambda m: str(call_tool('one')), 'a')", False),
        ("list(map(call_tool, ['one']))", False),
        ("sorted([1], key=lambda n: call_tool('one'))", False),
        ("open('/etc/passwd')", True),
        ("def f(): return [call_tool('one') for _ in range(2)]\nf()", False),
    ],
)
async def test_what_it_says_of_montys_language_is_true(code, missing):
    assert await fails(code) == missing


@pytest.mark.parametrize(
    "code", ["from io import BytesIO", "import io\nio.BytesIO", "import json\njson.JSONEncoder"]
)
async def test_a_missing_part_of_a_module_points_to_real_python(coder, code):
    agent = coder(script(code), "done")
    await agent.run("go")
    assert "Scripts have only part of the standard library" in told(agent)
