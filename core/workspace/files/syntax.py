"""Parsing source files with tree-sitter, and telling whether an edit breaks one."""

import importlib
import os
import re
import symtable
import warnings
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from greenroom.core.workspace.files.content import decode
from greenroom.core.workspace.files.disk import MIB, Version

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LARGEST_SOURCE = 2 * MIB
_LARGEST_COMPILED = 256 * 1024
"""The compiler holds the interpreter's lock throughout, which the screen would feel on more."""
_CHUNK = 8192
_SOURCE_NAME = "<greenroom syntax check>"
_NEVER_PYTHON = re.compile(
    r"Missing parentheses|positional argument follows|non-default argument|parameter without a default"
    r"|duplicate argument|cannot assign to|no binding for nonlocal"
)
"""What the grammar lets pass, and no newer Python will."""
_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "bash": ".sh .bash",
    "json": ".json",
    "toml": ".toml",
    "yaml": ".yaml .yml",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(os.path.splitext(path)[1].lower())


def parse(language: str, source: bytes) -> "Node":
    from tree_sitter import Parser

    # The parser holds the interpreter's lock, and lets other threads run only when it asks for more text.
    return Parser(_grammar(language)).parse(lambda at, _: source[at : at + _CHUNK]).root_node


def newly_broken(path: str, before: Version | None, after: Version) -> str:
    """A warning if `after` has more syntax errors than `before`, whose own may be gaps in the grammar."""
    language = language_of(path)
    if language is None or not (now := _faults(language, after, before)):
        return ""
    earlier = _faults(language, before, after) if before else []
    if earlier is None or len(now) <= len(earlier):
        return ""
    known = {text for _, text, _ in earlier}
    line, _, reason = next((fault for fault in now if fault[1] not in known), now[0])
    return f"This breaks the file's syntax near line {line}{f': {reason}' if reason else ''}."


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())


def _faults(language: str, version: Version, other: Version | None) -> list[tuple[int, str, str]] | None:
    """Each error's line, that line's text and a reason. None for what cannot be checked.

    An error may span the whole file. It is then placed where the file starts to differ from the `other`.
    """
    content = decode(version.data) if len(version.data) <= LARGEST_SOURCE and not version.is_link else None
    if content is None:
        return None
    text = content.lines
    found: list[tuple[int, str]] = []
    refusal = None
    if language == "python" and len(text) <= _LARGEST_COMPILED:
        # The grammar overlooks wrong indentation. The compiler does not, but may be older than the project.
        if (refusal := _compile(text)) is None:
            return []
        found.append((refusal.lineno or 1, refusal.msg))
    ahead = [parse(language, text.encode())]
    changed = _first_change(version, other) if other and ahead[0].has_error else 0
    while ahead:
        node = ahead.pop()
        if node.is_error or node.is_missing:
            row = changed if node.start_point[0] <= changed <= node.end_point[0] else node.start_point[0]
            found.append((row + 1, f"{node.type!r} is missing" if node.is_missing else ""))
        elif node.has_error:
            ahead += reversed(node.children)
    if (
        refusal
        and len(found) == 1
        and not (isinstance(refusal, IndentationError) or _NEVER_PYTHON.match(refusal.msg))
    ):
        return []
    lines = text.split("\n")
    return [(line, lines[min(line, len(lines)) - 1], reason) for line, reason in found]


def _first_change(version: Version, other: Version) -> int:
    pairs = zip(version.data.splitlines(), other.data.splitlines(), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _compile(text: str) -> SyntaxError | None:
    # Its warnings would be printed over the screen.
    warnings.filterwarnings("ignore", module=_SOURCE_NAME)
    try:
        symtable.symtable(text, _SOURCE_NAME, "exec")
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
    return None
