"""`Tool`: a name, a schema for the arguments, and the handler that does the work."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, Protocol, get_args

from greenroom.core.approval import Ask
from greenroom.core.errors import ConfigurationError
from greenroom.core.secrets.mask_pattern import MASK
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.calling import call
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.schema import SchemaCheck

Effects = Literal["none", "staged", "outside"]
Review = Callable[[dict[str, Any], ToolContext], Awaitable[Ask | None]]


@dataclass(kw_only=True)
class Tool:
    """Something that a script reaches with `call_tool`. `tool()` makes one from a typed function.

    A tool fails by raising. The script sees the nearest built-in exception class, with the same message.
    """

    name: str
    description: str
    handler: Callable[[dict[str, Any], ToolContext], Awaitable[Any]]
    parameters: dict[str, Any] = field(default_factory=lambda: {"type": "object"})
    """The JSON Schema of the arguments."""
    returns: str = ""
    """The shape of the result, as the prompt shows it."""
    effects: Effects = "outside"
    """`outside` makes the call a barrier, and puts its intent on disk before it runs."""
    idempotent: bool = False
    """Whether a call that a crash caught in mid-flight may run again."""
    long_running: bool = False
    """Whether the handler only starts the work, whose result arrives later."""
    scopes: frozenset[str] = frozenset()
    timed: bool = True
    """False for a tool that keeps its own time limit, in place of the agent's `tool_timeout`."""
    listed: bool = True
    """False keeps it out of the prompt. It can still be called."""
    review: Review | None = None
    """Says whether a call needs approval, or refuses it by raising. It must have no effects."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise ConfigurationError(f"A tool needs a name, and {self.name!r} is none.")
        if self.effects not in get_args(Effects):
            raise ConfigurationError(
                f"The effects of {self.name} are one of {', '.join(get_args(Effects))}, not {self.effects!r}."
            )
        if not callable(self.handler):
            raise ConfigurationError(f"The handler of {self.name} must be a function.")
        if not inspect.iscoroutinefunction(self.handler):
            self.handler = partial(call, self.handler)
        if self.review and not inspect.iscoroutinefunction(self.review):
            self.review = partial(call, self.review)
        self.scopes = _scope_set(self.scopes)

    async def run(
        self, arguments: Mapping[str, Any] | None = None, context: ToolContext | None = None
    ) -> Any:
        """Call the tool by itself, with no agent. What would need approval is refused."""
        arguments = dict(arguments or {})
        context = context or ToolContext()
        self._check_against_schema(arguments)
        if self.review:
            ask = await self.review(arguments, context)
            if ask and ask.reason:
                raise PermissionError(
                    f"{self.name} needs an approval that nobody can give here: {ask.reason}"
                )
        return await self.handler(arguments, context)

    def check(self, arguments: dict[str, Any]) -> None:
        """Raise a `TypeError` that says how the arguments miss the schema, or a `ValueError` for a mask.

        An agent masks what tools return, and a tool that is handed such a text would store or send the mask.
        """
        if self.effects == "outside" and (mask := MASK.search(repr(arguments))):
            raise ValueError(
                f"The arguments hold {mask[0]}, which is the mask of a secret and not its value. "
                "Leave it out, or change only the text beside it."
            )
        self._check_against_schema(arguments)

    def _check_against_schema(self, arguments: dict[str, Any]) -> None:
        known = self.parameters.get("properties", {})
        if (
            self.parameters.get("additionalProperties") is False
            and "patternProperties" not in self.parameters
        ):
            for name in arguments:
                if name not in known:
                    hint = did_you_mean(name, known) or f" It takes: {', '.join(known) or 'nothing'}."
                    raise TypeError(f"{self.name} has no argument {name!r}.{hint}")
        if problems := self.problems(arguments):
            raise TypeError(f"Wrong arguments for {self.name}: {'; '.join(problems)}")

    def check_schema(self) -> SchemaCheck:
        """Raise a `ConfigurationError` unless `parameters` is a JSON Schema."""
        return SchemaCheck(self.parameters, f"The `parameters` of the tool {self.name!r}")

    def problems(self, arguments: dict[str, Any]) -> list[str]:
        """The ways in which the arguments miss the schema."""
        return self._schema.problems(arguments)

    @cached_property
    def _schema(self) -> SchemaCheck:
        return self.check_schema()


class HasTool(Protocol):
    """An object that can be given to an agent in place of a tool."""

    def as_tool(self) -> Tool: ...


def _scope_set(scopes: str | Iterable[str]) -> frozenset[str]:
    if isinstance(scopes, str):
        return frozenset([scopes])
    return frozenset(scopes)
