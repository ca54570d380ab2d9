"""The list of a workspace's files that searches, the file tree and the `@` picker share."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.git.state import GitState
from greenroom.core.workspace.index.scan import (
    Child,
    Folder,
    IgnoreScope,
    Scanner,
    by_folder,
)
from greenroom.core.workspace.index.watcher import Watcher

MOST_ENTRIES = 500_000
_SAMPLE = 10_000
_NOTIFY_SECONDS = 0.3


@dataclass
class Listing:
    """The folders at and below `top`, at one moment."""

    top: str
    folders: dict[str, Folder]
    complete: bool
    """False where there were too many entries, and the deepest folders were left out."""

    @cached_property
    def watched(self) -> bool:
        return all(folder.watched for folder in self.folders.values())

    @cached_property
    def paths(self) -> list[str]:
        """Every file, sorted. Walking gives that order, where one large sort would hold up the screen's thread."""
        found = []
        ahead = [self.top + "/"]
        while ahead:
            entry = ahead.pop()
            if entry[-1] != "/":
                found.append(entry)
            elif folder := self.folders.get(entry[:-1]):
                if folder.folders:
                    ahead += reversed(folder.entries)
                else:
                    found += folder.files
        return found


class _Surroundings(NamedTuple):
    """What a listing depends on beside the folders in it."""

    root_inode: int | None
    scope: IgnoreScope
    git_states: dict[GitState, object]


class FileIndex:
    """The files of a workspace that git does not ignore. Each query first catches up with the disk.

    Any thread may use it. Nothing is scanned or watched until it is asked for.
    """

    def __init__(self, paths: Paths, secrets: Secrets) -> None:
        self._paths = paths
        self._scanner = Scanner(paths, secrets.watch)
        self._watcher = Watcher(paths)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._surroundings: _Surroundings | None = None
        self._callbacks: list[Callable[[], object]] = []
        self._notifier: threading.Thread | None = None
        self._polled: dict[str, object] = {}
        self._latest: Listing | None = None

    def paths(self) -> list[str]:
        """Every file that git does not ignore, relative to the root and sorted. This may scan."""
        try:
            return list(self.listing().paths)
        except Stopped:
            return []

    def children(self, folder: str = "") -> list[Child]:
        """One folder's entries that git does not ignore, folders first. It never waits for a scan."""
        try:
            path = self._paths.resolve(folder or ".")
        except (OSError, ValueError):
            return []
        self.follow(path)
        return self._scanner.children(path)

    def follow(self, folder: str) -> None:
        """Have subscribers told of changes to a folder's entries. It may be absolute, and need not be listed."""
        if not self._watcher.watch(folder):
            self._polled.setdefault(folder, self._scanner.stamp(folder))

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Call back, from another thread, soon after a listed folder changes. The result unsubscribes."""
        self._callbacks.append(callback)
        if self._notifier is None:
            seen = self._watcher.changes
            self._notifier = threading.Thread(
                target=self._notify, args=[seen], name="file index", daemon=True
            )
            self._notifier.start()
        return lambda: self._callbacks.remove(callback)

    def close(self) -> None:
        self._closed.set()
        self._watcher.close()

    def listing(self) -> Listing:
        """The whole workspace as it is now. It is the same object for as long as nothing changes."""
        with self._lock:
            dirty = self._watcher.take()
            surroundings = self._look_around()
            git_changed = surroundings != self._surroundings
            old = self._latest
            if old and old.watched and dirty == set() and not git_changed:
                return old
            same_root = self._surroundings and self._surroundings.root_inode == surroundings.root_inode
            reusable = {}
            if old and same_root and dirty is not None:
                reusable = {path: folder for path, folder in old.folders.items() if path not in dirty}

            def visit(path: str, inherited: IgnoreScope) -> Folder:
                folder = reusable.get(path)
                if folder and self._is_current(folder, inherited, git_changed):
                    return folder
                watched = self._watcher.watch(path)
                stamp = None if watched else self._scanner.stamp(path)
                folder = self._scanner.list(path, inherited, asked=not path)
                folder.watched = watched
                folder.stamp = stamp
                return folder

            try:
                new = self._walk("", surroundings.scope, visit, self._closed, MOST_ENTRIES)
            except BaseException:
                self._watcher.lose_track()
                raise
            self._surroundings = surroundings
            if old and old.folders == new.folders:
                return old
            self._latest = new
            return new

    def view(self, top: str, overlay: Mapping[str, Version | None], stop: threading.Event) -> Listing:
        """The files under a folder, as they will be once the staged ones are written.

        A folder that is ignored, or lies outside the root, is listed too, since it was asked for by name.
        """
        known = {}
        if not top.startswith("/"):
            whole = self.listing()
            if not top and not overlay:
                return whole
            known = whole.folders
        staged = by_folder(overlay)

        def visit(path: str, inherited: IgnoreScope) -> Folder:
            folder = known.get(path)
            if folder and path not in staged and folder.inherited == inherited and not folder.is_environment:
                return folder
            return self._scanner.list(path, inherited, staged.get(path), asked=path == top)

        scope = known[top].inherited if top in known else self._scanner.scope_above(top)
        return self._walk(top, scope, visit, stop, MOST_ENTRIES)

    def sample(self) -> list[str]:
        """Paths to suggest for a misspelt one: those of the last listing, or else of the upper folders."""
        if latest := self._latest:
            return latest.paths
        scope = self._scanner.scope_above("")
        return self._walk("", scope, self._scanner.list, threading.Event(), _SAMPLE).paths

    def repository(self) -> GitState | None:
        """The repository that holds the root, as of the last listing."""
        return self._latest.folders[""].scope.repository if self._latest else None

    def _look_around(self) -> _Surroundings:
        scope = self._scanner.scope_above("")
        root = disk.signature_at(self._paths.root)
        repositories = list(self._scanner.repositories.values())
        git_states = {repository: repository.refresh() for repository in repositories}
        return _Surroundings(root[0] if root else None, scope, git_states)

    def _is_current(self, folder: Folder, inherited: IgnoreScope, git_changed: bool) -> bool:
        """Whether an earlier listing of a folder, for which no change was reported, is still right."""
        if folder.inherited != inherited:
            return False
        repository = folder.scope.repository
        if git_changed and repository:
            absolute = self._paths.absolute(folder.path)
            if (
                absolute == repository.top
                or repository.tracked_among(absolute, folder.matched) != folder.tracked
            ):
                return False
        return folder.watched or folder.stamp == self._scanner.stamp(folder.path)

    @staticmethod
    def _walk(
        top: str,
        scope: IgnoreScope,
        visit: Callable[[str, IgnoreScope], Folder],
        stop: threading.Event,
        most: int,
    ) -> Listing:
        """List breadth first, so that the deepest folders are the ones left out past `most` entries."""
        folders = {}
        ahead = deque([(top, scope)])
        entries = 0
        while ahead and entries < most:
            if stop.is_set():
                raise Stopped
            folder = visit(*ahead.popleft())
            folders[folder.path] = folder
            entries += len(folder.entries)
            ahead += [(inner, folder.scope_for(inner)) for inner in folder.folders]
        return Listing(top, folders, complete=not ahead)

    def _notify(self, seen: int) -> None:
        while not self._closed.wait(_NOTIFY_SECONDS):
            self._watcher.catch_up()
            changes = self._watcher.changes
            changed = changes != seen
            seen = changes
            for path, stamp in list(self._polled.items()):
                self._polled[path] = self._scanner.stamp(path)
                changed |= self._polled[path] != stamp
            if changed:
                for callback in list(self._callbacks):
                    callback()
