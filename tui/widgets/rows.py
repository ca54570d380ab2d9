"""Rows of a pane, and the ways to make them. Making rows is slow, so it is done off the screen's loop."""

import io
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from typing import Generic, NamedTuple, Protocol, TypeVar

from rich.console import Console
from rich.style import Style
from rich.text import Text

from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import shown


class Drawable(Protocol):
    """A `Text`, or something lighter that can become one."""

    @property
    def plain(self) -> str: ...
    def copy(self) -> Text: ...


class Joint(NamedTuple):
    """Where a row takes up the line that the row above began."""

    start: int = 0
    end_above: int | None = None
    """Where the line's text ends in the row above, if something else follows it there."""


class Row(NamedTuple):
    text: Drawable | str
    target: Hashable = None
    """What Enter on this row acts on."""
    joint: Joint | None = None


Painter = Callable[[int, Theme], list[Row]]
"""Makes rows for a width. It runs in a thread, so it must hold only what no longer changes."""

BLANK = Row("")
_CONSOLE = Console(file=io.StringIO())
_Part = TypeVar("_Part", bound=Hashable)


def drawn(row: Row) -> Text:
    return Text(row.text) if isinstance(row.text, str) else row.text.copy()


def plain(row: Row) -> str:
    return row.text if isinstance(row.text, str) else row.text.plain


def wrapped(text: Text, width: int) -> list[Text]:
    """Break visible text at spaces where it has any."""
    if "\n" not in text.plain and text.cell_len <= width:
        return [text]
    return list(text.wrap(_CONSOLE, max(width, 2), overflow="fold"))


def paragraph(
    text: str, width: int, style: Style | str = "", *, mark: Text | str = "", target: Hashable = None
) -> list[Row]:
    """Any text, wrapped to hang from its mark."""
    parts = [
        (part, Joint() if index else None)
        for line in shown(text).split("\n")
        for index, part in enumerate(wrapped(Text(line, style), width - len(mark)))
    ]
    return [
        Row(Text.assemble(" " * len(mark) if index else mark, part), target, joint)
        for index, (part, joint) in enumerate(parts)
    ]


def clipped(rows: list[Row], most: int, width: int) -> list[Row]:
    """The first rows, with a sign where more follow."""
    if len(rows) <= most:
        return rows
    last = drawn(rows[most - 1])
    last.truncate(width - 1)
    last.rstrip()
    return [*rows[: most - 1], rows[most - 1]._replace(text=last.append("…", last.spans[-1].style))]


def brief(text: str, limit: int = 200) -> str:
    """The start of any text, on one line."""
    start = " ".join(text[: limit + 1].split())
    return visible(start if len(text) <= limit else f"{start}…")


def spread(left: Text, right: Text, width: int, fill: Style | str = "") -> Text:
    """One row with a part at each end. The left one gives way."""
    left = left.copy()
    left.truncate(max(1, width - right.cell_len - bool(right)), overflow="ellipsis", pad=True)
    return Text.assemble(left, " " * bool(right), right, style=fill)


def seconds(duration: float) -> str:
    if duration < 0.1:
        return f"{duration * 1000:.0f} ms"
    if duration < 60:
        return f"{duration:.1f} s"
    return f"{duration // 60:.0f} min {int(duration % 60)} s"


class Memo(Generic[_Part]):
    """Remembers the rows of the parts that were painted last time, so that only new parts cost anything."""

    def __init__(self, paint: Callable[[_Part, int, Theme], list[Row]]) -> None:
        self._paint = paint
        self._rows: dict[_Part, list[Row]] = {}
        self._made_for: tuple[int, Theme] | None = None

    def each(self, parts: Iterable[_Part], width: int, theme: Theme) -> Iterator[list[Row]]:
        """A part is painted only when it is reached."""
        known = self._rows if self._made_for == (width, theme) else {}
        self._rows, self._made_for = {}, (width, theme)
        return (
            self._rows.setdefault(
                part, known.get(part) or self._rows.get(part) or self._paint(part, width, theme)
            )
            for part in parts
        )

    def rows(self, parts: Iterable[_Part], width: int, theme: Theme) -> list[Row]:
        return list(chain.from_iterable(self.each(parts, width, theme)))
