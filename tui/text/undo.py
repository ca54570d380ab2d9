"""What the workbench and the command line both need for undo and restore."""

import os
from collections.abc import Sequence
from pathlib import Path

from greenroom.core.approval import FileChange
from greenroom.core.text.strings import first_few, printable

OBSERVED = "Only seen while a command ran, so perhaps your own"
MOST_NAMED = 8


def path_in(root: Path, typed: str) -> str:
    """A path that the user typed, as the log spells it: relative to the root, which itself is empty."""
    relative = os.path.relpath(root / os.path.expanduser(typed), root)
    return "" if relative == "." else printable(relative)


def restored_summary(files: Sequence[FileChange]) -> str:
    if not files:
        return "That version is in place already."
    summary = f"Restored {first_few([file.path for file in files], MOST_NAMED)}."
    if any(file.before for file in files):
        summary += " What was there can be restored in turn."
    return summary
