"""Selecting rows by dragging, and getting their text without bars, line numbers or the breaks of wrapping."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import set_cell_size
from rich.text import Text
from textual import events
from textual.geometry import Offset, clamp

from greenroom.tui.messages import CopyRequested, SaveRequested
from greenroom.tui.widgets.lines import LinesView
from greenroom.tui.widgets.rows import Row, plain


class TextPlace(NamedTuple):
    """A character of a row."""

    row: int
    column: int


def text_of(rows: Sequence[Row], selection: tuple[TextPlace, TextPlace] | None = None) -> str:
    """The text of all rows, or from a selection's first character to its last."""
    first, last = selection or (TextPlace(0, 0), TextPlace(len(rows), 0))
    lines: list[str] = []
    for index, row in enumerate(rows[first.row : last.row + 1], first.row):
        text = plain(row)[slice(*_span(row, index, first, last))]
        if row.joint and lines:
            lines[-1] += row.joint.gap + text
        elif row.end != 0:
            lines.append(text)
    return "\n".join(line.rstrip() for line in lines)


def _span(row: Row, index: int, first: TextPlace, last: TextPlace) -> tuple[int, int]:
    """The part of a row's own text that lies in a selection."""
    start = row.start
    end = len(plain(row)) if row.end is None else row.end
    if index == first.row:
        start = max(start, first.column)
    if index == last.row:
        end = min(end, last.column + 1)
    return start, end


class SelectableRows(LinesView):
    """A view of rows, in which dragging selects text and letting go copies it.

    Textual's own selection takes what is drawn, and runs on into the panes beside it.
    """

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._pressed_at: Offset | None = None
        """Where on the screen the button went down, until the pointer leaves that cell."""
        self._anchor: TextPlace | None = None
        self._selection: tuple[TextPlace, TextPlace] | None = None

    @property
    def selecting(self) -> bool:
        """Whether the mouse is held down in the rows, which must then stay where they are."""
        return self._anchor is not None

    def copied(self) -> str:
        """All that the view holds, as text."""
        return text_of(self.rows)

    def copied_part(self) -> str:
        """What the cursor is in, as text."""
        return self.copied()

    def action_copy(self) -> None:
        self.post_message(CopyRequested(self.copied_part()))

    def action_copy_all(self) -> None:
        self.post_message(CopyRequested(self.copied()))

    def action_save(self) -> None:
        self.post_message(SaveRequested(self.copied_part()))

    def clicked(self, event: events.Click) -> None:
        """The button went down and up without a drag."""

    def selection_ended(self) -> None:
        """The rows may change again."""

    def focus_on_click(self) -> bool:
        """A drag leaves the keys where they are, so the focus is left to `clicked`."""
        return False

    def mark_selection(self, text: Text, index: int) -> None:
        if self._selection and self._selection[0].row <= index <= self._selection[1].row:
            style = self.palette.style("foreground", reverse=True)
            text.stylize(style, *_span(self.rows[index], index, *self._selection))

    def clear_selection(self) -> None:
        if self._selection:
            self._selection = None
            self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.clear_selection()
        self._pressed_at = event.screen_offset
        if event.button == 1 and self.rows and event.get_content_offset(self) is not None:
            self._anchor = self._place_at(event)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._anchor is None or event.screen_offset == self._pressed_at:
            return
        if not event.button:  # It was let go outside the terminal.
            self.on_mouse_up()
            return
        self._pressed_at = None
        y = event.get_content_offset_capture(self).y
        if beyond := y - clamp(y, 0, self.size.height - 1):
            self.scroll_to(y=self.scroll_y + beyond, animate=False, force=True, immediate=True)
        first, last = sorted((self._anchor, self._place_at(event)))
        self._selection = first, last
        self.redraw()

    def on_mouse_up(self) -> None:
        if self._anchor is None:
            return
        self._anchor = None
        self.release_mouse()
        if self._selection and (text := text_of(self.rows, self._selection)).strip():
            self.post_message(CopyRequested(text))
        self.selection_ended()

    def on_hide(self) -> None:
        self.on_mouse_up()

    def on_mouse_release(self) -> None:
        """A dialog that opens takes the mouse away."""
        if self.app.mouse_captured is not self:
            self.on_mouse_up()

    def on_click(self, event: events.Click) -> None:
        """Textual calls it a click wherever in the widget the button comes up."""
        if event.screen_offset == self._pressed_at:
            self.clicked(event)
        else:
            event.stop()

    def _place_at(self, event: events.MouseEvent) -> TextPlace:
        x, y = event.get_content_offset_capture(self)
        index = self.scroll_offset.y + clamp(y, 0, self.size.height - 1)
        if index >= len(self.rows):
            return TextPlace(len(self.rows) - 1, self.size.width)
        return TextPlace(index, len(set_cell_size(plain(self.rows[index]), max(0, x) + 1)) - 1)
