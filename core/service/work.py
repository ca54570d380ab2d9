"""Lets a session do one long thing at a time, and stops it on request."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from greenroom.core.errors import GreenroomError
from greenroom.core.service.updates import ActivityKind, SessionActivity


class CurrentWork:
    """The run, command or compaction that is under way, if any. It runs in its caller's task."""

    def __init__(self) -> None:
        self.activity: SessionActivity | None = None
        self._task: asyncio.Task[Any] | None = None
        self._stopping = False
        self._idle = asyncio.Event()
        self._idle.set()

    def require_idle(self) -> None:
        if self.activity:
            raise GreenroomError("That has to wait until the run has ended. Esc stops it.")

    @contextmanager
    def doing(self, kind: ActivityKind) -> Iterator[None]:
        """`stop` ends the block quietly. A cancellation from anywhere else goes on to the caller."""
        self.require_idle()
        task = asyncio.current_task()
        assert task
        self._task = task
        self.activity = SessionActivity(kind, time.time())
        self._idle.clear()
        try:
            yield
        except asyncio.CancelledError:
            if not self._stopping or task.cancelling() > 1:
                raise
        finally:
            if self._stopping:
                task.uncancel()
            self._stopping = False
            self._task = None
            self.activity = None
            self._idle.set()

    def stop(self) -> None:
        if self._task and self.activity and not self._stopping:
            self._stopping = True
            self.activity = self.activity._replace(kind="stop")
            self._task.cancel()

    async def ended(self) -> None:
        await self._idle.wait()
