"""The host's functions, which an executor's scripts call by name."""

import builtins
import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from greenroom.core.errors import ConfigurationError
from greenroom.core.tools.calling import annotations, call, summary
from greenroom.core.tools.schema import TypeCheck, result_shape, shape
from greenroom.core.values import to_json

Functions = Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]]


class HostFunction:
    """A function that scripts can call. Its arguments arrive as JSON, and are checked as a tool's are."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self._function = function
        try:
            signature = inspect.signature(function)
            hints = annotations(function)
            fixed = getattr(function, "keywords", {})
            self._signature = signature.replace(
                parameters=[given for given in signature.parameters.values() if given.name not in fixed]
            )
            self._checks = {key: TypeCheck(hints[key]) for key in self._signature.parameters if key in hints}
        except (NameError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise ConfigurationError(f"The function {name!r} cannot take JSON arguments: {cause}") from error
        self._returns = result_shape(hints.get("return", Any))

    async def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args, kwargs = to_json((args, kwargs), strict=True)
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        for key, value in bound.arguments.items():
            match self._signature.parameters[key].kind:
                case inspect.Parameter.VAR_POSITIONAL:
                    bound.arguments[key] = tuple(self._convert(key, part) for part in value)
                case inspect.Parameter.VAR_KEYWORD:
                    bound.arguments[key] = {name: self._convert(key, part) for name, part in value.items()}
                case _:
                    bound.arguments[key] = self._convert(key, value)
        return to_json(await call(self._function, *bound.args, **bound.kwargs))

    def stub(self) -> str:
        """Its definition as a script sees it. Defaults are left out, since one may be a secret."""
        parameters = []
        for given in self._signature.parameters.values():
            shown = given.replace(annotation=given.empty)
            if given.name in self._checks:
                shown = shown.replace(annotation=_Verbatim(shape(self._checks[given.name].schema)))
            if given.default is not given.empty:
                shown = shown.replace(default=_Verbatim("..."))
            parameters.append(shown)
        signature = inspect.Signature(parameters, return_annotation=_Verbatim(self._returns))
        text = " ".join(summary(self._function).split())
        body = "..."
        if text:
            body = f'"""{text}"""'
        return f"def {self.name}{signature}:\n    {body}"

    def _convert(self, key: str, value: Any) -> Any:
        check = self._checks.get(key)
        if check is None:
            return value
        try:
            return check.convert(value)
        except ValueError:
            raise TypeError(f"{self.name}(): {key} is wrong: {'; '.join(check.problems(value))}") from None


class _Verbatim(str):
    __repr__ = str.__str__


def host_functions(given: Functions) -> dict[str, HostFunction]:
    if callable(given):
        raise ConfigurationError("functions takes a list of functions, or a dict of them by name.")
    named: Iterable[tuple[object, object]]
    if isinstance(given, Mapping):
        named = given.items()
    else:
        named = [(getattr(function, "__name__", function), function) for function in given]
    functions: dict[str, HostFunction] = {}
    for name, function in named:
        if not callable(function):
            raise ConfigurationError(f"functions takes functions, and {function!r} is none.")
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise ConfigurationError(
                f"A script cannot call a function named {name!r}. Name it: functions={{'name': function}}."
            )
        if hasattr(builtins, name):
            raise ConfigurationError(f"The function name {name!r} is reserved: it is a built-in name.")
        if name in functions:
            raise ConfigurationError(f"Two functions are named {name!r}.")
        functions[name] = HostFunction(name, function)
    return functions
