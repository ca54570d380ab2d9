"""The widget that shows diffs, in the approval dialog and wherever else files are compared."""

import asyncio
from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.message import Message
from textual.strip import Strip

from greenroom.core.approval import FileChange, LineComment
from greenroom.tui.widgets.diff_layout import DiffBlock, DiffDocument, DiffLayout, DiffRow, highlight_block
from greenroom.tui.widgets.file_label import file_label
from greenroom.tui.widgets.hunks import DiffLine
from greenroom.tui.widgets.lines import LinesView, wrap_points, wrapped_row

_SIGN_COLORS = {"+": "diff.added", "-": "diff.removed"}
_REMARK_SIGNS = {"warning": "!", "gap": "⋯", "comment": "›"}
_PREVIEW_CHARACTERS = 100_000
"""Characters of diff that are shown while the rest of a far larger change is laid out."""


class DiffView(LinesView):
    """A scrolling view of changed files, unified or side by side.

    Long lines wrap, so every character can be reached. Layout and highlighting are done in a thread.
    """

    DEFAULT_CSS = """
    DiffView { overflow-x: hidden; scrollbar-gutter: stable; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "file(-1)", "Previous file", show=False),
        Binding("right", "file(1)", "Next file", show=False),
        Binding("v", "toggle_split", "Side by side, or not", show=False),
    ]

    class Changed(Message):
        """The view has a new height, or another file is the current one."""

    def __init__(self, files: Sequence[FileChange] = (), **options: Any) -> None:
        super().__init__(**options)
        self.files = files
        self.current = 0
        """The file that was last jumped or scrolled to."""
        self._left_out: Collection[str] = ()
        self._comments: Sequence[LineComment] = ()
        self._chosen_split: bool | None = None
        self._diff_layout: DiffLayout | None = None
        self._to_highlight: list[DiffBlock] = []
        self._highlighted: LRUCache[DiffBlock, dict[DiffLine, Text]] = LRUCache(200)
        self._wrap_points: LRUCache[tuple[DiffLine, int], Sequence[int]] = LRUCache(200)
        self.busy = False

    @property
    def split(self) -> bool:
        return bool(self._diff_layout and self._diff_layout.split)

    def show(self, files: Sequence[FileChange]) -> None:
        self.files = files
        self.current = max(0, min(self.current, len(files) - 1))
        self._start_worker()

    def mark_left_out(self, paths: Collection[str]) -> None:
        self._left_out = paths
        self.redraw()

    def show_comments(self, comments: Sequence[LineComment]) -> None:
        if comments != self._comments:
            self._comments = comments
            self._start_worker()

    def go_to(self, file: int) -> None:
        file = max(0, min(file, len(self.files) - 1))
        if self._diff_layout and file < len(self._diff_layout.file_tops):
            self.scroll_to(y=self._diff_layout.file_tops[file], animate=False)
        self._set_current(file)

    def action_file(self, step: int) -> None:
        self.go_to(self.current + step)

    def action_toggle_split(self) -> None:
        self._chosen_split = not self.split
        self._start_worker()

    def on_resize(self) -> None:
        self._start_worker()

    def on_unmount(self) -> None:
        """Left to the garbage collector, several large diffs would all be freed in one long pause."""
        self._diff_layout = None

    def theme_changed(self) -> None:
        self._highlighted = LRUCache(200)
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._follow_scroll(new_value)

    def _follow_scroll(self, top: float) -> None:
        if self._diff_layout and self._diff_layout.rows:
            file = self._diff_layout.row_at(round(top))[0].file
            if top >= self.max_scroll_y:
                # The last files cannot reach the top, and must still be able to stay current.
                file = max(file, self.current)
            self._set_current(file)

    def _set_current(self, file: int) -> None:
        if file != self.current:
            self.current = file
            self.redraw()
            self.post_message(self.Changed())

    # One worker does all the slow work, and always on the latest state.

    def _start_worker(self) -> None:
        if not self.busy and self.size.width:
            self.busy = True
            self.run_worker(self._lay_out_and_highlight())

    async def _lay_out_and_highlight(self) -> None:
        while self.is_attached and self.scrollable_content_region.width > 0:
            if self._layout_is_stale():
                await self._lay_out()
            elif self._to_highlight:
                blocks = self._to_highlight[-self.size.height :]
                self._to_highlight = []
                await self._highlight(blocks)
                self.redraw()
            else:
                break
        self.busy = False

    def _layout_is_stale(self) -> bool:
        layout = self._diff_layout
        return (
            layout is None
            or layout.document.files is not self.files
            or layout.width != self.scrollable_content_region.width
            or layout.chosen_split != self._chosen_split
            or layout.comments != self._comments
        )

    async def _lay_out(self) -> None:
        old = self._diff_layout
        width = self.scrollable_content_region.width
        if old is None:
            document = await asyncio.to_thread(DiffDocument, _preview(self.files))
        elif old.document.files is not self.files:
            document = await asyncio.to_thread(DiffDocument, self.files)
        else:
            document = old.document
        layout = await asyncio.to_thread(DiffLayout, document, width, self._chosen_split, self._comments)
        if old is None:  # The first screen appears already highlighted.
            await self._highlight([row.block for row in layout.rows[:60] if row.block])
        self._show_layout(layout)

    async def _highlight(self, blocks: list[DiffBlock]) -> None:
        theme = self.palette
        cache = self._highlighted  # A change of theme replaces it, and must not get these lines.
        missing = {block for block in blocks if block not in cache}
        results = await asyncio.to_thread(lambda: {block: highlight_block(block, theme) for block in missing})
        for block, lines in results.items():
            cache[block] = lines

    def _show_layout(self, layout: DiffLayout) -> None:
        """Switch to a new layout, and keep the reader's place in the current file."""
        old = self._diff_layout
        current = self.current
        self._diff_layout = layout
        self.show_lines(layout.height)
        if current < len(layout.file_tops):
            y = layout.file_tops[current]
            if old and current < len(old.file_tops):
                y += round((self.scroll_y - old.file_tops[current]) * layout.height / old.height)
            self.scroll_to(y=y, animate=False, force=True)
        self.current = current
        self.post_message(self.Changed())

    def render_line(self, y: int) -> Strip:
        # The file's heading sticks to the top row. The line that it covers is reached by scrolling up one.
        if y == 0 and self._diff_layout and self._diff_layout.rows and self.size.height > 2:
            top, _ = self._diff_layout.row_at(self.scroll_offset.y)
            below, _ = self._diff_layout.row_at(self.scroll_offset.y + 1)
            if "blank" not in (top.kind, below.kind):
                y = self._diff_layout.file_tops[top.file] - self.scroll_offset.y
        return super().render_line(y)

    def line(self, index: int) -> Text:
        assert self._diff_layout
        layout = self._diff_layout
        theme = self.palette
        row, part = layout.row_at(index)
        match row.kind:
            case "file":
                return self._heading(layout.document.files[row.file], row.file, layout.width)
            case "line":
                return self._cell(layout, row, 0, part)
            case "pair":
                old = self._cell(layout, row, 0, part)
                new = self._cell(layout, row, 1, part)
                old.align("left", (layout.width - 1) // 2)
                new.align("left", layout.width // 2)
                return Text.assemble(old, ("│", theme.style("border")), new)
        mark = " "
        if part == 0:
            mark = _REMARK_SIGNS.get(row.kind, " ")
        style = theme.style("muted")
        if row.kind == "warning":
            style = theme.style("warning", bold=True)
        elif row.kind == "comment":
            style = theme.style("accent", on="surface", bold=True)
        text = wrapped_row(Text(row.text), wrap_points(row.text, layout.text_width(row)), part)
        return Text(f" {mark} {text.plain}", style)

    def _heading(self, file: FileChange, index: int, width: int) -> Text:
        theme = self.palette
        pointer = " "
        if index == self.current and len(self.files) > 1:
            pointer = "▌"
        label = file_label(file, theme, width - 2, left_out=file.path in self._left_out)
        return Text.assemble(
            (pointer, theme.style("primary")), label, style=theme.style(on="panel", bold=True)
        )

    def _cell(self, layout: DiffLayout, row: DiffRow, side: int, part: int) -> Text:
        """One wrapped part of one side of a row: line numbers, sign and text."""
        theme = self.palette
        line = row.lines[side]
        width = layout.text_width(row)
        if line is None or row.block is None:
            return Text("", theme.style(on="surface"))
        if row.block in self._highlighted:
            text = self._highlighted[row.block][line]
        else:
            text = Text(line.text)
            self._to_highlight.append(row.block)
            self._start_worker()
        points = self._wrap_points.get((line, width))
        if points is None:
            points = wrap_points(text.plain, width)
            self._wrap_points[line, width] = points
        muted = theme.style("muted")
        color = _SIGN_COLORS.get(line.sign)
        gutter = _line_numbers(layout, row, line, side)
        if part == 0:
            sign = (f" {line.sign} ", theme.style(color, bold=True))
        else:
            gutter = " " * len(gutter)
            sign = (" ↪ " if part < len(points) else "   ", muted)
        fill = theme.style()
        if color:
            fill = theme.style(on=f"{color}_line")
        return Text.assemble((gutter, muted), sign, wrapped_row(text, points, part), style=fill)


def _line_numbers(layout: DiffLayout, row: DiffRow, line: DiffLine, side: int) -> str:
    old: int | str = line.old
    new: int | str = line.new
    if line.sign == "+":
        old = ""
    elif line.sign == "-":
        new = ""
    if row.kind == "pair":
        numbers = [(old, new)[side]]
    elif layout.both_numbers:
        numbers = [old, new]
    else:
        numbers = [new or old]
    return "".join(f" {number:>{layout.digits}}" for number in numbers)


def _preview(files: Sequence[FileChange]) -> Sequence[FileChange]:
    """The files to lay out first: the first few of a very large change, or else all."""
    sizes = [0, *accumulate(len(file.diff) for file in files)]
    count = min(bisect_left(sizes, _PREVIEW_CHARACTERS), len(files))
    if sizes[-1] > 5 * sizes[count]:
        return files[:count]
    return files
