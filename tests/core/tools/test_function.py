import asyncio
import contextvars
import enum
import threading
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from greenroom.core import ConfigurationError, Tool, ToolContext, call_tool_lines, tool
from tests.support.agents import agent_with, script, told


class Size(enum.Enum):
    SMALL = "small"


@dataclass
class Item:
    size: Size
    due: date


class Tree(BaseModel):
    children: list["Tree"]


async def test_arguments_arrive_as_their_types_and_the_prompt_shows_their_shape():
    def order(
        items: list[Item], json: Annotated[bool, Field(description="As JSON.")] = False
    ) -> dict[str, int]:
        """Order some
        items."""
        assert items == [Item(Size.SMALL, date(2027, 1, 2))]
        return {"count": len(items)}

    made = tool(order)
    assert await made.run({"items": [{"size": "small", "due": "2027-01-02"}]}) == {"count": 1}
    assert call_tool_lines([made]) == (
        'call_tool("order", {"items": [{"size": "small", "due": str (ISO date)}], "json"?: bool}) -> {str: int}\n'
        "  Order some items.\n  json: As JSON."
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({}, "count: Field required"), ({"count": "3"}, "count: "), ({"cuont": 3}, "Did you mean 'count'")],
)
async def test_wrong_arguments_say_what_is_wrong(arguments, words):
    def take(count: int): ...

    with pytest.raises(TypeError, match=words):
        await tool(take).run(arguments)


async def test_it_works_as_a_decorator_and_stays_callable():
    @tool
    def plain(a: int):
        return a

    @tool(name="admin.wipe", scopes="admin")
    async def wipe(what: Literal["all"]):
        return what

    assert (plain.name, plain(1)) == ("plain", 1)
    assert (wipe.name, wipe.scopes, await wipe("all")) == ("admin.wipe", {"admin"}, "all")


async def test_methods_partials_and_callable_objects():
    class Search:
        """Search things."""

        def __call__(self, query: str, context: ToolContext | None = None):
            return query, context.user_id

        def count(self, query: str):
            return len(query)

    def fetch(path: str, key: str):
        """Fetch a path."""
        return path + key

    made = tool(Search(), name="search")
    assert made.description == "Search things."
    assert await made.run({"query": "q"}, ToolContext(user_id="ann")) == ("q", "ann")
    assert await tool(Search().count).run({"query": "abc"}) == 3
    fixed = tool(partial(fetch, key="k"))
    assert call_tool_lines([fixed]) == 'call_tool("fetch", {"path": str}) -> any\n  Fetch a path.'
    assert await fixed.run({"path": "p"}) == "pk"


async def test_defaults_of_every_kind():
    def page(size: int = Field(3, description="Rows.", gt=0), tags: list[str] = []):  # noqa: B006
        return size, tags

    assert await tool(page).run() == (3, [])
    with pytest.raises(TypeError, match="greater than 0"):
        await tool(page).run({"size": 0})


def test_a_recursive_type_and_an_opaque_result_have_a_short_shape():
    def walk(tree: Tree) -> threading.Event: ...

    assert call_tool_lines([tool(walk)]) == 'call_tool("walk", {"tree": {"children": [any]}}) -> any'


def test_what_cannot_be_a_tool_fails_when_built():
    def opaque(event: threading.Event): ...

    def variadic(*parts): ...

    def streaming():
        yield

    for build, words in [
        (lambda: tool(opaque), "'opaque'.*Event"),
        (lambda: tool(variadic), "'variadic'.*'parts'"),
        (lambda: tool(streaming), "'streaming'.*generator"),
        (lambda: tool(lambda: 1), "name="),
        (lambda: tool(opaque, scope="a"), "Did you mean 'scopes'"),
        (lambda: Tool(name="t", description="", handler=print, effects="some"), "effects of t"),
    ]:
        with pytest.raises(ConfigurationError, match=words):
            build()


class Quota(LookupError):
    pass


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (Quota("over"), "LookupError"),
        (ConnectionRefusedError("over"), "OSError"),
        (TimeoutError("over"), "TimeoutError"),
        (UnicodeDecodeError("utf-8", b"", 0, 1, "over"), "ValueError"),
        (EOFError("over"), "Exception"),
        (ExceptionGroup("tasks", [KeyError("over")]), "KeyError"),
        (SystemExit("over"), "RuntimeError"),
    ],
)
@pytest.mark.parametrize("sync", [True, False])
async def test_a_script_catches_a_failure_as_its_nearest_built_in_class(error, kind, sync):
    def fail():
        raise error

    async def fail_later():
        raise error

    code = "try:\n  call_tool('fail')\nexcept Exception as e:\n  print(type(e).__name__, e)"
    agent = agent_with(script(code), "ok", tools=[tool(fail if sync else fail_later, name="fail")])
    assert (await agent.run("go")).status == "done"
    assert f"Printed:\n{kind} " in told(agent)
    assert "over" in told(agent)


async def test_an_exhausted_iterator_in_a_sync_tool_does_not_hang():
    def first():
        return next(iter(()))

    with pytest.raises(RuntimeError, match="StopIteration"):
        await tool(first).run()


async def test_sync_tools_run_side_by_side_and_see_context_variables():
    request, everyone = contextvars.ContextVar("request"), threading.Barrier(50)

    def meet():
        everyone.wait(60)
        return request.get()

    request.set("r1")
    assert await asyncio.gather(*(tool(meet).run() for _ in range(50))) == ["r1"] * 50


def test_a_sync_tool_that_hangs_does_not_hold_up_the_end_of_a_run():
    never = threading.Event()
    agent = agent_with(
        script("call_tool('hang')"), "gave up", tools=[tool(never.wait, name="hang")], tool_timeout=0.05
    )
    assert agent.run_sync("go").value == "gave up"
    never.set()
