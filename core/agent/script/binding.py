"""Turns a function call that a script made into a tool's name and arguments."""

from collections.abc import Collection
from typing import Any

from greenroom.core.runtime.runtime import Call
from greenroom.core.text.strings import did_you_mean
from greenroom.core.values import to_json

_FORM = 'call_tool("name", {"argument": value})'


def bind(call: Call, tools: Collection[str]) -> tuple[str, dict[str, Any]]:
    """The tool's name and arguments. A malformed call raises the correction that the script should see."""
    if call.name != "call_tool":
        if call.name in tools:
            raise NameError(
                f'{call.name} is a tool, not a function. Write call_tool("{call.name}", {{...}}).'
            )
        hint = did_you_mean(call.name, ["call_tool"])
        raise NameError(f"name {call.name!r} is not defined.{hint}")
    if call.kwargs:
        raise TypeError(f"call_tool takes no keyword arguments. Put them in a dict: {_FORM}.")
    if not 1 <= len(call.args) <= 2 or not isinstance(call.args[0], str):
        raise TypeError(f"call_tool takes a tool's name and a dict of arguments: {_FORM}.")
    arguments = {}
    if len(call.args) == 2:
        arguments = call.args[1]
    if not isinstance(arguments, dict):
        raise TypeError(f"A tool's arguments must be a dict, not {type(arguments).__name__}: {_FORM}.")
    for key in arguments:
        if not isinstance(key, str):
            raise TypeError(f"The names of a tool's arguments must be strings, and {key!r} is none: {_FORM}.")
    return call.args[0], to_json(arguments, strict=True)
