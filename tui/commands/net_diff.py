"""The net effect of a session's changes, worked out from their hunks alone."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.workspace.files.diff import unified_lines

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? ")


def net_changes(changes: Iterable[FileChange]) -> list[FileChange]:
    """One change a file, in order of path. A file that someone else changed in between keeps one for each
    unbroken run, and a file that ended as it began has none."""
    runs: dict[str, list[list[FileChange]]] = {}
    for change in changes:
        earlier = runs.setdefault(change.path, [])
        if earlier and _follows(earlier[-1][-1], change):
            earlier[-1].append(change)
        else:
            earlier.append([change])
    return [
        run[0] if len(run) == 1 else _merged(run)
        for path in sorted(runs)
        for run in runs[path]
        if len(run) == 1 or run[0].before != run[-1].after
    ]


def _follows(first: FileChange, second: FileChange) -> bool:
    return first.after == second.before and _is_whole(first) and _is_whole(second)


def _is_whole(change: FileChange) -> bool:
    """A binary file has no hunks, and those of a very large change may be cut."""
    signs = [line[:1] for line in change.diff.split("\n")]
    return bool(change.diff) and (signs.count("+"), signs.count("-")) == (change.added, change.removed)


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
