"""Times a session's log for playback: long waits are cut, and what was too quick to read is given time."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from greenroom.core.events import (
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
from greenroom.core.service.updates import Plan
from greenroom.tui.recording.dialogs import RecordedDialog, Reply, Request, recorded_dialogs

LONGEST_WAIT = 1.0
_DIALOG_SECONDS = 3.0
_DECISION_SECONDS = 1.0
_TYPING_SECONDS = 1.2
_KEYSTROKES = 12
_PAUSE_AFTER: dict[type, float] = {ScriptStarted: 0.3, ScriptFinished: 0.6, FinalResult: 1.5, RunStopped: 0.5}


class Cue(NamedTuple):
    """One change of the screen during playback: a new entry, a part of a typed message, or a dialog."""

    at: float
    """Seconds into the recording."""
    clock: float
    """The time on the log's clock."""
    entry: Entry | None = None
    draft: str = ""
    request: Request | None = None
    decision: Reply | None = None

    @property
    def is_step(self) -> bool:
        """Whether stepping stops here."""
        if self.entry is None:
            return self.request is not None
        return not isinstance(self.entry.event, ReplyChunk | CallProgress | ScriptOutput | RunStarted)


def timeline(entries: Sequence[Entry]) -> list[Cue]:
    """The cues that play these entries back, in order."""
    shown = [entry for entry in entries if not isinstance(entry.event, OutsideRead)]
    if not shown:
        return []
    return list(_cues(shown))


def _cues(entries: list[Entry]) -> Iterator[Cue]:
    dialogs = recorded_dialogs(entries)
    at = 0.0
    clock = entries[0].at
    min_pause = 0.0
    dialog: RecordedDialog | None = None
    for entry, following in zip_longest(entries, entries[1:]):
        event = entry.event
        at += max(min_pause, min(entry.at - clock, LONGEST_WAIT))
        clock = entry.at
        min_pause = _PAUSE_AFTER.get(type(event), 0.0)
        if isinstance(event, UserMessage):
            strokes = min(len(event.text), _KEYSTROKES)
            for stroke in range(1, strokes + 1):
                yield Cue(at, clock, draft=event.text[: len(event.text) * stroke // strokes])
                at += _TYPING_SECONDS / _KEYSTROKES
            at += 0.4
        yield Cue(at, clock, entry)
        dialog = dialogs.get(entry.seq, dialog)
        if dialog is None or (following and _precedes_dialog(following.event)):
            continue
        at += min_pause
        yield Cue(at, clock, request=dialog.request)
        at += _DIALOG_SECONDS
        if dialog.reply is not None:
            yield Cue(at, clock, request=dialog.request, decision=dialog.reply)
            at += _DECISION_SECONDS
        if isinstance(dialog.request, Plan) and not following:
            yield Cue(at, clock)  # Nothing waits for a plan, so the recording ends on the panes.
        dialog = None
        min_pause = 0.0
        if following:
            clock = following.at  # The dialog has stood for the time that the user took.


def _precedes_dialog(event: Event) -> bool:
    """The dialog opens once the run has stopped for it, and a job's end must not close it."""
    return isinstance(event, JobEnded) or (isinstance(event, RunStopped) and event.pending is not None)
