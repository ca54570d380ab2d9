"""The diffs between commits, the index and the work tree.

Git only names the versions. They are compared here, as staged edits are: each is masked whole, since a hunk may
hold too little of a key to recognise it, and no diff driver runs.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.text.strings import printable
from greenroom.core.workspace.changes.records import describe
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, Version
from greenroom.core.workspace.fs.paths import within_any
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.git_commands.reader import GitError, GitReader
from greenroom.core.workspace.shell.sandbox.layout import hidden_paths

_MOST_FILES = 5_000
_LARGEST_FILE = 2 * MIB
_ALL_FILES = 32 * MIB
"""How much is read from the repository, and how much from the work tree."""
_SUBMODULE = 0o160000
_FILE = 0o100644


class Side(NamedTuple):
    """One version of a path, as git names it."""

    mode: int
    object_id: str = ""
    """Empty for the file in the work tree."""


class Difference(NamedTuple):
    """A path that differs. Paths lead from the top of the work tree, and a side is None where there is no file."""

    path: str
    before: Side | None
    after: Side | None
    moved_from: str = ""
    untracked: bool = False

    @property
    def is_repository(self) -> bool:
        return any(side and side.mode == _SUBMODULE for side in (self.before, self.after))


class Comparison:
    """Lists and describes differences. It raises `GitError` outside a repository."""

    def __init__(self, git: GitReader) -> None:
        self._git = git
        self._root = str(git.workspace.root)
        if not Repository.around(self._root).folders:
            raise GitError("This folder is in no git repository. `!git init` makes one.")
        self.top = os.fsdecode(git.output("rev-parse", "--show-toplevel")).removesuffix("\n")
        self._hidden = hidden_paths(git.workspace.policy)
        self._room_for_files = _ALL_FILES

    @cached_property
    def head(self) -> str:
        """The id of the last commit, or nothing before the first."""
        return self._git.text("rev-parse", "--quiet", "--verify", "HEAD")

    def staged(self) -> list[Difference]:
        """What `git commit` would take, outside the workspace too."""
        return list(self._diff("--cached", "--ignore-submodules=none", "--"))

    def since(self, ref: str, *, from_fork: bool = False) -> list[Difference]:
        """How the workspace differs from a commit, with untracked files. A range compares its two commits.

        With `from_fork`, what that commit has gained since HEAD's history left it does not count.
        """
        if ref == "HEAD" and not self.head:
            revisions = [self._git.text("hash-object", "-t", "tree", os.devnull)]
        else:
            revisions = self._revisions(ref)
            if from_fork and len(revisions) == 1:
                revisions = [self._git.text("merge-base", revisions[0], "HEAD") or revisions[0]]
        if len(revisions) > 1:
            return list(self._diff(ref, "--", "."))
        found = {each.path: each for each in self._diff(*self._git.submodule_options, *revisions, "--", ".")}
        for path, side in self._untracked():
            before = found[path].before if path in found else None
            found[path] = Difference(path, before, side, untracked=True)
        return sorted(found.values(), key=lambda each: each.path)

    def describe(self, differences: Sequence[Difference]) -> list[FileChange]:
        """A masked diff for each, with its path from the workspace's root."""
        if len(differences) > _MOST_FILES:
            raise GitError(
                f"{len(differences):,} files differ, and at most {_MOST_FILES:,} can be shown. "
                "Does .gitignore lack a folder?"
            )
        blobs = self._blobs(differences)
        self._learn_secrets(differences, blobs)
        return [self._describe(each, blobs) for each in differences]

    def _revisions(self, ref: str) -> list[str]:
        revisions = []
        if not ref.startswith("-") and not {":", "\0"} & set(ref):
            revisions = self._git.text("rev-parse", ref, "--").split()[:-1]
        if not revisions:
            raise GitError(f"Git knows no branch, tag or commit {ref!r}.")
        return revisions

    def _diff(self, *arguments: str) -> Iterator[Difference]:
        options = ("--raw", "-z", "--no-abbrev", "--no-relative", "--find-renames", "--no-ext-diff")
        fields = iter(os.fsdecode(self._git.output("diff", *options, *arguments)).split("\0")[:-1])
        for header in fields:
            old_mode, new_mode, old_id, new_id, letter = header.removeprefix(":").split()
            moved_from = next(fields) if letter.startswith("R") else ""
            yield Difference(next(fields), _side(old_mode, old_id), _side(new_mode, new_id), moved_from)

    def _untracked(self) -> Iterator[tuple[str, Side]]:
        if self._git.text("config", "status.showUntrackedFiles").lower() in ("no", "false", "off", "0"):
            return
        listed = self._git.output("ls-files", "--others", "--exclude-standard", "--full-name", "-z")
        for path in os.fsdecode(listed).split("\0")[:-1]:
            if path.endswith("/"):
                yield path.removesuffix("/"), Side(_SUBMODULE)
            else:
                yield path, Side(_FILE)

    def _blobs(self, differences: Sequence[Difference]) -> dict[str, bytes]:
        """By id, the content of those versions that are small enough to show."""
        sides = [side for each in differences for side in (each.before, each.after) if side]
        ids = dict.fromkeys(side.object_id for side in sides if side.object_id and side.mode != _SUBMODULE)
        wanted = []
        room = _ALL_FILES
        for line in self._cat_file("--batch-check", list(ids)).decode().splitlines():
            match line.split():
                case [object_id, "blob", size] if int(size) <= min(room, _LARGEST_FILE):
                    room -= int(size)
                    wanted.append(object_id)
        stream = BytesIO(self._cat_file("--batch", wanted))
        blobs = {}
        for object_id in wanted:
            blobs[object_id] = stream.read(int(stream.readline().split()[-1]))
            stream.readline()
        return blobs

    def _cat_file(self, option: str, ids: list[str]) -> bytes:
        if not ids:
            return b""
        return self._git.output("cat-file", option, stdin="".join(f"{each}\n" for each in ids).encode())

    def _learn_secrets(self, differences: Sequence[Difference], blobs: dict[str, bytes]) -> None:
        """An old version of a secret file may hold values that no file does any more."""
        secrets = self._git.workspace.secrets
        for each in differences:
            secrets.watch(Path(self.top, each.path))
            for path, side in ((each.moved_from or each.path, each.before), (each.path, each.after)):
                if side and side.object_id in blobs and is_secret_file(path):
                    secrets.learn_file(os.path.basename(path), blobs[side.object_id].decode(errors="replace"))
        secrets.refresh()

    def is_private(self, difference: Difference) -> bool:
        """Whether it is a secret file, or one of the user's logins and histories."""
        paths = [os.path.join(self.top, path) for path in (difference.path, difference.moved_from) if path]
        return any(is_secret_file(path) or within_any(path, self._hidden) for path in paths)

    def _describe(self, difference: Difference, blobs: dict[str, bytes]) -> FileChange:
        if self._git.stop.is_set():
            raise Stopped
        path, old, new, moved_from, _ = difference
        note = ""
        try:
            before, after = (side and self._version(path, side, blobs) for side in (old, new))
        except (OSError, disk.TooLarge):
            before, after = (side and Version(side.mode, b"") for side in (old, new))
            note = "Its text is not shown: it is too large, or cannot be read."
        if difference.is_repository:
            note = "A repository of its own."
        change = describe(
            self._from_root(path),
            None if moved_from else before,
            after,
            self._git.workspace.secrets.mask,
            private=self.is_private(difference),
            origin=before,
        )
        return replace(
            change, moved_from=moved_from and self._from_root(moved_from), warning=note or change.warning
        )

    def _version(self, path: str, side: Side, blobs: dict[str, bytes]) -> Version:
        if side.mode == _SUBMODULE:
            return Version(_FILE, f"Subproject commit {side.object_id or '(as checked out)'}\n".encode())
        if side.object_id:
            if side.object_id not in blobs:
                raise FileNotFoundError(path)
            return Version(side.mode, blobs[side.object_id])
        version = disk.load(self.top, printable(path), min(self._room_for_files, _LARGEST_FILE))
        if version is None:
            raise FileNotFoundError(path)
        self._room_for_files -= len(version.data)
        if version.is_link:
            return version
        return Version(side.mode, version.data)  # Git records fewer permissions than the disk has.

    def _from_root(self, path: str) -> str:
        return printable(os.path.relpath(os.path.join(self.top, path), self._root))


def _side(mode: str, object_id: str) -> Side | None:
    if not int(mode, 8):
        return None
    if not int(object_id, 16):
        return Side(int(mode, 8))
    return Side(int(mode, 8), object_id)
