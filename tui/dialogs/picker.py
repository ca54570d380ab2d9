"""Choosing one of a list by typing a part of it, and asking for a line of text."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from textual import events
from textual.widgets import Input

from greenroom.tui.dialogs.frame import Dialog
from greenroom.tui.keys import key_label, run_binding
from greenroom.tui.text.visible import visible
from greenroom.tui.widgets.choices import MOST_ROWS, MOVES, Choice, ChoiceList, matching

Search = Callable[[str], Awaitable[Sequence[Choice]]]


class Picked(NamedTuple):
    value: Any
    key: str
    """`enter`, or the other key that it was picked with."""


def among(choices: Sequence[Choice]) -> Search:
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
        if isinstance(screen, Picker) and await screen.steer(event.key):
            return
        await run_binding(self, event.key)


class Picker(Dialog[Picked]):
    DEFAULT_CSS = """
    Picker { align: center top; }
    Picker > .box { margin-top: 3; }
    """

    def __init__(
        self,
        heading: str,
        search: Search,
        *,
        verb: str = "choose",
        start_at: Any = None,
        other_keys: Sequence[tuple[str, str]] = (),
        placeholder: str = "Type to search",
        on_highlight: Callable[[Any], None] = lambda value: None,
    ) -> None:
        self._field, self._list = LineInput(placeholder=placeholder), ChoiceList()
        keys = [("Enter", verb), *((key_label(key), what) for key, what in other_keys), ("Esc", "close")]
        super().__init__(heading, keys, self._field, self._list)
        self._search, self._start_at, self._highlighted = search, start_at, on_highlight
        self._picking = {"enter", *(key for key, _ in other_keys)}
        self._answered: str | None = None
        self._searching = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._answered != self._field.value

    def on_mount(self) -> None:
        self.run_worker(self._catch_up())

    def on_input_changed(self) -> None:
        self.run_worker(self._catch_up())

    def on_resize(self) -> None:
        spare = self.size.height - 4
        rows = max(1, min(len(self._list.choices), MOST_ROWS, spare))
        self._list.styles.height = rows
        self.box.styles.margin = (max(0, min(self.size.height // 6, (spare - MOST_ROWS) // 2)), 0, 0, 0)

    async def _catch_up(self) -> None:
        async with self._searching:
            while self.busy:
                query = self._field.value
                choices = await self._search(query) or [
                    Choice(None, "Nothing matches." if query else "None yet.")
                ]
                start = (at for at, each in enumerate(choices) if each.value == self._start_at and not query)
                self._answered = query
                self._list.show(choices, next(start, 0))
                self.on_resize()
                self._moved()

    def _moved(self) -> None:
        if (choice := self._list.current) and choice.value is not None and self.is_current:
            self._highlighted(choice.value)
            self.draw_keys()

    async def steer(self, key: str) -> bool:
        """Whether the key is one for the list."""
        if key not in MOVES and key not in self._picking:
            return False
        await self._catch_up()
        if key in MOVES:
            self._list.step(key)
            self._moved()
        elif (choice := self._list.current) and choice.value is not None:
            self.finish(Picked(choice.value, key))
        return True

    async def on_choice_list_clicked(self) -> None:
        await self.steer("enter")


class TextQuestion(Dialog[str]):
    def __init__(self, heading: str, value: str = "", *, verb: str, placeholder: str = "") -> None:
        field = LineInput(value, placeholder)
        field.styles.height, field.styles.border_bottom = 3, ("none", "transparent")
        field.styles.padding = (1, 2)
        super().__init__(heading, [("Enter", verb), ("Esc", "cancel")], field)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.finish(message.value.strip())
