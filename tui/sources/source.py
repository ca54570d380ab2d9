"""Where the workbench gets what it shows: the live engine, or a recording."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from greenroom.core.events import Entry, Event

Level = Literal["info", "warning", "error"]

_FRAME = 1 / 60
_LONGEST_FRAME = 0.15
_REST = 6
"""The screen waits this many times as long as it drew, since it shares the interpreter with the engine."""
_SLICE = 0.004
"""Seconds for which updates may hold the screen's loop before keys get their turn."""


class Reset(NamedTuple):
    """The panes start afresh. The entries that they are to show follow, and then `Loaded`."""

    keep_place: bool


class Loaded(NamedTuple):
    start: int | None
    """The first entry shown, if the log has earlier ones."""


class Facts(NamedTuple):
    """Fields of `Status` that changed."""

    fields: dict[str, Any]


class Said(NamedTuple):
    text: str
    level: Level
    lasting: bool


class Unheard(NamedTuple):
    """A message that no model will read. It returns to the prompt."""

    text: str


class FilesMoved(NamedTuple):
    """Files came or went in the workspace."""


Update = Entry | Reset | Loaded | Facts | Said | Unheard | FilesMoved


class Feed:
    """Carries updates to the screen, in order and in batches. Make it on the screen's loop; any thread
    may write to it."""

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
        return len(self._waiting) > 50

    def add(self, entry: Entry) -> None:
        self._put(entry)

    def reset(self, entries: Sequence[Entry], *, start: int | None = None, keep_place: bool = False) -> None:
        """Show these entries in place of all others. `start` says that the log has more before that one."""
        self._put(Reset(keep_place), *entries, Loaded(start))

    def status(self, **fields: Any) -> None:
        self._put(Facts(fields))

    def say(self, text: str, level: Level = "info", *, lasting: bool = False) -> None:
        """Show a toast, or with `lasting` a note in the conversation."""
        self._put(Said(text, level, lasting))

    def give_back(self, text: str) -> None:
        self._put(Unheard(text))

    def files_moved(self) -> None:
        self._put(FilesMoved())

    def _put(self, *updates: Update) -> None:
        self._waiting.extend(updates)
        if not self._woken:
            self._woken = True
            self._loop.call_soon_threadsafe(self._arrived.set)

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
            await (pace.rest() if paced else asyncio.sleep(0))

    def _slice(self) -> Iterator[Update]:
        end = time.monotonic() + _SLICE
        while self._waiting and time.monotonic() < end:
            yield self._waiting.popleft()


class _Pace:
    """Counts all that the screen's thread does, since most of a batch's drawing comes later."""

    def __init__(self) -> None:
        self._owed = 0.0
        self._counted = time.monotonic(), time.thread_time()

    async def rest(self) -> None:
        end, wait = time.monotonic() + _LONGEST_FRAME, _FRAME
        self._count()
        while wait > 0:
            await asyncio.sleep(wait)
            wait = min(self._count(), end - time.monotonic())

    def _count(self) -> float:
        (then, used), self._counted = self._counted, (time.monotonic(), time.thread_time())
        earned = self._counted[0] - then - _REST * (self._counted[1] - used)
        self._owed = min(max(0, self._owed - earned), _LONGEST_FRAME)
        return self._owed


class SourceKey(NamedTuple):
    """A key of the source's own, such as a recording's pause."""

    keys: tuple[str, ...]
    help: str
    callback: Callable[[], object]


class Source:
    """A source with nothing to show. Its methods are called on the screen's loop, and must not block it."""

    root: Path = Path()
    bindings: Sequence[SourceKey] = ()
    live = False
    """Whether it takes messages and decisions."""
    draft = ""
    """Fills the prompt at the start, without being sent."""
    starts_empty = False
    """Whether it is known, before anything is loaded, that a new session begins."""

    def start(self, feed: Feed) -> None:
        """Begin to write to the feed. This is called once the screen is drawn."""

    def now(self) -> float:
        """The time on the clock of the entries."""
        return time.time()

    def mask(self, text: str) -> str:
        """The text without the secrets that are known. Any thread may call this."""
        return text

    async def entries(self, *kinds: type[Event], after: int = 0, before: int | None = None) -> list[Entry]:
        """Read from the log what the panes do not hold, such as a call's result."""
        return []

    async def show_earlier(self) -> None:
        """Reset the feed to a longer part of the log. Asked only after a reset that had a `start`."""

    async def children(self, folder: str) -> list[tuple[str, bool]]:
        """The names in a folder, each with whether it is a folder. Files that the entries name are added."""
        return []

    async def find_files(self, query: str, limit: int) -> Sequence[str]:
        """The paths that best match what follows an `@`."""
        return []

    async def preview(self, path: str) -> str | None:
        """A file's text, or None where the files are not at hand."""
        return None

    async def aclose(self) -> None:
        """Stop writing to the feed, and release everything."""
