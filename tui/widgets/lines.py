"""A scrolling view of any number of lines, and functions that wrap a long line into rows."""

from collections.abc import Sequence
from typing import Any, ClassVar

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from greenroom.tui.theming import Theme, theme_of


class LinesView(ScrollView, can_focus=True):
    """The base class of scrolling views. It styles only the lines on screen, so their number does not matter.

    A subclass implements `line`, and calls `show_lines` whenever its lines change.
    """

    DEFAULT_CSS = """
    LinesView { scrollbar-size: 1 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home", "edge(False)", "Top", show=False),
        Binding("end", "edge(True)", "End", show=False),
    ]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._strips: LRUCache[int, Strip] = LRUCache(200)

    @property
    def palette(self) -> Theme:
        return theme_of(self.app)

    def line(self, index: int) -> Text:
        """One line, already made visible and free of tabs. Its own `style` fills the rest of the row."""
        raise NotImplementedError

    def show_lines(self, count: int) -> None:
        """Set the number of lines, and redraw."""
        self.virtual_size = Size(0, count)
        self.redraw()

    def redraw(self) -> None:
        """Call `line` again for the lines on screen."""
        self._strips.clear()
        self.refresh()

    def theme_changed(self) -> None:
        """Override this to restyle lines that were styled ahead of time."""
        self.redraw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.theme_changed())

    def on_unmount(self) -> None:
        """The signal would keep the view, and all that it shows, until the theme next changes."""
        self.app.theme_changed_signal.unsubscribe(self)

    def watch_show_vertical_scrollbar(self, shown: bool) -> None:
        """Textual moves the bar only while it shows, so one that appears late would start at the top."""
        if shown:
            self.vertical_scrollbar.position = self.scroll_y

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        index = self.scroll_offset.y + y
        if index >= self.virtual_size.height:
            return Strip.blank(width, self.rich_style)
        strip = self._strips.get(index)
        if strip is None:
            strip = self._strip(self.line(index))
            self._strips[index] = strip
        return strip.crop_extend(0, width, next(iter(strip)).style)

    def _strip(self, text: Text) -> Strip:
        """The first segment is empty, and carries the style that fills the row."""
        fill = text.style
        if isinstance(fill, str):
            fill = Style.parse(fill)
        base = self.rich_style + fill
        return Strip([Segment("", base), *Segment.apply_style(text.render(self.app.console), base)])

    def action_move(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_y + rows, animate=False)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.scrollable_content_region.height - 1))

    def action_edge(self, end: bool) -> None:
        self.scroll_to(y=self.max_scroll_y if end else 0, animate=False, force=True)


def wrap_points(text: str, width: int) -> Sequence[int]:
    """Where each row starts when a line is cut into rows of `width` cells, with nothing dropped."""
    width = max(width, 2)
    points = [0]
    while True:
        start = points[-1]
        row = text[start : start + width]
        if not row.isascii() and cell_len(row) > width:
            row = chop_cells(row, width)[0] or row[0]
        if start + len(row) >= len(text):
            return points
        # Break after a space, if the last third of the row has one.
        space = row.rfind(" ", len(row) * 2 // 3)
        if space >= 0:
            points.append(start + space + 1)
        else:
            points.append(start + len(row))


def wrapped_row(text: Text, points: Sequence[int], row: int) -> Text:
    """One of the rows that `wrap_points` found, or an empty one past them."""
    if row >= len(points):
        return Text()
    if len(points) == 1:
        return text
    if row == len(points) - 1:
        return text[points[row] :]
    return text[points[row] : points[row + 1]]
