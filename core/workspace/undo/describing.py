"""Describing for the log what a command or an undo did to a file."""

from typing import Literal

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.changes.records import describe
from greenroom.core.workspace.fs.disk import Version, name_of
from greenroom.core.workspace.undo.baseline.baseline import LARGEST_DIFFED
from greenroom.core.workspace.undo.baseline.path_state import unkept_identity

MOST_NAMED = 5
_LONGEST_DIFF = 50_000
_ALL_DIFFS = 1_000_000


class Describer:
    """Makes the `FileChange`s of one event, whose diffs share a limit."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._room = _ALL_DIFFS

    def change(
        self,
        path: str,
        before: Version | None,
        after: Version | None,
        *,
        ignored: bool,
        names: tuple[str, str] | None = None,
    ) -> FileChange:
        """`names` are those of the two versions, where one of them is not at hand."""
        old, new = names or (name_of(before), name_of(after))
        at_hand = bool(old) == bool(before) and bool(new) == bool(after)
        is_small = all(len(version.data) <= LARGEST_DIFFED for version in (before, after) if version)
        if at_hand and is_small and not ignored:
            longest = min(self._room, _LONGEST_DIFF)
            change = describe(
                path, before, after, self._secrets.mask, private=is_secret_file(path), longest=longest
            )
            self._room -= len(change.diff)
            return change
        kind: Literal["added", "modified", "deleted"] = "modified"
        if not (old and new):
            kind = "added" if new else "deleted"
        change = FileChange(path=path, kind=kind, before=old, after=new, ignored=ignored)
        if unkept_identity(old):
            return replace(change, warning="Undo has no copy of what it held before.")
        if ignored:  # Such a file is often one that must not be shared, and the log can be exported.
            return change
        return replace(change, warning="Its text is not shown.")
