"""`tool()`, which makes a tool of a typed function."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple, overload

from greenroom.core.errors import ConfigurationError
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.calling import annotations, call, summary
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.schema import TypeCheck, result_shape
from greenroom.core.tools.tool import Tool

_PREFIX = "p"
"""Starts the name of each parameter's pydantic field, to keep names such as `json` clear of pydantic's own."""
_OPTIONS = [field.name for field in dataclasses.fields(Tool) if field.name not in ("handler", "parameters")]


@dataclass(kw_only=True)
class FunctionTool(Tool):
    """A tool that was made of a function. It can still be called as that function."""

    function: Callable[..., Any]
    signature: TypeCheck

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def problems(self, arguments: dict[str, Any]) -> list[str]:
        return self.signature.problems(arguments)


@overload
def tool(function: Callable[..., Any], /, **options: Any) -> FunctionTool: ...
@overload
def tool(**options: Any) -> Callable[[Callable[..., Any]], FunctionTool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool of a function, sync or async; also as a decorator. `options` are fields of `Tool`.

    The name, description and schemas come from the function. A sync function runs in a thread.
    """
    import pydantic

    if function is None:
        return partial(tool, **options)
    name = options.pop("name", None) or getattr(getattr(function, "func", function), "__name__", "<lambda>")
    if name == "<lambda>":
        raise ConfigurationError(f"{function!r} has no name. Pass it as tool(function, name=...).")
    for option in options:
        if option not in _OPTIONS:
            raise ConfigurationError(
                f"The tool {name!r} has no option {option!r}.{did_you_mean(option, _OPTIONS)}"
            )
    try:
        parameters, context_name, result = _read_signature(function)
        if _is_hashable((parameters, result)):
            signature, returns = _schemas(name, parameters, result)
        else:
            signature, returns = _schemas.__wrapped__(name, parameters, result)
    except (NameError, TypeError, ValueError, pydantic.PydanticUserError) as error:
        cause = str(error).splitlines()[0].partition(" Set `arbitrary_types_allowed")[0]
        raise ConfigurationError(f"The signature of the tool {name!r} cannot be used: {cause}") from error
    # A function would take `Field(3)` itself for the value, unless it is passed the 3.
    always_passed = {
        f"{_PREFIX}{each.name}" for each in parameters if isinstance(each.default, pydantic.fields.FieldInfo)
    }

    async def handler(arguments: dict[str, Any], context: ToolContext) -> Any:
        given = signature.convert(arguments)
        fields = given.model_fields_set | always_passed
        keywords = {field.removeprefix(_PREFIX): getattr(given, field) for field in fields}
        if context_name:
            keywords[context_name] = context
        return await call(function, **keywords)

    options.setdefault("returns", returns)
    options.setdefault("description", summary(function))
    return FunctionTool(
        name=name,
        handler=handler,
        parameters=signature.schema,
        function=function,
        signature=signature,
        **options,
    )


class _Parameter(NamedTuple):
    """One parameter that the model fills in."""

    name: str
    hint: Any
    default: Any
    default_type: type
    """Part of the cache's key, since 0 equals False."""


def _read_signature(function: Callable[..., Any]) -> tuple[tuple[_Parameter, ...], str | None, Any]:
    """The function's parameters, the name of the one that takes the `ToolContext`, and its result's type."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("it is a generator. Return a list, and report progress through its ToolContext.")
    hints = annotations(function)
    bound = getattr(function, "keywords", {})  # What a partial fixes is not the model's to see or to change.
    parameters = []
    context_name = None
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter {name!r} cannot be passed by name")
        if hints.get(name) in (ToolContext, ToolContext | None):
            context_name = name
        elif name in ("ctx", "tool_context") and name not in hints and name not in bound:
            raise TypeError(f"write `{name}: ToolContext`, or the model would be asked for its value")
        elif name not in bound:
            default = ... if parameter.default is parameter.empty else parameter.default
            parameters.append(_Parameter(name, hints.get(name, Any), default, type(default)))
    return tuple(parameters), context_name, hints.get("return", Any)


@lru_cache(maxsize=256)
def _schemas(name: str, parameters: tuple[_Parameter, ...], result: Any) -> tuple[TypeCheck, str]:
    """The check of a function's arguments, and the shape of its result.

    It is cached, since it takes milliseconds and toolsets make their tools anew for each run.
    """
    import pydantic

    fields: dict[str, Any] = {
        f"{_PREFIX}{each.name}": (Annotated[each.hint, pydantic.Field(alias=each.name)], each.default)
        for each in parameters
    }
    signature = TypeCheck(pydantic.create_model(name, __config__={"extra": "forbid"}, **fields))
    return signature, result_shape(result)


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True
