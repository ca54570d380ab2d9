"""Staged files, and which of them depend on each other."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.fs.paths import parents
from greenroom.core.workspace.fs.writer import Write


class StagedChange(msgspec.Struct, omit_defaults=True):
    """The record of one staged change in the vault. The bytes before and after are kept apart."""

    before_mode: int = 0
    """Zero where there is no file."""
    after_mode: int = 0
    seen: bool = True
    """Whether the model knows the staged content. For a deletion, whether it knew what is deleted."""
    moved_from: str = ""
    warning: str = ""
    anew: bool = False
    """Whether the path was deleted or empty in between, so that this is another file than the one on disk."""


class FileView(NamedTuple):
    """One path as a script sees it, with any staged change."""

    path: str
    now: Version | None
    """The staged version, or else the one on disk. None where there is no file."""
    original: Version | None
    """What is on disk, or was when the path was first staged."""
    staged: StagedChange | None

    @property
    def moved_from(self) -> str:
        """The path from which a staged move brought it, or nothing."""
        return self.staged.moved_from if self.staged else ""

    @property
    def is_another_file(self) -> bool:
        """Whether it was staged where there was no file, or in place of a deleted one."""
        return self.staged is not None and self.staged.anew


def moves(files: Sequence[FileView]) -> list[tuple[FileView, FileView]]:
    """Each moved file, with the file that it came from."""
    by_path = {file.path: file for file in files if file.original}
    return [
        (file, by_path[file.moved_from])
        for file in files
        if file.moved_from in by_path and file.moved_from != file.path
    ]


def applicable(files: Sequence[FileView], chosen: set[str]) -> set[str]:
    """The chosen paths that can be written without the files that were left out.

    Nothing may replace a file whose move is left out, or take a place that a left-out file still holds.
    """
    left_out = [file.path for file in files if file.path not in chosen]
    if not left_out:
        return chosen
    needed_by: defaultdict[str, list[str]] = defaultdict(list)
    for file, source in moves(files):
        needed_by[file.path].append(source.path)
    deleted = {file.path for file in files if file.now is None}
    for file in files:
        for in_the_way in deleted.intersection(parents(file.path)):
            needed_by[in_the_way].append(file.path)
    while left_out:
        path = left_out.pop()
        chosen.discard(path)
        left_out += needed_by.pop(path, ())
    return chosen


def plan_writes(files: Sequence[FileView]) -> list[Write]:
    all_moves = moves(files)
    unchanged_from = {file.path: source.path for file, source in all_moves if file.now == source.original}
    moved_away = {source.path for _, source in all_moves}
    return [
        Write(
            file.path,
            file.original,
            file.now,
            unchanged_from.get(file.path, ""),
            file.is_another_file,
            file.path in moved_away,
        )
        for file in files
    ]


def diff_cost(files: Sequence[FileView]) -> int:
    """The work of diffing the files, as the number of bytes that would take as long to read."""
    versions = [version for file in files for version in (file.original, file.now) if version]
    return sum(8 * (1000 + len(version.data)) for version in versions)
