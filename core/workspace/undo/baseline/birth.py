"""When a file was created. That tells a file that a command made from one that it only moved into view."""

import ctypes
import functools
import os
import struct
import sys
from collections.abc import Callable

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80


def birth_time(path: str) -> int | None:
    """Nanoseconds since the epoch, or None where the file system does not record it. It may raise `OSError`."""
    status = os.lstat(path)
    if seconds := getattr(status, "st_birthtime", None):
        return int(seconds * 1e9)
    statx = _statx()
    result = ctypes.create_string_buffer(_STATX_BYTES)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result) != 0:
        return None
    (filled,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    if not (filled & _STATX_BTIME and seconds):
        return None
    return int(seconds * 1_000_000_000 + nanoseconds)


def existed_at(path: str, time: int) -> bool:
    """Whether a file is older than a moment. With no birth time, its modification time decides."""
    try:
        return (birth_time(path) or os.lstat(path).st_mtime_ns) < time
    except OSError:
        return False


@functools.cache
def _statx() -> Callable[..., int] | None:
    """The C library's function, which Python's `os` module lacks."""
    if sys.platform != "linux":
        return None
    return getattr(ctypes.CDLL(None), "statx", None)
