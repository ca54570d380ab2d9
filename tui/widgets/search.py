"""Finding text in a pane's rows, also where a match goes on in the next row of a wrapped line."""

import re
from collections.abc import Iterator, Sequence

from greenroom.tui.widgets.rows import Row, plain

_BREAK = "\0"
"""Stands between the rows of one line. No row holds it, since rows are made visible."""
_MIN_ROW_WIDTH = 8


class RowSearch:
    """The matches of a text in some rows. It ignores case unless the text has a capital.

    Making one reads every row, so do that in a thread.
    """

    def __init__(self, text: str = "", rows: Sequence[Row] = ()) -> None:
        self.rows = rows
        flags = re.IGNORECASE if text.islower() else re.NOFLAG
        self._in_one_row = re.compile(re.escape(text), flags)
        self._across_rows = re.compile(_pattern_across_rows(text), flags)
        self._max_extra_rows = 1 + len(text) // _MIN_ROW_WIDTH
        self.found: list[int] = []
        """The rows in which a match starts."""
        if text:
            self.found = [index for index in range(len(rows)) if self._starts_in(index)]

    def nearest(self, start: int, step: int) -> int | None:
        """The first row with a match from `start` on, in the direction of `step`, wrapping around the ends."""
        return min(self.found, key=lambda index: (index - start) * step % len(self.rows), default=None)

    def spans(self, index: int) -> Iterator[tuple[int, int]]:
        """The columns to mark in a row."""
        if self.found:
            yield from (match.span() for match in self._in_one_row.finditer(plain(self.rows[index])))
            for first in range(max(0, index - self._max_extra_rows), index + 1):
                yield from ((start, end) for row, start, end in self._wrapped_match(first) if row == index)

    def _starts_in(self, index: int) -> bool:
        return bool(self._in_one_row.search(plain(self.rows[index])) or self._wrapped_match(index))

    def _wrapped_match(self, first: int) -> list[tuple[int, int, int]]:
        """The row and the columns of each part of a match that starts in this row and leaves it."""
        if first + 1 == len(self.rows) or not self.rows[first + 1].joint:
            return []
        parts = [(0, plain(self.rows[first])[: self.rows[first].end])]
        for row in self.rows[first + 1 : first + 1 + self._max_extra_rows]:
            if not row.joint:
                break
            parts.append((row.start, plain(row)[row.start : row.end]))
        edge = len(parts[0][1])
        matches = self._across_rows.finditer(_BREAK.join(text for _, text in parts))
        match = next((each for each in matches if each.start() < edge < each.end()), None)
        if match is None:
            return []
        spans = []
        offset = 0
        for index, (column, text) in enumerate(parts, first):
            start = max(0, match.start() - offset)
            end = min(len(text), match.end() - offset)
            if start < end:
                spans.append((index, column + start, column + end))
            offset += len(text) + 1
        return spans


def _pattern_across_rows(text: str) -> str:
    """Matches the text with a row break anywhere in it. Wrapping drops spaces there, and padding adds some."""
    pieces = []
    for piece in re.findall(" +|.", text):
        if piece.startswith(" "):
            pieces.append(f"[ {_BREAK}]++")
        else:
            pieces.append(re.escape(piece))
    optional_break = f"(?:(?= *{_BREAK})[ {_BREAK}]+)?"
    return optional_break.join(pieces)
