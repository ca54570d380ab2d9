"""Learning from Linux which folders have changed.

The kernel queues an inotify event before the write that caused it returns, so emptying the queue gives an
answer that is never behind. Libraries that watch from a thread of their own cannot promise that. Wherever
there is no watch, the index compares time stamps instead.
"""

import os
import sys
import threading
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from greenroom.core.text.strings import printable
from greenroom.core.workspace.fs.paths import Paths, join

if TYPE_CHECKING:
    from inotify_simple import Event, INotify  # type: ignore[import-untyped]

_LOCAL_FILE_SYSTEMS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}
"""File systems that only this kernel writes to. Network and shared folders change without events."""


class Watcher:
    """An inotify queue that reports which of the watched folders have changed. Any thread may use it."""

    def __init__(self, paths: Paths) -> None:
        self.changes = 0
        """Grows when an entry comes or goes, or a file has been written and closed."""
        self._paths = paths
        self._lock = threading.Lock()
        self._queue: INotify | None = None
        self._unavailable = sys.platform != "linux"
        self._folders: dict[int, str] = {}
        self._dirty: set[str] = set()
        self._lost = False
        """Whether some change may have gone unreported."""

    def watch(self, folder: str) -> bool:
        """Whether every later change to the folder's entries will be reported."""
        if self._unavailable:
            return False
        from inotify_simple import INotify, flags, masks

        absolute = self._paths.absolute(folder)
        wanted = masks.MOVE | flags.CREATE | flags.DELETE | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
        with self._lock:
            try:
                if (
                    self._unavailable
                    or len(self._folders) >= self._most_watches
                    or not self._is_local(absolute)
                ):
                    return False
                if self._queue is None:
                    self._queue = INotify(nonblocking=True)
                number = self._queue.add_watch(absolute, wanted | flags.ONLYDIR | flags.DONT_FOLLOW)
            except OSError:
                self._unavailable = self._queue is None
                return False
            self._folders[number] = folder
            return True

    def catch_up(self) -> None:
        """Take in the events that the kernel has queued."""
        with self._lock:
            if self._queue and (events := self._queue.read(timeout=0)):
                self._take_in(events)

    def take(self) -> set[str] | None:
        """The folders that changed since the last call, or None if any may have."""
        self.catch_up()
        with self._lock:
            dirty = None if self._lost else self._dirty
            self._dirty = set()
            self._lost = False
        return dirty

    def lose_track(self) -> None:
        """Count every folder as changed."""
        with self._lock:
            self._lost = True
            self.changes += 1

    def close(self) -> None:
        with self._lock:
            queue = self._queue
            self._queue = None
            self._unavailable = True
            self._lost = True
        if queue:
            queue.close()

    def _take_in(self, events: "list[Event]") -> None:
        from inotify_simple import flags

        moved = set()
        for number, mask, _, name in set(events):
            if mask != flags.MODIFY:
                self.changes += 1
            if mask & flags.Q_OVERFLOW:
                self._lost = True
            folder = self._folders.get(number)
            if folder is None:
                continue
            self._dirty.add(folder)
            path = join(folder, printable(name))
            if mask & flags.ISDIR:
                self._dirty.add(path)
                if mask & (flags.MOVED_FROM | flags.MOVED_TO):
                    moved.add(path + "/")
            elif mask & (flags.CREATE | flags.MOVED_TO) and not self._lost:
                # A write through a new hard link changes a file in some other folder, without an event there.
                with suppress(OSError):
                    self._lost = os.lstat(self._paths.absolute(path)).st_nlink > 1
        if moved:
            prefixes = tuple(moved)
            self._dirty.update(path for path in self._folders.values() if path.startswith(prefixes))
        for number, mask, _, _ in events:
            if mask & flags.IGNORED.value:
                self._folders.pop(number, None)

    def _is_local(self, absolute: str) -> bool:
        return next((local for place, local in self._mounts if (absolute + "/").startswith(place)), False)

    @cached_property
    def _mounts(self) -> list[tuple[str, bool]]:
        """The mount points that hold the root or lie in it, the deepest first, and whether each is local."""
        import psutil

        root = self._paths.root.rstrip("/") + "/"
        kinds = {
            mount.mountpoint.rstrip("/") + "/": mount.fstype for mount in psutil.disk_partitions(all=True)
        }
        near = [
            (place, kind in _LOCAL_FILE_SYSTEMS)
            for place, kind in kinds.items()
            if root.startswith(place[: len(root)])
        ]
        return sorted(near, reverse=True)

    @cached_property
    def _most_watches(self) -> int:
        """A quarter of the system's limit, since the user's editor needs watches too."""
        with open("/proc/sys/fs/inotify/max_user_watches") as limit:
            return int(limit.read()) // 4
