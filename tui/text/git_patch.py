"""Formats file changes as a patch that `git apply` takes."""

from collections.abc import Iterator, Sequence

from greenroom.core.approval import FileChange
from greenroom.tui.text.visible import visible


def patch(files: Sequence[FileChange]) -> str:
    """A move is one rename. A change that has no text to show, such as a binary file's, is only named."""
    move_sources = {file.moved_from for file in files if file.kind == "added"}
    lines: list[str] = []
    for file in files:
        covered_by_rename = file.kind == "deleted" and file.path in move_sources and not file.diff
        if not covered_by_rename:
            lines.extend(_lines(file))
    return "".join(f"{line}\n" for line in lines)


def _lines(file: FileChange) -> Iterator[str]:
    # A file that was moved over another has the hunks that lead from that other.
    moved = file.kind == "added" and bool(file.moved_from)
    old = new = visible(file.path, one_line=True)
    if moved:
        old = visible(file.moved_from, one_line=True)
    if not (file.diff or moved) and (file.warning or file.kind == "modified"):
        yield f"# {new} is {file.kind}. {visible(file.warning, one_line=True)}".rstrip()
        return
    yield f"diff --git a/{old} b/{new}"
    if moved:
        yield f"rename from {old}"
        yield f"rename to {new}"
    elif file.kind == "added":
        yield f"new file mode {_mode(file.after)}"
    elif file.kind == "deleted":
        yield f"deleted file mode {_mode(file.before)}"
    if not file.diff:
        return
    if file.kind == "added" and not moved:
        yield "--- /dev/null"
    else:
        yield f"--- a/{old}"
    if file.kind == "deleted":
        yield "+++ /dev/null"
    else:
        yield f"+++ b/{new}"
    yield file.diff.removesuffix("\n")


def _mode(version: str) -> str:
    """The git file mode at the start of a `FileChange.before` or `after`."""
    return version.partition(":")[0] or "100644"
