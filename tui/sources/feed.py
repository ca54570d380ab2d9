"""The queue of updates from a source to the screen."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import NamedTuple

from greenroom.core.events import Entry
from greenroom.core.service.updates import FilesMoved, GitStatus, MessageReturned, SessionStatus
from greenroom.tui.widgets.toast import Level

_FRAME = 1 / 60
_LONGEST_FRAME = 0.15
_REST = 6
"""The screen waits this many times as long as it drew, since it shares the interpreter with the engine."""
_SLICE = 0.004
"""Seconds for which updates may hold the screen's loop before keys get their turn."""
_BATCH = 50


class PageStart(NamedTuple):
    """The panes start afresh. The entries that they are to show follow, and then `PageEnd`."""

    keep_place: bool


class PageEnd(NamedTuple):
    """All entries of a page have come."""

    start: int | None
    """The first entry shown, if the log has earlier ones."""


class ShowToast(NamedTuple):
    """Words to show for a few seconds."""

    text: str
    level: Level


class ShowNote(NamedTuple):
    """Words to add to the conversation pane. They are not in the log."""

    text: str
    level: Level


class PlaybackStatus(NamedTuple):
    """What a replay shows of itself."""

    banner: str
    session_name: str


Update = (
    Entry
    | PageStart
    | PageEnd
    | SessionStatus
    | PlaybackStatus
    | ShowToast
    | ShowNote
    | MessageReturned
    | FilesMoved
    | GitStatus
)


class Feed:
    """Carries updates to the screen, in order and in batches.

    Make it on the screen's loop. Any thread may write to it.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[Update] = deque()
        self._arrived = asyncio.Event()
        self._woken = False

    @property
    def empty(self) -> bool:
        return not self._waiting

    @property
    def behind(self) -> bool:
        """Whether more waits than one batch would take."""
        return len(self._waiting) > _BATCH

    def add(self, *updates: Update) -> None:
        self._waiting.extend(updates)
        if not self._woken:
            self._woken = True
            self._loop.call_soon_threadsafe(self._arrived.set)

    def reset(self, entries: Sequence[Entry], *, start: int | None = None, keep_place: bool = False) -> None:
        """Show these entries in place of all others. `start` says that the log has more before that one."""
        self.add(PageStart(keep_place), *entries, PageEnd(start))

    def say(self, text: str, level: Level = "info") -> None:
        """Show a toast."""
        self.add(ShowToast(text, level))

    def note(self, text: str, level: Level = "info") -> None:
        """Add a note to the conversation."""
        self.add(ShowNote(text, level))

    def files_moved(self) -> None:
        self.add(FilesMoved())

    async def batches(self, *, paced: bool) -> AsyncIterator[Iterator[Update]]:
        """At most one batch a frame. A backlog comes in slices, with the loop free between them."""
        pace = _Pace()
        while True:
            await self._arrived.wait()
            self._arrived.clear()
            self._woken = False
            yield self._slice()
            while self.behind:
                await asyncio.sleep(0.001)
                yield self._slice()
            if self._waiting:
                self._arrived.set()
            if paced:
                await pace.rest()
            else:
                await asyncio.sleep(0)

    def _slice(self) -> Iterator[Update]:
        end = time.monotonic() + _SLICE
        while self._waiting and time.monotonic() < end:
            yield self._waiting.popleft()


class _Pace:
    """Makes the screen rest in proportion to its thread's CPU time, since most of a batch's drawing comes later."""

    def __init__(self) -> None:
        self._owed = 0.0
        self._clock = time.monotonic()
        self._cpu = time.thread_time()

    async def rest(self) -> None:
        end = time.monotonic() + _LONGEST_FRAME
        self._update_owed()
        wait = _FRAME
        while wait > 0:
            await asyncio.sleep(wait)
            self._update_owed()
            wait = min(self._owed, end - time.monotonic())

    def _update_owed(self) -> None:
        clock = time.monotonic()
        cpu = time.thread_time()
        owed = self._owed + _REST * (cpu - self._cpu) - (clock - self._clock)
        self._owed = min(max(0, owed), _LONGEST_FRAME)
        self._clock = clock
        self._cpu = cpu
