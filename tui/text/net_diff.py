"""Merges a session's successive changes into one diff for each file, working from their hunks alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.workspace.changes.diff import unified_lines

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? ")


class _Chain(NamedTuple):
    """One file's changes, each to what the one before it left. A move is a change under the new name."""

    first_path: str
    changes: list[FileChange]
    times: list[int]
    """For each change, the index of its changeset."""


class _Hunk(NamedTuple):
    start: int
    """The index of its first line in the earlier version."""
    before: list[str]
    after: list[str]


def net_changes(changesets: Iterable[Sequence[FileChange]]) -> list[FileChange]:
    """One change for each file, in order of path, and followed through its moves.

    A file that someone else changed in between has one for each unbroken chain of changes. A file that ended
    as it began has none.
    """
    # Where one file took another's name, the one that left comes first.
    timed: list[tuple[FileChange, int]] = []
    for chain in _chains(changesets):
        for net in _net(chain):
            if net.kind == "deleted":
                timed.append((net, chain.times[0]))
            else:
                timed.append((net, chain.times[-1]))
    timed.sort(key=lambda each: (each[0].path, each[1]))
    return [net for net, _ in timed]


def _chains(changesets: Iterable[Sequence[FileChange]]) -> list[_Chain]:
    chains: list[_Chain] = []
    by_current_path: dict[str, _Chain] = {}
    for time, changeset in enumerate(changesets):
        for path, change in _steps(changeset):
            chain = by_current_path.pop(path, None)
            if chain is None or not _follows(chain.changes[-1], change):
                chain = _Chain(path, [], [])
                chains.append(chain)
            chain.changes.append(change)
            chain.times.append(time)
            by_current_path[change.path] = chain
    return chains


def _steps(changeset: Sequence[FileChange]) -> Iterator[tuple[str, FileChange]]:
    """Each change with the path that it starts from. The two halves of a move become one."""
    gone = {change.path: change for change in changeset if change.kind == "deleted"}
    moved = {change.moved_from for change in changeset if change.kind == "added"} & gone.keys()
    for change in changeset:
        if change.kind == "added" and change.moved_from in moved:
            before = gone[change.moved_from].before
            yield change.moved_from, replace(change, kind="modified", before=before, moved_from="")
        elif change.path not in moved:
            yield change.path, change


def _net(chain: _Chain) -> list[FileChange]:
    """What a chain comes to: one change, none, or the two halves of a move."""
    path, changes, _ = chain
    net = changes[0]
    if len(changes) > 1:
        net = _merged(changes)
    if net.kind == "modified" and net.path != path:
        gone = FileChange(path=path, kind="deleted", before=net.before)
        return [gone, replace(net, kind="added", before="", moved_from=path)]
    if len(changes) > 1 and net.before == net.after:
        return []
    if net.kind == "deleted":
        return [replace(net, path=path)]
    return [net]


def _follows(first: FileChange, second: FileChange) -> bool:
    return first.after == second.before and _has_all_hunks(first) and _has_all_hunks(second)


def _has_all_hunks(change: FileChange) -> bool:
    """Whether the hunks hold all of the change. A binary file has none, and a very large change's are cut."""
    if not change.diff:
        return change.before == change.after
    signs = [line[:1] for line in change.diff.split("\n")]
    return (signs.count("+"), signs.count("-")) == (change.added, change.removed)


def _merged(changes: list[FileChange]) -> FileChange:
    # A line that no hunk has shown stands as its number in the first version.
    old: list[str | int] = []
    new: list[str | int] = []
    for change in changes:
        for start, before, after in reversed(_hunks(change.diff)):
            unseen = range(len(old), len(old) + start + len(before) - len(new))
            old += unseen
            new += unseen
            for line, text in zip(new[start : start + len(before)], before, strict=True):
                if isinstance(line, int):
                    old[line] = text
            new[start : start + len(before)] = after
    # The unknown lines between the stretches are the same in both versions.
    diffs = [
        unified_lines(before, after, old_at, new_at)
        for (old_at, before), (new_at, after) in zip(
            _known_stretches(old), _known_stretches(new), strict=True
        )
        if before != after
    ]
    first, last = changes[0], changes[-1]
    if first.kind == "added":
        kind = "added"
    elif last.kind == "deleted":
        kind = "deleted"
    else:
        kind = "modified"
    return replace(
        last,
        kind=kind,
        before=first.before,
        moved_from=first.moved_from,
        added=sum(diff.added for diff in diffs),
        removed=sum(diff.removed for diff in diffs),
        diff="".join(diff.text for diff in diffs),
    )


def _hunks(diff: str) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    # A note such as "\ No newline at end of file" belongs to the line above it.
    for line in re.split(r"\n(?!\\)", diff.removesuffix("\n")):
        header = _HEADER.match(line)
        if header:
            start = int(header[1])
            # A header counts from 1, but that of an empty range names the line before it.
            if header[2] != "0":
                start -= 1
            hunks.append(_Hunk(start, [], []))
            continue
        if line[:1] in (" ", "-"):
            hunks[-1].before.append(line[1:])
        if line[:1] in (" ", "+"):
            hunks[-1].after.append(line[1:])
    return hunks


def _known_stretches(lines: list[str | int]) -> list[tuple[int, list[str]]]:
    """The stretches of lines whose text is known, each with the index at which it starts."""
    found: list[tuple[int, list[str]]] = [(0, [])]
    for index, line in enumerate(lines):
        if isinstance(line, int):
            found.append((index + 1, []))
        else:
            found[-1][1].append(line)
    return found
