"""Unified diffs in about linear time. `difflib` is quadratic on long files."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 3
_EXACT_CELLS = 4_000_000
"""Above this product of lengths, lines that are easy to pair first split the work."""
_MOST_CELLS = 400_000_000
"""Above this product, a stretch with no such lines is shown as replaced whole."""
_PIECE = 1000
_MOST_AT_ONCE = 50_000
"""A text of more lines than this is worked through in pieces of about `_PIECE` lines."""
_NO_NEWLINE = "\n\\ No newline at end of file"


class Diff(NamedTuple):
    """The hunks of a unified diff, and the numbers of lines that it adds and removes."""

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
    skipped, before, after = _trim_common_lines(before, after)
    return unified_lines(_lines(before), _lines(after), skipped, skipped)


def unified_lines(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> Diff:
    """The diff of a stretch of each text. `old_at` and `new_at` count the lines above the stretches."""
    hunks: list[list[_Gap]] = []
    for gap in (gap for piece in _pieces(old, new) for gap in _gaps(old, new, piece, split=True)):
        if hunks and gap.old - hunks[-1][-1].old_end <= 2 * _CONTEXT:
            hunks[-1].append(gap)
        else:
            hunks.append([gap])
    out = []
    for hunk in hunks:
        first = hunk[0]
        last = hunk[-1]
        lead = min(_CONTEXT, first.old)
        trail = min(_CONTEXT, len(old) - last.old_end)
        old_range = _range(old_at, first.old - lead, last.old_end + trail)
        new_range = _range(new_at, first.new - lead, last.new_end + trail)
        out.append(f"@@ -{old_range} +{new_range} @@")
        done = first.old - lead
        for gap in hunk:
            out += [" " + line for line in old[done : gap.old]]
            out += ["-" + line for line in old[gap.old : gap.old_end]]
            out += ["+" + line for line in new[gap.new : gap.new_end]]
            done = gap.old_end
        out += [" " + line for line in old[done : done + trail]]
    gaps = [gap for hunk in hunks for gap in hunk]
    added = sum(gap.new_end - gap.new for gap in gaps)
    removed = sum(gap.old_end - gap.old for gap in gaps)
    return Diff("\n".join([*out, ""]), added, removed)


def _trim_common_lines(before: str, after: str) -> tuple[int, str, str]:
    """Cut the lines that both texts start or end with, but for context. The number says how many came first."""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(before, after)
    end = len(before) - min(Postfix.similarity(before, after), len(before) - start, len(after) - start)
    for _ in range(_CONTEXT + 1):
        start = max(0, before.rfind("\n", 0, start))
        end = before.find("\n", end) + 1 or len(before)
    if start > 0:
        start += 1
    return before.count("\n", 0, start), before[start:end], after[start : len(after) - len(before) + end]


def _lines(text: str) -> list[str]:
    *lines, rest = text.split("\n")
    if rest:
        lines.append(rest + _NO_NEWLINE)
    return lines


def _range(skipped: int, start: int, end: int) -> str:
    """One side of a hunk's header. An empty range names the line before it."""
    if end == start:
        return f"{skipped + start},0"
    return f"{skipped + start + 1},{end - start}"


def _pieces(old: Sequence[str], new: Sequence[str]) -> Iterator[_Gap]:
    """Split long texts into stretches to compare, at lines that occur just once nearby in each."""
    a = b = 0  # Positions in the old and the new text.
    step = _PIECE
    while len(old) > _MOST_AT_ONCE and a + 2 * step < len(old) and step < _MOST_AT_ONCE:
        left = Counter(old[a : a + 2 * step])
        right = Counter(new[b : b + 2 * step])
        i = next((i for i in range(a + step, a + 2 * step) if left[old[i]] == 1 == right[old[i]]), None)
        if i is None:
            step *= 2
            continue
        j = new.index(old[i], b)
        yield _Gap(a, i, b, j)
        a, b = i + 1, j + 1
        step = _PIECE
    yield _Gap(a, len(old), b, len(new))


def _gaps(old: Sequence[str], new: Sequence[str], span: _Gap, *, split: bool) -> Iterator[_Gap]:
    """The differences within a span. With `split`, a large span is first cut at lines that are easy to pair."""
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
    """Pairs of positions of equal lines, in order on both sides.

    A line that occurs equally often in both texts is paired first with first, second with second. As in
    patience diff, the longest increasing subsequence of those pairs is kept.
    """
    left = Counter(old[span.old : span.old_end])
    right = Counter(new[span.new : span.new_end])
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
