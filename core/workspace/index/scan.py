"""Listing one folder the way that git sees it."""

import itertools
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from greenroom.core.secrets.file_names import suspects
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.strings import native, printable
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import OpenFolder, Version
from greenroom.core.workspace.fs.paths import Paths, join
from greenroom.core.workspace.fs.writer import TEMPORARY
from greenroom.core.workspace.git.ignore import IgnoreFile, ignore_file
from greenroom.core.workspace.git.state import GitState

_ALWAYS_SKIPPED = {"node_modules", ".venv"}
_BUILT = {"target", "__pycache__"}
"""Skipped like ignored folders, so sources that git tracks under these names are still found."""
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

Staged = Mapping[str, Version | bool]
"""What a changeset does to a folder's entries: a new file, true for a folder, or false for a deletion."""


class IgnoreScope(NamedTuple):
    """What decides which entries of a folder are ignored."""

    rules: tuple[tuple[int, IgnoreFile], ...] = ()
    """The strongest first, each with the length of the absolute prefix that its patterns start after."""
    repository: GitState | None = None
    ignored: bool = False
    """Whether the folder itself is ignored, so that only what git tracks in it counts."""

    def ignores(self, prefix: str, name: str, is_folder: bool) -> bool:
        for start, rules in self.rules:
            if (verdict := rules.verdict(prefix[start:], name, is_folder)) is not None:
                return verdict
        return False


@dataclass(slots=True, eq=False)
class Folder:
    """One listing. A watched folder gets a new object whenever anything in it changes, contents too."""

    path: str
    inherited: IgnoreScope
    scope: IgnoreScope
    entries: tuple[str, ...] = ()
    """Sorted paths. Those of folders end in a slash, which makes a walk in this order sorted as a whole."""
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """The paths that are ignored or skipped."""
    matched: tuple[str, ...] = ()
    """The names that ignore rules match."""
    tracked: tuple[str, ...] = ()
    """Those of them that count all the same."""
    inode: tuple[int, int] | None = None
    is_environment: bool = False
    watched: bool = False
    stamp: object = None
    """For a folder that is not watched, what tells that this listing still holds."""
    serial: int = field(default_factory=itertools.count(1).__next__)
    """Stands for this listing in a cache, also in another process."""

    def scope_for(self, child: str) -> IgnoreScope:
        if self.tracked and disk.leaf(child) in self.tracked:
            return self.scope._replace(ignored=True)
        return self.scope


