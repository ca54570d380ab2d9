"""Taking back what a confined command did to hooks and settings, which no sandbox protects throughout."""

import contextlib
import os
import re
import shutil
import stat
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from greenroom.core.folders import make_private, project_folder
from greenroom.core.workspace.fs.disk import Version

_REF = rb"""([^\0-\ "\\]|\\")+"""
"""A branch's name as git's config spells it. It can end neither the quotes nor the line."""
_HARMLESS_CONFIG = re.compile(
    rb"""\s*( \[core\] | \[branch\ "%b"\] | bare\ =\ false | rebase\ =\ true
        | (repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks|remote)
          \ =\ ([\w-][\w.-]*|\.)
        | (merge|vscode-merge-base)\ =\ (%b|"%b") )?\s*"""
    % (_REF, _REF, _REF),
    re.VERBOSE,
)
"""The lines that `git init` and following a branch write."""


class Change(NamedTuple):
    path: str
    before: Version | None
    after: Version | None


class Watch:
    """Some paths as they were when a command started."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._before = dict(self._versions())

    def accept(self) -> None:
        self._before = dict(self._versions())

    def take_back(self, copies: Path) -> list[Change]:
        now = dict(self._versions())
        # Removing a whole repository or work tree gives a command nothing.
        gone = tuple(f"{path}/" for path in self._paths if not os.path.lexists(os.path.dirname(path)))
        changes = [
            Change(path, self._before.get(path), now.get(path))
            for path in sorted(self._before.keys() | now.keys())
            if self._before.get(path) != now.get(path) and not f"{path}/".startswith(gone)
        ]
        changes = [change for change in changes if not _is_harmless(change)]
        for path, before, after in changes:
            if after:  # It may be the user's own change, which neither a denial nor quitting must lose.
                name = f"{os.path.basename(path)[:60]}.{after.digest[:8]}"
                with contextlib.suppress(OSError):  # A full disk must not let a change stand.
                    (make_private(copies) / name).write_bytes(after.data)
            write_version(path, before)
        if now != self._before:
            self.accept()
        return changes

    def _versions(self) -> Iterator[tuple[str, Version]]:
        for path in self._paths:
            if os.path.lexists(path) and os.path.realpath(folder := os.path.dirname(path)) == folder:
                yield from _walk(path)


class Guard:
    """The watches of a workspace's running commands, and the changes that they took back."""

    def __init__(self, root: Path) -> None:
        self.copies = project_folder(root) / "taken-back"
        self._watches: list[Watch] = []
        self._found: list[Change] = []
        self._approvals = 0
        self._lock = threading.RLock()

    def watch(self, paths: list[str]) -> Watch:
        with self._lock:
            self.check()
            self._watches.append(watch := Watch(paths))
            return watch

    def check(self, *, ending: Watch | None = None) -> None:
        with self._lock:
            watches = [] if self._approvals else self._watches
            if ending:
                watches, self._watches = list(watches), [w for w in self._watches if w is not ending]
            for watch in watches:
                self._found += watch.take_back(self.copies)

    def collect(self) -> list[Change]:
        """All that was taken back since the last time, up to this moment."""
        with self._lock:
            self.check()
            found, self._found = self._found, []
            return found

    @contextlib.contextmanager
    def approved(self) -> Iterator[None]:
        """What changes meanwhile has the user's consent, and is not held against running jobs."""
        with self._lock:
            self.check()
            self._approvals += 1
        try:
            yield
        finally:
            with self._lock:
                self._approvals -= 1
                for watch in self._watches:
                    watch.accept()


def read_version(path: str) -> Version | None:
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return Version(stat.S_IFLNK | 0o777, os.fsencode(os.readlink(path)))
        return Version(mode, Path(path).read_bytes()) if stat.S_ISREG(mode) else None
    except PermissionError:
        return Version(stat.S_IFREG, b"")
    except OSError:
        return None


def write_version(path: str, version: Version | None) -> None:
    """Make the path hold this version, whatever stands in the way, and never write through a link."""
    for parent in reversed(Path(path).parents):
        if parent.is_symlink() or not parent.is_dir():
            if version is None:
                return
            parent.unlink(missing_ok=True)
            parent.mkdir()
    if not os.access(folder := os.path.dirname(path), os.W_OK | os.X_OK):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
    if os.path.isdir(path) and not os.path.islink(path):
        if version is None:
            return
        shutil.rmtree(path)
    if version is None:
        Path(path).unlink(missing_ok=True)
        return
    draft = f"{path}.{os.urandom(6).hex()}"
    if version.is_link:
        os.symlink(version.data, draft)
    else:
        with open(draft, "xb") as file:
            os.fchmod(file.fileno(), stat.S_IMODE(version.mode))
            file.write(version.data)
    os.replace(draft, path)


def _walk(path: str) -> Iterator[tuple[str, Version]]:
    if os.path.isdir(path) and not os.path.islink(path):
        if path.endswith("/.git"):
            return  # Only a file or a link of that name is a setting. A folder's are watched one by one.
        with contextlib.suppress(OSError):
            # Git runs hooks from a folder that it cannot list.
            if not os.access(path, os.R_OK):
                os.chmod(path, os.stat(path).st_mode | stat.S_IRWXU)
            for name in os.listdir(path):
                if not name.endswith(".sample"):
                    yield from _walk(f"{path}/{name}")
    elif version := read_version(path):
        yield path, version


def _is_harmless(change: Change) -> bool:
    path, before, after = change
    if not (path.endswith("/config") and "/.git/" in path and after and stat.S_ISREG(after.mode)):
        return False
    lines = set(after.data.split(b"\n")) ^ set(before.data.split(b"\n") if before else ())
    return all(_HARMLESS_CONFIG.fullmatch(line) for line in lines)
