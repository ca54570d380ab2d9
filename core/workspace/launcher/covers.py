"""Hiding credentials that are made or replaced while a command runs under bubblewrap.

Its mounts lie on the files that were there at the start, and go when one of those is replaced. Landlock would
hold, but forbids bubblewrap to mount. So the keeper mounts over the newcomer, which reaches the sandbox too.
"""

import contextlib
import fcntl
import os
import stat
from pathlib import Path

from .namespaces import cover
from .protocol import Hiding


class Covers:
    """The process gets SIGIO when `renew` is due."""

    def __init__(self, hiding: Hiding, *, can_mount: bool) -> None:
        self._paths = [*hiding["present"], *hiding["absent"]]
        self._can_mount = can_mount
        self._folders = {str(folder) for path in self._paths for folder in Path(path).parents}
        self._watches: list[int] = []
        self._hidden: dict[str, os.stat_result] = {}
        for path in hiding["present"]:
            with contextlib.suppress(OSError):
                # While it is open, no other file can get its number.
                self._hidden[path] = os.fstat(os.open(path, os.O_PATH))

    def renew(self) -> str:
        """Cover what is new. Returns a path that lies open all the same, if there is one."""
        self._watch()
        for path in filter(self._is_open, self._paths):
            if self._can_mount:
                with contextlib.suppress(OSError):
                    cover(path)
                if not self._is_open(path):
                    continue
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

    def _is_open(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError:
            return False
        if path in self._hidden and os.path.samestat(status, self._hidden[path]):
            return False
        return not (stat.S_ISCHR(status.st_mode) or os.path.ismount(os.path.realpath(path)))
