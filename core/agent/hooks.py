"""The one mechanism behind hooks and plugins.

A hook is a function, sync or async, of one of the objects below. A before-hook rewrites the input by changing
that object, or supplies the result by returning it, which skips the step and the remaining before-hooks. An
after-hook replaces the result by returning another, and the next one sees that.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from greenroom.core.errors import ConfigurationError
from greenroom.core.events import Failure
from greenroom.core.models.model import ModelRequest
from greenroom.core.tools.context import ToolContext

Point = Literal[
    "before_agent", "after_agent", "before_model", "after_model", "before_tool", "after_tool", "on_tool_error"
]
POINTS: tuple[Point, ...] = get_args(Point)


@dataclass(slots=True)
class AgentCall:
    agent: str
    message: str
    context: ToolContext
    result: Any = None


@dataclass(slots=True)
class ModelCall:
    agent: str
    request: ModelRequest
    context: ToolContext
    result: str = ""
    """The reply's text."""


@dataclass(slots=True)
class ToolCall:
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
    """A plugin is any object with methods named after the points, and perhaps a `priority` (0)."""

    def __init__(self, plugins: Iterable[object]) -> None:
        self._hooks: dict[Point, list[Hook]] = {point: [] for point in POINTS}
        for plugin in sorted(plugins, key=lambda plugin: getattr(plugin, "priority", 0)):
            if not any(hasattr(plugin, point) for point in POINTS):
                raise ConfigurationError(
                    f"The plugin {plugin!r} has none of the methods {', '.join(POINTS)}."
                )
            for point in POINTS:
                given = getattr(plugin, point, None) or ()
                for hook in given if isinstance(given, list | tuple) else [given]:
                    if not callable(hook):
                        raise ConfigurationError(f"{point} takes functions, and {hook!r} is none.")
                    self._hooks[point].append(hook)

    def has(self, point: Point) -> bool:
        return bool(self._hooks[point])

    async def supply(self, point: Point, call: AgentCall | ModelCall | ToolCall) -> bool:
        """Run hooks until one supplies the result. Says whether one did."""
        for hook in self._hooks[point]:
            if await _offer(hook, call):
                return True
        return False

    async def review(self, point: Point, call: AgentCall | ModelCall | ToolCall) -> None:
        for hook in self._hooks[point]:
            await _offer(hook, call)


async def _offer(hook: Hook, call: AgentCall | ModelCall | ToolCall) -> bool:
    result = hook(call)
    if inspect.isawaitable(result):
        result = await result
    if result is None:
        return False
    call.result = result
    if isinstance(call, ToolCall):
        call.error = None
    return True
