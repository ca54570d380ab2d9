"""Where each row of a diff falls at one width, and the colours of its lines. Both are slow: use a thread."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Literal

from msgspec import Struct
from rich.text import Text

from greenroom.core.approval import FileChange
from greenroom.core.text.strings import counted
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight
from greenroom.tui.widgets.hunks import Hunk, Line, Pair, changed_words, parse_hunks
from greenroom.tui.widgets.lines import wrap_points

_BLOCK = 120
_NARROWEST_SPLIT = 100
_ROOMY_SIDE = 80
_CLOSES_DOCSTRING = re.compile(r'(?:(?!""").)*?(?:[^\s:=(,rfb]|[^:=(,]\n)[ ]*"""\n', re.DOTALL)


@dataclass(slots=True, eq=False)
class DiffBlock:
    """Lines that are highlighted together, once one of them comes into sight."""

    path: str
    pairs: tuple[Pair, ...]


class DiffRow(Struct, frozen=True, gc=False):
    kind: Literal["blank", "file", "warning", "note", "gap", "line", "pair"]
    file: int
    text: str = ""
    lines: Pair = (None, None)
    """A `line` row has only the first."""
    block: DiffBlock | None = None


class DiffDocument:
    """The parsed diffs of some files. It does not depend on the width."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        self.files = files
        self.hunks = [
            [(hunk, list(_blocks(file.path, hunk))) for hunk in parse_hunks(file.diff)] for file in files
        ]
        lines = [
            line for hunks in self.hunks for hunk, _ in hunks for pair in hunk.pairs for line in pair if line
        ]
        self.digits = len(str(max((max(line.old, line.new) for line in lines), default=0)))
        lengths = sorted(len(line.source) for line in lines)
        self.usual_length = lengths[len(lengths) * 9 // 10] if lengths else 0


class DiffLayout:
    def __init__(self, document: DiffDocument, width: int, split: bool | None) -> None:
        """With `split` None, the sides stand next to each other where most lines then fit."""
        self.document, self.width, self.chosen_split = document, width, split
        self.digits = max(document.digits, 2)
        self.side_width = (width - 1) // 2 - self.digits - 4
        self.both_numbers = width >= 60
        self.line_width = width - (self.digits + 1) * (1 + self.both_numbers) - 3
        roomy = width >= _NARROWEST_SPLIT and self.side_width >= min(document.usual_length, _ROOMY_SIDE)
        self.split = roomy if split is None else split
        # Unlike a list, a tuple of such things is not walked by each garbage collection.
        self.rows = tuple(row for index in range(len(document.files)) for row in self._rows(index))
        self.tops = (0, *accumulate(map(self._height, self.rows)))
        self.file_tops = [top for row, top in zip(self.rows, self.tops, strict=False) if row.kind == "file"]

    @property
    def height(self) -> int:
        return self.tops[-1]

    def at(self, y: int) -> tuple[DiffRow, int]:
        """The row that covers a screen line, and which of its wrapped parts that is."""
        index = min(bisect_right(self.tops, y), len(self.rows)) - 1
        return self.rows[index], y - self.tops[index]

    def text_width(self, row: DiffRow) -> int:
        return {"pair": self.side_width, "line": self.line_width}.get(row.kind, self.width - 3)

    def _height(self, row: DiffRow) -> int:
        texts = [line.text for line in row.lines if line] or [row.text]
        width = self.text_width(row)
        return 1 if row.kind == "file" else max(len(wrap_points(text, width)) for text in texts)

    def _rows(self, index: int) -> Iterator[DiffRow]:
        file, hunks = self.document.files[index], self.document.hunks[index]
        if index:
            yield DiffRow("blank", index - 1)
        yield DiffRow("file", index)
        path = visible(file.path, one_line=True)
        if len(wrap_points(path, self.width - 24)) > 1:
            yield DiffRow("note", index, path)
        if file.moved_from:
            yield DiffRow("note", index, f"Moved from {visible(file.moved_from, one_line=True)}")
        elif not hunks:
            yield DiffRow("note", index, "No lines to show.")
        for warning in filter(None, file.warning.split("\n")):
            yield DiffRow("warning", index, visible(warning, one_line=True))
        for position, (hunk, blocks) in enumerate(hunks):
            if position or hunk.title:
                gap = [counted(hunk.skipped, "unchanged line")] if hunk.skipped else []
                yield DiffRow("gap", index, visible("  ".join([*gap, hunk.title]), one_line=True))
            placed = [(pair, block) for block in blocks for pair in block.pairs]
            if self.split and file.kind == "modified":
                yield from (DiffRow("pair", index, lines=pair, block=block) for pair, block in placed)
                continue
            for is_context, group in groupby(placed, key=lambda item: item[0][0] is item[0][1]):
                run = list(group)
                for side in (0,) if is_context else (0, 1):
                    for pair, block in run:
                        if pair[side]:
                            yield DiffRow("line", index, lines=(pair[side], None), block=block)


def paint(block: DiffBlock, theme: Theme) -> dict[Line, Text]:
    """Highlight each side as the code that it is, then mark the words that differ."""
    painted: dict[Line, Text] = {}
    for side in (0, 1):
        lines = [line for pair in block.pairs if (line := pair[side])]
        code = "".join(f"{line.text.removesuffix(line.remark)}\n" for line in lines)
        # A hunk that starts inside a docstring would otherwise have its code and its strings swapped.
        inside = bool(lines and lines[0].old > 1 and _CLOSES_DOCSTRING.match(code[:2_000]))
        texts = highlight('"""\n' * inside + code, theme, path=block.path)[inside:]
        for line, text in zip(lines, texts, strict=False):
            painted[line] = text.append(line.remark, theme.style("muted", italic=True))
    for old, new in block.pairs:
        if old and new and old is not new:
            spans = changed_words(old.text, new.text)
            for line, marks, key in zip((old, new), spans, ("removed", "added"), strict=True):
                style = theme.selected if theme.no_color else theme.style("foreground", on=f"diff.{key}_word")
                for start, end in marks:
                    painted[line].stylize(style, start, end)
    return painted


def _blocks(path: str, hunk: Hunk) -> Iterator[DiffBlock]:
    """Cut a long hunk, where it can after a blank line outside a docstring, so that each part lexes alone."""
    pairs: list[Pair] = []
    quotes = 0
    for old, new in hunk.pairs:
        pairs.append((old, new))
        source = line.source if (line := new or old) else ""
        quotes += source.count('"""')
        if len(pairs) >= 3 * _BLOCK or (len(pairs) >= _BLOCK and not source and quotes % 2 == 0):
            yield DiffBlock(path, tuple(pairs))
            pairs, quotes = [], 0
    if pairs:
        yield DiffBlock(path, tuple(pairs))
