"""The lines of a text that one `read_file` call gives."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from greenroom.core.text.content import plain_lines
from greenroom.core.text.line_window import count_lines, merged, numbered, skip_lines
from greenroom.core.text.strings import counted
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.syntax.grammars import KNOWN_LANGUAGES, LARGEST_SOURCE, language_of
from greenroom.core.workspace.syntax.isolation import Unparsed, run_isolated
from greenroom.core.workspace.syntax.lookup import definition_lines

LARGEST_READ = 10 * MIB


class Selection(NamedTuple):
    """Which lines a read asks for, and in what form."""

    first: int
    limit: int | None
    name: str | None
    """Only the lines of the definitions that have this name. Finding them blocks."""
    raw: bool


def excerpt(path: str, text: str, selection: Selection) -> dict[str, Any]:
    """The tool's result for a text that is masked already."""
    ending = "\r" if "\r" in text and "\n" not in text else "\n"
    total = count_lines(text, ending)
    check_offset(path, total, selection.first)
    ranges = [range(1, total + 1)]
    if selection.name:
        ranges = _lines_named(path, text, selection.name)
        if selection.first >= ranges[-1].stop:
            raise ValueError(f"{selection.name} ends at line {ranges[-1][-1]} of {path}, before the offset.")
    parts = []
    returned = 0
    for lines in _within(ranges, selection.first, selection.limit or total):
        start = skip_lines(text, 0, lines.start - 1, ending)
        end = skip_lines(text, start, len(lines), ending)
        if end - start > LARGEST_READ:
            fitting = text.count(ending, start, start + LARGEST_READ)
            raise ValueError(_why_too_long(path, total, lines.start, fitting))
        part = text[start:end]
        parts.append(part if selection.raw else numbered(plain_lines(part), lines.start))
        returned += len(lines)
    separator = "" if selection.raw else "\n\n"
    return {"path": path, "content": separator.join(parts), "total_lines": total, "returned_lines": returned}


def check_offset(path: str, total: int, first: int) -> None:
    if first > max(total, 1):
        raise ValueError(f"{path} has {counted(total, 'line')}, so offset {first:,} is past its end.")


def _lines_named(path: str, text: str, name: str) -> list[range]:
    instead = "Use grep, then offset and limit."
    language = language_of(path)
    if language is None:
        raise ValueError(f"'name' works for {KNOWN_LANGUAGES}, and not for {path}. {instead}")
    if len(text) > LARGEST_SOURCE:
        raise ValueError(f"{path} is too large to parse. {instead}")
    try:
        return merged(run_isolated(definition_lines, path, language, plain_lines(text), name))
    except Unparsed as reason:
        raise ValueError(f"{path} is {reason}. {instead}") from None


def _within(ranges: Iterable[range], first: int, limit: int) -> Iterator[range]:
    """The first `limit` lines of the ranges, from line `first` on."""
    for lines in ranges:
        if kept := range(max(lines.start, first), lines.stop)[:limit]:
            limit -= len(kept)
            yield kept


def _why_too_long(path: str, total: int, first: int, fitting: int) -> str:
    problem = f"That is over {LARGEST_READ // MIB} MiB of {path}, which has {counted(total, 'line')}."
    if not fitting:
        return f"{problem} Line {first} alone is too long, so use bash."
    return (
        f"{problem} Read a part with offset and limit: from offset {first}, a limit of {fitting} fits, and "
        f"offset {first + fitting} goes on from there."
    )
