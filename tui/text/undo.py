"""The wording about undo and restore that the workbench and the command line share."""

from collections.abc import Sequence

from greenroom.core.approval import FileChange
from greenroom.core.text.strings import first_few

OBSERVED = "Only seen while a command ran, so perhaps your own"
MOST_NAMED = 8


def restored_summary(files: Sequence[FileChange]) -> str:
    if not files:
        return "That version is in place already."
    summary = f"Restored {first_few([file.path for file in files], MOST_NAMED)}."
    if any(file.before for file in files):
        summary += " What was there can be restored in turn."
    return summary
