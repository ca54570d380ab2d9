"""Noticing that git moved the work tree during a command, also where a script kept it quiet."""

import contextlib
import os
import re

from greenroom.core.workspace.fs.disk import MIB

_MOVE = re.compile(rb"^(\w+) (?!\1 )\w+ .*\t(?!commit|reset|Branch)", re.MULTILINE)
"""An entry that leads to another commit, and not by making it of what was there."""


class Reflog:
    """What git adds to its log of HEAD after this is made. With an empty path, it sees nothing."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._start = 0
        if os.path.isfile(path):
            self._start = os.path.getsize(path)

    def shows_a_move(self, command: str) -> bool:
        """Whether HEAD went to another commit in a way that rewrites the work tree."""
        added = b""
        with contextlib.suppress(OSError):
            # A command may have made it a pipe.
            descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                added = os.pread(descriptor, MIB, self._start)
            finally:
                os.close(descriptor)
        # The log does not tell a hard reset from a soft one, but one that the line spells out was judged ahead.
        return bool(_MOVE.search(added)) or (b"\treset: " in added and "reset" not in command)
