"""A script's journal: its part of the session's log, written as it runs and read back to replay it."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from greenroom.core import events
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.effects_summary import EffectsSummary
from greenroom.core.approval import ApprovalRequest, Decision, PendingCall
from greenroom.core.pictures.picture import PictureRef
from greenroom.core.question import Question

_JOURNALLED = (
    events.CallStarted,
    events.CallRunning,
    events.CallWaiting,
    events.CallFinished,
    events.OutsideRead,
    events.ApprovalRequested,
    events.ApprovalDecided,
    events.ScriptOutput,
    events.FilesChanged,
    events.ChangesApplying,
    events.ChangesApplied,
    events.ChangesDiscarded,
)
_MOUNT_WRITE = "mount write"


class ReplayDiverged(Exception):
    """A script cannot be brought back to where it was. The message tells the model why."""


class CallRecord(Struct, omit_defaults=True):
    """The steps that the log holds of one call. The barrier at a script's end has a record with no call."""

    started: events.CallStarted | None = None
    request: ApprovalRequest | None = None
    decision: Decision | None = None
    applying: events.ChangesApplying | None = None
    applied: events.ChangesApplied | None = None
    running: events.CallRunning | None = None
    waiting: PendingCall | None = None
    finished: events.CallFinished | None = None

    @property
    def reached_barrier(self) -> bool:
        """Whether approval was asked, or edits were written, for this very call."""
        return self.request is not None or self.applied is not None


class JournalSnapshot(Struct):
    """A journal's state at one entry of the log, so that a resume need only read the entries after it."""

    start: int
    """The entry of the script's `ScriptStarted`."""
    through: int
    current: CallRecord
    summary: EffectsSummary
    logged_output: int
    reads_to_replay: list[events.OutsideRead]
    pictures: tuple[PictureRef, ...] = ()


