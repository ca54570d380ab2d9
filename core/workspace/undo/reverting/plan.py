"""Deciding what an undo writes, and what it must leave because that may be the only copy of something."""

import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from greenroom.core.events import FilesChanged, Loss, Rewound
from greenroom.core.text.strings import first_few
from greenroom.core.tools.history import Change
from greenroom.core.workspace.changes.records import digest_in
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, Version, name_of
from greenroom.core.workspace.undo.baseline.path_state import (
    LARGEST_KEPT,
    PathState,
    decompress,
    is_binary,
    unkept_identity,
)
from greenroom.core.workspace.undo.describing import MOST_NAMED

_DATABASE_PARTS = ("-wal", "-shm", "-journal")
"""SQLite's files beside a database. Taking back some of them and not the others would corrupt it."""


@dataclass
class NetChange:
    """All that the undone turns did to one path. `before` and `after` are names of versions."""

    path: str
    before: str
    after: str
    ignored: bool
    interrupted: bool = False
    """Whether someone else changed it between two of these changes."""
    edited: bool = False
    """Whether the file tools made one of them."""
    observed: bool = False
    """Whether one of them was only seen during a command, so that it may be the user's own."""
    doubtful: bool = False
    """Whether one of them is known not to be safe to take back."""
    left_before: bool = False
    """Whether the undo of a later turn left the file as it was."""


@dataclass
class FileReversal:
    """One file to write. `present` and `target` are None where there is no file."""

    change: NetChange
    present: Version | None
    target: Version | None


@dataclass
class UndoPlan:
    steps: list[FileReversal] = field(default_factory=list)
    conflicts: list[FileReversal] = field(default_factory=list)
    left: list[NetChange] = field(default_factory=list)
    """The files that stay as they are."""
    lost: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def net_changes(events: Sequence[Change]) -> dict[str, NetChange]:
    """The files that the events changed in all, by path."""
    net: dict[str, NetChange] = {}
    for event in events:
        if isinstance(event, Rewound):
            for path in net.keys() & event.left:
                net[path].left_before = True
            continue
        doubtful = event.left_alone if isinstance(event, FilesChanged) else ()
        for change in (*event.files, *doubtful):
            if known := net.get(change.path):
                comparable = not (unkept_identity(known.after) or unkept_identity(change.before))
                known.interrupted |= comparable and known.after != change.before
                # While a server runs, it is the user who goes over the model's edits.
                known.interrupted |= isinstance(event, FilesChanged) and event.by_job and known.edited
                known.after = change.after
                known.ignored &= change.ignored
            else:
                net[change.path] = NetChange(change.path, change.before, change.after, change.ignored)
            if isinstance(event, FilesChanged):
                net[change.path].observed = True
            else:
                net[change.path].edited = True
        for change in doubtful:
            net[change.path].doubtful = True
    return {
        path: net[path]
        for path in sorted(net)
        if net[path].before != net[path].after or net[path].interrupted
    }


