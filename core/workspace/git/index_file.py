"""The paths in git's index file, which lists what a repository tracks. The format is in gitformat-index(5)."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from greenroom.core.workspace.fs.disk import read_setting

_HEADER_BYTES = 12
_STAT_BYTES = 40
_HAS_MORE_FLAGS = 0x40
_DAMAGED = (struct.error, IndexError, ValueError)


def tracked_paths(git_folder: str, hash_bytes: int) -> list[bytes]:
    """The sorted paths of an index of version 2, 3 or 4, as far as it is whole."""
    data = read_setting(f"{git_folder}/index")
    paths, end = _entries(data, hash_bytes)
    with suppress(*_DAMAGED):
        # A split index holds only its differences from a shared one.
        if link := _extension(data[end:-hash_bytes], b"link"):
            shared_data = read_setting(f"{git_folder}/sharedindex.{link[:hash_bytes].hex()}")
            shared, _ = _entries(shared_data, hash_bytes)
            deleted = set(_set_bits(link[hash_bytes:], len(shared)))
            kept = [path for position, path in enumerate(shared) if position not in deleted]
            # An entry that only replaces a shared one has no path.
            return sorted([*kept, *filter(None, paths)])
    return paths


def _entries(data: bytes, hash_bytes: int) -> tuple[list[bytes], int]:
    """The path of each entry, and the position at which the entries end."""
    paths: list[bytes] = []
    if not data.startswith(b"DIRC"):
        return paths, len(data)
    position = _HEADER_BYTES
    path = b""
    try:
        version, count = struct.unpack_from(">II", data, 4)
        for _ in range(count):
            flags = position + _STAT_BYTES + hash_bytes
            start = flags + 2
            if data[flags] & _HAS_MORE_FLAGS:
                start += 2
            if version == 4:
                # A path is given as the bytes to drop from the one before, and those to add.
                drop = data[start] & 0x7F
                while data[start] & 0x80:
                    start += 1
                    drop = (drop + 1) << 7 | data[start] & 0x7F
                end = data.index(0, start + 1)
                path = path[: len(path) - drop] + data[start + 1 : end]
                position = end + 1
            else:
                end = data.index(0, start)
                path = data[start:end]
                # NULs pad the entry to a multiple of eight bytes.
                position += (end - position + 8) & ~7
            paths.append(path)
    except _DAMAGED:
        return paths, len(data)
    return paths, position


def _extension(extensions: bytes, wanted: bytes) -> bytes | None:
    position = 0
    while position < len(extensions):
        name, size = struct.unpack_from(">4sI", extensions, position)
        position += 8
        if name == wanted:
            return extensions[position : position + size]
        position += size
    return None


def _set_bits(bitmap: bytes, limit: int) -> Iterator[int]:
    """The positions that are set in a bitmap in git's EWAH compression. Runs are cut at `limit`."""
    if not bitmap:
        return
    (count,) = struct.unpack_from(">I", bitmap, 4)
    words = struct.unpack_from(f">{count}Q", bitmap, 8)
    position = 0
    index = 0
    while index < count:
        # A marker stands for a run of words of one bit, and counts the literal words that follow it.
        marker = words[index]
        run_bits = 64 * (marker >> 1 & 0xFFFFFFFF)
        literal_count = marker >> 33
        if marker & 1:
            yield from range(position, min(position + run_bits, limit))
        position += run_bits
        for word in words[index + 1 : index + 1 + literal_count]:
            yield from (position + bit for bit in range(64) if word >> bit & 1)
            position += 64
        index += 1 + literal_count
