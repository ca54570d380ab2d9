"""Listing all that undo covers: the index's files, ignored files that are not generated, and git's refs."""

import os
import stat
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from greenroom.core.text.strings import printable
from greenroom.core.workspace.fs.disk import TEMPORARY, OpenFolder
from greenroom.core.workspace.fs.paths import Paths, join
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.index.file_index import FileIndex, Listing
from greenroom.core.workspace.index.scan import Folder
from greenroom.core.workspace.index.watcher import Watcher
from greenroom.core.workspace.undo.baseline import generated
from greenroom.core.workspace.undo.baseline.path_state import PathState, PathStates
from greenroom.core.workspace.undo.baseline.refs import RefReader

MOST_FILES = 100_000
MOST_IN_IGNORED_FOLDER = 50_000
MOST_IGNORED = 100_000


class NoBaseline(Exception):
    """There is no record of the files to compare with. The message says why, and follows "since"."""


@dataclass
class _Listed:
    """One folder as it was last read."""

    states: PathStates
    """Its own state, and those of its files. They name no copies."""
    indexed: Folder | None = None
    """The index's listing of it at that time. An ignored folder has none."""
    folders: dict[str, bool] = field(default_factory=dict)
    """The folders in it, each with whether its name says that it is generated."""
    has_git: bool = False
    watched: bool = False
    """Whether any change to these states would be reported."""


def ref_key(repository: str, name: str) -> str:
    """The path under which a ref's state is kept. No ref's name holds a colon."""
    return f"{join(repository, '.git')}/{name.replace('/', ':')}"


def split_ref_key(key: str) -> tuple[str, str]:
    """The repository and the ref's name: the reverse of `ref_key`."""
    git, _, name = key.rpartition("/")
    return git.rpartition("/")[0], name.replace(":", "/")


