"""The base of the dialogs that open unasked, and offer numbered options below a text."""

import time
from collections.abc import Callable, Hashable, Sequence

from rich.text import Text
from textual import events
from textual.timer import Timer
from textual.widget import Widget

from greenroom.core.question import option_number
from greenroom.tui.dialogs.approval import ApprovalDialog, guard
from greenroom.tui.dialogs.frame import Dialog, Result, room_on
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import Painter, Row, drawn, paragraph

Typing = events.Key | events.Paste

_PAGES = {"pageup": -1, "pagedown": 1}
_STEPS = {"up": -1, "down": 1}


class _Section(Pane, can_focus=False):
    """A part of the dialog that scrolls. `on_painted` follows each paint, and `on_open` a click on a row."""

    def __init__(
        self, painter: Callable[[], Painter], on_painted: Callable[[], None], on_open: Callable[[int], None]
    ) -> None:
        super().__init__()
        self._painter = painter
        self._after_paint = on_painted
        self._open_row = on_open

    def painter(self) -> Painter:
        return self._painter()

    def painted(self) -> None:
        self._after_paint()

    def open(self, target: Hashable) -> None:
        if isinstance(target, int):
            self._open_row(target)


class NumberedDialog(Dialog[Result]):
    """A text, and options that are chosen by their number, by the arrows and Enter, or by a click.

    It may open while the user writes a message. So nothing is chosen until they have paused, and a number counts
    only if no other character follows it at once. `last_key_at` is when they last typed. With None the dialog is
    only watched, as in a replay, and hands on every key that does not scroll it.
    """

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    NumberedDialog {
        & > .box > .section { height: 1; border: none; }
        & > .box > .options { height: 2; border-top: solid $border-blurred; }
    }
    """

    def __init__(
        self, heading: str, options: Sequence[str], *below: Widget, last_key_at: float | None
    ) -> None:
        self._text_view = _Section(self.text_painter, self.fit_sections, lambda _: None)
        self._option_view = _Section(self._options_painter, self._options_painted, self._clicked)
        self._text_view.add_class("section")
        self._option_view.add_class("section", "options")
        self._option_view.display = bool(options)
        super().__init__(heading, [], self._text_view, self._option_view, *below)
        self.watched = last_key_at is None
        self.ready = False
        """Whether a key would now be taken as a choice."""
        self._options = options
        self._guard = guard.TypingGuard(last_key_at or float("-inf"))
        self._highlighted: int | None = None
        self._text_overflows = False
        self._digits: list[events.Key] = []
        """An option's number, which waits to see if it is the start of a sentence."""
        self._digits_timer: Timer | None = None
        self._ready_timer: Timer | None = None

    # What a subclass gives.

    def text_painter(self) -> Painter:
        raise NotImplementedError

    def choose(self, number: int) -> None:
        raise NotImplementedError

    def take_typing(self, event: Typing) -> None:
        """Deal with a key or a paste that chooses no option."""
        raise NotImplementedError

    def offered_keys(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def rows_below(self) -> int:
        """The height of the widgets below the options."""
        return 0

    # Drawing.

    def on_mount(self) -> None:
        if not self.watched:
            self.call_after_refresh(self.start_guard)

    def on_resize(self) -> None:
        self.fit_sections()

    def fit_sections(self) -> None:
        """Share the height. Where both must scroll, the options get up to half."""
        room = room_on(self.size).height - 2 - self.rows_below()
        text_rows = len(self._text_view.rows)
        if self._options:
            room -= 1
            option_rows = max(1, min(len(self._option_view.rows), max(room // 2, room - text_rows)))
            self._option_view.styles.height = 1 + option_rows
            room -= option_rows
        self._text_view.styles.height = max(1, min(text_rows, room))
        self._text_overflows = text_rows > room
        self.draw_keys()

    def draw_keys(self) -> None:
        self._keys = []
        if not self.watched:
            self._keys = self.offered_keys()
        if self._text_overflows:
            self._keys.insert(max(0, len(self._keys) - 1), ("PgDn", "more"))
        super().draw_keys()

    def option_keys(self) -> list[tuple[str, str]]:
        """The hints for choosing, once that works."""
        if not self.ready or not self._options:
            return []
        if self._highlighted is not None:
            return [("Enter", "choose")]
        return [("↑ ↓", "or a number chooses")]

    def repaint_text(self) -> None:
        self._text_view.changed()

    def highlight(self, number: int | None) -> None:
        self._highlighted = number
        self._option_view.changed()
        self.draw_keys()

    def _options_painter(self) -> Painter:
        options = self._options
        highlighted = self._highlighted
        active = self.ready or self.watched
        return lambda width, theme: _option_rows(options, highlighted, active, width, theme)

    def _options_painted(self) -> None:
        self.fit_sections()
        rows = self._option_view.rows
        lit = [index for index, row in enumerate(rows) if row.target == self._highlighted]
        if lit:
            self._option_view.go_to(lit[-1])
            self._option_view.go_to(lit[0])

    # Telling choices from typing.

    def start_guard(self) -> None:
        self._guard.shown(time.monotonic())
        self._update_readiness()

    def readiness_changed(self) -> None:
        self._option_view.changed()
        self.draw_keys()

    def _update_readiness(self) -> None:
        if self._ready_timer:
            self._ready_timer.stop()
        wait = self._guard.ready_at - time.monotonic()
        if wait > 0:
            self._ready_timer = self.set_timer(min(wait, guard.GRACE) + 0.005, self._update_readiness)
        if self.ready != (wait <= 0):
            self.ready = wait <= 0
            self.readiness_changed()

    def is_early(self, event: Typing) -> bool:
        """Whether the user cannot have meant it for the dialog."""
        return event.time < self._guard.ready_at

    def forward_to_prompt(self, event: Typing) -> None:
        self.app.post_message(ApprovalDialog.Typed(event))
        if not self.watched:
            self._guard.typed(event.time)
            self._update_readiness()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if not self.watched and self.focused is None:
            self._typed(event)

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        key = event.key
        if key in _PAGES:
            self._text_view.action_page(_PAGES[key])
        elif self.watched:
            self.forward_to_prompt(event)
        elif key in _STEPS:
            self._step(_STEPS[key])
        elif self.is_early(event):
            if event.is_printable or self._guard.is_typing(event.time):
                self._typed(event)
        elif key == "enter":
            self._choose_highlighted()
        elif number := self._number_with(event):
            self._digits = [*self._take_digits(), event]
            self._digits_timer = self.set_timer(2 * guard.HOLD, self._choose_highlighted)
            self.highlight(number)
        elif event.is_printable or key in ("backspace", "tab"):
            self._typed(event)

    def _number_with(self, event: events.Key) -> int | None:
        """The option that this key and the waiting digits name, if any."""
        typed = "".join(key.key for key in (*self._digits, event))
        return option_number(self._options, typed)

    def _take_digits(self) -> list[events.Key]:
        if self._digits_timer:
            self._digits_timer.stop()
        digits = self._digits
        self._digits = []
        return digits

    def _typed(self, event: Typing) -> None:
        """The user is writing, so the waiting digits were the start of that, and go first."""
        self.highlight(None)
        for each in (*self._take_digits(), event):
            self.take_typing(each)

    def _step(self, step: int) -> None:
        self._take_digits()
        count = len(self._options)
        if not count:
            self._text_view.action_move(step)
        elif self._highlighted is not None:
            self.highlight((self._highlighted - 1 + step) % count + 1)
        elif step > 0:
            self.highlight(1)
        else:
            self.highlight(count)

    def _choose_highlighted(self) -> None:
        if self._highlighted is not None:
            self._chosen(self._highlighted)

    def _clicked(self, number: int) -> None:
        if self.ready:
            self._chosen(number)

    def _chosen(self, number: int) -> None:
        self._take_digits()
        if self.is_current:
            self.choose(number)

    def action_close(self) -> None:
        if not self.watched:
            self._take_digits()
            self.finish(None)


def _option_rows(
    options: Sequence[str], highlighted: int | None, active: bool, width: int, theme: Theme
) -> list[Row]:
    digits = len(str(len(options)))
    number_style = theme.style("muted")
    if active:
        number_style = theme.style("primary", bold=True)
    rows = []
    for number, option in enumerate(options, 1):
        pointer = " "
        fill = theme.style()
        if number == highlighted:
            pointer = "›"
            fill = theme.selected
        mark = Text.assemble((f"{pointer} {number:>{digits}}  ", number_style))
        for row in paragraph(option, width, mark=mark, target=number):
            rows.append(row._replace(text=Text.assemble(drawn(row), style=fill)))
    return rows