class Scanner:
    def __init__(self, paths: Paths, secrets: Secrets) -> None:
        self._paths, self._secrets = paths, secrets
        self.repositories: dict[str, GitState] = {}

    def scope_above(self, path: str) -> IgnoreScope:
        """What a folder inherits. One that git knows nothing of was asked for by name, and starts afresh."""
        scope, here = IgnoreScope(), ""
        for name in filter(None, self._paths.absolute(path).split("/")):
            if os.path.lexists(f"{here}/.git"):
                scope = self._top(here or "/")
            if scope.repository or self._paths.relative(here or "/") is not None:
                scope = _with_rules(scope, here + "/", disk.read_setting(f"{here}/.gitignore"))
            if scope.ignored or scope.ignores(here + "/", name, True):
                tracked = scope.repository and scope.repository.tracked_among(here, (name,))
                scope = scope._replace(ignored=True) if tracked else IgnoreScope()
            here += "/" + name
        return scope

    def list(
        self, path: str, inherited: IgnoreScope, staged: Staged | None = None, *, asked: bool = False
    ) -> Folder:
        """A folder that was `asked` for by name is listed even if it is a virtual environment."""
        absolute = self._paths.absolute(path)
        prefix = absolute.rstrip("/") + "/"
        kinds, rules, inode = self._read(path)
        for name, change in (staged or {}).items():
            if change is False:
                kinds.pop(name, None)
            else:
                kinds[name] = change is True
            if name == ".gitignore":
                rules = change.data if isinstance(change, Version) and not change.is_link else b""
        if not asked and any(mark in kinds for mark in ENVIRONMENT_MARKS):
            return Folder(path, inherited, inherited, is_environment=True)
        scope = self._top(absolute) if kinds.pop(".git", None) is not None else inherited
        scope = _with_rules(scope, prefix, rules)
        if self._paths.near_hidden(absolute):
            kinds = {name: kind for name, kind in kinds.items() if not self._paths.is_hidden(prefix + name)}
        skipped = {name for name in _ALWAYS_SKIPPED if kinds.get(name)}
        matched = tuple(
            name
            for name, is_folder in kinds.items()
            if scope.ignored or (is_folder and name in _BUILT) or scope.ignores(prefix, name, is_folder)
        )
        # This walk goes deeper than the search for secrets. Those worth the name are mostly ignored.
        for name in suspects([*matched, *kinds.keys() & {".env"}]):
            self._secrets.watch(Path(prefix + name))
        tracked = scope.repository.tracked_among(absolute, matched) if scope.repository else ()
        skipped |= set(matched).difference(tracked)
        start = path + "/" if path else ""
        entries = sorted(
            start + printable(name) + "/" * is_folder
            for name, is_folder in kinds.items()
            if name not in skipped
        )
        return Folder(
            path,
            inherited,
            scope,
            entries=tuple(entries),
            files=tuple(entry for entry in entries if entry[-1] != "/"),
            folders=tuple(entry[:-1] for entry in entries if entry[-1] == "/"),
            left_out=tuple(join(path, printable(name)) for name in skipped),
            matched=matched,
            tracked=tracked,
            inode=inode,
        )

    def stamp(self, path: str) -> object:
        """What changes with a folder's entries or rules. While that is unsure, it equals no other."""
        absolute = self._paths.absolute(path)
        found = []
        for place in (absolute, absolute + "/.gitignore"):
            with suppress(OSError):
                status = os.lstat(place)
                found.append(disk.signature(status) if disk.settled(status, time.time_ns()) else object())
        return found

    def _read(self, path: str) -> tuple[dict[str, bool], bytes, tuple[int, int] | None]:
        """Whether each entry is a folder, the ignore file and the inode. What cannot be read is empty."""
        kinds: dict[str, bool] = {}
        inode = None
        with suppress(OSError, disk.TooLarge), OpenFolder(self._paths.root, path) as folder:
            inode = disk.inode(folder)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        kinds[entry.name] = True
                    elif entry.is_symlink() or (entry.is_file() and not entry.name.startswith(TEMPORARY)):
                        kinds[entry.name] = False
            if ".gitignore" in kinds:
                rules = disk.load_from(folder, ".gitignore", disk.MIB)
                return kinds, b"" if rules.is_link else rules.data, inode
        return kinds, b"", inode

    def _top(self, absolute: str) -> IgnoreScope:
        repository = self.repositories.setdefault(absolute, GitState(absolute))
        repository.refresh()
        start = len(absolute.rstrip("/")) + 1
        return IgnoreScope(tuple((start, rules) for rules in repository.rules if rules), repository)


def by_folder(overlay: Mapping[str, Version | None]) -> dict[str, dict[str, Version | bool]]:
    """A changeset's files as changes to the entries of folders."""
    staged: dict[str, dict[str, Version | bool]] = {}
    for path, version in sorted(overlay.items()):
        folder, _, name = path.rpartition("/")
        staged.setdefault(folder, {})[native(name)] = version or False
        while version and folder:
            folder, _, name = folder.rpartition("/")
            staged.setdefault(folder, {})[native(name)] = True
    return staged


def _with_rules(scope: IgnoreScope, prefix: str, data: bytes) -> IgnoreScope:
    rules = ignore_file(data, bool(scope.repository and scope.repository.folds_case))
    return scope._replace(rules=((len(prefix), rules), *scope.rules)) if rules else scope
