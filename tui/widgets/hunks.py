"""Parses a unified diff into hunks, pairs each removed line with its replacement, and finds changed words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest

from msgspec import Struct

from greenroom.tui.widgets.highlight import LONGEST_LEXED, shown

_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")
_WORD = re.compile(r"\w+|\s+|.")
_MIN_SIMILARITY = 0.5
_MAX_COMPARISONS = 400


class DiffLine(Struct, eq=False, gc=False):
    """One line of a diff, with its numbers in the old and the new file.

    The garbage collector skips these: a large diff has so many that walking them would hold up the keys.
    """

    sign: str
    """`+`, `-`, or a space for context."""
    old: int
    new: int
    source: str
    remark: str = ""
    """Such as that no newline ends the file."""
    marks_tabs: bool = False
    """Whether to draw its tabs, because they are what changed."""

    @property
    def text(self) -> str:
        source = self.source
        if self.marks_tabs:
            source = source.replace("\t", "⇥\t")
        return shown(source) + self.remark


LinePair = tuple[DiffLine | None, DiffLine | None]
"""The old side and the new. A line of context is both."""
Spans = list[tuple[int, int]]
"""The start and the end of each marked part of a line."""


@dataclass(slots=True)
class Hunk:
    """The lines under one `@@` header of a diff."""

    title: str
    skipped: int
    """How many unchanged lines lie between it and the one before."""
    pairs: tuple[LinePair, ...]


def parse_hunks(diff: str) -> list[Hunk]:
    """The hunks of one file's diff, which has no `---` and `+++` header."""
    if not diff:
        return []
    lines: list[DiffLine] = []
    found = [("", 0, lines)]
    old = new = 1
    for row in diff.removesuffix("\n").split("\n"):
        header = _HEADER.match(row)
        if header:
            lines = []
            found.append((header[3].strip(), max(0, int(header[1]) - old), lines))
            old, new = int(header[1]), int(header[2])
        elif row.startswith("\\") and lines:
            lines[-1].remark = "  ∅ no newline at the end"
        elif row.startswith("+"):
            lines.append(DiffLine("+", old, new, row[1:]))
            new += 1
        elif row.startswith("-"):
            lines.append(DiffLine("-", old, new, row[1:]))
            old += 1
        else:
            lines.append(DiffLine(" ", old, new, row.removeprefix(" ")))
            old += 1
            new += 1
    return [Hunk(title, skipped, tuple(_pairs(lines))) for title, skipped, lines in found if lines]


def changed_words(old: str, new: str) -> tuple[Spans, Spans]:
    """The spans that differ in each line, or none where the two have too little in common to help."""
    from rapidfuzz.distance import Indel

    if max(len(old), len(new)) > LONGEST_LEXED:
        return _changed_middle(old, new)
    if Indel.normalized_similarity(old.strip(), new.strip()) < _MIN_SIMILARITY:
        return [], []
    before, after = _WORD.findall(old), _WORD.findall(new)
    old_spans: Spans = []
    new_spans: Spans = []
    for step in Indel.opcodes(before, after):
        if step.tag != "equal":
            _add_span(old_spans, before, step.src_start, step.src_end)
            _add_span(new_spans, after, step.dest_start, step.dest_end)
    return old_spans, new_spans


def _add_span(spans: Spans, words: list[str], first: int, last: int) -> None:
    """Add the span of `words[first:last]`. It joins the one before if at most one character parts them."""
    if first == last:
        return
    start = sum(map(len, words[:first]))
    end = sum(map(len, words[:last]))
    if spans and start - spans[-1][1] <= 1:
        start = spans.pop()[0]
    spans.append((start, end))


def _changed_middle(old: str, new: str) -> tuple[Spans, Spans]:
    """All but the common start and end, for lines that are too long to compare by word."""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[start:], new[start:])
    return [(start, len(old) - same_end)], [(start, len(new) - same_end)]


def _pairs(lines: list[DiffLine]) -> Iterator[LinePair]:
    for is_context, group in groupby(lines, key=lambda line: line.sign == " "):
        run = list(group)
        if is_context:
            yield from ((line, line) for line in run)
            continue
        removed = [line for line in run if line.sign == "-"]
        added = [line for line in run if line.sign == "+"]
        for old, new in _align(removed, added):
            if old and new and ("\t" in old.source) != ("\t" in new.source):
                old.marks_tabs = new.marks_tabs = True
            yield old, new


def _align(removed: list[DiffLine], added: list[DiffLine]) -> Iterator[LinePair]:
    """Put the two most alike lines side by side, then do the same above and below them."""
    if len(removed) != len(added) and 0 < len(removed) * len(added) <= _MAX_COMPARISONS:
        from rapidfuzz.distance import Indel

        # The indexes are negated so that the first of equally similar pairs wins.
        similarity, i, j = max(
            (Indel.normalized_similarity(old.source.strip()[:200], new.source.strip()[:200]), -i, -j)
            for i, old in enumerate(removed)
            for j, new in enumerate(added)
        )
        if similarity >= _MIN_SIMILARITY:
            i, j = -i, -j
            yield from _align(removed[:i], added[:j])
            yield removed[i], added[j]
            yield from _align(removed[i + 1 :], added[j + 1 :])
            return
    yield from zip_longest(removed, added)
