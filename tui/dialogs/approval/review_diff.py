"""The approval dialog's diff: it has a cursor, and shows the user's comments and the hunks that they left out."""

from collections.abc import Collection, Sequence

from rich.text import Text
from textual import events

from greenroom.core.approval import FileChange, LineComment
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.diff_layout import DiffLayout, DiffRow, comment_place


class ReviewDiff(DiffView, can_focus=False):
    """A diff whose cursor picks the current file, hunk and line. The cursor moves with the text as that scrolls."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        super().__init__(files)
        self._cursor = 0
        """A line of the layout."""
        self._left_out_hunks: Collection[tuple[str, int]] = ()

    @property
    def hunk(self) -> int:
        """The index of the current hunk, within the current file."""
        row = self._cursor_row()
        return row.hunk if row and row.file == self.current else 0

    @property
    def place(self) -> LineComment | None:
        """The line under the cursor, as a comment that has no text yet."""
        row = self._cursor_row()
        if row is None or row.block is None:
            return None
        line = row.lines[1] or row.lines[0]
        assert line
        return comment_place(self.files[row.file].path, line)

    def mark_left_out_hunks(self, hunks: Collection[tuple[str, int]]) -> None:
        self._left_out_hunks = hunks
        self.redraw()

    def go_to(self, file: int) -> None:
        file = max(0, min(file, len(self.files) - 1))
        super().go_to(file)
        if self._diff_layout and file < len(self._diff_layout.file_tops):
            self._put_cursor(self._diff_layout.hunk_starts.get((file, 0), self._diff_layout.file_tops[file]))

    def step_hunk(self, step: int) -> None:
        """Go to the next or the previous hunk, in whichever file, and from the last round to the first."""
        if not (self._diff_layout and self._diff_layout.hunk_starts):
            return
        starts = self._diff_layout.hunk_starts
        here = (self.current, self.hunk)
        order = sorted({*starts, here})
        start = starts[order[(order.index(here) + step) % len(order)]]
        self.scroll_to(y=start - 4, animate=False, force=True)
        self._put_cursor(start)

    def step_line(self, step: int) -> None:
        """Go to the next or the previous line of code, and scroll no more than it takes to show it."""
        if self._diff_layout and (line := self._diff_layout.code_line_beside(self._cursor, step)) is not None:
            self._put_cursor(line)
            self.show_cursor()

    def snap_to_code(self) -> None:
        """Move the cursor off a heading or a remark, to a line that can take a comment."""
        row = self._cursor_row()
        if self._diff_layout and row and row.block is None:
            if row.kind == "comment":
                self.step_line(-1)
            else:
                self._put_cursor(self._diff_layout.hunk_starts.get((row.file, row.hunk), self._cursor))

    def show_cursor(self) -> None:
        top = min(max(self.scroll_offset.y, self._cursor - self.size.height + 1), self._cursor - 1)
        cursor = self._cursor
        self.scroll_to(y=top, animate=False, force=True)
        self._put_cursor(cursor)

    def action_move(self, rows: int) -> None:
        cursor = self._cursor + rows
        self.scroll_to(y=self.scroll_y + rows, animate=False)
        self._put_cursor(self._in_sight(cursor))

    def action_edge(self, end: bool) -> None:
        self.scroll_to(y=self.max_scroll_y if end else 0, animate=False, force=True)
        self._put_cursor(self._in_sight(self.virtual_size.height if end else 0))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self._put_cursor(self.scroll_offset.y + offset.y)

    def _follow_scroll(self, top: float) -> None:
        self._put_cursor(self._in_sight(self._cursor))

    def _in_sight(self, line: int) -> int:
        """The nearest line that is on screen, below the heading that sticks to the top."""
        top = self.scroll_offset.y
        return min(max(line, top + 1), top + max(1, self.size.height - 1))

    def _put_cursor(self, line: int) -> None:
        if not (self._diff_layout and self._diff_layout.rows):
            return
        was_in = (self.current, self.hunk)
        self._strips.discard(self._cursor)
        self._cursor = max(0, min(line, self._diff_layout.height - 1))
        self._strips.discard(self._cursor)
        self.current = self._diff_layout.row_at(self._cursor)[0].file
        if (self.current, self.hunk) == was_in:
            self.refresh()
        else:
            self.redraw()
        self.post_message(self.Changed())

    def _cursor_row(self) -> DiffRow | None:
        if not (self._diff_layout and self._diff_layout.rows):
            return None
        return self._diff_layout.row_at(self._cursor)[0]

    def _show_layout(self, layout: DiffLayout) -> None:
        row = self._cursor_row()
        current = self.current
        rows_above = self._cursor - self.scroll_offset.y
        self._diff_layout = layout
        self.show_lines(layout.height)
        if row is None or row.file != current:
            self.go_to(current)
            return
        cursor = layout.line_of(row)
        self.scroll_to(y=cursor - rows_above, animate=False, force=True)
        self._put_cursor(cursor)

    def line(self, index: int) -> Text:
        assert self._diff_layout
        theme = self.palette
        text = super().line(index)
        row, _ = self._diff_layout.row_at(index)
        if row.kind == "file":
            return text
        path = self.files[row.file].path
        mark = Text(" ")
        if row.block and (path in self._left_out or (path, row.hunk) in self._left_out_hunks):
            is_change = any(line and line.sign != " " for line in row.lines)
            text = Text(text.plain, theme.style("muted"))
            if is_change:
                text.stylize(theme.style(strike=True))
                mark = Text("✗", theme.style("warning"))
        if index == self._cursor:
            mark = Text("▶", theme.style("primary", bold=True))
        elif mark.plain == " " and row.block and (row.file, row.hunk) == (self.current, self.hunk):
            mark = Text("▏", theme.style("primary"))
        return Text.assemble(mark, text[1:], style=text.style)
