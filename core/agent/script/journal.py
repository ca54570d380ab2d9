"""One script's record in the log: written as it runs, and read back to replay it."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from greenroom.core import events
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.effects_summary import EffectsSummary
from greenroom.core.approval import ApprovalRequest, Decision, PendingCall

_JOURNALLED = (
    *(events.CallStarted, events.CallRunning, events.CallWaiting, events.CallFinished, events.OutsideRead),
    *(events.ApprovalRequested, events.ApprovalDecided, events.ScriptOutput, events.FilesChanged),
    *(events.ChangesApplying, events.ChangesApplied, events.ChangesDiscarded),
)
_MOUNT_WRITE = "mount write"


class Diverged(Exception):
    """A script cannot be brought back to where it was. The message says why, to the model."""


@dataclass(slots=True)
class Record:
    """How far one call got. The barrier at a script's end has a record with no call."""

    started: events.CallStarted | None = None
    request: ApprovalRequest | None = None
    decision: Decision | None = None
    applying: events.ChangesApplying | None = None
    applied: events.ChangesApplied | None = None
    running: events.CallRunning | None = None
    waiting: PendingCall | None = None
    finished: events.CallFinished | None = None


class Journal:
    """Also the interpreter's `Outside`."""

    def __init__(self, scene: RunContext, after: int, caller: str = "") -> None:
        """It starts `after` its `ScriptStarted`. A call that no script made has the name of its `caller`."""
        self._session = scene.session
        self._prefix = f"{caller}{after}."
        self.account = EffectsSummary(scene.kit.mask)
        self.current = Record()
        self.calls = 0
        """How many calls the interpreter has had answered."""
        self.reads = 0
        self.logged_output = 0
        self.unrecorded_read = self.unrecorded_write = False
        self._recorded_calls: deque[Record] = deque()
        self._recorded_reads: deque[events.OutsideRead] = deque()
        for _, _, event in scene.session.entries(*_JOURNALLED, after=after):
            # What the user ran while the script was suspended is no part of it.
            if getattr(event, "call_id", self._prefix).startswith(self._prefix):
                self._follow(event)
                if isinstance(event, events.CallStarted):
                    self._recorded_calls.append(self.current)
                elif isinstance(event, events.OutsideRead):
                    self._recorded_reads.append(event)

    @property
    def call_id(self) -> str:
        """The id of the call that the interpreter waits at."""
        return f"{self._prefix}{self.calls + 1}"

    @property
    def replaying(self) -> bool:
        return bool(self._recorded_calls or self._recorded_reads)

    def record(self, *new: events.Event, sync: bool = False) -> None:
        for event in new:  # First, since a subscriber may raise once they are logged.
            self._follow(event)
        self._session.record(*new, sync=sync)

    def begin(self, started: events.CallStarted) -> None:
        """Nothing has run yet, so a quick call can share one transaction with its result."""
        self._session.hold(started)
        self._follow(started)

    def skip(self, calls: int, reads: int) -> None:
        """Pass over what a loaded dump already holds."""
        self.calls, self.reads = calls, reads
        self._recorded_calls = deque(list(self._recorded_calls)[calls:])
        self._recorded_reads = deque(list(self._recorded_reads)[reads:])

    def recall(self, fingerprint: str) -> Record | None:
        """The record of the call that the interpreter waits at, if it got this far before."""
        if not self._recorded_calls:
            return None
        record = self._recorded_calls.popleft()
        if record.started and record.started.fingerprint != fingerprint:
            raise Diverged(f"on replay, its call number {self.calls + 1} was not the one it had made")
        return record

    def at_end(self) -> Record:
        """The record of the barrier at the script's end."""
        if self.current.finished:
            self.current = Record()
        return self.current

    def read(self, name: str, source: Callable[[], Any]) -> Any:
        self.reads += 1
        if not self.replaying:
            value = source()
            self.record(events.OutsideRead(name, value), sync=name == _MOUNT_WRITE)
            return value
        if name == _MOUNT_WRITE:
            raise Diverged("a replay would write to a mounted folder again")
        if not self._recorded_reads or self._recorded_reads[0].name != name:
            raise Diverged(f"on replay, it read the {name} where it had not")
        return self._recorded_reads.popleft().value

    async def sleep(self, seconds: float) -> None:
        if not self.replaying:
            await asyncio.sleep(seconds)

    def unrecorded(self, *, effect: bool) -> None:
        self.unrecorded_read = True
        if effect and not self.unrecorded_write:
            self.read(_MOUNT_WRITE, lambda: None)
            self.unrecorded_write = True

    def _follow(self, event: events.Event) -> None:
        match event:
            case events.CallStarted():
                self.current = Record(event)
            case events.CallFinished():
                self.current.finished = event
            case events.CallRunning():
                self.current.running = event
            case events.CallWaiting(pending):
                self.current.waiting = pending
            case events.ApprovalRequested(request):
                self.at_end().request = request
            case events.ApprovalDecided(decision):
                self.current.decision = decision
            case events.ChangesApplying():
                self.at_end().applying = event
            case events.ChangesApplied():
                self.current.applied = event
            case events.ScriptOutput(text):
                self.logged_output += len(text)
        self.account.follow(event)
