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
from greenroom.core.workspace.undo.baseline import budget
from greenroom.core.workspace.undo.baseline.path_state import LARGEST_KEPT, PathState, PathStates, compress
from greenroom.core.workspace.undo.baseline.scanner import CoverageScanner, NoBaseline
from greenroom.core.workspace.undo.baseline.timeline import Moment, Timeline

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
        self._scanner = CoverageScanner(paths, index, self._closed)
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
        self._scanner.listing()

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
                recorded = self._timeline.states_after(moment.generation)
            shown = [
                path for path in self._queue if path in recorded and recorded[path].size <= LARGEST_DIFFED
            ]
            deadline = time.monotonic() + PATIENCE
            while shown and time.monotonic() < deadline:
                self._copy_batch(shown)
            with self._transaction():
                if not self._timeline.is_whole_since(moment):
                    raise NoBaseline("the record of the files before it is gone")
                now = self._timeline.states_after(moment.generation)
                pairs = {path: (self._timeline.state_at(path, moment.generation), now[path]) for path in now}
            self._marked = self._moment
            self._copy_in_background()
            return pairs, self._moment

    def states_below(self, path: str) -> PathStates:
        """The newest states at and below a path, where the root is empty."""
        with self._lock:
            if state := self._states.get(parent(path), {}).get(path):
                return {path: state}
            folders = [states for folder, states in self._states.items() if not path or within(folder, path)]
            return {inner: state for states in folders for inner, state in states.items()}

    def state(self, path: str) -> PathState:
        """The newest state of exactly this path."""
        with self._lock:
            return self._states.get(parent(path), {}).get(path, PathState())

    def contents(self, digests: Iterable[str]) -> dict[str, bytes]:
        """The compressed copies, by digest."""
        with self._transaction():
            return self._timeline.contents(digests)

    def forget(self, digests: Collection[str]) -> None:
        """Drop copies that proved to be damaged, so that they can be made again."""
        with self._transaction():
            self._timeline.forget(digests)
            self._add(
                {
                    path: state._replace(content="")
                    for path, state in self._files()
                    if state.content in digests
                }
            )

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._timeline.close()
            self._scanner.close()

    # Keeping the states in step with the timeline.

    def _reset(self) -> None:
        self._moment = Moment("", 0)
        self._states: dict[str, PathStates] = {}
        """The newest states, by folder."""
        self._compared: dict[str, PathStates] = {}
        """By folder, the scanner's states that those are known to agree with."""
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
                        for path, state in self._timeline.states_after(self._moment.generation).items():
                            self._set(path, state)
                            self._compared.pop(parent(path), None)
                        self._moment = now
                    yield
            except BaseException:
                self._reset()
                raise

    def _add(self, states: PathStates, contents: dict[str, bytes] | None = None) -> None:
        if states:
            garbage = sum(self._set(path, state) for path, state in states.items())
            self._timeline.add(states, contents or {}, garbage)
            self._moment = self._timeline.now()

    def _set(self, path: str, state: PathState) -> int:
        """Make a state the newest. The result is about how many bytes that leaves unused."""
        folder = parent(path)
        states = self._states.setdefault(folder, {})
        old = states.pop(path, None)
        if state.kind:
            states[path] = state
        elif not states:
            del self._states[folder]
        if state.kind == "file" and not state.content and state.size <= LARGEST_KEPT:
            self._uncopied.add(path)
        else:
            self._uncopied.discard(path)
        if state.content:
            self._kept_bytes += state.size
        if old is None:
            return 0
        if not old.content:
            return _ROW_BYTES
        self._kept_bytes -= old.size
        return _ROW_BYTES + old.size

    def _files(self) -> Iterator[tuple[str, PathState]]:
        for states in self._states.values():
            yield from ((path, state) for path, state in states.items() if state.kind == "file")

    # Recording.

    def _record(self) -> None:
        with self._lock:
            scanned = self._scanner.states()
            with self._transaction():
                news = {
                    path: PathState()
                    for gone in self._states.keys() - scanned.keys()
                    for path in self._states[gone]
                }
                for folder, states in scanned.items():
                    if self._compared.get(folder) is not states:
                        news |= _differences(self._states.get(folder, {}), states)
                self._compared = scanned
                self._unreadable -= news.keys()
                self._add(news)
                self._plan_copies()

    def _plan_copies(self) -> None:
        """Queue the files that lack a copy. Where not all fit, worse claims give up their room."""
        room = budget.room(self._folder, self._kept_bytes)
        wanted = {path: self.state(path) for path in self._uncopied - self._unreadable}
        if self._kept_bytes + sum(state.size for state in wanted.values()) <= room:
            self._queue = sorted(wanted, key=lambda path: (wanted[path].size // disk.MIB, path), reverse=True)
        else:
            kept = {path: state for path, state in self._files() if state.content}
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
            states: PathStates = {}
            folders: dict[str, int] = {}
            contents: dict[str, bytes] = {}
            deadline = time.monotonic() + _BATCH_SECONDS
            size = 0
            while queue and size < _BATCH_BYTES and time.monotonic() < deadline and not self._closed.is_set():
                path = queue.pop()
                if path not in self._uncopied:
                    continue
                try:
                    if (folder := parent(path)) not in folders:
                        opened.close()
                        folders.clear()
                        folders[folder] = opened.enter_context(OpenFolder(self._root, folder))
                    states[path], version = _load(folders[folder], path, self.state(path))
                except (OSError, disk.TooLarge):
                    self._unreadable.add(path)
                    continue
                contents[version.digest] = compress(version)
                size += len(version.data)
            self._add(states, contents)


def _load(folder: int, path: str, state: PathState) -> tuple[PathState, disk.Version]:
    """A file's content, with its state as of the moment before it was read."""
    status = os.stat(disk.leaf(path), dir_fd=folder, follow_symlinks=False)
    changed = status.st_ctime_ns
    if not disk.settled(status, time.time_ns()):
        changed = -changed
    version = disk.load_from(folder, path, LARGEST_KEPT)
    state = PathState.of_file(status, ignored=state.ignored)
    return state._replace(mode=version.mode, changed=changed, content=version.digest), version


def _differences(known: PathStates, scanned: PathStates) -> PathStates:
    """The states that make a folder's known states agree with the scanner's. An unchanged file keeps its copy."""
    news = {path: PathState() for path in known.keys() - scanned.keys()}
    for path, state in scanned.items():
        old = known.get(path)
        if old and state.kind == "file" and (old.identity, old.changed) == (state.identity, state.changed):
            state = old._replace(ignored=state.ignored)
        if state != old:
            news[path] = state
    return news
