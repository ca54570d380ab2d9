"""Whose work a change was, where other Greenrooms or the user's own commands were busy in the same files."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from greenroom.core.workspace.fs.activity import Activity
from greenroom.core.workspace.undo.baseline.path_state import PathState

Owner = Literal["this", "other", "unknown", "perhaps the user"]

USER_SESSION = "user"
"""Stands for the session in the window of a command that the user typed."""

CLOCK_TICK_NS = 12_000_000
"""The times of files lag behind the clock by up to so much."""


class Attribution:
    """Judges the changes that were seen in one window, given what the others did meanwhile."""

    def __init__(self, own: Activity, others: Sequence[Activity], only_looks: Callable[[str], bool]) -> None:
        self._own = own
        self._only_looks = cache(only_looks)
        self._written = {path: version for each in others for path, version in each.written.items()}
        self._commands = [each for each in others if each.command]

    def owner(self, path: str, new: PathState) -> Owner:
        absolute = os.path.join(self._own.root, path)
        if self._own.is_job and self._only_looks(self._own.command):
            return "other"
        if absolute in self._written:
            is_theirs = self._written[absolute] == new.version or not new.content
            if is_theirs or self._only_looks(self._own.command):
                return "other"
            return "unknown"
        rivals = [each for each in self._commands if self._could_have(each, absolute, abs(new.changed))]
        if not rivals:
            return "this"
        named_here = _names(self._own.command, absolute)
        named_there = any(_names(each.command, absolute) for each in rivals)
        if self._only_looks(self._own.command):
            return "other"
        # The user's command may change any file, as a formatter does, and undo must never take that back.
        user_was_busy = any(each.session == USER_SESSION and not each.is_job for each in rivals)
        if named_here and not named_there and not user_was_busy:
            return "this"
        if named_there and not named_here:
            return "other"
        if self._own.is_job and not all(each.is_job for each in rivals):
            return "other"
        if any(each.session == USER_SESSION for each in rivals):
            return "perhaps the user"
        return "unknown"

    def is_after_the_end(self, time: int) -> bool:
        """Whether the window had ended by then, as after a crash or when a job was over."""
        return self._own.ended is not None and time > self._own.ended

    def _could_have(self, other: Activity, absolute: str, changed: int) -> bool:
        """`changed` is zero where the time is unknown, as for a deletion."""
        earliest = changed or self._own.began
        latest = changed + CLOCK_TICK_NS if changed else self._own.ended
        if (other.ended and other.ended < earliest) or (latest and other.began > latest):
            return False
        if not absolute.startswith(other.root.rstrip("/") + "/") or self._only_looks(other.command):
            return False
        # A server may run for days, and must not put every command beside it in doubt.
        return self._own.is_job or not other.is_job or _names(other.command, absolute)


def _names(command: str, path: str) -> bool:
    name = os.path.basename(path)
    return bool(name) and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", command) is not None
