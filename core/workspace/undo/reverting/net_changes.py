"""The net effect on each file of all that the undone turns did."""

from collections.abc import Sequence
from dataclasses import dataclass

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied, FilesChanged, Rewound
from greenroom.core.tools.history import Change
from greenroom.core.workspace.undo.baseline.path_state import unkept_identity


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
    origin_unknown: bool = False
    """Whether a command may have moved it here from where undo could not see it."""
    left_before: bool = False
    """Whether the undo of a later turn left the file as it was."""


def net_changes(events: Sequence[Change]) -> dict[str, NetChange]:
    """The files that the events changed in all, by path."""
    net: dict[str, NetChange] = {}
    for event in events:
        if isinstance(event, Rewound):
            for path in net.keys() & event.left:
                net[path].left_before = True
            continue
        for change in event.files:
            _add(net, change, event)
            if change.moved_from and unkept_identity(change.after):  # An undo renamed it, and kept no copy.
                _add(net, FileChange(path=change.moved_from, kind="deleted", before=change.after), event)
        if isinstance(event, FilesChanged):
            for change in event.left_alone:
                _add(net, change, event)
                net[change.path].doubtful = True
    changed = [each for each in net.values() if each.before != each.after or each.interrupted]
    return {each.path: each for each in changed}


def _add(net: dict[str, NetChange], change: FileChange, event: ChangesApplied | FilesChanged) -> None:
    total = net.setdefault(change.path, NetChange(change.path, change.before, change.before, change.ignored))
    comparable = not (unkept_identity(total.after) or unkept_identity(change.before))
    if comparable and total.after != change.before:
        total.interrupted = True
    total.after = change.after
    total.ignored = total.ignored and change.ignored
    if isinstance(event, ChangesApplied):
        total.edited = True
        return
    total.observed = True
    if not (event.origins_checked or total.before):
        total.origin_unknown = True
    if event.by_job and total.edited:
        # While a server runs, it is the user who goes over the model's edits.
        total.interrupted = True
