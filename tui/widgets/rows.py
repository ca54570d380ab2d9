"""The rows that a pane shows, and functions that make them from text. They are slow, so use a thread."""

import io
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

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
    """Marks a row as the continuation of a wrapped line, so that a search or a copy can cross the break."""

    gap: str = ""
    """The spaces that wrapping dropped at the break."""


class Row(NamedTuple):
    """One screen line of a pane."""

    text: Drawable | str
    target: Hashable = None
    """What Enter on this row acts on."""
    joint: Joint | None = None
    start: int = 0
    """Where its own text starts, after any bar, mark or line number."""
    end: int | None = None
    """Where its own text ends, if padding or a note follows. With 0 the whole row is decoration."""
    source: Any = None
    """The text or value that the row shows a part of, as it was written."""


Painter = Callable[[int, Theme], list[Row]]
"""Makes rows for a width. It runs in a thread, so it must hold only what no longer changes."""

BLANK = Row("")
COPY = "copy", None
"""The target of a row that copies its `source`."""
_CONSOLE = Console(file=io.StringIO())
_Part = TypeVar("_Part", bound=Hashable)


def drawn(row: Row) -> Text:
    """A row as a `Text` of its own, which the caller may change."""
    if isinstance(row.text, str):
        return Text(row.text)
    return row.text.copy()


def plain(row: Row) -> str:
    """A row's text without its styles."""
    if isinstance(row.text, str):
        return row.text
    return row.text.plain


def wrapped(text: Text, width: int) -> list[Text]:
    """Break visible text at spaces where it has any."""
    if "\n" not in text.plain and text.cell_len <= width:
        return [text]
    return list(text.wrap(_CONSOLE, max(width, 2), overflow="fold"))


def wrapped_rows(line: Text, width: int, hang: int = 0, first_width: int | None = None) -> list[Row]:
    """One line as joined rows. Those after the first are indented by `hang`."""
    text = line.plain
    first, *rest = wrapped(line, first_width or width)
    if rest and (hang or first_width):
        rest = wrapped(line[len(text) - len(text[len(first) :].lstrip()) :], width - hang)
    rows = [Row(first)]
    position = len(first)
    for part in rest:
        start = max(position, text.find(part.plain, position))
        rows.append(Row(Text.assemble(" " * hang, part), joint=Joint(text[position:start]), start=hang))
        position = start + len(part)
    return rows


def code_rows(line: Text, width: int, first_width: int | None = None) -> list[Row]:
    """A line of code as rows, which hang below its indent."""
    indent = len(line) - len(line.plain.lstrip())
    return wrapped_rows(line, width, min(indent + 2, max(0, width // 3)), first_width)


def prefixed(row: Row, prefix: Text | str, *, copied: bool = False) -> Row:
    """A row with something in front, which a selection leaves out unless it is to be `copied`."""
    start = row.start + len(prefix)
    if copied:
        start = 0
    end = row.end and row.end + len(prefix)
    return row._replace(text=Text.assemble(prefix, drawn(row)), start=start, end=end)


def paragraph(
    text: str, width: int, style: Style | str = "", *, mark: Text | str = "", target: Hashable = None
) -> list[Row]:
    """Any text as wrapped rows. The first starts with `mark`, and the others are indented to match."""
    rows = []
    prefix = mark
    for line in shown(text).split("\n"):
        for row in wrapped_rows(Text(line, style), width - len(mark)):
            rows.append(Row(Text.assemble(prefix, drawn(row)), target, row.joint, len(mark)))
            prefix = " " * len(mark)
    return rows


def clipped(rows: list[Row], most: int, width: int) -> list[Row]:
    """The first rows, with an ellipsis where more follow."""
    if len(rows) <= most:
        return rows
    last = drawn(rows[most - 1])
    last.truncate(width - 1)
    last.rstrip()
    return [*rows[: most - 1], rows[most - 1]._replace(text=last.append("…", last.spans[-1].style))]


def brief(text: str, limit: int = 200) -> str:
    """The start of any text, on one line."""
    start = " ".join(text[: limit + 1].split())
    if len(text) > limit:
        start += "…"
    return visible(start)


def spread(left: Text, right: Text, width: int, fill: Style | str = "") -> Text:
    """One row with a part at each end. The left one is cut short if they do not both fit."""
    gap = " " if right else ""
    left = left.copy()
    left.truncate(max(1, width - right.cell_len - len(gap)), overflow="ellipsis", pad=True)
    return Text.assemble(left, gap, right, style=fill)


def seconds(duration: float) -> str:
    """A duration in the unit that suits it: `40 ms`, `2.5 s` or `3 min 7 s`."""
    if duration < 0.1:
        return f"{duration * 1000:.0f} ms"
    if duration < 60:
        return f"{duration:.1f} s"
    return f"{duration // 60:.0f} min {int(duration % 60)} s"


def shift_of(old: list[Row], new: list[Row], top: int) -> int:
    """How far the rows in sight have moved, as when rows were added or dropped above them."""
    for index in range(top, min(top + 10, len(old))):
        text = old[index].text
        if len(plain(old[index])) < 2:  # Python shares such strings, so they mark no place.
            continue
        if index < len(new) and new[index].text is text:
            return 0
        if found := [at for at, row in enumerate(new) if row.text is text]:
            return found[0] - index
    return 0


def rewrapped_shift(old: list[Row], new: list[Row], top: int) -> int:
    """As `shift_of`, for the same lines wrapped at another width."""
    lines_above = sum(not row.joint for row in old[1 : top + 1])
    starts = (index for index, row in enumerate(new) if not row.joint)
    return next(islice(starts, lines_above, None), top) - top


class Memo(Generic[_Part]):
    """A cache of the rows of each part of a pane, kept from one paint to the next, so only new parts cost time."""

    def __init__(self, paint: Callable[[_Part, int, Theme], list[Row]]) -> None:
        self._paint = paint
        self._rows: dict[_Part, list[Row]] = {}
        self._made_for: tuple[int, Theme] | None = None

    def each(self, parts: Iterable[_Part], width: int, theme: Theme) -> Iterator[list[Row]]:
        """The rows of each part. A part is painted only when it is reached, and forgotten if it is not."""
        previous = self._rows
        if self._made_for != (width, theme):
            previous = {}
        self._rows = {}
        self._made_for = (width, theme)

        def rows_of(part: _Part) -> list[Row]:
            rows = self._rows.get(part) or previous.get(part)
            if not rows:
                rows = self._paint(part, width, theme)
            self._rows[part] = rows
            return rows

        return map(rows_of, parts)

    def rows(self, parts: Iterable[_Part], width: int, theme: Theme) -> list[Row]:
        return list(chain.from_iterable(self.each(parts, width, theme)))
