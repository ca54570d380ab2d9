"""Working out what a command did to files, and which of it can be taken back."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from greenroom.core.approval import FileChange
from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text import first_few
from greenroom.core.workspace.files import disk
from greenroom.core.workspace.files.baseline import (
    FOLDER,
    IGNORED,
    IGNORED_FOLDER,
    LARGE,
    LARGEST_KEPT,
    Baseline,
    Moment,
    Row,
)
from greenroom.core.workspace.files.changes import describe, digest_in, unpack
from greenroom.core.workspace.files.disk import MIB
from greenroom.core.workspace.files.paths import parents

MOST_CHANGED_BYTES = 128 * MIB
MOST_CHANGED_FILES = 10_000
LONGEST_LOGGED_DIFF = 50_000
_ALL_DIFFS = 1_000_000
_NAMED = 5
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
"""Nobody wants these back, and every test run touches them."""


class Mark(msgspec.Struct):
    """The moment before a command."""

    moment: Moment | None
    at: int
    head: tuple[str, str] | None
    excuse: str = ""
    """Why there is no moment."""
    pulse: str = ""


@dataclass
class Effects:
    files: list[FileChange] = field(default_factory=list)
    irreversible: list[str] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)


def effects_since(
    root: str, baseline: Baseline, moment: Moment, span: tuple[int, int | None], secrets: Secrets
) -> Effects:
    """`span` is when the command began and, after a crash, by when it had ended."""
    effects, (began, ended) = Effects(), span
    if baseline.catch_up() == moment:
        return effects
    rows = baseline.since(moment)
    was_hidden = _hidden_before(rows, began)
    lost: dict[str, list[str]] = {}
    changed: list[tuple[str, Row, Row]] = []
    size = 0
    for path, (old, new) in sorted(rows.items()):
        if old.version == new.version and (old.kept or old.identity == new.identity):
            continue
        kinds = {old.version, new.version}
        if kinds <= {"", FOLDER}:
            effects.folders += [path[:-1]] * (new.version == FOLDER)
        elif kinds & {IGNORED, IGNORED_FOLDER}:
            if old.identity != new.identity or "" in kinds:
                lost.setdefault("ignored files", []).append(path.rstrip("/"))
        elif any(row.version and not row.kept for row in (old, new)):
            why = (
                f"files over {LARGEST_KEPT // MIB} MiB" if LARGE in kinds else "files that could not be kept"
            )
            lost.setdefault(why, []).append(path)
        elif ended and abs(new.changed) > ended:
            lost.setdefault("files that were saved after Greenroom had stopped", []).append(path)
        elif not old.version and was_hidden(path, new):
            lost.setdefault("files that had been out of view", []).append(path)
        elif not new.version and _still_there(root, path):
            continue
        elif (size := size + old.size + new.size) > MOST_CHANGED_BYTES or len(changed) >= MOST_CHANGED_FILES:
            lost.setdefault("more files than are kept for one command", []).append(path)
        else:
            changed.append((path, old, new))
    effects.contents = baseline.contents(digest_in(row.version) for _, *both in changed for row in both)
    if changed:
        secrets.refresh()  # The command may have written a new secret, and a copy of it.
    room = _ALL_DIFFS
    for path, old, new in changed:
        before, after = unpack(old.version, effects.contents), unpack(new.version, effects.contents)
        change = describe(
            path,
            before,
            after,
            secrets.mask,
            private=is_secret_file(path),
            longest=min(room, LONGEST_LOGGED_DIFF),
        )
        room -= len(change.diff)
        effects.files.append(change)
        if after and old.identity.partition(":")[0] != new.identity.partition(":")[0]:
            effects.replaced.append(path)
    for why, paths in lost.items():
        if paths := [path for path in paths if os.path.basename(path) not in _CACHES]:
            effects.irreversible.append(f"changes to {why}: {first_few(paths, _NAMED)}")
    return effects


def moved_head(before: tuple[str, str] | None, after: tuple[str, str] | None) -> list[str]:
    if before == after:
        return []
    if before is None or after is None:
        return ["a git repository was made" if after else "the git repository was removed"]
    was, now = (f"{branch} {commit[:7]}".strip() for branch, commit in (before, after))
    return [f"git's HEAD moved from {was} to {now}, by a commit or a checkout"]


def _hidden_before(rows: dict[str, tuple[Row, Row]], at: int) -> Callable[[str, Row], bool]:
    """Tells a file that only came into view from one that was made. Undo must not delete the first kind."""
    unkept = [old for old, new in rows.values() if old.version != new.version and not old.kept]
    moved = {old.identity for old in unkept}
    revealed = {path.rstrip("/") for path, (old, _) in rows.items() if old.version == IGNORED_FOLDER}
    vanished = {old.identity for old, new in rows.values() if old.kept and old.identity != new.identity}

    def was_hidden(path: str, row: Row) -> bool:
        if row.identity in moved or not revealed.isdisjoint(parents(path)):
            return True
        # An ignored folder that was moved into view has left the times of its files alone.
        return bool(revealed) and row.identity not in vanished and abs(row.changed) < at

    return was_hidden


def _still_there(root: str, path: str) -> bool:
    """Whether a file has only gone out of view, such as into a folder that is now ignored."""
    try:
        status = disk.status_of(root, path)
    except OSError:
        return True
    return status is not None and not stat.S_ISDIR(status.st_mode)
