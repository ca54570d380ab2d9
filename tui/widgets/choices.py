"""The list that pickers and the prompt's menu offer choices in, and the filter for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message

from greenroom.tui.widgets.lines import LinesView
from greenroom.tui.widgets.rows import brief, spread

MOST_ROWS = 16
MOVES = {"up": -1, "down": 1, "shift+tab": -1, "tab": 1, "pageup": -MOST_ROWS, "pagedown": MOST_ROWS}
"""By key, how many rows it moves the cursor."""


class Choice(NamedTuple):
    """One row of a `ChoiceList`: the value that choosing it gives, and how it is shown."""

    value: Any
    label: str
    about: str = ""
    """Follows the label, muted."""
    note: str = ""
    """Shown at the right edge."""
    color: str = "muted"
    """The note's colour, as a key of the theme."""


def matching(choices: Sequence[Choice], query: str) -> Sequence[Choice]:
    """The choices that hold every word typed. Those whose label starts with the first come first."""
    words = query.lower().split()
    if not words:
        return choices
    found = [each for each in choices if all(word in f"{each.label} {each.about}".lower() for word in words)]
    return sorted(found, key=lambda each: not each.label.lower().lstrip("/").startswith(words[0]))


class ChoiceList(LinesView, can_focus=False):
    """A list of choices of any length, with a cursor. It never has the focus: its owner moves the cursor."""

    DEFAULT_CSS = "ChoiceList { overflow-x: hidden; }"

    class Clicked(Message):
        """The row under the cursor was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.choices: Sequence[Choice] = ()
        self.cursor = 0
        self._label_width = 0

    @property
    def current(self) -> Choice | None:
        if not self.choices:
            return None
        return self.choices[self.cursor]

    def show(self, choices: Sequence[Choice], cursor: int = 0) -> None:
        self.choices = choices
        self._label_width = min(28, max((len(choice.label) for choice in choices[:200]), default=0))
        self.show_lines(len(choices))
        self.move_to(cursor)

    def step(self, key: str) -> None:
        """Move the cursor for one of the keys in `MOVES`. A single step wraps around the ends."""
        rows = MOVES[key]
        index = self.cursor + rows
        if abs(rows) == 1 and self.choices:
            index %= len(self.choices)
        self.move_to(index)

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.choices) - 1))
        top = 0
        if self.size.height:
            top = max(self.scroll_offset.y, self.cursor - self.size.height + 1)
        self.scroll_to(y=min(top, self.cursor), animate=False, force=True)
        self.redraw()

    def on_resize(self) -> None:
        self.move_to(self.cursor)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and self.scroll_offset.y + offset.y < len(self.choices):
            self.move_to(self.scroll_offset.y + offset.y)
            self.post_message(self.Clicked())

    def line(self, index: int) -> Text:
        theme = self.palette
        choice = self.choices[index]
        is_current = index == self.cursor
        pointer = "  "
        fill: Style | str = ""
        if is_current:
            pointer = "› "
            fill = theme.selected
        label = brief(choice.label)
        about = ""
        if choice.about:
            label = label.ljust(self._label_width)
            about = f"  {brief(choice.about)}"
        left = Text.assemble(
            (pointer, theme.style("primary", bold=True)),
            (label, theme.style(bold=is_current)),
            (about, theme.style("muted")),
        )
        note = Text(choice.note, theme.style(choice.color))
        if choice.note:
            note.append(" ")
        return spread(left, note, self.scrollable_content_region.width, fill)
