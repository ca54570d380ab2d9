"""What all panes share: rows painted in a thread, a cursor, search, and a border that names the keys."""

import asyncio
import time
from collections.abc import Hashable
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip

from greenroom.core.events import Entry
from greenroom.tui.keys import hints, keymap_of, pressed, run_binding
from greenroom.tui.messages import ActionRequested, EarlierEntriesRequested
from greenroom.tui.text.visible import visible
from greenroom.tui.textual_private import set_virtual_size
from greenroom.tui.widgets.rows import BLANK, COPY, Painter, Row, drawn, paragraph, rewrapped_shift, shift_of
from greenroom.tui.widgets.search import RowSearch
from greenroom.tui.widgets.selection import SelectableRows

_PACE = 1 / 30
_LONGEST_SOUGHT = 200


class Pane(SelectableRows):
    """A subclass keeps its state in `take`, calls `changed`, and gives a `painter` of that state."""

    DEFAULT_CSS = """
    Pane {
        border: round $border-blurred;
        border-title-color: $text-muted;
        padding-left: 1;
        overflow: hidden auto;
        scrollbar-gutter: stable;
        &:focus { border: round $primary; border-title-color: $primary; }
        &:focus:nocolor { border: heavy $primary; }
    }
    """
    TITLE: ClassVar[str] = ""
    EMPTY: ClassVar[str] = ""
    GROUP: ClassVar[str] = "Any pane"
    """The group of keys that it has beside those of any pane."""
    HINTS: ClassVar[tuple[tuple[str, str], ...]] = ()
    FOLLOWS: ClassVar[bool] = False
    """Whether it stays at its end as rows are added, until the user scrolls away."""

    def __init__(self) -> None:
        super().__init__()
        self.cursor = 0
        self.following = self.FOLLOWS
        self.searching = False
        self.held = False
        """Set while the log is read afresh, so that no half state is painted."""
        self._base: Style | None = None
        self._sought, self._search = "", RowSearch()
        self._turn_at_rows = asyncio.Lock()
        """Keeps the rows from changing under a search of them."""
        self._stale = True
        self._painting: asyncio.Task[None] | None = None
        self._painted_at = 0.0
        self._pause = 0.0
        self._rows_width = 0
        self._borders: tuple[Text, Text] | None = None
        self.clear()

    def clear(self) -> None:
        """Set the state to that of an empty log."""

    def take(self, entry: Entry) -> None:
        """Bring the state up to date. This runs on the screen's loop, so it must be cheap."""

    def painter(self) -> Painter:
        raise NotImplementedError

    def detail(self) -> str:
        """What follows the name in the title."""
        return ""

    def painted(self) -> None:
        """New rows are in place."""

    def open(self, target: Hashable) -> None:
        """Act on the target of the row under the cursor."""

    @property
    def row_at_cursor(self) -> Row:
        return self.rows[self.cursor] if self.rows else BLANK

    # Painting.

    @property
    def busy(self) -> bool:
        return self._is_painting() or self._turn_at_rows.locked()

    def _is_painting(self) -> bool:
        # From Python 3.12, Textual starts tasks eagerly, so one can be done before it is even stored.
        return self._painting is not None and not self._painting.done()

    def changed(self) -> None:
        self._stale = True
        if not self._is_painting() and self.is_mounted and not self.held:
            self._painting = asyncio.create_task(self._paint())

    async def _paint(self) -> None:
        try:
            while self._stale and not (self.held or self.selecting) and (width := self._room()) > 0:
                # A slow painter gets at most half the time, since it shares the interpreter with the keys.
                await asyncio.sleep(max(0, self._painted_at + self._pause - time.monotonic()))
                width = self._room()  # It may have been resized during the pause.
                if self.held or width <= 0:
                    break
                self._stale, began, theme = False, time.monotonic(), self.palette
                painted = await asyncio.to_thread(self.painter(), width, theme)
                rows = painted or paragraph(self.EMPTY, width, theme.style("muted"))
                async with self._turn_at_rows:
                    self._search = await self._searched(rows)
                    if self.is_attached:
                        self._show(rows, width)
                self._painted_at = time.monotonic()
                self._pause = 0
                if painted and not self.app.is_headless:
                    self._pause = min(0.5, max(_PACE, self._painted_at - began))
        except Exception as error:
            self.call_later(_raise, error)

    def _room(self) -> int:
        """The scroll bar's column is always kept, and one more beside it once the bar is there."""
        return self.size.width - 1 - self.show_vertical_scrollbar

    def watch_show_vertical_scrollbar(self, shown: bool) -> None:
        super().watch_show_vertical_scrollbar(shown)
        self.changed()

    def _show(self, rows: list[Row], width: int) -> None:
        following, top = self.following, self.scroll_offset.y
        find_shift = shift_of if width == self._rows_width else rewrapped_shift
        shift = 0 if following else find_shift(self.rows, rows, top)
        self._rows_width = width
        if not self.selecting:
            self.clear_selection()
        old, old_cursor, self.rows = self.rows, self.cursor, rows
        self.cursor = max(0, len(rows) - 1 if following else min(self.cursor + shift, len(rows) - 1))
        set_virtual_size(self, Size(0, len(rows)))
        for index in list(self._strips.keys()):
            same = index < min(len(old), len(rows)) and old[index].text is rows[index].text
            if not same or index in (old_cursor, self.cursor):
                self._strips.discard(index)
        self.refresh()
        self.scroll_to(y=self.max_scroll_y if following else top + shift, animate=False, force=True)
        self.following = following
        self.painted()
        self.draw_border()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = super().rich_style
        return super().render_lines(crop)

    @property
    def rich_style(self) -> Style:
        """Textual works this out anew each time, and it is asked for on each row."""
        return self._base or super().rich_style

    def line(self, index: int) -> Text:
        text = drawn(self.rows[index])
        if self.has_cursor and index == self.cursor:
            text.style = self.palette.selected
            text.stylize(text.style)
        for start, end in self._search.spans(index):
            text.stylize(self.palette.style("accent", reverse=True), start, end)
        self.mark_selection(text, index)
        return text

    def draw_border(self) -> None:
        theme, keymap = self.palette, keymap_of(self.app)
        title = Text.assemble((self.TITLE, "bold"))
        if detail := self.detail():
            title.append(f"{' · ' if self.TITLE else ''}{detail}")
        if self.searching or self._sought:
            room = max(4, self.outer_size.width - 30)
            end = self._sought if len(self._sought) <= room else f"…{self._sought[-room:]}"
            typed = f"/{visible(end, one_line=True)}{'▏' if self.searching else ''}"
            foot = hints(theme, (typed, f"{len(self._search.found):,} found"))
            if not self.searching:
                foot += Text("  ") + hints(theme, (keymap.label("next_match"), "next"))
        elif self.has_focus:
            pairs = [(keymap.label(name), what) for name, what in self.HINTS]
            while pairs and hints(theme, *pairs).cell_len > self.outer_size.width - 6:
                pairs.pop()
            foot = hints(theme, *pairs)
        elif self.FOLLOWS and not self.following and self.scroll_y < self.max_scroll_y:
            foot = Text("↓ more", theme.style("accent"))
            foot.apply_meta({"to_end": True})
        else:
            foot = Text()
        if self._borders != (title, foot):
            self._borders = title, foot
            self.border_title, self.border_subtitle = title, foot or None

    def on_mount(self) -> None:
        self.draw_border()

    def on_resize(self) -> None:
        self.draw_border()
        self.changed()

    def theme_changed(self) -> None:
        self.redraw()
        self.changed()

    def watch_has_focus(self, focused: bool) -> None:
        super().watch_has_focus(focused)
        if focused:
            top = self.scroll_offset.y
            in_sight = max(top, min(self.cursor, top + self.size.height - 1))
            self.cursor = max(0, min(in_sight, len(self.rows) - 1))
        elif self.app.app_focus and self.screen.is_current:
            self.end_search()
        self.redraw()
        self.draw_border()

    # Moving.

    @property
    def has_cursor(self) -> bool:
        return self.has_focus

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.following = self.FOLLOWS and new_value >= self.max_scroll_y
        if self.FOLLOWS and new_value == 0 and not self.following:
            self.post_message(EarlierEntriesRequested())

    def go_to(self, index: int, margin: int = 0) -> None:
        """Put the cursor on a row, and bring it into sight."""
        self.cursor = max(0, min(index, len(self.rows) - 1))
        height = self.size.height
        margin = min(margin, (height - 1) // 2)
        top = min(self.cursor - margin, max(self.scroll_offset.y, self.cursor + margin - height + 1))
        self.scroll_to(y=top, animate=False, force=True)
        self.following = self.FOLLOWS and self.cursor == len(self.rows) - 1
        if self.FOLLOWS and self.cursor == 0:
            self.post_message(EarlierEntriesRequested())
        self.redraw()

    def action_move(self, rows: int) -> None:
        if self.has_cursor:
            self.go_to(self.cursor + rows, margin=1)
        else:
            super().action_move(rows)
            if self.FOLLOWS and rows < 0 and self.scroll_y == 0:
                self.post_message(EarlierEntriesRequested())
            self.draw_border()

    def action_edge(self, end: bool) -> None:
        self.go_to(len(self.rows) if end else 0)

    def clicked(self, event: events.Click) -> None:
        if "to_end" in event.style.meta:
            self.action_edge(end=True)
            self.draw_border()
            return
        if (offset := event.get_content_offset(self)) is not None:
            self.go_to(self.scroll_offset.y + offset.y)
            if self.row_at_cursor.target == COPY:
                self.action_copy()
                return
        self.screen.set_focus(self, scroll_visible=False)
        if offset is not None:
            self.action_open()

    def selection_ended(self) -> None:
        if self._stale:
            self.changed()

    # Keys.

    async def on_key(self, event: events.Key) -> None:
        """Keys are acted on here, not through bindings, so that those of one burst keep their order."""
        keymap, key = keymap_of(self.app), pressed(event)
        self.clear_selection()
        if self.searching:
            await self._type(event)
        elif name := keymap.action(self.GROUP, key) or keymap.action("Any pane", key):
            if not await self.app.run_action(name, self):
                self.post_message(ActionRequested(name))
        elif not await run_binding(self, event.key):
            return
        event.stop()

    def action_open(self) -> None:
        target = self.row_at_cursor.target
        if target == COPY:
            self.action_copy()
        elif target is not None:
            self.open(target)

    def refold(self, target: Hashable) -> None:
        """A branch was folded or unfolded. The cursor goes to its head, which stays."""
        self.go_to(next(index for index, row in enumerate(self.rows) if row.target == target))
        self.changed()

    # Search.

    @property
    def _onward(self) -> int:
        """A log is searched from its newest row back."""
        return -1 if self.FOLLOWS else 1

    def action_search(self) -> None:
        self.end_search()
        self.searching = True
        self.draw_border()

    def end_search(self) -> bool:
        """Whether there was one."""
        active = self.searching or bool(self._sought)
        self.searching, self._sought, self._search = False, "", RowSearch()
        self.redraw()
        self.draw_border()
        return active

    def action_next_match(self) -> None:
        self._find(self.cursor + self._onward, self._onward)

    def action_previous_match(self) -> None:
        self._find(self.cursor - self._onward, -self._onward)

    async def on_paste(self, event: events.Paste) -> None:
        if self.searching:
            event.stop()
            await self._seek(self._sought + event.text.strip().partition("\n")[0].rstrip())

    async def _type(self, event: events.Key) -> None:
        if event.key == "enter":
            self.searching = False
            self.draw_border()
        elif event.key == "backspace":
            await self._seek(self._sought[:-1])
        elif event.is_printable and event.character:
            await self._seek(self._sought + event.character)

    async def _seek(self, text: str) -> None:
        """The pane's later keys wait for this, and the rest of the screen does not."""
        self._sought = text[:_LONGEST_SOUGHT]
        self.draw_border()
        async with self._turn_at_rows:
            self._search = await self._searched(self.rows)
        self._find(self.cursor, self._onward)
        self.redraw()
        self.draw_border()

    async def _searched(self, rows: list[Row]) -> RowSearch:
        search = await asyncio.to_thread(RowSearch, self._sought, rows) if self._sought else RowSearch()
        return search if self._sought else RowSearch()

    def _find(self, start: int, step: int) -> None:
        if (index := self._search.nearest(start, step)) is not None:
            self.go_to(index, margin=3)


def _raise(error: Exception) -> None:
    raise error
