"""Hooks and plugins: the user's functions that run before and after an agent, a model or a tool.

A hook is a function, sync or async, of one of the objects below. A before-hook rewrites the input by changing
that object, or supplies the result by returning it, which skips the step and the remaining before-hooks. An
after-hook replaces the result by returning another, and the next one sees that. `before_tool` refuses a call,
and `after_tool` fails one, by setting its `error`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from greenroom.core.checks import check_kind
from greenroom.core.errors import ConfigurationError
from greenroom.core.events import Failure
from greenroom.core.models.model import ModelRequest
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.calling import check_takes_one
from greenroom.core.tools.context import ToolContext
from greenroom.core.waiting import resolved

Point = Literal[
    "before_agent", "after_agent", "before_model", "after_model", "before_tool", "after_tool", "on_tool_error"
]
POINTS: tuple[Point, ...] = get_args(Point)


@dataclass(slots=True)
class AgentCall:
    """What `before_agent` and `after_agent` get: the user's message, and the final result."""

    agent: str
    message: str
    context: ToolContext
    result: Any = None


@dataclass(slots=True)
class ModelCall:
    """What `before_model` and `after_model` get: one request to the model, and its reply."""

    agent: str
    request: ModelRequest
    context: ToolContext
    result: str = ""
    """The reply's text."""


@dataclass(slots=True)
class ToolCall:
    """What `before_tool`, `after_tool` and `on_tool_error` get: one call, and its result or error."""

    name: str
    arguments: dict[str, Any]
    context: ToolContext
    result: Any = None
    error: Failure | None = None
    attempt: int = 0
    """The number of the last attempt, from 1. It is 0 if the tool did not run here."""
    duration: float = 0.0

    @property
    def success(self) -> bool:
        return self.error is None


Hook = Callable[[Any], Any]
HookOption = Hook | Sequence[Hook]


class Hooks:
    """An agent's hooks, by the point at which they run and in order of priority.

    A plugin is any object with methods named after the points, and perhaps a `priority` (0).
    """

    def __init__(self, plugins: Iterable[object]) -> None:
        self._hooks: dict[Point, list[Hook]] = {point: [] for point in POINTS}
        for plugin in sorted(plugins, key=_priority):
            _check_spelling(plugin)
            for point in POINTS:
                given = getattr(plugin, point, None) or ()
                if not isinstance(given, list | tuple):
                    given = [given]
                for hook in given:
                    check_takes_one(hook, point, "the call")
                    self._hooks[point].append(hook)

    def has(self, point: Point) -> bool:
        return bool(self._hooks[point])

    async def run_until_result(self, point: Point, call: AgentCall | ModelCall | ToolCall) -> bool:
        """Run hooks until one supplies the result. Says whether one did."""
        for hook in self._hooks[point]:
            if await _run_hook(hook, call):
                return True
            if point == "before_tool" and isinstance(call, ToolCall) and call.error:
                return True
        return False

    async def run_all(self, point: Point, call: AgentCall | ModelCall | ToolCall) -> None:
        """Run every hook. Each may replace the result."""
        for hook in self._hooks[point]:
            await _run_hook(hook, call)


async def _run_hook(hook: Hook, call: AgentCall | ModelCall | ToolCall) -> bool:
    """Run one hook, and put what it returns into the call. Says whether it gave a result."""
    result = await resolved(hook(call))
    if isinstance(call, ToolCall) and not isinstance(call.error, Failure | None):
        raise ConfigurationError(f"The hook {_name(hook)} must set `error` to Failure(kind, message).")
    if result is None or result is call:  # Handing back the object that it changed supplies nothing.
        return False
    if isinstance(call, ModelCall) and not isinstance(result, str):
        raise ConfigurationError(
            f"The hook {_name(hook)} returned a {type(result).__name__}, and may return only a reply's text. "
            "To change the request, assign to `call.request`."
        )
    call.result = result
    if isinstance(call, ToolCall):
        call.error = None
    return True


def _priority(plugin: object) -> float:
    priority: float = getattr(plugin, "priority", 0)
    check_kind(f"{type(plugin).__name__}.priority", priority, int | float, "a number")
    return priority


def _check_spelling(plugin: object) -> None:
    """Refuse a plugin with a misspelt hook, which would silently never run."""
    if isinstance(plugin, type):
        raise ConfigurationError(f"The plugin {plugin.__name__} is a class. Pass {plugin.__name__}().")
    for name in dir(plugin):
        if name not in POINTS and name.startswith(("before_", "after_", "on_tool_")):
            hint = did_you_mean(name, POINTS)
            if hint and callable(getattr(plugin, name)):
                raise ConfigurationError(
                    f"The plugin {type(plugin).__name__} has {name}, which is no hook.{hint}"
                )
    if not any(hasattr(plugin, point) for point in POINTS):
        raise ConfigurationError(f"The plugin {plugin!r} has none of the methods {', '.join(POINTS)}.")


def _name(hook: Hook) -> object:
    return getattr(hook, "__qualname__", hook)