class Journal:
    """Logs one script's calls and reads, and on replay hands back the logged ones in their order.

    It is also the interpreter's `Outside`, through which a script reads the clock and the random seed.
    """

    def __init__(
        self, run: RunContext, start: int, caller: str = "", snapshot: JournalSnapshot | None = None
    ) -> None:
        """Read what the log holds after the entry `start`, or after the snapshot if there is one.

        For a call that no script made, `caller` is the prefix of its id.
        """
        self._session = run.session
        self._mask = run.tools.mask
        self._start = start
        self._id_prefix = f"{caller}{start}."
        self.summary = EffectsSummary()
        self.current = CallRecord()
        """The record of the latest call."""
        self.calls = 0
        """How many of the interpreter's calls have been answered."""
        self.reads = 0
        self.logged_output = 0
        """How many printed characters the log holds."""
        self.pictures: tuple[PictureRef, ...] = ()
        """Those that the calls have returned for the model to see."""
        self.unrecorded_read = False
        self.unrecorded_write = False
        self._calls_to_replay: deque[CallRecord] = deque()
        self._reads_to_replay: deque[events.OutsideRead] = deque()
        self._from_snapshot = False
        # In the fork of a damaged session, the snapshot may be of a script whose entries are lost.
        if snapshot and snapshot.start == start:
            self._restore(snapshot)
            self._read_log(after=snapshot.through)
        else:
            self._read_log(after=start)

    @property
    def call_id(self) -> str:
        """The id of the call that the interpreter waits at."""
        return f"{self._id_prefix}{self.calls + 1}"

    @property
    def replaying(self) -> bool:
        return bool(self._calls_to_replay or self._reads_to_replay)

    def snapshot(self) -> JournalSnapshot:
        """The present state, to be stored at once. Take it only when no recorded call is left to replay."""
        return JournalSnapshot(
            start=self._start,
            through=self._session.log.last_seq(),
            current=self.current,
            summary=self.summary,
            logged_output=self.logged_output,
            reads_to_replay=list(self._reads_to_replay),
            pictures=self.pictures,
        )

    def record(self, *new: events.Event, sync: bool = False) -> None:
        for event in new:  # First, since a subscriber may raise once they are logged.
            self._follow(event)
        self._session.record(*new, sync=sync)

    def record_later(self, started: events.CallStarted) -> None:
        """Log a call's start with its next step. Nothing has run yet, so a quick call needs one transaction."""
        self._session.hold(started)
        self._follow(started)

    def skip(self, calls: int, reads: int) -> None:
        """Pass over the calls and reads that were made before a loaded dump."""
        self.calls = calls
        self.reads = reads
        if not self._from_snapshot:
            self._calls_to_replay = deque(list(self._calls_to_replay)[calls:])
            self._reads_to_replay = deque(list(self._reads_to_replay)[reads:])

    def replay_call(self, fingerprint: str) -> CallRecord | None:
        """The record of the call that the interpreter waits at, if the script got this far before."""
        if not self._calls_to_replay:
            return None
        record = self._calls_to_replay.popleft()
        if record.started and record.started.fingerprint != fingerprint:
            raise ReplayDiverged(f"on replay, its call number {self.calls + 1} was not the one it had made")
        return record

    def open_record(self) -> CallRecord:
        """The record of the unfinished call, or if all have finished, of the barrier at the script's end."""
        if self.current.finished:
            self.current = CallRecord()
        return self.current

    def read(self, name: str, source: Callable[[], Any]) -> Any:
        self.reads += 1
        if not self.replaying:
            value = source()
            self.record(events.OutsideRead(name, value), sync=name == _MOUNT_WRITE)
            return value
        if name == _MOUNT_WRITE:
            raise ReplayDiverged("a replay would write to a mounted folder again")
        if not self._reads_to_replay or self._reads_to_replay[0].name != name:
            raise ReplayDiverged(f"on replay, it read the {name} where it had not")
        return self._reads_to_replay.popleft().value

    async def sleep(self, seconds: float) -> None:
        if not self.replaying:
            await asyncio.sleep(seconds)

    def unrecorded(self, *, effect: bool) -> None:
        self.unrecorded_read = True
        if effect and not self.unrecorded_write:
            self.read(_MOUNT_WRITE, lambda: None)
            self.unrecorded_write = True

    def _restore(self, snapshot: JournalSnapshot) -> None:
        self._from_snapshot = True
        self.current = snapshot.current
        self.summary = snapshot.summary
        self.logged_output = snapshot.logged_output
        self.pictures = snapshot.pictures
        self._reads_to_replay.extend(snapshot.reads_to_replay)
        if self.current.started and not self.current.finished:
            self._calls_to_replay.append(self.current)

    def _read_log(self, after: int) -> None:
        for _, _, event in self._session.entries(*_JOURNALLED, after=after):
            call_id = getattr(event, "call_id", None)
            if call_id is not None and not call_id.startswith(self._id_prefix):
                continue  # Such as what the user ran while the script was suspended.
            self._follow(event)
            if isinstance(event, events.CallStarted):
                self._calls_to_replay.append(self.current)
            elif isinstance(event, events.OutsideRead):
                self._reads_to_replay.append(event)

    def _follow(self, event: events.Event) -> None:
        """Bring the current record and the summary up to date with one event."""
        match event:
            case events.CallStarted():
                self.current = CallRecord(started=event)
            case events.CallRunning():
                self.current.running = event
            case events.CallWaiting(pending):
                self.current.waiting = pending
            case events.CallFinished():
                if question := Question.of(self.current.waiting):
                    self.summary.add_answer(question, event)
                elif self.current.running and not self.current.finished:
                    self.summary.add_call(self.current.running, event, self._mask)
                self.current.finished = event
                self.pictures += event.pictures
            case events.ApprovalRequested(request):
                self.open_record().request = request
            case events.ApprovalDecided(decision):
                self.current.decision = decision
                if self.current.request:
                    self.summary.add_decision(self.current.request, decision, self._mask)
            case events.ChangesApplying():
                self.open_record().applying = event
            case events.ChangesApplied():
                self.current.applied = event
                self.summary.add_applied(event)
            case events.ChangesDiscarded(paths):
                self.summary.add_discarded(paths)
            case events.FilesChanged(files=files):
                self.summary.add_changed(file.path for file in files)
            case events.ScriptOutput(text):
                self.logged_output += len(text)
