"""Staged files, and which of them depend on each other."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from greenroom.core.workspace.fs.disk import Version
from greenroom.core.workspace.fs.paths import parents


class Staged(msgspec.Struct, omit_defaults=True):
    """What the vault holds about a staged path, beside its bytes."""

    before_mode: int = 0
    """Zero where there is no file."""
    after_mode: int = 0
    seen: bool = True
    """Whether the model knows the staged content. For a deletion, whether it knew what is deleted."""
    moved_from: str = ""
    warning: str = ""
    anew: bool = False
    """Whether the path was deleted or empty in between, so that this is another file than the one on disk."""


class File(NamedTuple):
    """A path as a script finds it."""

    path: str
    now: Version | None
    original: Version | None
    """What is on disk, or was when the path was first staged."""
    staged: Staged | None


def moves(files: Sequence[File]) -> list[tuple[File, File]]:
    """Each moved file, with the file that it came from."""
    by_path = {file.path: file for file in files if file.original}
    return [
        (file, by_path[file.staged.moved_from])
        for file in files
        if file.staged and file.staged.moved_from in by_path and file.staged.moved_from != file.path
    ]


def applicable(files: Sequence[File], chosen: set[str]) -> set[str]:
    """Those of the chosen that need none of the others.

    Nothing may replace a file whose move is left out, or take a place that a left-out file still holds.
    """
    if not (left := [file.path for file in files if file.path not in chosen]):
        return chosen
    needed_by: defaultdict[str, list[str]] = defaultdict(list)
    for file, source in moves(files):
        needed_by[file.path].append(source.path)
    deleted = {file.path for file in files if file.now is None}
    for file in files:
        for in_the_way in deleted.intersection(parents(file.path)):
            needed_by[in_the_way].append(file.path)
    while left:
        path = left.pop()
        chosen.discard(path)
        left += needed_by.pop(path, ())
    return chosen
