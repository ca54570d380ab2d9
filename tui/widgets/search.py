"""Finding text in a pane's rows, also where a match goes on in the next row of a wrapped line."""

import re
from collections.abc import Iterator, Sequence

from greenroom.tui.widgets.rows import Row, plain

_BREAK = "\0"
"""Stands between the rows of one line. No row holds it, since rows are made visible."""
_NARROWEST = 8


class Search:
    """It ignores case unless `text` has a capital. Making one reads every row, so do that in a thread."""

    def __init__(self, text: str = "", rows: Sequence[Row] = ()) -> None:
        self.rows = rows
        flags = re.IGNORECASE if text.islower() else 0
        self._within = re.compile(re.escape(text), flags)
        # Wrapping drops spaces, and padding adds some.
        letters = (
            f"[ {_BREAK}]++" if part[0] == " " else re.escape(part) for part in re.findall(" +|.", text)
        )
        self._across = re.compile(f"(?:(?= *{_BREAK})[ {_BREAK}]+)?".join(letters), flags)
        self._reach = 1 + len(text) // _NARROWEST
        self.found = [index for index in range(len(rows) if text else 0) if self._starts_in(index)]
        """The rows in which a match starts."""

    def nearest(self, start: int, step: int) -> int | None:
        """The first of those from `start` on in that direction, going round the ends."""
        return min(self.found, key=lambda index: (index - start) * step % len(self.rows), default=None)

    def spans(self, index: int) -> Iterator[tuple[int, int]]:
        """The columns to mark in a row."""
        if self.found:
            yield from (match.span() for match in self._within.finditer(plain(self.rows[index])))
            for first in range(max(0, index - self._reach), index + 1):
                yield from ((start, end) for row, start, end in self._wrapped(first) if row == index)

    def _starts_in(self, index: int) -> bool:
        return bool(self._within.search(plain(self.rows[index])) or self._wrapped(index))

    def _wrapped(self, first: int) -> list[tuple[int, int, int]]:
        """The row and the columns of each part of a match that starts in this row and leaves it."""
        if first + 1 == len(self.rows) or not self.rows[first + 1].joint:
            return []
        parts = [(0, plain(self.rows[first]))]
        for row in self.rows[first + 1 : first + 1 + self._reach]:
            if not row.joint:
                break
            column, above = parts[-1]
            if row.joint.end_above is not None:
                parts[-1] = column, above[: row.joint.end_above - column]
            parts.append((row.joint.start, plain(row)[row.joint.start :]))
        edge = len(parts[0][1])
        matches = self._across.finditer(_BREAK.join(text for _, text in parts))
        if not (match := next((each for each in matches if each.start() < edge < each.end()), None)):
            return []
        spans, at = [], 0
        for index, (column, text) in enumerate(parts, first):
            start, end = max(0, match.start() - at), min(len(text), match.end() - at)
            if start < end:
                spans.append((index, column + start, column + end))
            at += len(text) + 1
        return spans
