"""Shows a recorded session in the real workbench, for a replay or an export."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

from greenroom.core.errors import SessionError
from greenroom.core.events import Entry, Event, UserMessage
from greenroom.core.models.providers.keys import stored_keys
from greenroom.core.service.log_pages import with_lost_jobs
from greenroom.core.session.session import NAME, Session
from greenroom.tui.app import Workbench
from greenroom.tui.recording.dialogs import WatchedDialog, show_reply, watched_dialog
from greenroom.tui.recording.masking import Masker
from greenroom.tui.recording.timeline import Cue, timeline
from greenroom.tui.sources.source import Source
from greenroom.tui.theming import load_theme

_MOST_CUES_ADDED = 500
"""After a longer jump, the panes are filled anew."""


class Recording(Source):
    """A source that gives a stored session's entries, masked. It has no model, no workspace and no way to write."""

    def __init__(self, session: Session, root: Path) -> None:
        entries = session.entries()
        if not entries:
            raise SessionError(f"The session {session.id} is empty, so there is nothing to show.")
        masker = Masker(root, stored_keys())
        self.root = root
        self.log = masker.entries(entries)
        self.name = _name(session, self.log, masker)
        self.cues = timeline([*with_lost_jobs(self.log, lambda _: session.open_elsewhere)])
        self.played = 0
        """How many cues have been shown."""
        self.position = 0.0
        """Seconds into the recording."""

    @property
    def length(self) -> float:
        return self.cues[-1].at

    def cues_by(self, position: float) -> int:
        """How many cues are due by that second of the recording."""
        return bisect_right(self.cues, position, key=lambda cue: cue.at)

    def now(self) -> float:
        """The time on the log's clock. It runs on between cues, but never past the next one."""
        last = self.cues[max(0, self.played - 1)]
        following = self.cues[min(self.played, len(self.cues) - 1)]
        return min(last.clock + max(0.0, self.position - last.at), max(last.clock, following.clock))

    async def entries(self, *kinds: type[Event], after: int = 0, before: int | None = None) -> list[Entry]:
        return [
            entry
            for entry in _entries(self.cues[: self.played])
            if after < entry.seq < (before or entry.seq + 1) and isinstance(entry.event, kinds or Event)
        ]


class PlaybackApp(Workbench):
    """The workbench on a recording. It has no clock of its own: `show` moves it."""

    def __init__(self, recording: Recording, theme: str | None = None) -> None:
        super().__init__(recording)
        if theme:
            self.use_theme(load_theme(theme))
        self.recording = recording
        self._dialog: WatchedDialog | None = None
        self._shown_cue = Cue(0, 0)
        self._moving = False

    @property
    def busy(self) -> bool:
        return super().busy or self._moving

    @property
    def covered(self) -> bool:
        """Whether the viewer has opened something over the recording."""
        return self.screen not in (self.main_screen, self._dialog)

    async def show(self, played: int, position: float | None = None) -> None:
        """Bring the screen to where that many cues have been shown, forwards or back."""
        recording = self.recording
        self._moving = True
        cue = recording.cues[played - 1] if played else Cue(0, 0)
        before = recording.played
        recording.played = played
        recording.position = cue.at if position is None else position
        if played < before or played > before + _MOST_CUES_ADDED:
            self.feed.reset(_entries(recording.cues[:played]))
        else:
            for entry in _entries(recording.cues[before:played]):
                self.feed.add(entry)
        if cue.draft != self._shown_cue.draft:
            self.prompt.set_draft(cue.draft)
        await self._show_dialog(cue)
        self._shown_cue = cue
        self._moving = False

    async def _show_dialog(self, cue: Cue) -> None:
        """Open, close or answer the dialog, as the cue has it."""
        is_another_request = cue.request is not self._shown_cue.request
        is_before_decision = self._shown_cue.decision and not cue.decision
        if self._dialog and (is_another_request or is_before_decision):
            await self.pop_screen()
            self._dialog = None
        if cue.request and not self._dialog and self.screen is self.main_screen:
            self._dialog = watched_dialog(cue.request)
            await self.push_screen(self._dialog)
        if self._dialog and cue.decision:
            show_reply(self._dialog, cue.decision)


def _entries(cues: Sequence[Cue]) -> list[Entry]:
    return [cue.entry for cue in cues if cue.entry]


def _name(session: Session, log: Sequence[Entry], masker: Masker) -> str:
    """The session's name, masked.

    `Session.name` will not do: it may be a message cut in the middle of a secret, which can then not be found.
    """
    first = next((event.text for _, _, event in log if isinstance(event, UserMessage)), "Session")
    return masker.text(NAME.get(session) or "") or " ".join(first.split())[:72]
