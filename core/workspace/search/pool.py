"""Spreading a large grep over worker processes. Threads would gain nothing, since each file needs the GIL."""

import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain

from greenroom.core.secrets.masks import Masks
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workers.channel import ChannelClosed
from greenroom.core.workers.parent import WorkerProcess
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.search.corpus import Corpus, FileBatch
from greenroom.core.workspace.search.grep import BatchResults, FileResult, Grep, GrepQuery, NumberedBatch

WORKER_MODULE = "greenroom.core.workspace.search.worker"
_CACHE_BYTES = 256 * MIB
"""For this process, and as much again for all its workers."""
_MAX_WORKERS = 3
_MIN_FILES_FOR_WORKERS = 4_000
"""This process would have read fewer before a worker had started."""
_WARMING_DELAY = 0.1
"""The request to the model goes first."""
_FILES_PER_CLAIM = 200
"""How many unread files a worker takes at a time."""
_BUSY_WORKER_SECONDS = 1.0
"""How long a search waits for a worker that is busy with another."""


class SearchWorker:
    """A worker process, and the thread that talks to it for one search after another."""

    def __init__(self, root: str, masks: Masks, cache_bytes: int) -> None:
        self.process = WorkerProcess(WORKER_MODULE)
        self._thread = ThreadPoolExecutor(1, "grep")
        self._thread.submit(self.process.channel.send, (root, masks, cache_bytes))

    def search(
        self, query: GrepQuery, claims: Iterable[list[NumberedBatch]], results: BatchResults
    ) -> Future[None]:
        """Add to `results` in the background. Each claim is taken only when the worker is ready for it."""

        def work() -> None:
            with suppress(ChannelClosed):  # The parent searches whatever is left.
                self.process.channel.request(query)
                for batches in claims:
                    if not batches:
                        continue
                    answer: BatchResults = self.process.channel.request(batches)
                    results.update(answer)
                    if len(answer) < len(batches):
                        break

        return self._thread.submit(work)

    def stop(self) -> None:
        self.process.stop()
        self._thread.shutdown(wait=False)


class SearchPool:
    """This process's cache of files, and the workers that hold the rest, for one set of masks.

    A batch of files goes to whichever process is free first, and from then on to that one, which has it cached.
    """

    def __init__(self, root: str, masks: Masks) -> None:
        self.masks = masks
        self.corpus = Corpus(root, masks, _CACHE_BYTES)
        self.workers: list[SearchWorker] = []
        self.owners: dict[str, SearchWorker | None] = {}
        """The process that has cached each batch, by the batch's first path. None is this process."""
        self._root = root
        self._may_start_workers = True
        self._lock = threading.Lock()

    def search(self, grep: Grep, batches: list[FileBatch]) -> Iterator[FileResult]:
        """The results in the batches' order, whichever process found them."""
        results: BatchResults = {}
        running = self._distribute(grep, batches, results)
        deadline = time.monotonic() + _BUSY_WORKER_SECONDS
        for position, batch in enumerate(batches):
            while position not in results and running and not grep.stop.is_set():
                running = wait(running, 0.05).not_done
                if time.monotonic() > deadline:
                    # Only a job that is still queued behind another search can be cancelled.
                    running = {job for job in running if not job.cancel()}
            if grep.stop.is_set():
                raise Stopped
            if position in results:
                yield from results[position]
            else:
                yield from grep.search_texts(self.corpus.partly_masked(batch))

    def start_workers(self) -> None:
        """Start one for each further core. Only the first call does anything."""
        with self._lock, suppress(OSError):
            if not self._may_start_workers:
                return
            self._may_start_workers = False
            count = min(usable_cores() - 1, _MAX_WORKERS)
            for _ in range(count):
                self.workers.append(SearchWorker(self._root, self.masks, _CACHE_BYTES // count))

    def stop_workers(self) -> None:
        """A search that is under way finishes in this process."""
        with self._lock:
            self._may_start_workers = False
            while self.workers:
                self.workers.pop().stop()

    def _distribute(self, grep: Grep, batches: list[FileBatch], results: BatchResults) -> set[Future[None]]:
        """Set the workers going, and search this process's part. Returns the workers' jobs."""
        unclaimed = deque[NumberedBatch]()
        owned = defaultdict[SearchWorker | None, list[NumberedBatch]](list)
        for position, batch in enumerate(batches):
            if batch.paths[0] in self.owners:
                owned[self.owners[batch.paths[0]]].append((position, batch))
            else:
                unclaimed.append((position, batch))

        unread_files = sum(len(batch.paths) for _, batch in unclaimed)
        # A search that was stopped may outlast its run, and nothing would then stop its workers.
        if unread_files >= _MIN_FILES_FOR_WORKERS and not grep.stop.is_set():
            self.start_workers()
        jobs = set()
        with self._lock:
            for worker in self.workers:
                if unclaimed or owned[worker]:
                    claims = chain([owned[worker]], self._claims(unclaimed, worker, _FILES_PER_CLAIM))
                    jobs.add(worker.search(grep.query, claims, results))
        try:
            own_claims = chain.from_iterable(self._claims(unclaimed, None, 1))
            results.update(grep.search_batches(chain(owned[None], own_claims)))
        finally:
            unclaimed.clear()
        return jobs

    def _claims(
        self, unclaimed: deque[NumberedBatch], owner: SearchWorker | None, min_files: int
    ) -> Iterator[list[NumberedBatch]]:
        """Take batches for an owner, about `min_files` files at a time, until none is left."""
        while unclaimed:
            claim = []
            files = 0
            with suppress(IndexError):  # Several threads take from the queue.
                while files < min_files:
                    position, batch = unclaimed.popleft()
                    claim.append((position, batch))
                    self.owners[batch.paths[0]] = owner
                    files += len(batch.paths)
            yield claim


class SearchPools:
    """Holds a workspace's current `SearchPool`.

    A pool lasts until the run ends or waits, or until a new secret outdates what it has read.
    """

    def __init__(self, root: str, index: FileIndex, secrets: Secrets) -> None:
        self._root = root
        self._index = index
        self._secrets = secrets
        self._pool: SearchPool | None = None
        self._warming: threading.Timer | None = None
        self._lock = threading.RLock()

    def current(self) -> SearchPool:
        with self._lock:
            masks = self._secrets.current()
            if not self._pool or self._pool.masks is not masks:
                self.release()
                self._pool = SearchPool(self._root, masks)
            return self._pool

    def warm(self) -> None:
        """In a large workspace, have the workers start while the model writes its first reply."""
        self._warming = threading.Timer(_WARMING_DELAY, self._warm)
        self._warming.daemon = True
        self._warming.start()

    def release(self) -> None:
        """Drop the cached text, and stop the workers."""
        with self._lock:
            if self._warming:
                self._warming.cancel()
            if self._pool:
                self._pool.stop_workers()
            self._pool = None
            self._warming = None

    def _warm(self) -> None:
        if len(self._index.paths()) < _MIN_FILES_FOR_WORKERS:
            return
        with self._lock:
            if self._warming is not threading.current_thread():
                return  # It was released meanwhile.
            pool = self.current()
        pool.start_workers()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
