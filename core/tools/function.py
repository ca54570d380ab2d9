"""Tools from typed functions."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from greenroom.core.errors import ConfigurationError
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.schema import TypeCheck, shape
from greenroom.core.tools.tool import Tool


@dataclass(kw_only=True)
class _FunctionTool(Tool):
    signature: TypeCheck

    def problems(self, arguments: dict[str, Any]) -> list[str]:
        return self.signature.problems(arguments)


def tool(function: Callable[..., Any], /, **options: Any) -> Tool:
    """Make a tool of a function, sync or async. `options` are fields of `Tool`.

    The name, description and schemas come from the function. A sync function runs in a thread.
    """
    import pydantic

    name = options.pop("name", None) or getattr(function, "__name__", "")
    if not name:
        raise ConfigurationError(f"{function!r} has no name. Pass it as tool(function, name=...).")
    try:
        fields, context_name, result = _read_signature(function)
        config = pydantic.ConfigDict(extra="forbid")
        signature = TypeCheck(pydantic.create_model(name, __config__=config, **fields))
        if "returns" not in options and result is not Any:
            options["returns"] = shape(TypeCheck(result).schema)
    except (NameError, TypeError, pydantic.PydanticUserError) as error:
        cause = str(error).splitlines()[0]
        raise ConfigurationError(f"The signature of the tool {name!r} cannot be used: {cause}") from error

    async def handler(arguments: dict[str, Any], context: ToolContext) -> Any:
        given = signature.convert(arguments)
        keywords = {key[1:]: getattr(given, key) for key in given.model_fields_set}
        if context_name:
            keywords[context_name] = context
        return await call(function, **keywords)

    options.setdefault("description", inspect.getdoc(function) or "")
    options["scopes"] = frozenset(options.get("scopes", ()))
    return _FunctionTool(
        name=name, handler=handler, parameters=signature.schema, signature=signature, **options
    )


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function, sync or async, without holding up the event loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result


def _read_signature(function: Callable[..., Any]) -> tuple[dict[str, Any], str | None, Any]:
    import pydantic

    hints = get_type_hints(getattr(function, "func", function), include_extras=True)
    fields: dict[str, Any] = {}
    context_name = None
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter {name!r} cannot be passed by name")
        if hints.get(name) is ToolContext:
            context_name = name
        else:
            default = ... if parameter.default is parameter.empty else parameter.default
            # The prefix keeps names such as `json` and `schema` clear of pydantic's own.
            fields[f"p{name}"] = (hints.get(name, Any), pydantic.Field(default, alias=name))
    return fields, context_name, hints.get("return", Any)
