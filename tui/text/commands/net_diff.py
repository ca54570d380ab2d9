"""The net effect of a session's changes, worked out from their hunks alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.workspace.changes.diff import unified_lines

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? ")


class _Run(NamedTuple):
    """One file's changes, each to what the one before it left. A move is a change under the new name."""

    first_path: str
    changes: list[FileChange]
    times: list[int]


def net_changes(changesets: Iterable[Sequence[FileChange]]) -> list[FileChange]:
    """One change a file, in order of path, and followed through its moves. A file that someone else changed
    in between keeps one for each unbroken run, and a file that ended as it began has none."""
    runs: list[_Run] = []
    latest: dict[str, _Run] = {}
    for time, changeset in enumerate(changesets):
        for path, change in _steps(changeset):
            run = latest.pop(path, None)
            if run is None or not _follows(run.changes[-1], change):
                runs.append(run := _Run(path, [], []))
            run.changes.append(change)
            run.times.append(time)
            latest[change.path] = run
    # Where one file took another's name, the one that left comes first.
    timed = [(net, run.times[0 if net.kind == "deleted" else -1]) for run in runs for net in _net(run)]
    return [net for net, _ in sorted(timed, key=lambda each: (each[0].path, each[1]))]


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


def _net(run: _Run) -> list[FileChange]:
    path, changes, _ = run
    net = changes[0] if len(changes) == 1 else _merged(changes)
    if net.kind == "modified" and net.path != path:
        gone = FileChange(path=path, kind="deleted", before=net.before)
        return [gone, replace(net, kind="added", before="", moved_from=path)]
    if len(changes) > 1 and net.before == net.after:
        return []
    return [replace(net, path=path) if net.kind == "deleted" else net]


def _follows(first: FileChange, second: FileChange) -> bool:
    return first.after == second.before and _is_whole(first) and _is_whole(second)


def _is_whole(change: FileChange) -> bool:
    """A binary file has no hunks, and those of a very large change may be cut."""
    if not change.diff:
        return change.before == change.after
    signs = [line[:1] for line in change.diff.split("\n")]
    return (signs.count("+"), signs.count("-")) == (change.added, change.removed)


def _merged(run: list[FileChange]) -> FileChange:
    # A line that no hunk has shown stands as its number in the first version.
    old: list[str | int] = []
    new: list[str | int] = []
    for change in run:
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
        for (old_at, before), (new_at, after) in zip(_stretches(old), _stretches(new), strict=True)
        if before != after
    ]
    first, last = run[0], run[-1]
    return replace(
        last,
        kind="added" if first.kind == "added" else "deleted" if last.kind == "deleted" else "modified",
        before=first.before,
        moved_from=first.moved_from,
        added=sum(diff.added for diff in diffs),
        removed=sum(diff.removed for diff in diffs),
        diff="".join(diff.text for diff in diffs),
    )


def _hunks(diff: str) -> list[tuple[int, list[str], list[str]]]:
    """Each hunk's place in the earlier version, with its lines before and after."""
    hunks: list[tuple[int, list[str], list[str]]] = []
    # A note such as "\ No newline at end of file" belongs to the line above it.
    for line in re.split(r"\n(?!\\)", diff.removesuffix("\n")):
        if header := _HEADER.match(line):
            hunks.append((int(header[1]) - (header[2] != "0"), [], []))
            continue
        if line[:1] in (" ", "-"):
            hunks[-1][1].append(line[1:])
        if line[:1] in (" ", "+"):
            hunks[-1][2].append(line[1:])
    return hunks


def _stretches(lines: list[str | int]) -> list[tuple[int, list[str]]]:
    found: list[tuple[int, list[str]]] = [(0, [])]
    for index, line in enumerate(lines):
        if isinstance(line, int):
            found.append((index + 1, []))
        else:
            found[-1][1].append(line)
    return found
