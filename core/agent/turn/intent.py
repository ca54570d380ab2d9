"""Tells what a model meant by the code in its reply: a script to run, an example, or a call in a wrong form."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from greenroom.core.models.model import SCRIPT_TOOL

PYTHON = {"python", "py", "python3"}
"""The names of a fence's language that stand for Python."""
MAY_BE_PYTHON = {*PYTHON, "", "tool_code", "tool_call", "tool"}
_SHELLS = {"bash", "sh", "shell", "zsh", "console"}

_CALLS_OR_IS_TAGGED = re.compile(
    r"\bcall_tool\s*[(,]|"
    r"""["']type["']\s*:\s*["'](observation|error|final_result|transfer_to_agent|retry)["']"""
)
_ANNOUNCES = re.compile(
    r"\b(I will|I['’]ll|I['’]m going to|I am going to|let me(?! know)|let['’]s)\b[^\n]{0,200}\Z",
    re.IGNORECASE,
)
_OFFERS = re.compile(r"\b(show|example|you can|you could|if you|leave)\b", re.IGNORECASE)
_STATEMENT_CALL = re.compile(r"^(?:[ \t]*(?:[\w, ]+=[ \t]*)?(\w+)\()", re.MULTILINE)
_DEFINITION = re.compile(r"^\s*(?:def|class|import|from)\b.*", re.MULTILINE)
_LEADING_NAME = re.compile(r"(?:print\()?(\w+)")
_UNFENCED_CALL = re.compile(r"""^[ \t]*(?:\w+ = |print\()?call_tool\(\s*["']""", re.MULTILINE)
_CALL_AS_MARKUP = re.compile(
    r"^[ \t]*<(?:tool_call|function_calls|invoke |function=|\|tool_call)", re.MULTILINE
)
_CALL_AS_JSON = re.compile(r"^[ \t]*<tool_call>\s*(\{.*?\})\s*(?:</tool_call>|\Z)", re.MULTILINE | re.DOTALL)
_INVENTED_RESULT = re.compile(
    r"^[\s*#>]*(?:(?:observation|output|result|printed)s?[*\s]*:|<tool_(?:response|result)>|```(?:tool_)?output)",
    re.IGNORECASE | re.MULTILINE,
)


class Expectation(NamedTuple):
    """What the reader of a reply knows beforehand."""

    fenced: bool = True
    """Whether the model was asked to send its scripts in fences, and not as native calls."""
    variables: Collection[str] = ()
    """The names that earlier scripts have left."""


def is_explicit_script(language: str, code: str) -> bool:
    """Whether a fenced block calls a tool or gives a tagged value, and so is a script wherever it stands."""
    return language in MAY_BE_PYTHON and _CALLS_OR_IS_TAGGED.search(code) is not None


def is_implied_script(code: str, before: str, expected: Expectation) -> bool:
    """Whether a Python block that ends a reply is a script, though it names no tool. `before` is the prose."""
    defined_here = set(re.findall(r"\w+", " ".join(_DEFINITION.findall(code))))
    earlier = set(expected.variables) - defined_here
    if earlier.intersection(_STATEMENT_CALL.findall(code)):
        return True  # It calls a helper that an earlier script defined.
    if not expected.fenced:
        return False
    if not before.strip() or _announces_work(before):
        return True
    only_line = _LEADING_NAME.match(code.strip())
    return "\n" not in code.strip() and only_line is not None and only_line[1] in earlier


def is_announced_command(language: str, before: str) -> bool:
    """Whether a block that ends a reply holds a command that the model expects to be run for it."""
    return language in _SHELLS and _announces_work(before)


def has_stray_call(prose: str) -> bool:
    """Whether the text outside all fences holds a call."""
    return bool(_UNFENCED_CALL.search(prose) or _CALL_AS_MARKUP.search(prose))


def call_written_as_text(text: str) -> tuple[str, str] | None:
    """The prose and the script of a reply whose one native call the server passed on as `<tool_call>` text."""
    found = list(_CALL_AS_JSON.finditer(text))
    if len(found) != 1:
        return None
    try:
        call = msgspec.json.decode(found[0][1], type=_WrittenCall)
    except msgspec.DecodeError:
        return None
    prose = text[: found[0].start()].strip()
    if call.name != SCRIPT_TOOL:
        return prose, f"call_tool({call.name!r}, {call.arguments!r})\n"
    code = call.arguments.get("code")
    if isinstance(code, str):
        return prose, code
    return None


def is_invented_result(text: str) -> bool:
    """Whether the text after a script pretends to be what the script gave."""
    return _INVENTED_RESULT.search(text) is not None


class _WrittenCall(msgspec.Struct):
    name: str
    arguments: dict[str, Any] = {}


def _announces_work(prose: str) -> bool:
    """Whether the last line of the prose says that the model is about to do something."""
    announcement = _ANNOUNCES.search(prose.rstrip()[-300:])
    return announcement is not None and not _OFFERS.search(announcement[0])
