"""Listing one folder the way that git sees it."""

import itertools
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from greenroom.core.secrets.files.file_names import suspects
from greenroom.core.text.strings import native, printable
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import TEMPORARY, OpenFolder, Version
from greenroom.core.workspace.fs.paths import Paths, join
from greenroom.core.workspace.git.ignore import IgnoreFile, ignore_file
from greenroom.core.workspace.git.state import GitState

_ALWAYS_SKIPPED = {"node_modules", ".venv"}
_BUILD_FOLDERS = {"target", "__pycache__"}
"""Skipped like ignored folders, so sources that git tracks under these names are still found."""
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

StagedEntries = Mapping[str, Version | bool]
"""What a changeset does to a folder's entries: a new file, true for a folder, or false for a deletion."""


class Child(NamedTuple):
    """One entry of a folder, as the file tree shows it."""

    name: str
    path: str
    is_folder: bool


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
    """The entries of one folder at one moment.

    A watched folder gets a new object whenever anything in it changes, the contents of its files too.
    """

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
    """Those of them that are listed all the same, since git tracks them."""
    inode: tuple[int, int] | None = None
    is_environment: bool = False
    """Whether it is a virtual environment, whose entries are left out."""
    watched: bool = False
    stamp: object = None
    """For a folder that is not watched, `Scanner.stamp` at the time of the listing."""
    serial: int = field(default_factory=itertools.count(1).__next__)
    """Stands for this listing in a cache, also in another process."""

    def scope_for(self, child: str) -> IgnoreScope:
        """The scope that a sub-folder inherits."""
        if self.tracked and disk.leaf(child) in self.tracked:
            return self.scope._replace(ignored=True)
        return self.scope


class Scanner:
    """Lists folders, leaving out what git ignores, dependencies, and what no tool may enter.

    `on_suspect` is called with each file that may hold secrets.
    """

    def __init__(self, paths: Paths, on_suspect: Callable[[Path], None]) -> None:
        self._paths = paths
        self._on_suspect = on_suspect
        self.repositories: dict[str, GitState] = {}

    def scope_above(self, path: str) -> IgnoreScope:
        """The scope that a folder inherits. An ignored, untracked one was asked for by name, so it has none."""
        scope = IgnoreScope()
        here = ""
        for name in filter(None, self._paths.absolute(path).split("/")):
            if os.path.lexists(f"{here}/.git"):
                scope = self._scope_at_top(here or "/")
            if scope.repository or self._paths.relative(here or "/") is not None:
                scope = _with_rules(scope, here + "/", disk.read_setting(f"{here}/.gitignore"))
            if scope.ignored or scope.ignores(here + "/", name, True):
                if scope.repository and scope.repository.tracked_among(here, (name,)):
                    scope = scope._replace(ignored=True)
                else:
                    scope = IgnoreScope()
            here += "/" + name
        return scope

    def children(self, path: str) -> list[Child]:
        """One folder's entries, folders first."""
        listed = self.list(path, self.scope_above(path), asked=True)
        found = [Child(os.path.basename(path), path, is_folder=False) for path in listed.files]
        for inner in listed.folders:
            if not any(
                os.path.lexists(f"{self._paths.absolute(inner)}/{mark}") for mark in ENVIRONMENT_MARKS
            ):
                found.append(Child(os.path.basename(inner), inner, is_folder=True))
        return sorted(found, key=lambda child: (not child.is_folder, child.name.lower(), child.name))

    def list(
        self, path: str, inherited: IgnoreScope, staged: StagedEntries | None = None, *, asked: bool = False
    ) -> Folder:
        """List one folder. A virtual environment is listed only if it was `asked` for by name."""
        absolute = self._paths.absolute(path)
        prefix = absolute.rstrip("/") + "/"
        is_folder_by_name, rules, inode = self._read(path)
        for name, change in (staged or {}).items():
            if change is False:
                is_folder_by_name.pop(name, None)
            else:
                is_folder_by_name[name] = change is True
            if name == ".gitignore":
                rules = _rules_in(change)
        if not asked and any(mark in is_folder_by_name for mark in ENVIRONMENT_MARKS):
            return Folder(path, inherited, inherited, is_environment=True)
        scope = inherited
        if ".git" in is_folder_by_name:
            del is_folder_by_name[".git"]
            scope = self._scope_at_top(absolute)
        scope = _with_rules(scope, prefix, rules)
        if self._paths.near_hidden(absolute):
            is_folder_by_name = {
                name: kind
                for name, kind in is_folder_by_name.items()
                if not self._paths.is_hidden(prefix + name)
            }
        skipped = {name for name in _ALWAYS_SKIPPED if is_folder_by_name.get(name)}
        matched = tuple(
            name
            for name, is_folder in is_folder_by_name.items()
            if scope.ignored
            or (is_folder and name in _BUILD_FOLDERS)
            or scope.ignores(prefix, name, is_folder)
        )
        # This walk goes deeper than the search for secret files, and real ones are mostly ignored by git.
        for name in suspects([*matched, *is_folder_by_name.keys() & {".env"}]):
            self._on_suspect(Path(prefix + name))
        tracked: tuple[str, ...] = ()
        if scope.repository:
            tracked = scope.repository.tracked_among(absolute, matched)
        skipped |= set(matched).difference(tracked)
        start = join(path, "")
        entries = []
        for name, is_folder in is_folder_by_name.items():
            if name not in skipped:
                entry = start + printable(name)
                if is_folder:
                    entry += "/"
                entries.append(entry)
        entries.sort()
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
        """A value that changes with a folder's entries or rules. Just after a change, it equals no other."""
        absolute = self._paths.absolute(path)
        found: list[object] = []
        for place in (absolute, absolute + "/.gitignore"):
            with suppress(OSError):
                status = os.lstat(place)
                if disk.settled(status, time.time_ns()):
                    found.append(disk.signature(status))
                else:
                    found.append(object())
        return found

    def _read(self, path: str) -> tuple[dict[str, bool], bytes, tuple[int, int] | None]:
        """Whether each entry is a folder, the ignore file and the inode. What cannot be read is empty."""
        is_folder_by_name: dict[str, bool] = {}
        inode = None
        with suppress(OSError, disk.TooLarge), OpenFolder(self._paths.root, path) as folder:
            inode = disk.inode(folder)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        is_folder_by_name[entry.name] = True
                    elif entry.is_symlink() or (entry.is_file() and not entry.name.startswith(TEMPORARY)):
                        is_folder_by_name[entry.name] = False
            if ".gitignore" in is_folder_by_name:
                rules = disk.load_from(folder, ".gitignore", disk.MIB)
                return is_folder_by_name, _rules_in(rules), inode
        return is_folder_by_name, b"", inode

    def _scope_at_top(self, absolute: str) -> IgnoreScope:
        """The scope at the top of a work tree, where no outer rules apply."""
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


def _rules_in(gitignore: Version | bool) -> bytes:
    """Git does not follow a `.gitignore` that is a link."""
    if isinstance(gitignore, Version) and not gitignore.is_link:
        return gitignore.data
    return b""


def _with_rules(scope: IgnoreScope, prefix: str, data: bytes) -> IgnoreScope:
    rules = ignore_file(data, bool(scope.repository and scope.repository.folds_case))
    if not rules:
        return scope
    return scope._replace(rules=((len(prefix), rules), *scope.rules))