class CoverageScanner:
    """Gives the present states of a workspace by folder. One thread at a time may use it."""

    def __init__(self, paths: Paths, index: FileIndex, closed: threading.Event) -> None:
        self._paths = paths
        self._index = index
        self._closed = closed
        self._ignored_watcher = Watcher(paths)
        self._listed: dict[str, _Listed] = {}
        self._crowded: dict[str, int] = {}
        """The inodes of ignored folders that proved to hold too many files."""
        self._readers: dict[str, RefReader] = {}
        self._ref_states: dict[str, tuple[Mapping[str, str], PathStates]] = {}

    def listing(self) -> Listing:
        """The index's listing, if this is a workspace that can have a baseline at all."""
        if Path.home().resolve().is_relative_to(self._paths.root):
            raise NoBaseline("the workspace takes in the whole home folder")
        listing = self._index.listing()
        if not listing.complete or sum(len(each.files) for each in listing.folders.values()) > MOST_FILES:
            raise NoBaseline(f"the workspace has over {MOST_FILES:,} files")
        return listing

    def states(self) -> dict[str, PathStates]:
        """A folder's states are the same object as last time if nothing in it has changed."""
        indexed = self.listing().folders
        changed = self._ignored_watcher.take()
        if changed is None:
            changed = set(self._listed)
        for path in changed:
            if path in self._listed and self._listed[path].indexed is None:
                del self._listed[path]
        found: dict[str, _Listed] = {}
        ignored: dict[str, bool] = {}
        ahead = [""]
        while ahead:
            path = ahead.pop()
            if indexed[path].is_environment or os.path.basename(path) in generated.CACHES:
                found[path] = _generated(path)
                continue
            found[path] = self._list(path, indexed[path])
            for inner, looks_generated in found[path].folders.items():
                if inner in indexed:
                    ahead.append(inner)
                else:
                    ignored[inner] = looks_generated
        room = MOST_IGNORED
        for path, is_generated in sorted(ignored.items()):
            if is_generated:
                found[path] = _generated(path)
                continue
            below = self._list_ignored(path, min(room, MOST_IN_IGNORED_FOLDER))
            room -= sum(len(listed.states) for listed in below.values())
            found |= below
        self._listed = found
        return {path: listed.states for path, listed in found.items()} | self._repositories(found)

    def close(self) -> None:
        self._ignored_watcher.close()

    def _list_ignored(self, top: str, room: int) -> dict[str, _Listed]:
        """An ignored folder with all that is below it, or only its own state if that is too much."""
        unread = {top: _Listed({top + "/": PathState("unread")})}
        try:
            inode = os.lstat(self._paths.absolute(top)).st_ino
        except OSError:
            return {}
        if self._crowded.get(top) == inode:
            return unread
        found = {}
        ahead = [(top, False)]
        while ahead:
            path, is_generated = ahead.pop()
            if is_generated:
                found[path] = _generated(path)
                continue
            found[path] = self._list(path, None)
            ahead += found[path].folders.items()
            room -= len(found[path].states)
            if room < 0:
                self._crowded[top] = inode
                return unread
        return found

    def _list(self, path: str, indexed: Folder | None) -> _Listed:
        known = self._listed.get(path)
        if known and known.watched and known.indexed is indexed:
            return known
        if self._closed.is_set():
            raise Stopped
        watched = indexed.watched if indexed else self._ignored_watcher.watch(path)
        try:
            return self._read(path, indexed, watched)
        except (FileNotFoundError, NotADirectoryError):
            return _Listed({})
        except OSError:
            return _Listed({path + "/": PathState("unread", self._mode_of(path))})

    def _read(self, path: str, indexed: Folder | None, watched: bool) -> _Listed:
        absolute = self._paths.absolute(path)
        sources = set(indexed.files) if indexed else set()
        near_hidden = self._paths.near_hidden(absolute)
        with OpenFolder(self._paths.root, path) as folder, os.scandir(folder) as scan:
            entries = list(scan)
            names = [entry.name for entry in entries]
            if not indexed and not generated.MARKS.isdisjoint(names):
                return _generated(path)
            listed = _Listed(
                {path + "/": PathState("folder", os.fstat(folder).st_mode)}, indexed, watched=watched
            )
            for entry in entries:
                if near_hidden and self._paths.is_hidden(os.path.join(absolute, entry.name)):
                    continue
                inner = join(path, printable(entry.name))
                if entry.name == ".git":
                    listed.has_git = True
                elif entry.is_dir(follow_symlinks=False):
                    listed.folders[inner] = False
                elif inner in sources or _is_data(entry.name):
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                        listed.states[inner] = PathState.of_file(status, ignored=inner not in sources)
                        # A file with other hard links can change without a sign in this folder.
                        listed.watched &= status.st_nlink == 1
        if listed.folders:
            for name in generated.generated_among(names, is_root=not path):
                if join(path, name) in listed.folders:
                    listed.folders[join(path, name)] = True
        return listed

    def _mode_of(self, path: str) -> int:
        try:
            return os.lstat(self._paths.absolute(path)).st_mode
        except OSError:
            return 0

    def _repositories(self, found: Mapping[str, _Listed]) -> dict[str, PathStates]:
        """Each repository's own state and its refs. One around the workspace has refs alone."""
        own = {path: self._paths.absolute(path) for path, listed in found.items() if listed.has_git}
        tops = dict(own)
        if around := self._index.repository():
            tops.setdefault("", around.top)
        self._readers = {top: self._readers.get(top) or RefReader(top) for top in tops.values()}
        earlier, self._ref_states = self._ref_states, {}
        for path, top in tops.items():
            git = join(path, ".git")
            refs = self._readers[top].read()
            if git in earlier and earlier[git][0] is refs:
                self._ref_states[git] = earlier[git]
                continue
            states = {ref_key(path, name): PathState("ref", content=value) for name, value in refs.items()}
            if path in own and refs:
                states[git + "/"] = PathState("repository", identity=self._readers[top].identity)
            self._ref_states[git] = refs, states
        return {git: states for git, (_, states) in self._ref_states.items()}


def _generated(path: str) -> _Listed:
    return _Listed({path + "/": PathState("generated")})


def _is_data(name: str) -> bool:
    """Whether an ignored file is worth a copy."""
    return not name.startswith(TEMPORARY) and not generated.is_generated_file(name)
