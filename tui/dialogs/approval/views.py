"""The approval dialog's smaller widgets: the list of files, wrapped text, a field and a divider."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from rich.text import Text
from textual import events
from textual.message import Message

from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.dialogs.approval.wording import Labelled
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.file_label import file_label
from greenroom.tui.widgets.lines import LinesView, wrap_points, wrapped_row
from greenroom.tui.widgets.text_box import TextBox

_wrap_points = lru_cache(512)(wrap_points)
"""The dialog is drawn afresh for each choice, and an argument may be megabytes long."""


class FileList(LinesView, can_focus=False):
    """The files with their counts. Its cursor is the diff's current file."""

    def __init__(self, choices: Choices, diff: DiffView) -> None:
        super().__init__()
        self._choices = choices
        self._diff = diff

    def show(self, choices: Choices, height: int) -> None:
        self._choices = choices
        self.show_lines(len(choices.request.files))
        self.scroll_to(y=self._diff.current - height // 2, animate=False, force=True)

    def line(self, index: int) -> Text:
        theme = self.palette
        file = self._choices.request.files[index]
        left_out = file.path in self._choices.left_out
        pointer = " "
        fill = theme.style()
        if index == self._diff.current:
            pointer = "▌"
            fill = theme.style(on="surface")
        mark = ("✓ ", theme.style("success"))
        if left_out:
            mark = ("✗ ", theme.style("warning"))
        elif file.path in self._choices.skipped_hunks:
            mark = ("◐ ", theme.style("warning"))
        label = file_label(file, theme, self.size.width - 5, left_out=left_out)
        return Text.assemble((pointer, theme.style("primary")), mark, label, style=fill)

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        self._diff.go_to(self.scroll_offset.y + event.y)


class LabelledLines(LinesView, can_focus=False):
    """Labelled lines that wrap, and scroll when there are too many."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._rows: list[tuple[Labelled, Sequence[int], int]] = []

    def show(self, lines: Sequence[Labelled], width: int) -> int:
        """Set the lines. Returns the height that the lines need."""
        self._rows = []
        for label, text in lines:
            points = _wrap_points(text.plain, width - label.cell_len - 2)
            self._rows += [((label, text), points, part) for part in range(len(points))]
        self.show_lines(len(self._rows))
        return len(self._rows)

    def line(self, index: int) -> Text:
        (label, text), points, part = self._rows[index]
        # In a command, a wrapped row must not pass for a line of its own.
        if part and label.cell_len == 2:
            label = Text("↪ ", self.palette.style("muted"))
        elif part:
            label = Text(" " * label.cell_len)
        return Text.assemble(" ", label, wrapped_row(text, points, part))


class ApprovalField(TextBox):
    """The field for a reason, comment or command. Hidden characters are spelt out, and stay so once it is edited."""

    class Entered(Message):
        """Enter was pressed in the field."""

    class Moved(Message):
        """↑ was pressed in the field's first line (-1), or ↓ in its last (1)."""

        def __init__(self, step: int) -> None:
            super().__init__()
            self.step = step

    def __init__(self) -> None:
        super().__init__()
        self._initial_text = ""

    @property
    def value(self) -> str:
        if self.text == visible(self._initial_text):
            return self._initial_text
        return self.text

    def start(self, text: str) -> None:
        self._initial_text = text
        self.text = visible(text)
        self.move_cursor(self.document.end)

    async def on_key(self, event: events.Key) -> None:
        if event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self.post_message(self.Moved(-1))
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self.post_message(self.Moved(1))
        elif event.key == "enter":
            self.post_message(self.Entered())
        elif event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        else:
            return
        event.stop()
        event.prevent_default()


def divider(width: int, theme: Theme, *titles: Text) -> Text:
    """A line across the dialog, with the first title at its left. Titles that don't fit go, from the left."""
    shown = [title for title in titles if title]
    while len(shown) > 1 and sum(title.cell_len + 3 for title in shown) > width:
        del shown[0]
    left, *right = [Text.assemble(" ", title, " ") for title in shown] or [Text()]
    line = theme.style("border")
    tail = Text.assemble(*(Text.assemble(title, ("─", line)) for title in right))
    return Text.assemble(left, ("─" * (width - left.cell_len - tail.cell_len), line), tail)
