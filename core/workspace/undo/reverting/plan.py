"""Deciding what an undo writes, and what it must leave because that may be the only copy of something."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from greenroom.core.events import Loss
from greenroom.core.text.strings import first_few
from greenroom.core.workspace.changes.records import digest_in
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, Version, name_of
from greenroom.core.workspace.undo.baseline.birth import existed_at
from greenroom.core.workspace.undo.baseline.path_state import (
    LARGEST_KEPT,
    PathState,
    decompress,
    is_binary,
    unkept_identity,
)
from greenroom.core.workspace.undo.describing import MOST_NAMED
from greenroom.core.workspace.undo.reverting.net_changes import NetChange
from greenroom.core.workspace.undo.reverting.open_files import open_for_writing

_DATABASE_PARTS = ("-wal", "-shm", "-journal")
"""SQLite's files beside a database. Taking back some of them and not the others would corrupt it."""


@dataclass
class FileReversal:
    """One file to write. `present` and `target` are None where there is no file."""

    change: NetChange
    present: Version | None
    target: Version | None


class Move(NamedTuple):
    """A file to rename back, which needs no copy of it."""

    source: str
    destination: str
    version: str


@dataclass
class UndoPlan:
    """What an undo would write, and what it would leave."""

    moves: list[Move] = field(default_factory=list)
    steps: list[FileReversal] = field(default_factory=list)
    conflicts: list[FileReversal] = field(default_factory=list)
    left: list[NetChange] = field(default_factory=list)
    """The files that stay as they are."""
    lost: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Planner:
    """Compares net changes with the disk. It writes nothing."""

    def __init__(self, root: str, packed: Mapping[str, bytes], room: int) -> None:
        """`packed` holds the session's copies by digest, and `room` is how many more bytes it can take."""
        self._root = root
        self._packed = packed
        self._room = room
        self._plan = UndoPlan()
        self._steps: dict[str, FileReversal] = {}
        self._notes: defaultdict[str, list[str]] = defaultdict(list)

    def plan(
        self,
        changes: Mapping[str, NetChange],
        lost: Iterable[Loss],
        leave_out: Collection[str],
        unsettled: Collection[str],
        since: float,
    ) -> UndoPlan:
        """`unsettled` are files that a job is still writing, whose latest change is therefore no conflict.

        `since` is when the first of the undone turns began.
        """
        plan = self._plan
        plan.lost = list(dict.fromkeys(lost))
        in_use = open_for_writing(self._root, changes.keys() - unsettled)
        remaining = {}
        for path, change in changes.items():
            if path in leave_out or change.doubtful:
                self._leave(change)
            elif path in in_use:
                self._leave(change, "open in a running program")
            else:
                remaining[path] = change
        states = {path: _state_of(self._root, path) for path in remaining}
        self._find_moves(remaining, states)
        for path in sorted(remaining, key=lambda path: states[path].size):  # Small files get the room first.
            self._examine(remaining[path], states[path], unsettled=path in unsettled)
        self._spare_older_files(since)
        self._spare_possible_copies()
        self._spare_what_belongs_together()
        plan.steps = [self._steps[path] for path in sorted(self._steps)]
        plan.notes = [f"{first_few(sorted(paths), MOST_NAMED)}: {why}" for why, paths in self._notes.items()]
        return plan

    def _find_moves(self, remaining: dict[str, NetChange], states: Mapping[str, PathState]) -> None:
        """A file of which there is no copy may only have been renamed. Such pairs leave `remaining`."""
        new_files = {states[path].identity: path for path, change in remaining.items() if not change.before}
        for path, change in list(remaining.items()):
            identity = unkept_identity(change.before)
            if identity and identity in new_files and not states[path].kind:
                source = new_files.pop(identity)
                self._plan.moves.append(Move(source, path, states[source].version))
                del remaining[path], remaining[source]

    def _examine(self, change: NetChange, state: PathState, *, unsettled: bool) -> None:
        present, names = look_at(self._root, change.path)
        if change.before in names:
            # It is back already. After a crash in an undo, redo must still learn of it.
            undone = self._kept(change.after)
            if undone or not change.after:
                self._steps[change.path] = FileReversal(change, undone, present)
            return
        target = self._kept(change.before)
        if change.before and target is None:
            self._note_loss(change, state)
        elif change.interrupted or not (change.after in names or unsettled):
            if change.left_before:
                self._leave(change, "left by the undo of a later turn")
            elif change.ignored:  # Such as the log of a server that the user runs.
                self._leave(change, "ignored, and changed again since")
            else:
                self._plan.conflicts.append(FileReversal(change, present, target))
        elif not self._has_room_for(present, exists="" not in names):
            limit = f"over {LARGEST_KEPT // MIB} MiB, or no room for it"
            self._leave(change, f"undo could keep no copy of what is there now ({limit})")
            if target:
                self._plan.lost.append(Loss(change.path, len(target.data)))
        else:
            self._steps[change.path] = FileReversal(change, present, target)

    def _note_loss(self, change: NetChange, now: PathState) -> None:
        identity = unkept_identity(change.before)
        if not identity:
            self._leave(change, "the session's copy is damaged")
            self._plan.lost.append(Loss(change.path, certain=False))
            return
        inode, size, _ = identity.split("-", 2)
        # A log or a database that only grew has not plainly lost anything.
        grew = now.inode == inode and now.size >= int(size)
        self._leave(change, "undo has no copy of the earlier content")
        self._plan.lost.append(Loss(change.path, int(size), certain=not grew))

    def _spare_older_files(self, since: float) -> None:
        """A new file that is older than the turn was moved here. It stays unless its content comes back."""
        restored = {step.target.digest for step in self._steps.values() if step.target}
        for path, step in list(self._steps.items()):
            if not step.change.origin_unknown or not step.present or step.present.digest in restored:
                continue
            if existed_at(os.path.join(self._root, path), int(since * 1e9)):
                self._leave(step.change, "came from where undo has no copy")

    def _spare_possible_copies(self) -> None:
        """Where something cannot be brought back, what was made may be all that is left of it."""
        lost = self._plan.lost
        if not lost:
            return
        certain = any(loss.certain for loss in lost)
        smallest = min((loss.size for loss in lost if loss.size is not None), default=None)
        gone = first_few(dict.fromkeys(loss.path for loss in lost), MOST_NAMED)
        for step in list(self._steps.values()):
            if step.present is None:
                continue
            data = step.present.data
            is_new = step.target is None
            could_hold_it = is_binary(data) or (smallest is not None and len(data) >= smallest)
            if (certain and is_new) or (step.change.observed and could_hold_it):
                self._leave(step.change, f"left, as perhaps the only copy of {gone}")

    def _spare_what_belongs_together(self) -> None:
        """A file that stays keeps the other parts of its database, and any copy of its earlier content."""
        by_content = defaultdict(list)
        by_database = defaultdict(list)
        for path, step in self._steps.items():
            by_database[_database_of(path)].append(path)
            if step.present and step.present.data:
                by_content[step.present.digest].append(path)
        ahead = list(self._plan.left)
        while ahead:
            staying = ahead.pop()
            related = [
                *by_content.pop(digest_in(staying.before), ()),
                *by_database.pop(_database_of(staying.path), ()),
            ]
            for path in related:
                if path in self._steps:
                    ahead.append(self._steps[path].change)
                    self._leave(ahead[-1], "left, to go with another file that stays")

    def _leave(self, change: NetChange, reason: str = "") -> None:
        self._steps.pop(change.path, None)
        self._plan.left.append(change)
        if reason:
            self._notes[reason].append(change.path)

    def _has_room_for(self, present: Version | None, *, exists: bool) -> bool:
        if present is None:
            return not exists
        if present.digest not in self._packed:
            self._room -= len(present.data)
            return self._room >= 0
        return True

    def _kept(self, name: str) -> Version | None:
        return decompress(name, self._packed.get(digest_in(name)))


def look_at(root: str, path: str) -> tuple[Version | None, set[str]]:
    """The file at a path, unless it cannot be loaded, and the names by which a change may know it."""
    names = set()
    with suppress(OSError, disk.TooLarge):
        status = disk.status_of(root, path)
        if status is None or stat.S_ISDIR(status.st_mode):
            return None, {""}
        names.add(PathState.of_file(status, ignored=False).version)
        version = disk.load(root, path, LARGEST_KEPT)
        return version, {*names, name_of(version)}
    return None, names


def _state_of(root: str, path: str) -> PathState:
    """A path's status alone. What cannot be looked at counts as unread."""
    try:
        status = disk.status_of(root, path)
    except OSError:
        return PathState("unread")
    if status is None:
        return PathState()
    if stat.S_ISDIR(status.st_mode):
        return PathState("folder")
    return PathState.of_file(status, ignored=False)


def _database_of(path: str) -> str:
    return next((path.removesuffix(part) for part in _DATABASE_PARTS if path.endswith(part)), path)
