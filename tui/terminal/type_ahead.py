"""Delivers keys in order, each to the place where it would have gone had the user typed slowly.

Textual hands a key to whatever has the focus, before the keys ahead of it have opened or closed anything. Here a
key waits until those have been acted on, and until a command that they started has ended or shows its dialog.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump
from textual.screen import Screen
from textual.widgets import Input, TextArea

InputEvent = events.Key | events.Paste | events.AppFocus | events.AppBlur
"""A key tells Textual that the terminal has the focus, so reports of the focus must not overtake one."""

_MOVES = {"up", "down", "left", "right", "pageup", "pagedown", "home", "end", "backspace", "delete"}
_LONGEST_WAIT = 10.0
_POLL = 0.002


@dataclass(eq=False)
class KeyHold:
    """A command's claim on the keys that follow it."""

    dialog: Screen[Any] | None = None
    """Keys flow while this is open."""


_current: ContextVar[KeyHold | None] = ContextVar("hold", default=None)


class TypeAhead:
    """The queue of keys and pastes that have been read and not yet delivered."""

    def __init__(self, app: App[Any], deliver: Callable[[InputEvent], Awaitable[None]]) -> None:
        self.last_typed_at = float("-inf")
        """When a key last went to a widget, on the monotonic clock."""
        self._app = app
        self._deliver = deliver
        self._queue: deque[InputEvent] = deque()
        self._arrived = asyncio.Event()
        self._holds: set[KeyHold] = set()
        self._consent: tuple[Screen[Any], float] | None = None

    @property
    def waiting(self) -> bool:
        """Whether a command keeps keys back."""
        return any(hold.dialog not in self._app.screen_stack for hold in self._holds)

    @property
    def busy(self) -> bool:
        return bool(self._queue) or self.waiting

    def put(self, event: InputEvent) -> None:
        self._queue.append(event)
        self._arrived.set()

    async def run(self) -> None:
        while await self._arrived.wait():
            while self._queue:
                await self._take_turn(self._queue[0])
                self._queue.popleft()
            self._arrived.clear()

    # What commands say of themselves.

    def new_hold(self, *, keys_wait: bool) -> KeyHold:
        """Call this as a command is asked for, and carry the command out under `holding`."""
        hold = KeyHold()
        if keys_wait:
            self._holds.add(hold)
        return hold

    @contextmanager
    def holding(self, hold: KeyHold) -> Iterator[None]:
        _current.set(hold)
        try:
            yield
        finally:
            self._holds.discard(hold)

    def release(self) -> None:
        """The current command goes on with something long, which keys must not wait for."""
        if hold := _current.get():
            self._holds.discard(hold)

    def opening(self, dialog: Screen[Any], *, asks_consent: bool) -> None:
        """The current command is about to show this dialog."""
        if asks_consent:
            self._consent = dialog, time.monotonic()
        if hold := _current.get():
            dialog.call_after_refresh(setattr, hold, "dialog", dialog)

    def is_unseen(self, event: events.Key | events.Paste) -> bool:
        """Whether the key would answer a question that was not on the screen when it was pressed."""
        if self._consent is None:
            return False
        dialog, opened_at = self._consent
        return dialog is self._app.screen and event.time < opened_at

    # Delivery.

    async def _take_turn(self, event: InputEvent) -> None:
        await self._commands_ready()
        if self._only_edits(event):
            await self._deliver(event)
            return
        path = self._path()
        await _handled(path)
        await self._deliver(event)
        await _handled(path)

    async def _commands_ready(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT
        while self.waiting:
            if time.monotonic() > deadline:
                self._holds.clear()
            await asyncio.sleep(_POLL)

    def _only_edits(self, event: InputEvent) -> bool:
        """Whether the key leaves the focus where it is, so that the next need not wait for it."""
        in_a_field = isinstance(self._app.focused, Input | TextArea)
        if isinstance(event, events.Key):
            return event.key in _MOVES or (event.is_printable and in_a_field)
        return isinstance(event, events.Paste) and in_a_field

    def _path(self) -> list[MessagePump]:
        """Those who see a key, and the messages that it leads to, from the first to the last."""
        return [*(self._app.focused or self._app.screen).ancestors_with_self]


async def _handled(path: list[MessagePump]) -> None:
    """Return once each has dealt with the messages that it has now, or has closed."""
    deadline = time.monotonic() + _LONGEST_WAIT
    for node in path:
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if node.call_later(done.set_result, None):
            while not done.done() and node.is_running and time.monotonic() < deadline:
                await asyncio.wait([done], timeout=_POLL)
