"""Tells what a model meant by the code in its reply: a script to run, an example, or a call in a wrong form."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from greenroom.core.agent.turn import script_shape
from greenroom.core.models.model import SCRIPT_TOOL

PYTHON = {"python", "py", "python3"}
"""The names of a fence's language that stand for Python."""
MAY_BE_PYTHON = {*PYTHON, "", "tool_code", "tool_call", "tool"}
_IMPORTED = {"module", "type", "builtin_function_or_method"}
"""The descriptions of the variables that an import leaves."""
_SHELLS = {"bash", "sh", "shell", "zsh", "console"}

_BROKEN_SCRIPT = re.compile(
    r"""(?<![\w.])(?<!def )call_tool\(\s*["']|^\{["']type["']: ?["'](observation|final_result)""",
    re.MULTILINE,
)
_ANNOUNCES = re.compile(
    r"\b(I will|I['’]ll|I['’]m going to|I am going to|let me(?! know)|let['’]s)\b[^\n]{0,200}\Z",
    re.IGNORECASE,
)
_OFFERS = re.compile(r"\b(show|example|you can|you could|if you|leave)\b", re.IGNORECASE)
_UNFENCED_CALL = re.compile(
    r"""^[ \t]*+(?:\w++ ?= ?|print\()?call_tool\(\s*+["']""", re.MULTILINE | re.IGNORECASE
)
_CALL_AS_DICT = re.compile(
    r"""^\{["']name["']: ?["'](?:python|call_tool)["'], ?["']arguments""", re.MULTILINE
)
_UNFENCED_RESULT = re.compile(r"""^\{["']type["']: ?["']final_result["']""", re.MULTILINE)
_CALL_AS_MARKUP = re.compile(
    r"^[ \t]*<(?:tool_call|function_calls|invoke |function=|\|tool_call)", re.MULTILINE
)
_INVENTED_RESULT = re.compile(
    r"^[ \t*#>]*+(?:(?:observation|output|result|printed)s?[* ]*+:|<tool_(?:response|result)>|```(?:tool_)?output)",
    re.IGNORECASE | re.MULTILINE,
)


class Expectation(NamedTuple):
    """What the reader of a reply knows beforehand."""

    fenced: bool = True
    """Whether the model was asked to send its scripts in fences, and not as native calls."""
    variables: Mapping[str, str] = {}
    """What earlier scripts have left, each with its description."""
    has_script: bool = False
    """Whether the text is known to hold a script, as when a hook has changed a reply that did."""


def is_explicit_script(language: str, code: str) -> bool:
    """Whether a fenced block calls a tool or ends in a tagged value, and so is a script wherever it stands."""
    if language not in MAY_BE_PYTHON:
        return False
    tree = script_shape.parse(code)
    if tree is None:
        return _BROKEN_SCRIPT.search(code) is not None
    return "call_tool" in script_shape.free_names(tree) or bool(script_shape.result_tags(tree))


def is_implied_script(code: str, before: str, after: str, expected: Expectation) -> bool:
    """Whether a reply's last Python block is a script, though it names no tool. The prose stands around it."""
    is_last = not after or is_invented_result(after)
    if expected.has_script or (expected.fenced and is_last and not before):
        return True
    tree = script_shape.parse(code)
    if tree is None:
        return expected.fenced and _announces_work(before)
    names = script_shape.free_names(tree)
    if not names <= expected.variables.keys():
        return False  # It could not run.
    kinds = {expected.variables[name] for name in names}
    if is_last and "function" in kinds:
        return True  # It uses a helper that an earlier script defined.
    if not expected.fenced or not script_shape.ends_in_expression(tree):
        return False
    return _announces_work(before) or (is_last and bool(kinds - _IMPORTED))


def is_announced_command(language: str, before: str) -> bool:
    """Whether a reply's last block holds a command that the model expects to be run for it."""
    return language in _SHELLS and _announces_work(before)


def has_stray_call(prose: str) -> bool:
    """Whether the text outside all fences holds a call, or a script's result."""
    forms = (_UNFENCED_CALL, _UNFENCED_RESULT, _CALL_AS_DICT, _CALL_AS_MARKUP)
    return any(form.search(prose) for form in forms)


def call_written_as_text(text: str) -> tuple[str, str] | None:
    """The prose and the script of a reply whose one native call the server passed on as `<tool_call>` text."""
    prose, _, rest = text.partition("<tool_call>")
    written, _, after = rest.partition("</tool_call>")
    if "<tool_call>" in after:
        return None
    try:
        call = msgspec.json.decode(written, type=_WrittenCall)
    except (msgspec.DecodeError, RecursionError):
        return None
    prose = prose.strip()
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
