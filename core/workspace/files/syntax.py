"""Telling whether an edit breaks a file's syntax."""

from itertools import takewhile

from greenroom.core.content import decode
from greenroom.core.workspace.files.disk import Version
from greenroom.core.workspace.files.faults import Fault, faults
from greenroom.core.workspace.files.grammars import LARGEST_SOURCE, language_of
from greenroom.core.workspace.files.parsing import Unparsed, apart


def newly_broken(path: str, before: Version | None, after: Version) -> str:
    """A warning if `after` has more syntax errors than `before`, whose own may be gaps in the grammar.

    It waits for another process, so it belongs in a thread.
    """
    if (language := language_of(path)) is None:
        return ""
    try:
        lines, now = _read(path, language, after)
        old_lines, earlier = _read(path, language, before) if before and now else ([], [])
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


def _read(path: str, language: str, version: Version) -> tuple[list[str], list[Fault]]:
    """The lines and their errors. What is not text has neither."""
    if len(version.data) > LARGEST_SOURCE:
        raise Unparsed("too large to parse")
    if version.is_link or (content := decode(version.data)) is None:
        return [], []
    text = content.lines
    return text.split("\n"), apart(faults, path, language, text)


def _quoted(lines: list[str], fault: Fault) -> str:
    return lines[min(fault.line, len(lines)) - 1]
