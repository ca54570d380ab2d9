"""Lays a diff out in rows for one width, and highlights its lines. Both are slow, so call them in a thread."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from msgspec import Struct, structs
from rich.text import Text

from greenroom.core.approval import FileChange, LineComment
from greenroom.core.text.strings import counted
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight
from greenroom.tui.widgets.hunks import DiffLine, Hunk, LinePair, Spans, changed_words, parse_hunks
from greenroom.tui.widgets.lines import wrap_points

_BLOCK_LINES = 120
_MIN_SPLIT_WIDTH = 100
_AMPLE_SIDE_WIDTH = 80
_CLOSES_DOCSTRING = re.compile(r'(?:(?!""").)*?(?:[^\s:=(,rfb]|[^:=(,]\n)[ ]*"""\n', re.DOTALL)


@dataclass(slots=True, eq=False)
class DiffBlock:
    """Lines that are highlighted together, once one of them comes on screen."""

    path: str
    pairs: tuple[LinePair, ...]


class DiffRow(Struct, frozen=True, gc=False):
    """One row of a diff before it is wrapped: a file's heading, a remark, a line, or two lines side by side."""

    kind: Literal["blank", "file", "warning", "note", "gap", "line", "pair", "comment"]
    file: int
    text: str = ""
    lines: LinePair = (None, None)
    """A `line` row has only the first."""
    block: DiffBlock | None = None
    hunk: int = 0
    """The index in its file of the hunk that it belongs to, or stands nearest to."""


class DiffDocument:
    """The parsed diffs of some files. It does not depend on the width."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        self.files = files
        self.hunks: list[list[tuple[Hunk, list[DiffBlock]]]] = []
        """For each file, its hunks with their blocks."""
        lines: list[DiffLine] = []
        for file in files:
            hunks = parse_hunks(file.diff)
            self.hunks.append([(hunk, list(_blocks(file.path, hunk))) for hunk in hunks])
            for hunk in hunks:
                lines.extend(line for pair in hunk.pairs for line in pair if line)
        self.digits = len(str(max((max(line.old, line.new) for line in lines), default=0)))
        """The width of the highest line number."""
        self.typical_line_length = 0
        """Nine lines in ten are no longer than this."""
        if lines:
            lengths = sorted(len(line.source) for line in lines)
            self.typical_line_length = lengths[len(lengths) * 9 // 10]


class DiffLayout:
    """The rows of a `DiffDocument` at one width, and the screen line on which each starts."""

    def __init__(
        self, document: DiffDocument, width: int, split: bool | None, comments: Sequence[LineComment] = ()
    ) -> None:
        """With `split` None, the sides stand next to each other where most lines then fit."""
        self.document = document
        self.width = width
        self.chosen_split = split
        self.comments = comments
        self.digits = max(document.digits, 2)
        self.side_width = (width - 1) // 2 - self.digits - 4
        self.both_numbers = width >= 60
        number_columns = 2 if self.both_numbers else 1
        self.line_width = width - (self.digits + 1) * number_columns - 3
        if split is None:
            needed = min(document.typical_line_length, _AMPLE_SIDE_WIDTH)
            split = width >= _MIN_SPLIT_WIDTH and self.side_width >= needed
        self.split = split
        # Unlike a list, a tuple of untracked objects is not walked by each garbage collection.
        self.rows = tuple(row for index in range(len(document.files)) for row in self._rows(index))
        self.tops = (0, *accumulate(map(self._height, self.rows)))
        self.file_tops = [top for row, top in zip(self.rows, self.tops, strict=False) if row.kind == "file"]
        self.hunk_starts: dict[tuple[int, int], int] = {}
        """By file and hunk, the screen line of the hunk's first change."""
        for row, top in zip(self.rows, self.tops, strict=False):
            if (row.file, row.hunk) not in self.hunk_starts and any(
                line and line.sign != " " for line in row.lines
            ):
                self.hunk_starts[row.file, row.hunk] = top

    @property
    def height(self) -> int:
        return self.tops[-1]

    def row_at(self, y: int) -> tuple[DiffRow, int]:
        """The row that covers a screen line, and which of its wrapped parts that is."""
        index = min(bisect_right(self.tops, y), len(self.rows)) - 1
        return self.rows[index], y - self.tops[index]

    def code_line_beside(self, y: int, step: int) -> int | None:
        """The screen line of the nearest row of code below (1) or above (-1) the row that covers `y`."""
        index = bisect_right(self.tops, y) - 1 + step
        while 0 <= index < len(self.rows):
            if self.rows[index].block:
                return self.tops[index]
            index += step
        return None

    def line_of(self, other: DiffRow) -> int:
        """The screen line that shows what a row of another layout did, or else the start of its hunk."""
        if line := other.lines[1] or other.lines[0]:
            for row, top in zip(self.rows, self.tops, strict=False):
                if row.file == other.file and line in row.lines:
                    return top
        return self.hunk_starts.get((other.file, other.hunk), self.file_tops[other.file])

    def text_width(self, row: DiffRow) -> int:
        if row.kind == "pair":
            return self.side_width
        if row.kind == "line":
            return self.line_width
        return self.width - 3

    def _height(self, row: DiffRow) -> int:
        if row.kind == "file":
            return 1
        texts = [line.text for line in row.lines if line] or [row.text]
        width = self.text_width(row)
        return max(len(wrap_points(text, width)) for text in texts)

    def _rows(self, index: int) -> Iterator[DiffRow]:
        file = self.document.files[index]
        hunks = self.document.hunks[index]
        if index > 0:
            yield DiffRow("blank", index - 1, hunk=max(0, len(self.document.hunks[index - 1]) - 1))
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
        comments = [comment for comment in self.comments if comment.path == file.path]
        for position, (hunk, blocks) in enumerate(hunks):
            if position > 0 or hunk.title:
                yield DiffRow("gap", index, _gap_text(hunk), hunk=position)
            pairs = [(pair, block) for block in blocks for pair in block.pairs]
            if self.split and file.kind == "modified":
                rows = [
                    DiffRow("pair", index, lines=pair, block=block, hunk=position) for pair, block in pairs
                ]
            else:
                rows = list(_unified_rows(index, position, pairs))
            for row in rows:
                yield row
                if comments:
                    yield from _comment_rows(row, comments)


def comment_place(path: str, line: DiffLine) -> LineComment:
    """A comment on this line that has no text yet."""
    removed = line.sign == "-"
    return LineComment(path, line.old if removed else line.new, "", removed, line.source)


def _comment_rows(row: DiffRow, comments: list[LineComment]) -> Iterator[DiffRow]:
    """The rows of those of a file's comments that are on this row's lines."""
    places = [comment_place(comments[0].path, line) for line in row.lines if line]
    for comment in comments:
        for place in places:
            if structs.replace(comment, text="", quote=comment.quote or place.quote) == place:
                for text in comment.text.split("\n"):
                    yield DiffRow("comment", row.file, visible(text, one_line=True), hunk=row.hunk)
                break


def _gap_text(hunk: Hunk) -> str:
    text = hunk.title
    if hunk.skipped:
        text = f"{counted(hunk.skipped, 'unchanged line')}  {text}"
    return visible(text, one_line=True)


def _unified_rows(file: int, hunk: int, pairs: list[tuple[LinePair, DiffBlock]]) -> Iterator[DiffRow]:
    """Context lines once, and for each change all its removed lines before its added ones."""
    added: list[DiffRow] = []
    for (old, new), block in pairs:
        if old is new:
            yield from added
            added = []
        elif new:
            added.append(DiffRow("line", file, lines=(new, None), block=block, hunk=hunk))
        if old:
            yield DiffRow("line", file, lines=(old, None), block=block, hunk=hunk)
    yield from added


def highlight_block(block: DiffBlock, theme: Theme) -> dict[DiffLine, Text]:
    """Highlight each side as the code that it is, then mark the words that differ."""
    highlighted = _highlight_side([old for old, _ in block.pairs if old], block.path, theme)
    highlighted |= _highlight_side([new for _, new in block.pairs if new], block.path, theme)
    for old, new in block.pairs:
        if old and new and old is not new:
            removed, added = changed_words(old.text, new.text)
            _mark_words(highlighted[old], removed, "diff.removed_word", theme)
            _mark_words(highlighted[new], added, "diff.added_word", theme)
    return highlighted


def _highlight_side(lines: list[DiffLine], path: str, theme: Theme) -> dict[DiffLine, Text]:
    code = "".join(f"{line.text.removesuffix(line.remark)}\n" for line in lines)
    if lines and lines[0].old > 1 and _CLOSES_DOCSTRING.match(code[:2_000]):
        # The hunk starts inside a docstring. Without its opening quotes, code and strings would be swapped.
        texts = highlight(f'"""\n{code}', theme, path=path)[1:]
    else:
        texts = highlight(code, theme, path=path)
    remark_style = theme.style("muted", italic=True)
    return {line: text.append(line.remark, remark_style) for line, text in zip(lines, texts, strict=False)}


def _mark_words(text: Text, spans: Spans, background: str, theme: Theme) -> None:
    style = theme.style("foreground", on=background)
    if theme.no_color:
        style = theme.selected
    for start, end in spans:
        text.stylize(style, start, end)


def _blocks(path: str, hunk: Hunk) -> Iterator[DiffBlock]:
    """Cut a long hunk, where it can after a blank line outside a docstring, so that each part lexes alone."""
    pairs: list[LinePair] = []
    quotes = 0
    for old, new in hunk.pairs:
        pairs.append((old, new))
        line = new or old
        assert line is not None
        quotes += line.source.count('"""')
        is_clean_break = not line.source and quotes % 2 == 0
        if len(pairs) >= 3 * _BLOCK_LINES or (len(pairs) >= _BLOCK_LINES and is_clean_break):
            yield DiffBlock(path, tuple(pairs))
            pairs = []
            quotes = 0
    if pairs:
        yield DiffBlock(path, tuple(pairs))
