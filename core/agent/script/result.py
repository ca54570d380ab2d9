"""A script's result: what its last value means, and how that is worded for the model."""

from collections.abc import Callable, Collection
from typing import Any

from msgspec import Struct

from greenroom.core.agent.script.rendering import render
from greenroom.core.events import ScriptStatus
from greenroom.core.text.strings import did_you_mean
from greenroom.core.values import to_json

VARIABLES_RESTORED = "Variables are as they were before this script"

_TAGS = ("observation", "error", "final_result", "transfer_to_agent")
_WORTH_RETRYING = 400
"""The length of script from which a correction is shorter."""


class ScriptResult(Struct, frozen=True):
    """How a script ended, with its value or its error."""

    status: ScriptStatus
    value: Any = None
    error: str = ""
    line: int | None = None
    note: str = ""
    """What else the model should know, such as that its variables were lost."""
    raised: bool = False
    """Whether an exception ended it."""


def parse_result(value: Any, transfer_targets: Collection[str]) -> ScriptResult:
    """Read a script's last value, which is usually a dict that is tagged with a `type`."""
    try:
        value = to_json(value)
    except ValueError as error:
        return _error(f"{error} Filter it in the script.")
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        return ScriptResult("observation", value)
    tag = value.pop("type")
    if tag == "observation":
        if list(value) == ["value"]:
            return ScriptResult("observation", value["value"])
        return ScriptResult("observation", value or None)
    if tag == "error":
        if list(value) == ["message"]:
            value = value["message"]
        return _error(render(value) or "The script gave an error with no message.")
    if tag == "final_result":
        if "value" in value:
            return ScriptResult("final_result", value["value"])
        return _error('A final_result needs a value: {"type": "final_result", "value": ...}.')
    if tag == "transfer_to_agent":
        return _transfer(value.get("agent_name"), transfer_targets)
    return _error(
        f"The script's result has the unknown type {tag!r}.{did_you_mean(tag, _TAGS)} "
        'To look at data that has a "type" of its own, wrap it: {"type": "observation", "value": ...}.'
    )


def observation(result: ScriptResult, printed: str, effects: str, cut: Callable[[str], str]) -> str:
    """The whole text that the model gets back for a script. `cut` shortens a part that is too long."""
    parts = []
    if printed.strip():
        parts.append(f"Printed:\n{cut(printed.rstrip())}")
    if result.error:
        parts.append(f"Error:\n{cut(result.error)}")
    elif result.status == "final_result":
        parts.append("The script gave its final result.")
    elif result.status == "transfer_to_agent":
        parts.append(f"The run was handed to the agent {result.value}.")
    elif result.value is not None or not parts:
        parts.append(f"Observation:\n{cut(render(result.value))}")
    parts += [result.note, effects]
    return "\n".join(filter(None, parts))


def retry_offer(code: str, *, made_calls: bool) -> str:
    """What to tell the model after an exception has ended this script. `turn.retry` reads its answer."""
    if len(code) < _WORTH_RETRYING:
        return ""
    offer = (
        "Do not write it all again. This, as your whole script, corrects its source and runs it from the top"
    )
    if made_calls:
        offer += ", repeating what it ran"
    return offer + ': {"type": "retry", "replace": [["old source text", "new"]]}'


def _transfer(name: object, targets: Collection[str]) -> ScriptResult:
    if isinstance(name, str) and name in targets:
        return ScriptResult("transfer_to_agent", name)
    refusal = f"You cannot transfer to the agent {name!r}."
    if targets:
        return _error(f"{refusal} Choose from: {', '.join(targets)}.")
    return _error(f"{refusal} There is none to transfer to; carry on.")


def _error(message: str) -> ScriptResult:
    return ScriptResult("error", error=message)
