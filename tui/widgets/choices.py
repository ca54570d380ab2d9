"""A list to choose from, of any length. It never has the focus: its owner moves its cursor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message

from greenroom.tui.widgets.lines import LinesView
from greenroom.tui.widgets.rows import brief, spread

MOST_ROWS = 16
MOVES = {"up": -1, "down": 1, "shift+tab": -1, "tab": 1, "pageup": -MOST_ROWS, "pagedown": MOST_ROWS}


class Choice(NamedTuple):
    value: Any
    label: str
    about: str = ""
    """Follows the label, muted."""
    note: str = ""
    """Stands at the right edge."""
    color: str = "muted"
    """That of the note."""


def matching(choices: Sequence[Choice], query: str) -> Sequence[Choice]:
    """The choices that hold every word typed. Those whose label starts with the first come first."""
    if not (words := query.lower().split()):
        return choices
    found = [each for each in choices if all(word in f"{each.label} {each.about}".lower() for word in words)]
    return sorted(found, key=lambda each: not each.label.lower().lstrip("/").startswith(words[0]))


class ChoiceList(LinesView, can_focus=False):
    DEFAULT_CSS = "ChoiceList { overflow-x: hidden; }"

    class Clicked(Message):
        """The row under the cursor was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.choices: Sequence[Choice] = ()
        self.cursor = 0
        self._column = 0

    @property
    def current(self) -> Choice | None:
        return self.choices[self.cursor] if self.choices else None

    def show(self, choices: Sequence[Choice], cursor: int = 0) -> None:
        self.choices = choices
        self._column = min(28, max((len(choice.label) for choice in choices[:200]), default=0))
        self.show_lines(len(choices))
        self.move_to(cursor)

    def step(self, key: str) -> None:
        """Take one of the `MOVES`. Single steps go round the ends."""
        rows = MOVES[key]
        place = self.cursor + rows
        self.move_to(place % len(self.choices) if abs(rows) == 1 and self.choices else place)

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.choices) - 1))
        top = max(self.scroll_offset.y, self.cursor - self.size.height + 1) if self.size.height else 0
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
        choice, theme, chosen = self.choices[index], self.palette, index == self.cursor
        left = Text.assemble(
            ("› " if chosen else "  ", theme.style("primary", bold=True)),
            (brief(choice.label).ljust(self._column if choice.about else 0), theme.style(bold=chosen)),
            (f"  {brief(choice.about)}" if choice.about else "", theme.style("muted")),
        )
        note = Text(f"{choice.note} " if choice.note else "", theme.style(choice.color))
        return spread(left, note, self.scrollable_content_region.width, theme.selected if chosen else "")
