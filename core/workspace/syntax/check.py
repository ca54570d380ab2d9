"""Telling whether an edit breaks a file's syntax."""

import asyncio
import json

from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import decode
from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.syntax.errors import SyntaxProblem, find_problems
from greenroom.core.workspace.syntax.grammars import LARGEST_SOURCE, checked_as
from greenroom.core.workspace.syntax.isolation import Unparsed, run_isolated


async def check(path: str, before: Version | None, after: Version, encoding: Encoding) -> str:
    """A warning if `after` has more syntax errors than `before`, whose own may be gaps in the grammar."""
    language = checked_as(path)
    if language is None and not _starts_like_json(before):
        return ""
    known = None if encoding.basis == "evident" else encoding
    return await asyncio.to_thread(_warning, path, language, before, after, known)


def _warning(
    path: str, language: str | None, before: Version | None, after: Version, encoding: Encoding | None
) -> str:
    if language is None:
        if not (before and _is_json(before.data)):
            return ""
        language = "strict json"
    old_lines: list[str] = []
    old_problems: list[SyntaxProblem] = []
    try:
        lines, problems = _parse(path, language, after, encoding)
        if before and problems:
            old_lines, old_problems = _parse(path, language, before, encoding)
    except Unparsed as why:
        return f"The syntax was not checked: the file is {why}."
    if len(problems) <= len(old_problems):
        return ""

    broken_before = {_line_of(problem, old_lines) for problem in old_problems}
    new_problems = [problem for problem in problems if _line_of(problem, lines) not in broken_before]
    line, end_line, reason = (new_problems or problems)[0]
    # An error may span the whole file. It is then placed where the file starts to differ.
    first_change = _first_changed_line(old_lines, lines)
    if line <= first_change <= end_line:
        line = first_change
    if reason:
        return f"This breaks the file's syntax near line {line}: {reason}."
    return f"This breaks the file's syntax near line {line}."


def _first_changed_line(old_lines: list[str], lines: list[str]) -> int:
    number = 1
    for old, new in zip(old_lines, lines, strict=False):
        if old != new:
            break
        number += 1
    return number


def _starts_like_json(version: Version | None) -> bool:
    return version is not None and version.data[:100].lstrip().startswith((b"{", b"["))


def _is_json(data: bytes) -> bool:
    """JSON files have more suffixes than a list could hold, so the content decides."""
    try:
        return len(data) <= LARGEST_SOURCE and bool(json.loads(data))
    except (ValueError, RecursionError):
        return False


def _parse(
    path: str, language: str, version: Version, encoding: Encoding | None
) -> tuple[list[str], list[SyntaxProblem]]:
    """The lines and their errors. What is not text has neither."""
    if len(version.data) > LARGEST_SOURCE:
        raise Unparsed("too large to parse")
    if version.is_link or (content := decode(version.data, encoding)) is None:
        return [], []
    text = content.lines
    return text.split("\n"), run_isolated(find_problems, path, language, text)


def _line_of(problem: SyntaxProblem, lines: list[str]) -> str:
    return lines[min(problem.line, len(lines)) - 1]
