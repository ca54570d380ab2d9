"""Changes as text that `git apply` takes."""

from collections.abc import Iterator, Sequence

from greenroom.core.approval import FileChange
from greenroom.tui.text.visible import visible


def patch(files: Sequence[FileChange]) -> str:
    """A move is one rename. A change that has no text to show, such as a binary file's, is only named."""
    renamed = {file.moved_from for file in files if file.kind == "added"}
    shown = (file for file in files if file.diff or not (file.kind == "deleted" and file.path in renamed))
    return "".join(f"{line}\n" for file in shown for line in _lines(file))


def _lines(file: FileChange) -> Iterator[str]:
    # A file that was moved over another has the hunks that lead from that other.
    moved = file.kind == "added" and bool(file.moved_from)
    old, new = (visible(path, one_line=True) for path in (file.moved_from if moved else file.path, file.path))
    if not (file.diff or moved) and (file.warning or file.kind == "modified"):
        yield f"# {new} is {file.kind}. {visible(file.warning, one_line=True)}".rstrip()
        return
    yield f"diff --git a/{old} b/{new}"
    if moved:
        yield from (f"rename from {old}", f"rename to {new}")
    elif file.kind == "added":
        yield f"new file mode {_mode(file.after)}"
    elif file.kind == "deleted":
        yield f"deleted file mode {_mode(file.before)}"
    if file.diff:
        yield "--- /dev/null" if file.kind == "added" and not moved else f"--- a/{old}"
        yield "+++ /dev/null" if file.kind == "deleted" else f"+++ b/{new}"
        yield file.diff.removesuffix("\n")


def _mode(version: str) -> str:
    return version.partition(":")[0] or "100644"
