"""`greenroom replay`: plays a session in the workbench, with a player's keys."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from textual import events

from greenroom.core.errors import ConfigurationError
from greenroom.core.session.session import Session
from greenroom.tui.dialogs.approval import ApprovalDialog
from greenroom.tui.recording.playback import PlaybackApp, Recording
from greenroom.tui.sources.feed import PlaybackStatus
from greenroom.tui.sources.source import SourceKey
from greenroom.tui.terminal.stray_output import stray_output_hidden

_SLOWEST = 0.25
_FASTEST = 32.0
_SHORTEST_WAIT = 1 / 60
_LONGEST_WAIT = 0.25
_HINT = "Space pause   , . step   - + speed   0 start   9 end   q quit"


def replay_session(session: Session, *, root: Path, theme: str | None = None, speed: float = 1.0) -> None:
    """Play a session until the user quits.

    `root` is the session's workspace, whose settings and secrets apply. Nothing in it is touched.
    """
    player = Player(Recording(session, root), theme, speed)
    with stray_output_hidden():
        player.run()


class Player(PlaybackApp):
    """Plays a recording in time, with keys to pause, step and seek.

    A key only notes where to go. One task moves the screen, so moves never overlap.
    """

    def __init__(self, recording: Recording, theme: str | None = None, speed: float = 1.0) -> None:
        if not _SLOWEST <= speed <= _FASTEST:
            raise ConfigurationError(f"The speed must be from {_SLOWEST} to {_FASTEST:g}, not {speed:g}.")
        recording.hint = _HINT
        super().__init__(recording, theme)
        self.speed = speed
        self.paused = False
        self._seek_target: int | None = None
        """The number of cues that a key has asked to have shown."""
        self._woken = asyncio.Event()
        recording.bindings = (
            SourceKey(("space",), "Pause or play", self._toggle_pause),
            SourceKey((".",), "Step on", lambda: self._step(1)),
            SourceKey((",",), "Step back", lambda: self._step(-1)),
            SourceKey(("+", "="), "Faster", lambda: self._change_speed(2)),
            SourceKey(("-",), "Slower", lambda: self._change_speed(0.5)),
            SourceKey(("0",), "Go to the start", lambda: self._seek(0)),
            SourceKey(("9",), "Go to the end", lambda: self._seek(len(recording.cues))),
            SourceKey(("q",), "Quit", self.exit),
        )

    def on_mount(self) -> None:
        self.run_worker(self._play())

    async def on_approval_dialog_typed(self, message: ApprovalDialog.Typed) -> None:
        if isinstance(message.event, events.Key):
            self.source_key(message.event)

    @property
    def _ended(self) -> bool:
        return self.recording.played == len(self.recording.cues)

    async def _play(self) -> None:
        recording = self.recording
        await self.settled()
        self.prompt.show_cursor = False
        while True:
            # While the viewer reads something else, such as the keys, the recording waits.
            moving = not (self.paused or self._ended or self.covered)
            self.feed.add(PlaybackStatus(self._banner(), recording.name))
            began = time.monotonic()
            speed = self.speed
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), self._seconds_to_wait())
            self._woken.clear()
            if self._seek_target is not None:
                target = self._seek_target
                self._seek_target = None
                await self.show(target)
            elif moving and not self.covered:
                position = min(recording.position + (time.monotonic() - began) * speed, recording.length)
                await self.show(max(recording.played, recording.cues_by(position)), position)

    def _seconds_to_wait(self) -> float | None:
        """How long until the screen should move again, or None if only a key can move it."""
        if self.paused or self._ended:
            return None
        if self.covered:
            return _LONGEST_WAIT
        next_cue = self.recording.cues[self.recording.played]
        until_next_cue = (next_cue.at - self.recording.position) / self.speed
        return min(max(until_next_cue, _SHORTEST_WAIT), _LONGEST_WAIT)

    def _banner(self) -> str:
        if self._ended:
            state = "Ended"
        elif self.paused:
            state = "Paused"
        else:
            state = "Replay"
        banner = f"{state} {_clock_text(self.recording.position)}/{_clock_text(self.recording.length)}"
        if self.speed != 1:
            banner += f" {self.speed:g}x"
        return banner

    def _toggle_pause(self) -> None:
        if self._ended:
            self._seek_target = 0
        self.paused = not (self.paused or self._ended)
        self._woken.set()

    def _step(self, direction: int) -> None:
        cues = self.recording.cues
        start = self.recording.played if self._seek_target is None else self._seek_target
        played = start + direction
        while 0 < played < len(cues) and not cues[played - 1].is_step:
            played += direction
        self.paused = True
        self._seek(max(0, min(played, len(cues))))

    def _seek(self, played: int) -> None:
        self._seek_target = played
        self._woken.set()

    def _change_speed(self, factor: float) -> None:
        self.speed = max(_SLOWEST, min(self.speed * factor, _FASTEST))
        self._woken.set()


def _clock_text(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
