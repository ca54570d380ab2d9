"""Unified hunks as rows: each removed line beside the added one that replaces it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest

from msgspec import Struct

from greenroom.tui.widgets.highlight import LONGEST_LEXED, shown

_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")
_WORD = re.compile(r"\w+|\s+|.")
_ALIKE = 0.5
_MOST_COMPARISONS = 400


class Line(Struct, eq=False, gc=False):
    """A large diff has so many that a garbage collection which looked at them would hold up the keys."""

    sign: str
    """`+`, `-`, or a space for context."""
    old: int
    new: int
    source: str
    remark: str = ""
    """Such as that no newline ends the file."""
    tabs: bool = False
    """Whether to draw its tabs, because they are what changed."""

    @property
    def text(self) -> str:
        return shown(self.source.replace("\t", "⇥\t") if self.tabs else self.source) + self.remark


Pair = tuple[Line | None, Line | None]
"""The old side and the new. A line of context is both."""


@dataclass(slots=True)
class Hunk:
    title: str
    skipped: int
    """How many unchanged lines lie between it and the one before."""
    pairs: tuple[Pair, ...]


def parse_hunks(diff: str) -> list[Hunk]:
    rows = diff.removesuffix("\n").split("\n") if diff else []
    found: list[tuple[str, int, list[Line]]] = [("", 0, [])]
    old = new = 1
    for row in rows:
        lines = found[-1][2]
        if header := _HEADER.match(row):
            found.append((header[3].strip(), max(0, int(header[1]) - old), []))
            old, new = int(header[1]), int(header[2])
        elif row.startswith("\\") and lines:
            lines[-1].remark = "  ∅ no newline at the end"
        else:
            sign, source = (row[0], row[1:]) if row.startswith(("+", "-", " ")) else (" ", row)
            lines.append(Line(sign, old, new, source))
            old, new = old + (sign != "+"), new + (sign != "-")
    return [Hunk(title, skipped, tuple(_pairs(lines))) for title, skipped, lines in found if lines]


def changed_words(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The spans that differ in each line, or none where the two have too little in common to help."""
    from rapidfuzz.distance import Indel

    if max(len(old), len(new)) > LONGEST_LEXED:
        return _changed_middle(old, new)
    if Indel.normalized_similarity(old.strip(), new.strip()) < _ALIKE:
        return [], []
    before, after = _WORD.findall(old), _WORD.findall(new)
    spans: tuple[list[tuple[int, int]], list[tuple[int, int]]] = ([], [])
    for step in Indel.opcodes(before, after):
        sides = ((before, step.src_start, step.src_end), (after, step.dest_start, step.dest_end))
        for marks, (words, first, last) in zip(spans, sides, strict=True):
            if step.tag != "equal" and first < last:
                start, end = sum(map(len, words[:first])), sum(map(len, words[:last]))
                if marks and start - marks[-1][1] <= 1:
                    start = marks.pop()[0]
                marks.append((start, end))
    return spans


def _changed_middle(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[start:], new[start:])
    return [(start, len(old) - same_end)], [(start, len(new) - same_end)]


def _pairs(lines: list[Line]) -> Iterator[Pair]:
    for is_context, group in groupby(lines, key=lambda line: line.sign == " "):
        run = list(group)
        if is_context:
            yield from ((line, line) for line in run)
            continue
        removed, added = ([line for line in run if line.sign == sign] for sign in "-+")
        for old, new in _align(removed, added):
            if old and new and ("\t" in old.source) != ("\t" in new.source):
                old.tabs = new.tabs = True
            yield old, new


def _align(removed: list[Line], added: list[Line]) -> Iterator[Pair]:
    """Put the two most alike lines side by side, then do the same above and below them."""
    if len(removed) != len(added) and 0 < len(removed) * len(added) <= _MOST_COMPARISONS:
        from rapidfuzz.distance import Indel

        likeness, i, j = max(
            (Indel.normalized_similarity(old.source.strip()[:200], new.source.strip()[:200]), -i, -j)
            for i, old in enumerate(removed)
            for j, new in enumerate(added)
        )
        if likeness >= _ALIKE:
            i, j = -i, -j
            yield from _align(removed[:i], added[:j])
            yield removed[i], added[j]
            yield from _align(removed[i + 1 :], added[j + 1 :])
            return
    yield from zip_longest(removed, added)
