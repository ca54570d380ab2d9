"""Taking back what commands did to folders themselves: making them, removing them, and changing their modes."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from greenroom.core.events import FolderChange
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import OpenFolder
from greenroom.core.workspace.fs.paths import parent
from greenroom.core.workspace.fs.writer import remove_if_empty


def reversals(root: str, changes: Iterable[FolderChange]) -> list[FolderChange]:
    """The changes that put folders back, upper ones first. One that has changed again since is left."""
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for change in changes:
        first.setdefault(change.path, change.before)
        last[change.path] = change.after
    return [
        FolderChange(path, last[path], first[path])
        for path in sorted(first)
        if first[path] != last[path] and _mode_of(root, path) == last[path]
    ]


@contextmanager
def opened_up(root: str, changes: list[FolderChange]) -> Iterator[None]:
    """For a while, let files be written in the folders that are about to change anyway."""
    existing = [change for change in changes if change.before]
    for change in existing:
        _set_mode(root, change.path, change.before | stat.S_IRWXU)
    try:
        yield
    finally:
        for change in reversed(existing):
            _set_mode(root, change.path, change.before)


def make_and_remove(root: str, changes: list[FolderChange]) -> None:
    """A folder is removed only if it is empty."""
    for change in changes:
        if change.after:
            with suppress(OSError), OpenFolder(root, parent(change.path)) as above:
                os.mkdir(disk.leaf(change.path), dir_fd=above)
    for change in reversed(changes):
        if not change.after:
            remove_if_empty(root, change.path)


def set_modes(root: str, changes: list[FolderChange]) -> None:
    for change in reversed(changes):
        if change.after:
            _set_mode(root, change.path, change.after)


def _mode_of(root: str, path: str) -> int:
    """Zero where there is no folder."""
    with suppress(OSError):
        status = disk.status_of(root, path)
        if status and stat.S_ISDIR(status.st_mode):
            return status.st_mode
    return 0


def _set_mode(root: str, path: str, mode: int) -> None:
    if _mode_of(root, path) not in (0, mode):
        with suppress(OSError), OpenFolder(root, parent(path)) as above:
            os.chmod(disk.leaf(path), stat.S_IMODE(mode), dir_fd=above)
