"""Reading a script's source: its lines, and the result that Monty would lose."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING

from greenroom.core.runtime.compat.rewriting.syntax import field, parse, parts, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NEWLINE = re.compile(rb"\r\n|\r|\n")
_TAG = re.compile(r"""(['"])type\1""")
_BRANCHING = {
    *("if_statement", "try_statement", "with_statement"),
    *("elif_clause", "else_clause", "except_clause", "case_clause"),
}


class ScriptSource:
    """A script as it is run. Its lines have the same numbers as in the original."""

    def __init__(self, code: str) -> None:
        self._starts = _line_starts(code.encode())

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)


def return_last_tag(code: str) -> str:
    """Put `return` before each tagged value that ends a last `if`, `try`, `with` or `match` block.

    Models often end on such a block, and only a top-level expression is a script's value.
    """
    if not _TAG.search(code):
        return code
    data = code.encode()
    script = parse(data)
    if script.has_error:
        return code  # Monty reports it, with the line.
    statements = parts(script)
    if not statements or statements[-1].type == "expression_statement":
        return code
    for offset in sorted((end.start_byte for end in _tagged_ends(statements[-1])), reverse=True):
        data = data[:offset] + b"return " + data[offset:]
    return data.decode()


def _tagged_ends(last: "Node") -> Iterator["Node"]:
    waiting = [last]
    while waiting:
        node = waiting.pop()
        children = parts(node)
        if node.type == "expression_statement" and len(children) == 1 and _is_tagged(children[0]):
            yield node
        elif node.type == "block":
            waiting += children[-1:]
        elif node.type == "match_statement":
            waiting += parts(field(node, "body"))
        elif node.type == "try_statement" and any(child.type == "else_clause" for child in children):
            waiting += children[1:]  # The `else` runs after the body.
        elif node.type in _BRANCHING:
            waiting += children


def _is_tagged(value: "Node") -> bool:
    while value.type == "parenthesized_expression":
        value = parts(value)[0]
    if value.type != "dictionary":
        return False
    return any(_TAG.fullmatch(text_of(field(pair, "key"))) for pair in parts(value))


def _line_starts(data: bytes) -> list[int]:
    return [0, *(newline.end() for newline in _NEWLINE.finditer(data))]
