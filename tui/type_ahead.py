"""Keys typed after asking for a list or a view are meant for it, so they wait until it is up.

A dialog that asks for consent is not among them: it must not be answered before it is seen.
"""

import asyncio
from contextlib import suppress

_PICKERS = {"palette", "mode", "model", "theme", "sessions", "rewind", "history", "jobs", "until", "name"}
_VIEWERS = {"keys", "diff", "show_changes", "preview", "calls", "variables"}
_LONGEST_WAIT = 2.0


class TypeAhead:
    def __init__(self) -> None:
        self._up = asyncio.Event()
        self._up.set()

    @property
    def waiting(self) -> bool:
        return not self._up.is_set()

    def expect(self, command: str) -> asyncio.Event:
        """Set the event when the command ends, since it may open nothing."""
        if command not in _PICKERS | _VIEWERS:
            return asyncio.Event()
        if not self.waiting:
            self._up = asyncio.Event()
        return self._up

    def release(self) -> None:
        self._up.set()

    async def wait(self) -> None:
        if self.waiting:
            up = self._up
            with suppress(TimeoutError):
                await asyncio.wait_for(up.wait(), _LONGEST_WAIT)
            up.set()
