"""Unified diffs in about linear time. `difflib` is quadratic on long files."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 3
_EXACT_CELLS = 4_000_000
"""Above this product of lengths, lines that are easy to pair first split the work."""
_MOST_CELLS = 400_000_000
_PIECE, _MOST_AT_ONCE = 1000, 50_000
"""Above the second number of lines, a text is worked through in pieces of about the first."""
_NO_NEWLINE = "\n\\ No newline at end of file"


class Diff(NamedTuple):
    text: str
    added: int
    removed: int


class _Gap(NamedTuple):
    """Lines of the old text, and the lines of the new one that take their place."""

    old: int
    old_end: int
    new: int
    new_end: int


def unified(before: str, after: str) -> Diff:
    skipped, before, after = _middles(before, after)
    return unified_lines(_lines(before), _lines(after), skipped, skipped)


def unified_lines(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> Diff:
    """The diff of a stretch of each text, above which it has that many lines."""
    hunks: list[list[_Gap]] = []
    for gap in (gap for piece in _pieces(old, new) for gap in _gaps(old, new, piece, split=True)):
        if hunks and gap.old - hunks[-1][-1].old_end <= 2 * _CONTEXT:
            hunks[-1].append(gap)
        else:
            hunks.append([gap])
    out = []
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        lead, trail = min(_CONTEXT, first.old), min(_CONTEXT, len(old) - last.old_end)
        was, now = (
            _range(old_at, first.old - lead, last.old_end + trail),
            _range(new_at, first.new - lead, last.new_end + trail),
        )
        out.append(f"@@ -{was} +{now} @@")
        done = first.old - lead
        for gap in hunk:
            out += [" " + line for line in old[done : gap.old]]
            out += ["-" + line for line in old[gap.old : gap.old_end]]
            out += ["+" + line for line in new[gap.new : gap.new_end]]
            done = gap.old_end
        out += [" " + line for line in old[done : done + trail]]
    gaps = [gap for hunk in hunks for gap in hunk]
    added, removed = sum(gap.new_end - gap.new for gap in gaps), sum(gap.old_end - gap.old for gap in gaps)
    return Diff("\n".join([*out, ""]), added, removed)


def _middles(before: str, after: str) -> tuple[int, str, str]:
    """The texts without the lines that both start or end with, but for context, and how many came first."""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(before, after)
    end = len(before) - min(Postfix.similarity(before, after), len(before) - start, len(after) - start)
    for _ in range(_CONTEXT + 1):
        start = max(0, before.rfind("\n", 0, start))
        end = before.find("\n", end) + 1 or len(before)
    start += start > 0
    return before.count("\n", 0, start), before[start:end], after[start : len(after) - len(before) + end]


def _lines(text: str) -> list[str]:
    *lines, rest = text.split("\n")
    return [*lines, rest + _NO_NEWLINE] if rest else lines


def _range(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _pieces(old: Sequence[str], new: Sequence[str]) -> Iterator[_Gap]:
    """The stretches between lines that stand just once, on both sides, in a window that moves along."""
    a, b, step = 0, 0, _PIECE
    while len(old) > _MOST_AT_ONCE and a + 2 * step < len(old) and step < _MOST_AT_ONCE:
        left, right = Counter(old[a : a + 2 * step]), Counter(new[b : b + 2 * step])
        i = next((i for i in range(a + step, a + 2 * step) if left[old[i]] == 1 == right[old[i]]), None)
        if i is None:
            step *= 2
            continue
        j = new.index(old[i], b)
        yield _Gap(a, i, b, j)
        a, b, step = i + 1, j + 1, _PIECE
    yield _Gap(a, len(old), b, len(new))


def _gaps(old: Sequence[str], new: Sequence[str], span: _Gap, *, split: bool) -> Iterator[_Gap]:
    a, a_end, b, b_end = span
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    cells = (a_end - a) * (b_end - b)
    if cells > _EXACT_CELLS and split:
        for i, j in [*_anchors(old, new, _Gap(a, a_end, b, b_end)), (a_end, b_end)]:
            if (i, j) != (a, b):
                yield from _gaps(old, new, _Gap(a, i, b, j), split=False)
            a, b = i + 1, j + 1
    elif 1 < cells <= _MOST_CELLS:
        from rapidfuzz.distance import Indel

        numbers: dict[str, int] = {}
        left = [numbers.setdefault(line, len(numbers)) for line in old[a:a_end]]
        right = [numbers.setdefault(line, len(numbers)) for line in new[b:b_end]]
        i = j = 0
        for block in Indel.editops(left, right).as_matching_blocks():
            if (block.a, block.b) != (i, j):
                yield _Gap(a + i, a + block.a, b + j, b + block.b)
            i, j = block.a + block.size, block.b + block.size
    elif a < a_end or b < b_end:
        yield _Gap(a, a_end, b, b_end)


def _anchors(old: Sequence[str], new: Sequence[str], span: _Gap) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that stand equally often on both sides, paired by their turn."""
    left, right = Counter(old[span.old : span.old_end]), Counter(new[span.new : span.new_end])
    places: dict[str, list[int]] = {}
    for j in reversed(range(span.new, span.new_end)):
        if left[new[j]] == right[new[j]]:
            places.setdefault(new[j], []).append(j)
    pairs = [(i, places[old[i]].pop()) for i in range(span.old, span.old_end) if old[i] in places]
    tails: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(tails, j)
        tails[length : length + 1] = [j]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(run) - 1:
            run.append(pair)
    return run[::-1]
