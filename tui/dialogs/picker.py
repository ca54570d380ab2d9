"""Dialogs with a one-line field: a picker that filters a list, and a question that asks for text."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from textual import events
from textual.widget import Widget
from textual.widgets import Input

from greenroom.tui.dialogs.frame import Dialog
from greenroom.tui.keys import key_label, run_binding
from greenroom.tui.text.visible import visible
from greenroom.tui.widgets.choices import MOST_ROWS, MOVES, Choice, ChoiceList, matching

ChoiceSearch = Callable[[str], Awaitable[Sequence[Choice]]]
_FOOTER_ROWS = 2


class Picked(NamedTuple):
    """What a `Picker` is dismissed with: the chosen value, and the key that chose it."""

    value: Any
    key: str
    """`enter`, or the other key that it was picked with."""


def among(choices: Sequence[Choice]) -> ChoiceSearch:
    """A search of a fixed list."""
    return lambda query: asyncio.to_thread(matching, choices, query)


class LineInput(Input):
    """One line of text. Its keys are acted on as they come, so that a burst of them keeps its order."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(visible(value, one_line=True), placeholder)
        self.cursor_blink = False

    def replace(self, text: str, start: int, end: int) -> None:
        super().replace(visible(text, one_line=True), start, end)

    async def on_key(self, event: events.Key) -> None:
        if event.is_printable:
            return
        event.prevent_default()
        event.stop()
        screen = self.screen
        if isinstance(screen, Picker) and await screen.handle_list_key(event.key):
            return
        await run_binding(self, event.key)


class Picker(Dialog[Picked]):
    """A dialog that offers a list of choices, and searches it as the user types. A `footer` gets one line."""

    DEFAULT_CSS = """
    Picker { align: center top; }
    Picker > .box { margin-top: 3; }
    Picker .footer { height: 2; padding: 0 2; border-top: solid $border-blurred; }
    """

    def __init__(
        self,
        heading: str,
        search: ChoiceSearch,
        *,
        verb: str = "choose",
        start_at: Any = None,
        other_keys: Sequence[tuple[str, str]] = (),
        placeholder: str = "Type to search",
        on_highlight: Callable[[Any], None] = lambda value: None,
        footer: Widget | None = None,
    ) -> None:
        self._field = LineInput(placeholder=placeholder)
        self._list = ChoiceList()
        keys = [("Enter", verb), *((key_label(key), what) for key, what in other_keys), ("Esc", "close")]
        body: list[Widget] = [self._field, self._list]
        self._other_rows = 4
        if footer:
            body.append(footer.add_class("footer"))
            self._other_rows += _FOOTER_ROWS
        super().__init__(heading, keys, *body)
        self._search = search
        self._start_at = start_at
        self._highlight_callback = on_highlight
        self._picking_keys = {"enter", *(key for key, _ in other_keys)}
        self._listed_query: str | None = None
        self._searching = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._listed_query != self._field.value

    def on_mount(self) -> None:
        self.run_worker(self.update_list())

    def on_input_changed(self) -> None:
        self.run_worker(self.update_list())

    def on_resize(self) -> None:
        free_rows = self.size.height - self._other_rows
        rows = max(1, min(len(self._list.choices), MOST_ROWS, free_rows))
        self._list.styles.height = rows
        self.box.styles.margin = (max(0, min(self.size.height // 6, (free_rows - MOST_ROWS) // 2)), 0, 0, 0)

    async def update_list(self) -> None:
        """Search until the list answers what the field now holds."""
        async with self._searching:
            while self.busy:
                query = self._field.value
                choices = await self._search(query)
                if not choices:
                    choices = [Choice(None, "Nothing matches." if query else "None yet.")]
                cursor = 0
                if not query:
                    cursor = next((n for n, each in enumerate(choices) if each.value == self._start_at), 0)
                self._listed_query = query
                self._list.show(choices, cursor)
                self.on_resize()
                self._cursor_moved()

    def _cursor_moved(self) -> None:
        choice = self._list.current
        if choice and choice.value is not None and self.is_current:
            self._highlight_callback(choice.value)
            self.draw_keys()

    async def handle_list_key(self, key: str) -> bool:
        """Move in the list or pick from it, if the key does either. Returns whether it does."""
        if key not in MOVES and key not in self._picking_keys:
            return False
        await self.update_list()
        choice = self._list.current
        if key in MOVES:
            self._list.step(key)
            self._cursor_moved()
        elif choice and choice.value is not None:
            self.finish(Picked(choice.value, key))
        return True

    async def on_choice_list_clicked(self) -> None:
        await self.handle_list_key("enter")


class TextQuestion(Dialog[str]):
    """A dialog that asks for one line of text, and is dismissed with it."""

    def __init__(self, heading: str, value: str = "", *, verb: str, placeholder: str = "") -> None:
        field = LineInput(value, placeholder)
        field.styles.height = 3
        field.styles.border_bottom = ("none", "transparent")
        field.styles.padding = (1, 2)
        super().__init__(heading, [("Enter", verb), ("Esc", "cancel")], field)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.finish(message.value.strip())
