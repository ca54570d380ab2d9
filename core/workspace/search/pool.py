"""Sharing a large grep among processes. Threads would gain nothing, since each file needs the GIL."""

import os
import pickle
import socket
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain

from greenroom.core.children import python_environment, start_module
from greenroom.core.secrets.masks import Masks
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.search.corpus import Corpus, Shelf
from greenroom.core.workspace.search.grep import Done, Finding, Grep, Query, Share

_HELPER = "greenroom.core.workspace.search.worker"
_LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"}
"""Getting a cache's memory a small page at a time takes about as long as reading the files."""
_CACHED_BYTES = 256 * MIB
"""For this process, and as much again for all its helpers."""
_MOST_PROCESSES = 4
_WORTH_SHARING = 4_000
"""This process reads fewer files before a helper has started."""
_WARMING_DELAY = 0.1
"""The request to the model goes first."""
_HANDFUL = 200
"""How many unread files a helper takes at a time."""
_PATIENCE = 1.0
"""How long a search waits for a helper that is busy with another."""


class _Helper:
    def __init__(self, root: str, masks: Masks, room: int) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = start_module(
                _HELPER, channel=theirs.fileno(), environment=python_environment() | _LARGE_PAGES
            )
        threading.Thread(target=self._process.wait, name="grep helper", daemon=True).start()
        self._answers = self._channel.makefile("rb")
        self._thread = ThreadPoolExecutor(1, "grep")
        self._thread.submit(self._channel.sendall, pickle.dumps((root, masks, room)))

    def take_part(self, query: Query, shares: Iterable[Share], done: Done) -> Future[None]:
        """It asks for each share only when it is ready for one."""

        def work() -> None:
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # The parent does what is left undone.
                self._exchange(query)
                for share in filter(None, shares):
                    done.update(answer := self._exchange(share))
                    if len(answer) < len(share):
                        break

        return self._thread.submit(work)

    def dismiss(self) -> None:
        self._process.kill()
        for step in (self._answers.close, self._channel.close):
            self._thread.submit(step)
        self._thread.shutdown(wait=False)

    def _exchange(self, order: Query | Share) -> Done:
        self._channel.sendall(pickle.dumps(order))
        answer: Done = pickle.load(self._answers)
        return answer


class SearchPool:
    """A shelf goes to whichever process is free, and from then on to that one, which has it cached."""

    def __init__(self, root: str, masks: Masks) -> None:
        self.masks = masks
        self.corpus = Corpus(root, masks, _CACHED_BYTES)
        self._root = root
        self._vacancies = min(_cores(), _MOST_PROCESSES) - 1
        self._helpers: list[_Helper] = []
        self._owners: dict[str, _Helper | None] = {}
        """By a shelf's first path. None is this process."""
        self._lock = threading.Lock()

    def findings(self, grep: Grep, shelves: list[Shelf]) -> Iterator[Finding]:
        """In the shelves' order, whichever process made them."""
        done: Done = {}
        free = deque[tuple[int, Shelf]]()
        owned = defaultdict[_Helper | None, Share](list)
        for place, shelf in enumerate(shelves):
            first = shelf.paths[0]
            (owned[self._owners[first]] if first in self._owners else free).append((place, shelf))
        # A search that was stopped may outlast its run, and nothing would then dismiss its helpers.
        if not grep.stop.is_set() and sum(len(shelf.paths) for _, shelf in free) >= _WORTH_SHARING:
            self.hire()
        with self._lock:
            busy = {
                helper.take_part(
                    grep.query, chain([owned[helper]], self._claims(free, helper, _HANDFUL)), done
                )
                for helper in self._helpers
                if free or owned[helper]
            }
        try:
            done.update(grep.in_share(chain(owned[None], chain.from_iterable(self._claims(free, None, 1)))))
        finally:
            free.clear()
        deadline = time.monotonic() + _PATIENCE
        for place, shelf in enumerate(shelves):
            while place not in done and busy and not grep.stop.is_set():
                busy = wait(busy, 0.05).not_done
                if time.monotonic() > deadline:
                    busy = {part for part in busy if not part.cancel()}
            if grep.stop.is_set():
                raise Stopped
            yield from done[place] if place in done else grep.in_texts(self.corpus.partly_masked(shelf))

    def hire(self) -> None:
        with self._lock, suppress(OSError):
            count, self._vacancies = self._vacancies, 0
            for _ in range(count):
                self._helpers.append(_Helper(self._root, self.masks, _CACHED_BYTES // count))

    def dismiss(self) -> None:
        """A search that is under way finishes alone."""
        with self._lock:
            helpers, self._helpers, self._vacancies = self._helpers, [], 0
        for helper in helpers:
            helper.dismiss()

    def _claims(self, free: deque[tuple[int, Shelf]], owner: _Helper | None, files: int) -> Iterator[Share]:
        while free:
            share, taken = [], 0
            with suppress(IndexError):  # Several threads take from it.
                while taken < files:
                    place, shelf = free.popleft()
                    share.append((place, shelf))
                    self._owners[shelf.paths[0]] = owner
                    taken += len(shelf.paths)
            yield share


class SearchPools:
    """A crew lasts until the run ends or waits, or until a new secret outdates what it has read."""

    def __init__(self, root: str, index: FileIndex, secrets: Secrets) -> None:
        self._root, self._index, self._secrets = root, index, secrets
        self._crew: SearchPool | None = None
        self._warming: threading.Timer | None = None
        self._lock = threading.RLock()

    def current(self) -> SearchPool:
        with self._lock:
            masks = self._secrets.current()
            if not self._crew or self._crew.masks is not masks:
                self.release()
                self._crew = SearchPool(self._root, masks)
            return self._crew

    def warm(self) -> None:
        """In a large workspace, have the helpers start while the model writes its first reply."""
        self._warming = threading.Timer(_WARMING_DELAY, self._warm)
        self._warming.daemon = True
        self._warming.start()

    def release(self) -> None:
        with self._lock:
            if self._warming:
                self._warming.cancel()
            if self._crew:
                self._crew.dismiss()
            self._crew = self._warming = None

    def _warm(self) -> None:
        if len(self._index.paths()) >= _WORTH_SHARING:
            with self._lock:
                crew = self.current() if self._warming is threading.current_thread() else None
            if crew:
                crew.hire()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
