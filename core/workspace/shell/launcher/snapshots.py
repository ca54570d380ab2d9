"""Snapshots of git's hooks and of settings files, and putting back what has changed since one was taken.

Greenroom does this after each command. The code is in the launcher's package because the launcher must do it
instead if Greenroom is killed.
"""

import contextlib
import hashlib
import marshal
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .git_config import differs_harmlessly


class FileState(NamedTuple):
    """A file's mode and bytes at one moment. The data of a link is its target."""

    mode: int
    data: bytes


class ProtectedChange(NamedTuple):
    """A change to a hook or a settings file. None stands for no file."""

    path: str
    before: FileState | None
    after: FileState | None


class SettingsSnapshot:
    """The files at or below some paths, as they were when a command started."""

    def __init__(self, paths: list[str], files: dict[str, FileState]) -> None:
        self.paths = paths
        self.files = files

    @classmethod
    def take(cls, paths: list[str]) -> "SettingsSnapshot":
        return cls(paths, _read_files(paths))

    def retake(self) -> None:
        """Accept the files as they are now."""
        self.files = _read_files(self.paths)

    def restore(self, copies: Path) -> list[ProtectedChange]:
        """Put back what has changed, and return the changes. What is overwritten is copied to `copies`."""
        now = _read_files(self.paths)
        # Removing a whole repository or work tree gives a command nothing.
        removed = tuple(f"{path}/" for path in self.paths if not os.path.lexists(os.path.dirname(path)))
        changes = []
        for path in sorted(self.files.keys() | now.keys()):
            change = ProtectedChange(path, self.files.get(path), now.get(path))
            if change.before == change.after or f"{path}/".startswith(removed) or _is_harmless(change):
                continue
            changes.append(change)
        for path, before, after in changes:
            if after:
                _keep_copy(copies, path, after.data)
            write_state(path, before)
        if now != self.files:
            self.retake()
        return changes


def encode_snapshots(snapshots: list[SettingsSnapshot], copies: Path, report: Path) -> bytes:
    """The content of the file that `restore_saved_snapshots` reads."""
    plain = []
    for snapshot in snapshots:
        files = {path: tuple(state) for path, state in snapshot.files.items()}
        plain.append((snapshot.paths, files))
    return marshal.dumps((plain, str(copies), str(report)))


def restore_saved_snapshots(file: Path) -> None:
    """Restore the snapshots that Greenroom did not live to check. Normally there is no such file.

    The paths that were put back are added to the report, each followed by NUL, for the next Greenroom to tell.
    """
    try:
        snapshots, copies, report = marshal.loads(file.read_bytes())
    except FileNotFoundError:
        return
    for paths, files in snapshots:
        snapshot = SettingsSnapshot(paths, {path: FileState(*state) for path, state in files.items()})
        with contextlib.suppress(OSError):
            for change in snapshot.restore(Path(copies)):
                _make_private(Path(report).parent)
                with open(report, "ab") as listing:
                    listing.write(os.fsencode(change.path) + b"\0")
    file.unlink(missing_ok=True)


def read_state(path: str) -> FileState | None:
    """None if there is neither a regular file nor a link."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return FileState(stat.S_IFLNK | 0o777, os.fsencode(os.readlink(path)))
        if stat.S_ISREG(mode):
            return FileState(mode, Path(path).read_bytes())
    except PermissionError:
        return FileState(stat.S_IFREG, b"")
    except OSError:
        pass
    return None


def write_state(path: str, state: FileState | None) -> None:
    """Make the path hold this file, or none, whatever stands in the way. It never writes through a link."""
    for parent in reversed(Path(path).parents):
        if parent.is_symlink() or not parent.is_dir():
            if state is None:
                return
            parent.unlink(missing_ok=True)
            parent.mkdir()
    folder = os.path.dirname(path)
    if not os.access(folder, os.W_OK | os.X_OK):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
    if os.path.isdir(path) and not os.path.islink(path):
        if state is None:
            return
        shutil.rmtree(path)
    if state is None:
        Path(path).unlink(missing_ok=True)
        return
    draft = f"{path}.{os.urandom(6).hex()}"
    if stat.S_ISLNK(state.mode):
        os.symlink(state.data, draft)
    else:
        with open(draft, "xb") as file:
            os.fchmod(file.fileno(), stat.S_IMODE(state.mode))
            file.write(state.data)
    os.replace(draft, path)


def _read_files(paths: list[str]) -> dict[str, FileState]:
    files: dict[str, FileState] = {}
    for path in paths:
        folder = os.path.dirname(path)
        if os.path.lexists(path) and os.path.realpath(folder) == folder:
            files.update(_walk(path))
    return files


def _walk(path: str) -> Iterator[tuple[str, FileState]]:
    if os.path.isdir(path) and not os.path.islink(path):
        if path.endswith("/.git"):
            return  # Only a file or a link of that name is a setting. A folder's are listed one by one.
        with contextlib.suppress(OSError):
            # Git runs hooks from a folder that it cannot list.
            if not os.access(path, os.R_OK):
                os.chmod(path, os.stat(path).st_mode | stat.S_IRWXU)
            for name in os.listdir(path):
                if not name.endswith(".sample"):
                    yield from _walk(f"{path}/{name}")
    elif state := read_state(path):
        yield path, state


def _is_harmless(change: ProtectedChange) -> bool:
    path, before, after = change
    is_git_config = path.endswith("/config") and "/.git/" in path
    if not is_git_config or after is None or not stat.S_ISREG(after.mode):
        return False
    if before is None:
        return differs_harmlessly(b"", after.data)
    return differs_harmlessly(before.data, after.data)


def _keep_copy(copies: Path, path: str, data: bytes) -> None:
    """The change may be the user's own, which neither a denial nor quitting must lose."""
    name = f"{os.path.basename(path)[:60]}.{hashlib.sha256(data).hexdigest()[:8]}"
    with contextlib.suppress(OSError):  # A full disk must not let a change stand.
        _make_private(copies)
        (copies / name).write_bytes(data)


def _make_private(folder: Path) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            each.mkdir(mode=0o700, exist_ok=True)
