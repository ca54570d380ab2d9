"""Keeping paths hidden or read-only that are made or replaced while a command runs under bubblewrap.

Its mounts lie on the files that were there at the start, and go when one of those is replaced from outside.
Landlock would hold, but forbids bubblewrap to mount. So the keeper mounts over the newcomer, which reaches the
sandbox too.
"""

import contextlib
import errno
import fcntl
import os
import stat
from pathlib import Path

from .namespaces import cover, make_read_only
from .protocol import Mounts

_OVERTAKEN = (errno.ENOENT, errno.EINVAL)


class Covers:
    """The process gets SIGIO when `renew` is due."""

    def __init__(self, mounts: Mounts, *, can_mount: bool) -> None:
        self._kept = dict.fromkeys(mounts["protected"], (_is_read_only, make_read_only))
        self._kept |= dict.fromkeys([*mounts["hidden"], *mounts["absent"]], (_is_covered, cover))
        self._can_mount = can_mount
        self._folders = {str(folder) for path in self._kept for folder in Path(path).parents}
        self._watches: list[int] = []
        self._at_start: dict[str, os.stat_result] = {}
        for path in (*mounts["hidden"], *mounts["protected"]):
            with contextlib.suppress(OSError):
                # While it is open, no other file can get its number.
                self._at_start[path] = os.fstat(os.open(path, os.O_PATH))

    def renew(self) -> str:
        """Mount over what is new. Returns a path for which that cannot be done, if there is one."""
        self._watch()
        for path, (is_done, mount) in self._kept.items():
            try:
                first = self._at_start.get(path)
                if (first and os.path.samestat(first, os.stat(path))) or is_done(path):
                    continue
                if not self._can_mount:
                    return path
                mount(path)
            except OSError as error:
                # What is replaced again in the middle of this brings another signal.
                if os.path.exists(path) and error.errno not in _OVERTAKEN:
                    return path
        return ""

    def _watch(self) -> None:
        earlier, self._watches = self._watches, []
        for folder in self._folders:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                self._watches.append(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
                fcntl.fcntl(self._watches[-1], fcntl.F_NOTIFY, fcntl.DN_CREATE)
        for watch in earlier:
            os.close(watch)


def _is_covered(path: str) -> bool:
    return stat.S_ISCHR(os.stat(path).st_mode) or os.path.ismount(os.path.realpath(path))


def _is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)
