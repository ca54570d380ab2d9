"""Telling whether an edit breaks a file's syntax."""

import asyncio
import json
from itertools import takewhile

from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import decode
from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.syntax.errors import SyntaxProblem, faults
from greenroom.core.workspace.syntax.grammars import LARGEST_SOURCE, checked_as
from greenroom.core.workspace.syntax.isolation import Unparsed, run_isolated


async def check(path: str, before: Version | None, after: Version, encoding: Encoding) -> str:
    """A warning if `after` has more syntax errors than `before`, whose own may be gaps in the grammar."""
    language = checked_as(path)
    if language is None and not (before and before.data[:100].lstrip().startswith((b"{", b"["))):
        return ""
    known = None if encoding.basis == "evident" else encoding
    return await asyncio.to_thread(_newly_broken, path, language, before, after, known)


def _newly_broken(
    path: str, language: str | None, before: Version | None, after: Version, encoding: Encoding | None
) -> str:
    if language is None:
        if not (before and _is_json(before.data)):
            return ""
        language = "strict json"
    try:
        lines, now = _read(path, language, after, encoding)
        old_lines, earlier = _read(path, language, before, encoding) if before and now else ([], [])
    except Unparsed as why:
        return f"The syntax was not checked: the file is {why}."
    if len(now) <= len(earlier):
        return ""
    known = {_quoted(old_lines, fault) for fault in earlier}
    line, end_line, reason = next((fault for fault in now if _quoted(lines, fault) not in known), now[0])
    # An error may span the whole file. It is then placed where the file starts to differ.
    changed = 1 + sum(1 for _ in takewhile(bool, map(str.__eq__, lines, old_lines)))
    line = changed if line <= changed <= end_line else line
    return f"This breaks the file's syntax near line {line}{f': {reason}' if reason else ''}."


def _is_json(data: bytes) -> bool:
    """JSON goes by more names than any list holds."""
    try:
        return len(data) <= LARGEST_SOURCE and bool(json.loads(data))
    except (ValueError, RecursionError):
        return False


def _read(
    path: str, language: str, version: Version, encoding: Encoding | None
) -> tuple[list[str], list[SyntaxProblem]]:
    """The lines and their errors. What is not text has neither."""
    if len(version.data) > LARGEST_SOURCE:
        raise Unparsed("too large to parse")
    if version.is_link or (content := decode(version.data, encoding)) is None:
        return [], []
    text = content.lines
    return text.split("\n"), run_isolated(faults, path, language, text)


def _quoted(lines: list[str], fault: SyntaxProblem) -> str:
    return lines[min(fault.line, len(lines)) - 1]
