"""A log as something to watch: waits are squeezed, and what was too quick to read is given time."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from greenroom.core.approval import ApprovalRequest, Decision
from greenroom.core.events import (
    ApprovalDecided,
    ApprovalRequested,
    CallProgress,
    Entry,
    Event,
    FinalResult,
    JobEnded,
    OutsideRead,
    ReplyChunk,
    RunStarted,
    RunStopped,
    ScriptFinished,
    ScriptOutput,
    ScriptStarted,
    UserMessage,
)

LONGEST_WAIT = 1.0
_READ_DIALOG = 3.0
_SEE_KEY = 1.0
_TYPING = 1.2
_KEYSTROKES = 12
_AFTER: dict[type, float] = {ScriptStarted: 0.3, ScriptFinished: 0.6, FinalResult: 1.5, RunStopped: 0.5}


class Cue(NamedTuple):
    """One change of the screen. The last three fields are all that it shows beside the entries so far."""

    at: float
    """Seconds into the recording."""
    clock: float
    """The time on the log's clock."""
    entry: Entry | None = None
    draft: str = ""
    request: ApprovalRequest | None = None
    decision: Decision | None = None

    @property
    def is_step(self) -> bool:
        """Whether stepping stops here."""
        if self.entry is None:
            return self.request is not None
        return not isinstance(self.entry.event, ReplyChunk | CallProgress | ScriptOutput | RunStarted)


def timeline(entries: Sequence[Entry]) -> list[Cue]:
    return list(_cues([entry for entry in entries if not isinstance(entry.event, OutsideRead)]))


def _cues(entries: list[Entry]) -> Iterator[Cue]:
    at = least = 0.0
    clock = entries[0].at if entries else 0.0
    decisions = {e.decision.request_id: e.decision for _, _, e in entries if isinstance(e, ApprovalDecided)}
    asked: ApprovalRequest | None = None
    for entry, following in zip_longest(entries, entries[1:]):
        event = entry.event
        at += max(least, min(entry.at - clock, LONGEST_WAIT))
        clock, least = entry.at, _AFTER.get(type(event), 0.0)
        if isinstance(event, UserMessage):
            strokes = min(len(event.text), _KEYSTROKES)
            for stroke in range(1, strokes + 1):
                yield Cue(at, clock, draft=event.text[: len(event.text) * stroke // strokes])
                at += _TYPING / _KEYSTROKES
            at += 0.4
        yield Cue(at, clock, entry)
        asked = event.request if isinstance(event, ApprovalRequested) else asked
        if asked and not (following and _precedes_dialog(following.event)):
            yield Cue(at := at + least, clock, request=asked)
            at += _READ_DIALOG
            if asked.id in decisions:
                yield Cue(at, clock, request=asked, decision=decisions[asked.id])
                at += _SEE_KEY
            asked, least, clock = None, 0.0, following.at if following else clock


def _precedes_dialog(event: Event) -> bool:
    """The dialog opens once the run has stopped for it, and a job's end must not close it."""
    return isinstance(event, JobEnded) or (isinstance(event, RunStopped) and event.pending is not None)
