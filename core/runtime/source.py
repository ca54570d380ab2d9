"""Reading a script's source: its lines, and the result that Monty would lose."""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator

_NEWLINE = re.compile(rb"\r\n|\r|\n")


class Source:
    """A script as it is run. Its lines have the same numbers as in the original."""

    def __init__(self, code: str) -> None:
        self._starts = _line_starts(code.encode())

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)


def return_last_tag(code: str) -> str:
    """Put `return` before each tagged value that ends a last `if`, `try`, `with` or `match` block.

    Models often end on such a block, and only a top-level expression is a script's value.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code  # Monty reports it, with the line.
    if not body or isinstance(body[-1], ast.Expr):
        return code
    data = code.encode()
    starts = _line_starts(data)
    for offset in sorted(
        (starts[end.lineno - 1] + end.col_offset for end in _tagged_ends(body)), reverse=True
    ):
        data = data[:offset] + b"return " + data[offset:]
    return data.decode()


def _tagged_ends(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    match block[-1] if block else None:
        case ast.Expr(value=ast.Dict(keys=keys)) as last:
            if any(isinstance(key, ast.Constant) and key.value == "type" for key in keys):
                yield last
        case ast.If(body=body, orelse=orelse):
            yield from _tagged_ends(body)
            yield from _tagged_ends(orelse)
        case ast.Try(body=body, handlers=handlers, orelse=orelse):
            for branch in (orelse or body, *(handler.body for handler in handlers)):
                yield from _tagged_ends(branch)
        case ast.With(body=body):
            yield from _tagged_ends(body)
        case ast.Match(cases=cases):
            for case in cases:
                yield from _tagged_ends(case.body)


def _line_starts(data: bytes) -> list[int]:
    return [0, *(newline.end() for newline in _NEWLINE.finditer(data))]
