"""Finding the lines of a definition by its name."""

import re
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from greenroom.core.text.strings import did_you_mean, first_few
from greenroom.core.workspace.syntax.grammars import parse
from greenroom.core.workspace.syntax.outline import Definition, outline

if TYPE_CHECKING:
    from tree_sitter import Node

_PREAMBLES = {"comment", "line_comment", "block_comment", "attribute_item", "decorator"}
_NOT_PART_OF_A_NAME = re.compile(r"<.*>|\[.*\]|\(\)$|\.prototype(?=\.)")
_MAX_LISTED = 20


def definition_lines(path: str, language: str, text: str, name: str) -> list[range]:
    """The line numbers of each definition of that name, with the comments and decorators above it.

    It parses, so it belongs in the parser's process. A name that is not defined raises `ValueError`.
    """
    definitions, whole = outline(path, language, text, sys.maxsize)
    found = _named(definitions, name)
    if not found:
        found = _named(outline(path, language, text, sys.maxsize, local=True)[0], name)
    if not found:
        raise ValueError(_why_not_found(path, name, definitions, whole))
    source = text.encode()
    lines = source.split(b"\n")
    preamble_at: Callable[[int], int | None]
    if language == "yaml":
        preamble_at = partial(_comment_line, lines)
    else:
        preamble_at = partial(_preamble_ending_at, parse(language, source), lines)
    ranges = []
    for definition in found:
        top = definition["line"] - 1
        while top > 0 and (start := preamble_at(top - 1)) is not None:
            top = start
        ranges.append(range(top + 1, definition["end_line"] + 1))
    return ranges


def _named(definitions: list[Definition], name: str) -> list[Definition]:
    """Those whose qualified name ends with this one."""
    ending = _comparable(name)
    return [definition for definition in definitions if _comparable(definition["name"]).endswith(ending)]


def _comparable(name: str) -> str:
    """One spelling for `Stack<T>::push`, `Stack.prototype.push` and `Stack.push()`, with a dot before it."""
    return "." + _NOT_PART_OF_A_NAME.sub("", name.strip()).replace("::", ".")


def _why_not_found(path: str, name: str, definitions: list[Definition], whole: bool) -> str:
    names = dict.fromkeys(definition["name"] for definition in definitions)
    advice = did_you_mean(name, names)
    if names and not advice:
        advice = f" It defines {first_few(names, _MAX_LISTED)}."
    if not whole:
        advice += " Some of its syntax was not understood, so try grep."
    return f"{path} has no definition of {name!r}.{advice}"


def _comment_line(lines: list[bytes], row: int) -> int | None:
    if lines[row].lstrip().startswith(b"#"):
        return row
    return None


def _preamble_ending_at(root: "Node", lines: list[bytes], row: int) -> int | None:
    """The first row of the comment or decorator that fills this row. Rows count from 0."""
    last_column = len(lines[row].rstrip()) - 1
    if last_column < 0:
        return None
    node = root.descendant_for_point_range((row, last_column), (row, last_column + 1))
    while node and node.type not in _PREAMBLES:
        node = node.parent
    if node is None:
        return None
    first_row, column = node.start_point
    before = lines[first_row][:column].strip()
    # A comment after code belongs to that code, unless that is a decorator too.
    if before and not (node.prev_sibling and node.prev_sibling.type in _PREAMBLES):
        return None
    return first_row
