"""A scrolling view of changed files. Long lines wrap, so every character can be reached."""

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

from greenroom.core.approval import FileChange
from greenroom.tui.widgets.diff_layout import DiffBlock, DiffDocument, DiffLayout, DiffRow, paint
from greenroom.tui.widgets.file_label import file_label
from greenroom.tui.widgets.hunks import Line
from greenroom.tui.widgets.lines import LinesView, wrap_points, wrapped_row

_SIDES = {"+": "diff.added", "-": "diff.removed"}
_AT_FIRST = 100_000
"""Characters of diff that are shown while the rest of a far larger change is laid out."""


class DiffView(LinesView):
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
        self._split: bool | None = None
        self._rows: DiffLayout | None = None
        self._wanted: list[DiffBlock] = []
        self._painted: LRUCache[DiffBlock, dict[Line, Text]] = LRUCache(200)
        self._points: LRUCache[tuple[Line, int], Sequence[int]] = LRUCache(200)
        self.busy = False

    @property
    def split(self) -> bool:
        return bool(self._rows and self._rows.split)

    def show(self, files: Sequence[FileChange]) -> None:
        self.files = files
        self.current = max(0, min(self.current, len(files) - 1))
        self._catch_up()

    def mark_left_out(self, paths: Collection[str]) -> None:
        self._left_out = paths
        self.redraw()

    def go_to(self, file: int) -> None:
        file = max(0, min(file, len(self.files) - 1))
        if self._rows and file < len(self._rows.file_tops):
            self.scroll_to(y=self._rows.file_tops[file], animate=False)
        self._set_current(file)

    def action_file(self, step: int) -> None:
        self.go_to(self.current + step)

    def action_toggle_split(self) -> None:
        self._split = not self.split
        self._catch_up()

    def on_resize(self) -> None:
        self._catch_up()

    def on_unmount(self) -> None:
        """Left to the garbage collector, several large diffs would all be freed in one long pause."""
        self._rows = None

    def theme_changed(self) -> None:
        self._painted = LRUCache(200)
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self._rows and self._rows.rows:
            top = self._rows.at(round(new_value))[0].file
            # The last files cannot reach the top, and must still be able to stay current.
            self._set_current(max(top, self.current) if new_value >= self.max_scroll_y else top)

    def _set_current(self, file: int) -> None:
        if file != self.current:
            self.current = file
            self.redraw()
            self.post_message(self.Changed())

    # One worker does all the slow work, and always on the latest state.

    def _catch_up(self) -> None:
        if not self.busy and self.size.width:
            self.busy = True
            self.run_worker(self._work())

    async def _work(self) -> None:
        while self.is_attached and (width := self.scrollable_content_region.width) > 0:
            old, files = self._rows, self.files
            document = old.document if old and old.document.files is files else None
            if not (old and document and (old.width, old.chosen_split) == (width, self._split)):
                document = document or await asyncio.to_thread(DiffDocument, files if old else _first(files))
                layout = await asyncio.to_thread(DiffLayout, document, width, self._split)
                if old is None:  # The first sight of it comes with its colours.
                    await self._paint([row.block for row in layout.rows[:60] if row.block])
                self._adopt(layout)
            elif self._wanted:
                blocks, self._wanted = self._wanted[-self.size.height :], []
                await self._paint(blocks)
                self.redraw()
            else:
                break
        self.busy = False

    async def _paint(self, blocks: list[DiffBlock]) -> None:
        theme, cache = self.palette, self._painted
        missing = {block for block in blocks if block not in cache}
        for block, lines in await asyncio.to_thread(lambda: [(one, paint(one, theme)) for one in missing]):
            cache[block] = lines

    def _adopt(self, layout: DiffLayout) -> None:
        """Keep the reader's place in the current file."""
        old, current, self._rows = self._rows, self.current, layout
        self.show_lines(layout.height)
        if current < len(layout.file_tops):
            y = layout.file_tops[current]
            if old and current < len(old.file_tops):
                y += round((self.scroll_y - old.file_tops[current]) * layout.height / old.height)
            self.scroll_to(y=y, animate=False, force=True)
        self.current = current
        self.post_message(self.Changed())

    def render_line(self, y: int) -> Strip:
        # The top row names the file whose lines follow. What it covers is one step up.
        if y == 0 and self._rows and self._rows.rows and self.size.height > 2:
            top, below = (self._rows.at(self.scroll_offset.y + offset)[0] for offset in (0, 1))
            if "blank" not in (top.kind, below.kind):
                y = self._rows.file_tops[top.file] - self.scroll_offset.y
        return super().render_line(y)

    def line(self, index: int) -> Text:
        assert self._rows
        layout, theme = self._rows, self.palette
        row, part = layout.at(index)
        match row.kind:
            case "file":
                return self._heading(layout.document.files[row.file], row.file, layout.width)
            case "line":
                return self._cell(layout, row, 0, part)
            case "pair":
                old, new = (self._cell(layout, row, side, part) for side in (0, 1))
                old.align("left", (layout.width - 1) // 2)
                new.align("left", layout.width // 2)
                return Text.assemble(old, ("│", theme.style("border")), new)
        mark = {"warning": "!", "gap": "⋯"}.get(row.kind, " ") if part == 0 else " "
        text = wrapped_row(Text(row.text), wrap_points(row.text, layout.text_width(row)), part)
        style = theme.style("warning", bold=True) if row.kind == "warning" else theme.style("muted")
        return Text(f" {mark} {text.plain}", style)

    def _heading(self, file: FileChange, index: int, width: int) -> Text:
        theme = self.palette
        pointer = "▌" if index == self.current and len(self.files) > 1 else " "
        label = file_label(file, theme, width - 2, left_out=file.path in self._left_out)
        return Text.assemble(
            (pointer, theme.style("primary")), label, style=theme.style(on="panel", bold=True)
        )

    def _cell(self, layout: DiffLayout, row: DiffRow, side: int, part: int) -> Text:
        theme, line, width = self.palette, row.lines[side], layout.text_width(row)
        if line is None or row.block is None:
            return Text("", theme.style(on="surface"))
        if row.block in self._painted:
            text = self._painted[row.block][line]
        else:
            text = Text(line.text)
            self._wanted.append(row.block)
            self._catch_up()
        if (points := self._points.get((line, width))) is None:
            points = self._points[line, width] = wrap_points(text.plain, width)
        old, new = ("" if line.sign == "+" else line.old), ("" if line.sign == "-" else line.new)
        numbers = (
            [(old, new)[side]] if row.kind == "pair" else [old, new] if layout.both_numbers else [new or old]
        )
        gutter = "".join(f" {'' if part else number:>{layout.digits}}" for number in numbers)
        color = _SIDES.get(line.sign)
        sign = line.sign if part == 0 else "↪" if part < len(points) else " "
        return Text.assemble(
            (gutter, theme.style("muted")),
            (f" {sign} ", theme.style(color, bold=True) if part == 0 else theme.style("muted")),
            wrapped_row(text, points, part),
            style=theme.style(on=color and f"{color}_line"),
        )


def _first(files: Sequence[FileChange]) -> Sequence[FileChange]:
    sizes = [0, *accumulate(len(file.diff) for file in files)]
    count = min(bisect_left(sizes, _AT_FIRST), len(files))
    return files[:count] if sizes[-1] > 5 * sizes[count] else files
