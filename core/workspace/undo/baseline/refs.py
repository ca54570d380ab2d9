"""Git's HEAD, branches, tags and stashes: reading them without running git, and saying how they changed."""

import os
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from greenroom.core.events import RefChange
from greenroom.core.text.strings import printable
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.git.repository import git_folder, setting_text
from greenroom.core.workspace.undo.baseline.birth import birth_time

HEAD = "HEAD"
BRANCH = "refs/heads/"
TAG = "refs/tags/"
STASH = "stash/"
REFTABLE = "reftable"

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_PACKED = re.compile(rf"^({_COMMIT.pattern}) (refs/(?:heads|tags)/\S+)$", re.MULTILINE)
_STASHED = re.compile(rf"^\S+ ({_COMMIT.pattern}) ", re.MULTILINE)
_LARGEST_LIST = 32 * disk.MIB
_SHORT = 10


class RefReader:
    """The refs of one work tree. HEAD's value is its branch and its commit, with a space between."""

    def __init__(self, top: str) -> None:
        self.identity = ""
        """As of the last `read`, what tells this repository from another that is made in its place."""
        self._top = top
        self._sources: list[str] = []
        self._stamp: object = None
        self._refs: dict[str, str] = {}

    def read(self) -> dict[str, str]:
        """Values by name, or none where there is no repository. It is the same object until one changes."""
        stamp = self._sources, self._current_stamp()
        if stamp != self._stamp:
            self._refs = self._load()
            self._stamp = stamp
        return self._refs

    def _current_stamp(self) -> list[object]:
        stamp: list[object] = []
        for path in self._sources:
            with suppress(OSError, ValueError):
                status = os.stat(path)
                if disk.settled(status, time.time_ns()):
                    stamp.append(disk.signature(status))
                else:  # It may change again without a sign, so this stamp must equal no other.
                    stamp.append(object())
        return stamp

    def _load(self) -> dict[str, str]:
        git = git_folder(self._top)
        common = os.path.join(git, setting_text(f"{git}/commondir").replace("\0", "") or ".")
        packed = f"{common}/packed-refs"
        stashes = f"{common}/logs/refs/stash"
        tables = f"{common}/reftable/tables.list"
        objects = f"{common}/objects"
        self._sources = [f"{self._top}/.git", f"{git}/HEAD", objects, packed, stashes, tables]
        try:
            self.identity = f"{os.stat(objects).st_ino}-{birth_time(objects)}"
        except OSError:  # A sandbox spares the hooks and settings of a repository that is deleted.
            return {}
        if listed := setting_text(tables):
            return {REFTABLE: printable(listed)}
        refs = {name: commit for commit, name in _PACKED.findall(_text(packed))}
        refs.update(self._loose(common))
        refs.update({STASH + commit: commit for commit in _STASHED.findall(_text(stashes))})
        head = printable(setting_text(f"{git}/HEAD"))
        if head.startswith(f"ref: {BRANCH}"):
            name = head.removeprefix("ref: ")
            refs[HEAD] = f"{name.removeprefix(BRANCH)} {refs.get(name, '')}"
        elif _COMMIT.fullmatch(head):
            refs[HEAD] = f" {head}"
        return refs

    def _loose(self, common: str) -> Iterator[tuple[str, str]]:
        """Git replaces a ref by renaming, so the time of its folder shows each change."""
        for kind in (BRANCH, TAG):
            self._sources.append(f"{common}/{kind}")
            for folder, inner, names in os.walk(f"{common}/{kind}"):
                self._sources += [os.path.join(folder, name) for name in inner]
                for path in (os.path.join(folder, name) for name in names if not name.endswith(".lock")):
                    if _COMMIT.fullmatch(commit := setting_text(path)):
                        yield printable(path.removeprefix(f"{common}/")), commit


def describe_refs(changes: Sequence[RefChange]) -> list[str]:
    """Changes to refs in words, with the git command that reverses a loss."""
    # A commit moves HEAD and its branch together, which is said once.
    followed = {
        (change.repository, BRANCH + _branch(change.after))
        for change in changes
        if change.name == HEAD and _branch(change.before) == _branch(change.after)
    }
    return [_describe(change) for change in changes if (change.repository, change.name) not in followed]


def left_its_checkout(change: RefChange, now: str) -> bool:
    """Whether HEAD is now on another branch and another commit than before this change of it."""
    branch = _branch(change.before)
    return _commit(now) != _commit(change.before) and (_branch(now) != branch or not branch)


def way_back(change: RefChange) -> str:
    """The command that puts HEAD where it was before this change of it."""
    branch = _branch(change.before)
    commit = _commit(change.before)[:_SHORT]
    if not branch:
        return _git(change, "switch", "--detach", commit)
    if branch != _branch(change.after):
        return _git(change, "switch", branch)
    if not commit:
        return _git(change, "update-ref", "-d", HEAD)
    return _git(change, "reset", commit)


def _describe(change: RefChange) -> str:
    where = f" in {change.repository}" if change.repository else ""
    old = change.before[:_SHORT]
    if change.name == REFTABLE:
        return f"changes to git's branches or commits{where}; `git reflog` shows them"
    if change.name == HEAD:
        was, now = (
            f"{_branch(value)} {_commit(value)[:7]}".strip() for value in (change.before, change.after)
        )
        return (
            f"git's HEAD{where} moved from {was} to {now}, by a commit or a checkout; "
            f"{way_back(change)} moves it back"
        )
    if change.name.startswith(STASH):
        if change.after:
            return f"a stash was made{where}"
        return f"a stash was dropped{where}; {_git(change, 'stash', 'store', old)} brings it back"
    kind = "branch" if change.name.startswith(BRANCH) else "tag"
    name = change.name.split("/", 2)[2]
    if not change.before:
        return f"the {kind} {name} was made{where}"
    if not change.after:
        return f"the {kind} {name} was deleted{where}; {_git(change, kind, name, old)} brings it back"
    return f"the {kind} {name} was moved{where}; {_git(change, kind, '-f', name, old)} moves it back"


def _git(change: RefChange, *words: str) -> str:
    place = ["-C", change.repository] if change.repository else []
    return f"`{shlex.join(['git', *place, *words])}`"


def _branch(head: str) -> str:
    return head.rpartition(" ")[0]


def _commit(head: str) -> str:
    return head.rpartition(" ")[2]


def _text(path: str) -> str:
    return printable(os.fsdecode(disk.read_setting(path, _LARGEST_LIST)))
