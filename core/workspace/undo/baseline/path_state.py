"""What the baseline knows of one path, and the names by which events refer to a file's versions."""

import os
import zlib
from typing import Literal, NamedTuple

from greenroom.core.text.content import SNIFFED
from greenroom.core.workspace.changes.records import digest_in
from greenroom.core.workspace.fs.disk import MIB, Version

LARGEST_KEPT = 100 * MIB
_LARGEST_COMPRESSED = 5 * MIB
_UNKEPT = "?"

Kind = Literal["", "file", "folder", "generated", "unread", "repository", "ref"]
"""Empty where there is nothing. Undo does not look inside a `generated` folder, a `repository`'s own data,
or an `unread` folder, which is closed or holds too many files."""


class PathState(NamedTuple):
    """A path at one moment. The path of a folder's state ends in a slash."""

    kind: Kind = ""
    mode: int = 0
    size: int = 0
    identity: str = ""
    """A file's inode, size and modification time, which a move keeps."""
    changed: int = 0
    """The time of the last change. Negative if it was so recent that another change could share it."""
    ignored: bool = False
    content: str = ""
    """A file's digest, if there is a copy of it. For one of git's refs, its value."""

    @classmethod
    def of_file(cls, status: os.stat_result, *, ignored: bool) -> "PathState":
        return cls("file", status.st_mode, status.st_size, identity_of(status), status.st_ctime_ns, ignored)

    @property
    def inode(self) -> str:
        return self.identity.partition("-")[0]

    @property
    def version(self) -> str:
        """What a `FileChange` calls this file. One with no copy is named by its identity."""
        if self.kind != "file":
            return ""
        return f"{self.mode:o}:{self.content or _UNKEPT + self.identity}"


PathStates = dict[str, PathState]


def identity_of(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def unkept_identity(version: str) -> str:
    """The identity in the name of a version of which no copy was made. For any other, nothing."""
    digest = digest_in(version)
    return digest.removeprefix(_UNKEPT) if digest.startswith(_UNKEPT) else ""


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFFED]


def compress(version: Version) -> bytes:
    """Large and binary files are only wrapped: compressing them would hold up commands, and gain little."""
    worthwhile = len(version.data) <= _LARGEST_COMPRESSED and not is_binary(version.data)
    return zlib.compress(version.data, 1 if worthwhile else 0)


def decompress(name: str, packed: bytes | None) -> Version | None:
    """The version of that name, or None if its copy is missing or damaged."""
    if not name or packed is None:
        return None
    try:
        version = Version(int(name.partition(":")[0], 8), zlib.decompress(packed))
    except (zlib.error, TypeError):
        return None
    return version if version.digest == digest_in(name) else None
