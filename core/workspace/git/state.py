"""The little that the file tools need from a repository, read without running git and never written."""

import os
import re
import struct
from bisect import bisect_left

from greenroom.core.workspace.fs.disk import read_setting, signature_at
from greenroom.core.workspace.git.ignore import IgnoreFile, ignore_file
from greenroom.core.workspace.git.repository import git_folder, setting_text

_EXCLUDES = re.compile(r'^\s*excludesfile\s*=\s*(?:"([^"]*)"|([^#;\r\n]*))', re.I | re.M)
_FOLDS_CASE = re.compile(r"^\s*ignorecase\s*=\s*true", re.I | re.M)
_LONG_HASHES = re.compile(r"^\s*objectformat\s*=\s*sha256", re.I | re.M)
_STAT_BYTES = 40


class GitState:
    def __init__(self, top: str) -> None:
        self.top = top
        self.rules: tuple[IgnoreFile, ...] = ()
        """Those of `info/exclude` and of the user's own ignore file, the stronger first."""
        self.folds_case = False
        self._git = os.path.join(top, ".git")
        self._hash_bytes = 20
        self._sources: list[str] = []
        self._stamp: object = None
        self._tracked: tuple[object, list[bytes]] = (None, [])

    def refresh(self) -> object:
        """Catch up with the disk. The result differs whenever the rules or the tracked files may."""
        if self._stamp != [signature_at(path) for path in self._sources]:
            self._read_settings()
        return self.rules, self.folds_case, signature_at(f"{self._git}/index")

    def tracked_among(self, folder: str, names: tuple[str, ...]) -> tuple[str, ...]:
        """Those entries of an absolute folder that git tracks, or that hold a file which it tracks."""
        if not names:
            return ()
        stamp, paths = self._tracked
        if stamp != (now := signature_at(f"{self._git}/index")):
            paths = _index_paths(read_setting(f"{self._git}/index"), self._hash_bytes)
            self._tracked = now, paths
        prefix = (folder + "/")[len(self.top.rstrip("/")) + 1 :]

        def tracked(name: str) -> bool:
            path = os.fsencode(prefix + name)
            exact, inner = bisect_left(paths, path), bisect_left(paths, path + b"/")
            return path in paths[exact : exact + 1] or b"".join(paths[inner : inner + 1]).startswith(
                path + b"/"
            )

        return tuple(filter(tracked, names))

    def _read_settings(self) -> None:
        # Unlike a sandbox, this only reads there, so it may believe a pointer as git does.
        git = git_folder(self.top)
        common = os.path.join(git, setting_text(f"{git}/commondir") or ".")
        user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        configs = [f"{user}/git/config", os.path.expanduser("~/.gitconfig"), f"{common}/config"]
        settings = "\n".join(map(setting_text, configs))
        named = [quoted or bare.strip() for quoted, bare in _EXCLUDES.findall(settings)]
        excludes = os.path.join(self.top, os.path.expanduser(named[-1])) if named else f"{user}/git/ignore"
        ignores = [f"{common}/info/exclude", excludes]
        sources = [*configs, *ignores, f"{git}/commondir"]
        stamp = [signature_at(path) for path in sources]
        self._git = git
        self.folds_case = bool(_FOLDS_CASE.search(settings))
        self._hash_bytes = 32 if _LONG_HASHES.search(settings) else 20
        self.rules = tuple(ignore_file(read_setting(path), self.folds_case) for path in ignores)
        self._sources, self._stamp = sources, stamp


def _index_paths(data: bytes, hash_bytes: int) -> list[bytes]:
    """The sorted paths of an index of version 2, 3 or 4, as far as it is whole."""
    paths: list[bytes] = []
    if not data.startswith(b"DIRC"):
        return paths
    try:
        version, count = struct.unpack_from(">II", data, 4)
        at, path = 12, b""
        for _ in range(count):
            flags = at + _STAT_BYTES + hash_bytes
            start = flags + (4 if data[flags] & 0x40 else 2)
            if version == 4:
                # A path is given as the bytes to drop from the one before, and those to add.
                drop = data[start] & 0x7F
                while data[start] & 0x80:
                    start += 1
                    drop = (drop + 1) << 7 | data[start] & 0x7F
                at = data.index(0, start + 1) + 1
                path = path[: len(path) - drop] + data[start + 1 : at - 1]
            else:
                end = data.index(0, start)
                path, at = data[start:end], at + ((end - at + 8) & ~7)
            paths.append(path)
    except (struct.error, IndexError, ValueError):
        pass
    return paths
