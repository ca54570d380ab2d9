"""A running record of the workspace, with copies of its files, from which undo gets what a command changed.

Recording only compares the status of files, and is quick. Copying follows in short batches, the best claims
first, so a launch that is cut short keeps its progress and another Greenroom can get in between.
"""

import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from greenroom.core.workspace.fs import activity, disk
from greenroom.core.workspace.fs.disk import OpenFolder
from greenroom.core.workspace.fs.paths import Paths, parent, within
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.undo import budget
from greenroom.core.workspace.undo.rows import LARGEST_KEPT, PathState, PathStates, compress
from greenroom.core.workspace.undo.survey import CoverageScanner, NoBaseline
from greenroom.core.workspace.undo.timeline import Moment, Timeline

PATIENCE = 15.0
"""How long a command waits for copies. Then it runs, and those that are missing are not covered."""
LARGEST_DIFFED = 5 * disk.MIB

_BATCH_SECONDS = 0.2
_BATCH_BYTES = 16 * disk.MIB
_ROW_BYTES = 200
_GARBAGE_SHARE = 8


class Baseline:
    """Any thread may use it. Its methods raise `NoBaseline`, or `Stopped` once it is closed."""

    def __init__(self, paths: Paths, index: FileIndex, file: Path | None) -> None:
        self._root = paths.root
        self._folder = file.parent.parent if file else None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._survey = CoverageScanner(paths, index, self._closed)
        self._timeline = Timeline(file)
        self._ranking = budget.Ranking(paths.root)
        self._copier: threading.Thread | None = None
        self._marked = Moment("", 0)
        self._reset()

    def warm(self) -> None:
        """Record and copy in the background, so that the first command need not wait."""
        if self._copier is None:
            self._copy_in_background(record_first=True)

    def check(self) -> None:
        """Raise `NoBaseline` if this workspace can have none."""
        self._survey.listing()

    def mark(self) -> Moment:
        """Record the workspace as it is now, and wait a while for its copies."""
        deadline = time.monotonic() + PATIENCE
        self._record()
        while self._copy_next() and time.monotonic() < deadline:
            pass
        with self._lock:
            self._marked = self._moment
            self._copy_in_background()
            return self._moment

    def changes_since(self, moment: Moment) -> tuple[dict[str, tuple[PathState, PathState]], Moment]:
        """The paths that were recorded after a moment, as they were then and as they are now; and now."""
        with self._lock:
            self._record()
            if self._moment == moment:
                return {}, moment
            # A change is shown as a diff, which takes its new text. Larger files are copied later.
            with self._transaction():
                recorded = self._timeline.rows_after(moment.generation)
            shown = [
                path for path in self._queue if path in recorded and recorded[path].size <= LARGEST_DIFFED
            ]
            deadline = time.monotonic() + PATIENCE
            while shown and time.monotonic() < deadline:
                self._copy_batch(shown)
            with self._transaction():
                if not self._timeline.is_whole_since(moment):
                    raise NoBaseline("the record of the files before it is gone")
                now = self._timeline.rows_after(moment.generation)
                pairs = {path: (self._timeline.row_at(path, moment.generation), now[path]) for path in now}
            self._marked = self._moment
            self._copy_in_background()
            return pairs, self._moment

    def rows_below(self, path: str) -> PathStates:
        """The newest rows at and below a path, where the root is empty."""
        with self._lock:
            if row := self._rows.get(parent(path), {}).get(path):
                return {path: row}
            folders = [rows for folder, rows in self._rows.items() if not path or within(folder, path)]
            return {inner: row for rows in folders for inner, row in rows.items()}

    def row(self, path: str) -> PathState:
        """The newest row of exactly this path."""
        with self._lock:
            return self._rows.get(parent(path), {}).get(path, PathState())

    def contents(self, digests: Iterable[str]) -> dict[str, bytes]:
        """The compressed copies, by digest."""
        with self._transaction():
            return self._timeline.contents(digests)

    def forget(self, digests: Collection[str]) -> None:
        """Drop copies that proved to be damaged, so that they can be made again."""
        with self._transaction():
            self._timeline.forget(digests)
            self._add(
                {path: row._replace(content="") for path, row in self._files() if row.content in digests}
            )

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._timeline.close()
            self._survey.close()

    # Keeping the rows in step with the timeline.

    def _reset(self) -> None:
        self._moment = Moment("", 0)
        self._rows: dict[str, PathStates] = {}
        """The newest rows, by folder."""
        self._compared: dict[str, PathStates] = {}
        """By folder, the survey's rows that those are known to agree with."""
        self._kept_bytes = 0
        self._uncopied: set[str] = set()
        self._unreadable: set[str] = set()
        self._queue: list[str] = []
        """The files to copy, the next one last."""

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Begins by taking in what other processes, or earlier ones, have recorded."""
        with self._lock:
            if self._closed.is_set():
                raise Stopped
            try:
                with self._timeline.transaction():
                    if (now := self._timeline.now()) != self._moment:
                        if not self._timeline.is_whole_since(self._moment):
                            self._reset()
                        for path, row in self._timeline.rows_after(self._moment.generation).items():
                            self._set(path, row)
                            self._compared.pop(parent(path), None)
                        self._moment = now
                    yield
            except BaseException:
                self._reset()
                raise

    def _add(self, rows: PathStates, contents: dict[str, bytes] | None = None) -> None:
        if rows:
            garbage = sum(self._set(path, row) for path, row in rows.items())
            self._timeline.add(rows, contents or {}, garbage)
            self._moment = self._timeline.now()

    def _set(self, path: str, row: PathState) -> int:
        """Make a row the newest. The result is about how many bytes that leaves unused."""
        folder = parent(path)
        rows = self._rows.setdefault(folder, {})
        old = rows.pop(path, None)
        if row.kind:
            rows[path] = row
        elif not rows:
            del self._rows[folder]
        if row.kind == "file" and not row.content and row.size <= LARGEST_KEPT:
            self._uncopied.add(path)
        else:
            self._uncopied.discard(path)
        if row.content:
            self._kept_bytes += row.size
        if old is None:
            return 0
        if not old.content:
            return _ROW_BYTES
        self._kept_bytes -= old.size
        return _ROW_BYTES + old.size

    def _files(self) -> Iterator[tuple[str, PathState]]:
        for rows in self._rows.values():
            yield from ((path, row) for path, row in rows.items() if row.kind == "file")

    # Recording.

    def _record(self) -> None:
        with self._lock:
            surveyed = self._survey.rows()
            with self._transaction():
                news = {
                    path: PathState()
                    for gone in self._rows.keys() - surveyed.keys()
                    for path in self._rows[gone]
                }
                for folder, rows in surveyed.items():
                    if self._compared.get(folder) is not rows:
                        news |= _differences(self._rows.get(folder, {}), rows)
                self._compared = surveyed
                self._unreadable -= news.keys()
                self._add(news)
                self._plan_copies()

    def _plan_copies(self) -> None:
        """Queue the files that lack a copy. Where not all fit, worse claims give up their room."""
        room = budget.room(self._folder, self._kept_bytes)
        wanted = {path: self.row(path) for path in self._uncopied - self._unreadable}
        if self._kept_bytes + sum(row.size for row in wanted.values()) <= room:
            self._queue = sorted(wanted, key=lambda path: (wanted[path].size // disk.MIB, path), reverse=True)
        else:
            kept = {path: row for path, row in self._files() if row.content}
            chosen = self._ranking.best(kept | wanted, room)
            self._add({path: kept[path]._replace(content="") for path in kept.keys() - chosen})
            self._queue = [path for path in reversed(chosen) if path in wanted]
        if self._timeline.garbage() > room // _GARBAGE_SHARE:
            in_use = activity.generations_in_use(self._root, self._moment.timeline)
            self._timeline.prune({*in_use, self._marked.generation})

    # Copying.

    def _copy_in_background(self, *, record_first: bool = False) -> None:
        def copy() -> None:
            with suppress(NoBaseline, Stopped):
                if record_first:
                    self._record()
                # The last session may have been deleted, and its baseline with it.
                while not self._timeline.was_deleted and self._copy_next():
                    time.sleep(0.001)  # Lets a command that waits for the lock have it.

        if (record_first or self._queue) and not (self._copier and self._copier.is_alive()):
            self._copier = threading.Thread(target=copy, name="file baseline", daemon=True)
            self._copier.start()

    def _copy_next(self) -> bool:
        """Copy a batch from the queue, and tell whether more is left."""
        with self._lock:
            if self._queue:
                self._copy_batch(self._queue)
            return bool(self._queue)

    def _copy_batch(self, queue: list[str]) -> None:
        """Take files from the end of a queue for a moment, and store their copies."""
        with self._transaction(), ExitStack() as opened:
            rows: PathStates = {}
            folders: dict[str, int] = {}
            contents: dict[str, bytes] = {}
            deadline, size = time.monotonic() + _BATCH_SECONDS, 0
            while queue and size < _BATCH_BYTES and time.monotonic() < deadline and not self._closed.is_set():
                path = queue.pop()
                if path not in self._uncopied:
                    continue
                try:
                    if (folder := parent(path)) not in folders:
                        opened.close()
                        folders.clear()
                        folders[folder] = opened.enter_context(OpenFolder(self._root, folder))
                    rows[path], version = _load(folders[folder], path, self.row(path))
                except (OSError, disk.TooLarge):
                    self._unreadable.add(path)
                    continue
                contents[version.digest] = compress(version)
                size += len(version.data)
            self._add(rows, contents)


def _load(folder: int, path: str, row: PathState) -> tuple[PathState, disk.Version]:
    """A file's content, with its row as of the moment before it was read."""
    status = os.stat(disk.leaf(path), dir_fd=folder, follow_symlinks=False)
    changed = status.st_ctime_ns
    if not disk.settled(status, time.time_ns()):
        changed = -changed
    version = disk.load_from(folder, path, LARGEST_KEPT)
    row = PathState.of_file(status, ignored=row.ignored)
    return row._replace(mode=version.mode, changed=changed, content=version.digest), version


def _differences(known: PathStates, surveyed: PathStates) -> PathStates:
    """The rows that make a folder's known rows agree with the survey's. An unchanged file keeps its copy."""
    news = {path: PathState() for path in known.keys() - surveyed.keys()}
    for path, row in surveyed.items():
        old = known.get(path)
        if old and row.kind == "file" and (old.identity, old.changed) == (row.identity, row.changed):
            row = old._replace(ignored=row.ignored)
        if row != old:
            news[path] = row
    return news
