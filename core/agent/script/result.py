"""What a script's last value means, and how it is put to the model."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from greenroom.core.events import ScriptStatus
from greenroom.core.text.strings import both_ends, did_you_mean
from greenroom.core.values import json_text, to_json

RESTORED = "Variables are as they were before this script"

_TAGS = ("observation", "error", "final_result", "transfer_to_agent")
_LONGEST_PATH = 300


class Ending(Struct, frozen=True):
    status: ScriptStatus
    value: Any = None
    error: str = ""
    line: int | None = None
    note: str = ""


def interpret(result: Any, targets: Collection[str]) -> Ending:
    try:
        result = to_json(result)
    except ValueError as error:
        return Ending("error", error=f"{error} Filter it in the script.")
    tag = result.get("type") if isinstance(result, dict) else None
    if not isinstance(tag, str):
        return Ending("observation", result)
    rest = {key: value for key, value in result.items() if key != "type"}
    if tag == "observation":
        return Ending("observation", rest["value"] if list(rest) == ["value"] else rest or None)
    if tag == "error":
        message = render(rest["message"] if list(rest) == ["message"] else rest)
        return Ending("error", error=message or "The script gave an error with no message.")
    if tag == "final_result":
        if "value" in rest:
            return Ending("final_result", rest["value"])
        return Ending("error", error='A final_result needs a value: {"type": "final_result", "value": ...}.')
    if tag == "transfer_to_agent":
        name = rest.get("agent_name")
        if isinstance(name, str) and name in targets:
            return Ending("transfer_to_agent", name)
        choice = (
            f"Choose from: {', '.join(targets)}." if targets else "There is none to transfer to; carry on."
        )
        return Ending("error", error=f"You cannot transfer to the agent {name!r}. {choice}")
    return Ending(
        "error",
        error=f"The script's result has the unknown type {tag!r}.{did_you_mean(tag, _TAGS)} "
        'To look at data that has a "type" of its own, wrap it: {"type": "observation", "value": ...}.',
    )


def observation(ending: Ending, printed: str, account: str, limit: int) -> str:
    parts = [f"Printed:\n{printed.rstrip()}" if printed.strip() else ""]
    if ending.error:
        parts.append(f"Error:\n{both_ends(ending.error, limit)}")
    elif ending.status == "final_result":
        parts.append("The script gave its final result.")
    elif ending.status == "transfer_to_agent":
        parts.append(f"The run was handed to the agent {ending.value}.")
    elif ending.value is not None or not parts[0]:
        parts.append(f"Observation:\n{both_ends(render(ending.value), limit)}")
    return "\n".join(filter(None, [*parts, ending.note, account]))


def render(value: Any, path: str = "") -> str:
    """JSON, except that text of several lines stands as it is: a model copies code from it to edit."""
    path = path[-_LONGEST_PATH:]  # It is repeated for each part.
    if isinstance(value, str) and ("\n" in value or not path):
        return f"--- {path}\n{value.removesuffix(chr(10))}" if path else value
    if not _has_lines(value):
        return f"--- {path}: {json_text(value)}" if path else json_text(value)
    if isinstance(value, dict):
        return "\n".join(
            render(part, f"{path}.{key}" if path else key or '""') for key, part in value.items()
        )
    return "\n".join(render(part, f"{path}[{index}]") for index, part in enumerate(value))


def _has_lines(value: Any) -> bool:
    if isinstance(value, str):
        return "\n" in value.rstrip("\n")
    return isinstance(value, dict | list) and any(
        map(_has_lines, value.values() if isinstance(value, dict) else value)
    )
