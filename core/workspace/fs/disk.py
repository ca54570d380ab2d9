"""Reading the workspace's files.

Paths are opened a name at a time through descriptors, so that a symbolic link which is swapped in after a path
was checked leads nowhere.
"""

import errno
import hashlib
import os
import stat
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from greenroom.core.text.strings import native

TEMPORARY = ".greenroom-tmp-"
MIB = 1 << 20
LARGEST_FILE = 64 * MIB
READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
"""Without `O_NONBLOCK`, opening a named pipe would wait for ever."""

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_PASS_THROUGH = _FOLDER | getattr(os, "O_PATH", 0)
_SECOND = 1_000_000_000
_LINK_MODE = stat.S_IFLNK | 0o777

Signature = tuple[int, int, int, int]
"""A file's inode, size, and times of modification and change. It differs once the file has changed."""


class TooLarge(ValueError):
    """A file is over a limit on size."""

    def __init__(self, path: str, size: int, limit: int) -> None:
        super().__init__(
            f"{path} holds {size / MIB:,.1f} MiB, over the limit of {limit / MIB:,.0f} MiB. Use bash for it."
        )


@dataclass(slots=True)
class Version:
    """A file at one moment. The data of a link is its target."""

    mode: int
    data: bytes
    _digest: str = field(default="", init=False, compare=False, repr=False)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def digest(self) -> str:
        if not self._digest:
            self._digest = hashlib.sha256(self.data).hexdigest()[:32]
        return self._digest


def name_of(version: Version | None) -> str:
    """A version's name in a `FileChange`: its mode and digest, or nothing for no file."""
    return f"{version.mode:o}:{version.digest}" if version else ""


def signature(status: os.stat_result) -> Signature:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def inode(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino


def settled(status: os.stat_result, now: int) -> bool:
    """Whether a write after `now` must change the signature. One in the same tick of the clock need not."""
    changed = status.st_ctime_ns
    # A time in whole seconds suggests a file system with a coarse clock, such as FAT's.
    tick = 2 * _SECOND if changed % _SECOND == 0 else _SECOND // 50
    return now - changed > tick


def signature_at(absolute: str) -> Signature | None:
    try:
        return signature(os.stat(absolute))
    except OSError:
        return None


class OpenFolder:
    """A context that gives a folder's descriptor. A link on the way raises `NotADirectoryError`."""

    def __init__(self, root: str, folder: str) -> None:
        names = [name for name in native(folder).split("/") if name]
        start = "/" if folder.startswith("/") else root
        self.descriptor = os.open(start, _PASS_THROUGH if names else _FOLDER)
        for number, name in enumerate(names, 1):
            above = self.descriptor
            flags = _FOLDER if number == len(names) else _PASS_THROUGH
            try:
                self.descriptor = os.open(name, flags, dir_fd=above)
            except OSError as error:
                code = error.errno or 0
                if code == errno.ELOOP:
                    code = errno.ENOTDIR
                raise OSError(code, os.strerror(code), folder) from None
            finally:
                os.close(above)

    def __enter__(self) -> int:
        return self.descriptor

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)


def leaf(path: str) -> str:
    """The last name of a path, for use with its folder's descriptor."""
    return native(path.rpartition("/")[2]) or "."


def leaves(folder: str, paths: Sequence[str]) -> list[str]:
    """The last names of several paths in one folder, converted in one step."""
    start = len(folder) + 1 if folder else 0
    return native("/".join([path[start:] for path in paths])).split("/")


def status_of(root: str, path: str) -> os.stat_result | None:
    """The status of the entry itself, or None where there is none."""
    try:
        with OpenFolder(root, os.path.dirname(path)) as folder:
            return os.stat(leaf(path), dir_fd=folder, follow_symlinks=False)
    except (FileNotFoundError, NotADirectoryError):
        return None


def load(root: str, path: str, limit: int = LARGEST_FILE) -> Version | None:
    """The file or link at a path, or None where there is none."""
    try:
        with OpenFolder(root, os.path.dirname(path)) as folder:
            return load_from(folder, path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise PermissionError(f"The system does not let this user read {path}.") from None


def load_from(folder: int, path: str, limit: int) -> Version:
    """The file or link at a path, given the descriptor of its folder."""
    try:
        descriptor = os.open(leaf(path), READ, dir_fd=folder)
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        return Version(_LINK_MODE, os.fsencode(os.readlink(leaf(path), dir_fd=folder)))
    try:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            raise IsADirectoryError(f"{path or '.'} is a folder. Name a file; glob lists them.")
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"{path} is a pipe or a device, not a file.")
        if status.st_size > limit:
            raise TooLarge(path, status.st_size, limit)
        return Version(status.st_mode, read_all(descriptor, status.st_size))
    finally:
        os.close(descriptor)


def read_all(descriptor: int, size: int) -> bytes:
    data = os.read(descriptor, size)
    while len(data) < size:
        more = os.read(descriptor, size - len(data))
        if not more:
            break
        data += more
    return data


def read_setting(absolute: str, most: int = sys.maxsize) -> bytes:
    """The bytes of one of git's own files, or none if it cannot be read."""
    try:
        descriptor = os.open(absolute, READ & ~os.O_NOFOLLOW)
        try:
            return read_all(descriptor, min(most, os.fstat(descriptor).st_size))
        finally:
            os.close(descriptor)
    except (OSError, ValueError):  # The path may come from a file, and hold a NUL.
        return b""
