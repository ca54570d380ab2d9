"""When a file was created. That tells a file that a command made from one that it only moved into view."""

import ctypes
import os
import struct
import sys

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_BYTES, _BTIME_OFFSET = 256, 80


def birth_time(path: str) -> int:
    """Nanoseconds since the epoch. Where the file system does not record it, the modification time."""
    status = os.lstat(path)
    if sys.platform != "linux":
        return int(getattr(status, "st_birthtime", status.st_mtime) * 1e9)
    # Python's os module has no statx before 3.15.
    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(_STATX_BYTES)
    if statx and statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result) == 0:
        (filled,) = struct.unpack_from("I", result)
        seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
        if filled & _STATX_BTIME and seconds:
            return int(seconds * 1_000_000_000 + nanoseconds)
    return status.st_mtime_ns
