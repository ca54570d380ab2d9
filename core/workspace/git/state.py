"""A repository's own ignore rules and the files that it tracks, read without running git and never written."""

import os
from bisect import bisect_left

from greenroom.core.workspace.fs.disk import Signature, read_setting, signature_at
from greenroom.core.workspace.git.config import GitConfig, outer_config_files, user_config_folder
from greenroom.core.workspace.git.ignore import IgnoreFile, ignore_file
from greenroom.core.workspace.git.index_file import tracked_paths
from greenroom.core.workspace.git.repository import git_folder, setting_text


class GitState:
    """What decides, beside `.gitignore` files, which files of one work tree git lists."""

    def __init__(self, top: str) -> None:
        self.top = top
        self.rules: tuple[IgnoreFile, ...] = ()
        """Those of `info/exclude` and of the user's own ignore file, the stronger first."""
        self.folds_case = False
        self._git = os.path.join(top, ".git")
        self._hash_bytes = 20
        self._config: GitConfig | None = None
        self._sources: dict[str, Signature | None] = {}
        """The files other than configuration that the rules came from, as they were then."""
        self._index: tuple[Signature | None, list[bytes]] = (None, [])
        """The index file's signature and paths, in one value since threads share it."""

    def refresh(self) -> object:
        """Catch up with the disk. The result differs whenever the rules or the tracked files may."""
        changed = any(signature_at(path) != signature for path, signature in self._sources.items())
        if changed or self._config is None or self._config.is_outdated():
            self._read_settings()
        return self.rules, self.folds_case, signature_at(f"{self._git}/index")

    def tracked_among(self, folder: str, names: tuple[str, ...]) -> tuple[str, ...]:
        """Those entries of an absolute folder that git tracks, or that hold a file which it tracks."""
        if not names:
            return ()
        known_signature, paths = self._index
        signature = signature_at(f"{self._git}/index")
        if signature != known_signature:
            paths = tracked_paths(self._git, self._hash_bytes)
            self._index = signature, paths
        prefix = (folder + "/")[len(self.top.rstrip("/")) + 1 :]

        def is_tracked(name: str) -> bool:
            path = os.fsencode(prefix + name)
            as_folder = path + b"/"
            return _first_from(paths, path) == path or _first_from(paths, as_folder).startswith(as_folder)

        return tuple(filter(is_tracked, names))

    def _read_settings(self) -> None:
        # Unlike a sandbox, this only reads there, so it may believe a pointer as git does.
        git = git_folder(self.top)
        common = os.path.join(git, setting_text(f"{git}/commondir") or ".")
        config = GitConfig([*outer_config_files(), f"{common}/config", f"{git}/config.worktree"], git)
        excludes = config.get("core.excludesfile")
        if excludes is None:
            excludes = f"{user_config_folder()}/ignore"
        ignores = [f"{common}/info/exclude", os.path.join(self.top, os.path.expanduser(excludes))]
        sources = {path: signature_at(path) for path in (*ignores, f"{git}/commondir")}
        self._git = git
        self.folds_case = config.is_true("core.ignorecase")
        self._hash_bytes = 32 if config.get("extensions.objectformat") == "sha256" else 20
        self.rules = tuple(ignore_file(read_setting(path), self.folds_case) for path in ignores)
        self._sources = sources
        self._config = config


def _first_from(paths: list[bytes], start: bytes) -> bytes:
    """The first of the sorted paths that is not before `start`, or nothing."""
    position = bisect_left(paths, start)
    return paths[position] if position < len(paths) else b""