class Planner:
    """Compares net changes with the disk. It writes nothing."""

    def __init__(self, root: str, packed: Mapping[str, bytes], room: int) -> None:
        """`packed` holds the session's copies by digest, and `room` is how many more bytes it can take."""
        self._root, self._packed, self._room = root, packed, room
        self._plan = UndoPlan()
        self._steps: dict[str, FileReversal] = {}
        self._notes: defaultdict[str, list[str]] = defaultdict(list)

    def plan(
        self,
        changes: Mapping[str, NetChange],
        lost: Iterable[Loss],
        leave_out: Collection[str],
        unsettled: Collection[str],
    ) -> UndoPlan:
        """`unsettled` are files that a job is still writing, whose latest change is therefore no conflict."""
        plan = self._plan
        plan.lost = list(dict.fromkeys(lost))
        moved_to = {unkept_identity(each.after): each.path for each in changes.values()}
        for change in sorted(changes.values(), key=self._size_on_disk):
            if change.path in leave_out or change.doubtful:
                self._leave(change)
            else:
                self._examine(change, moved_to, unsettled=change.path in unsettled)
        self._spare_possible_copies()
        self._spare_what_belongs_together()
        plan.steps = [self._steps[path] for path in sorted(self._steps)]
        plan.notes = [
            what.format(first_few(sorted(paths), MOST_NAMED)) for what, paths in self._notes.items()
        ]
        return plan

    def _examine(self, change: NetChange, moved_to: Mapping[str, str], *, unsettled: bool) -> None:
        present, names = look_at(self._root, change.path)
        if change.before in names:
            # It is back already. After a crash in an undo, redo must still learn of it.
            if (undone := self._kept(change.after)) or not change.after:
                self._steps[change.path] = FileReversal(change, undone, present)
            return
        target = self._kept(change.before)
        if change.before and target is None:
            target = self._found_elsewhere(change, moved_to, names)
            if target is None:
                return
        if change.interrupted or not (change.after in names or unsettled):
            if change.left_before:
                self._leave(change, "{}: left by the undo of a later turn")
            elif change.ignored:  # Such as the log of a server that the user runs.
                self._leave(change, "{}: ignored, and changed again since")
            else:
                self._plan.conflicts.append(FileReversal(change, present, target))
        elif not self._has_room_for(present, exists="" not in names):
            limit = f"over {LARGEST_KEPT // MIB} MiB, or no room for it"
            self._leave(change, f"{{}}: undo could keep no copy of what is there now ({limit})")
            if target:
                self._plan.lost.append(Loss(change.path, len(target.data)))
        else:
            self._steps[change.path] = FileReversal(change, present, target)

    def _found_elsewhere(
        self, change: NetChange, moved_to: Mapping[str, str], names: set[str]
    ) -> Version | None:
        """An earlier version with no copy may only have been moved. If not, this notes the loss."""
        identity = unkept_identity(change.before)
        if not identity:
            self._leave(change, "{}: the session's copy is damaged")
            self._plan.lost.append(Loss(change.path, certain=False))
            return None
        if identity in moved_to:
            version, there = look_at(self._root, moved_to[identity])
            if version and identity in map(unkept_identity, there):
                return Version(int(change.before.partition(":")[0], 8), version.data)
        inode, size, _ = identity.split("-", 2)
        now = next(filter(None, map(unkept_identity, names)), "-0").split("-")
        # A log or a database that only grew has not plainly lost anything.
        grew = now[0] == inode and int(now[1]) >= int(size)
        self._leave(change, "{}: undo has no copy of the earlier content")
        self._plan.lost.append(Loss(change.path, int(size), certain=not grew))
        return None

    def _spare_possible_copies(self) -> None:
        """Where something cannot be brought back, what was made may be all that is left of it."""
        if not (lost := self._plan.lost):
            return
        certain = any(loss.certain for loss in lost)
        smallest = min((loss.size for loss in lost if loss.size is not None), default=None)
        gone = (
            first_few(dict.fromkeys(loss.path for loss in lost), MOST_NAMED)
            .replace("{", "{{")
            .replace("}", "}}")
        )
        for step in list(self._steps.values()):
            if step.present is None:
                continue
            data = step.present.data
            could_hold_it = is_binary(data) or (smallest is not None and len(data) >= smallest)
            if (certain and step.target is None) or (step.change.observed and could_hold_it):
                self._leave(step.change, f"{{}}: left, as perhaps the only copy of {gone}")

    def _spare_what_belongs_together(self) -> None:
        """A file that stays keeps the other parts of its database, and any copy of its earlier content."""
        by_content, by_database = defaultdict(list), defaultdict(list)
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
                    self._leave(ahead[-1], "{}: left, to go with another file that stays")

    def _leave(self, change: NetChange, note: str = "") -> None:
        """`note` has a place for the paths."""
        self._steps.pop(change.path, None)
        self._plan.left.append(change)
        if note:
            self._notes[note].append(change.path)

    def _has_room_for(self, present: Version | None, *, exists: bool) -> bool:
        if present is None:
            return not exists
        if present.digest not in self._packed:
            self._room -= len(present.data)
            return self._room >= 0
        return True

    def _kept(self, name: str) -> Version | None:
        return decompress(name, self._packed.get(digest_in(name))) if name else None

    def _size_on_disk(self, change: NetChange) -> int:
        try:
            status = disk.status_of(self._root, change.path)
        except OSError:
            return 0
        return status.st_size if status else 0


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


def _database_of(path: str) -> str:
    return next((path.removesuffix(part) for part in _DATABASE_PARTS if path.endswith(part)), path)
