"""Keeping paths hidden or read-only that are made or replaced while a command runs under bubblewrap.

Its mounts lie on the files that were there at the start, and go when one of those is replaced from outside.
Landlock would hold, but forbids bubblewrap to mount. So the supervisor mounts over the new file, and that
mount reaches the sandbox too.
"""

import contextlib
import errno
import fcntl
import os
import stat
from pathlib import Path

from .namespaces import hide, make_read_only
from .protocol import BubblewrapMounts

_REPLACED_MEANWHILE = (errno.ENOENT, errno.EINVAL)


class MountWatcher:
    """Watches the folders above hidden and protected paths. The process gets SIGIO when `renew` is due."""

    def __init__(self, mounts: BubblewrapMounts, *, can_mount: bool) -> None:
        self._actions = dict.fromkeys(mounts["protected"], (_is_read_only, make_read_only))
        self._actions |= dict.fromkeys([*mounts["hidden"], *mounts["absent"]], (_is_hidden, hide))
        self._can_mount = can_mount
        self._folders = {str(folder) for path in self._actions for folder in Path(path).parents}
        self._watches: list[int] = []
        self._at_start: dict[str, os.stat_result] = {}
        for path in (*mounts["hidden"], *mounts["protected"]):
            with contextlib.suppress(OSError):
                # While it is open, no other file can get its inode number.
                self._at_start[path] = os.fstat(os.open(path, os.O_PATH))

    def renew(self) -> str:
        """Mount over what is new. Returns a path for which that cannot be done, if there is one."""
        self._watch()
        for path, (is_done, mount) in self._actions.items():
            try:
                first = self._at_start.get(path)
                unchanged = first is not None and os.path.samestat(first, os.stat(path))
                if unchanged or is_done(path):
                    continue
                if not self._can_mount:
                    return path
                mount(path)
            except OSError as error:
                # What is replaced again in the middle of this brings another signal.
                if os.path.exists(path) and error.errno not in _REPLACED_MEANWHILE:
                    return path
        return ""

    def _watch(self) -> None:
        earlier = self._watches
        self._watches = []
        for folder in self._folders:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                watch = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                self._watches.append(watch)
                fcntl.fcntl(watch, fcntl.F_NOTIFY, fcntl.DN_CREATE)
        for watch in earlier:
            os.close(watch)


def _is_hidden(path: str) -> bool:
    return stat.S_ISCHR(os.stat(path).st_mode) or os.path.ismount(os.path.realpath(path))


def _is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)
