"""`greenroom replay`: plays a session in the workbench, with a player's keys."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from textual import events
from textual.message import Message

from greenroom.core.errors import ConfigurationError
from greenroom.core.session.session import Session
from greenroom.tui.recording.stage import Recording, Stage
from greenroom.tui.sources.feed import PlaybackStatus
from greenroom.tui.sources.source import SourceKey
from greenroom.tui.terminal.stray_output import stray_output_hidden

_SLOWEST, _FASTEST = 0.25, 32.0
_HINT = "Space pause   , . step   - + speed   0 start   9 end   q quit"


def replay(session: Session, *, root: Path, theme: str | None = None, speed: float = 1.0) -> None:
    """`root` is the session's workspace, whose settings and secrets apply. Nothing in it is touched."""
    player = Player(Recording(session, root), theme, speed)
    with stray_output_hidden():
        player.run()


class Player(Stage):
    """Keys only say what is wanted. One task moves the screen, so moves never overlap."""

    def __init__(self, recording: Recording, theme: str | None = None, speed: float = 1.0) -> None:
        if not _SLOWEST <= speed <= _FASTEST:
            raise ConfigurationError(f"The speed must be from {_SLOWEST} to {_FASTEST:g}, not {speed:g}.")
        recording.hint = _HINT
        super().__init__(recording, theme)
        self.speed, self.paused = speed, False
        self._wanted: int | None = None
        self._woken = asyncio.Event()
        recording.bindings = (
            SourceKey(("space",), "Pause or play", self._toggle),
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

    async def on_approval_dialog_typed(self, message: Message) -> None:
        event = getattr(message, "event", None)
        if isinstance(event, events.Key):
            self.source_key(event)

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
            began, speed = time.monotonic(), self.speed
            wait = (recording.cues[recording.played].at - recording.position) / speed if moving else 0.25
            with suppress(TimeoutError):
                idle = self.paused or self._ended
                await asyncio.wait_for(self._woken.wait(), None if idle else min(max(wait, 1 / 60), 0.25))
            self._woken.clear()
            wanted, self._wanted = self._wanted, None
            if wanted is not None:
                await self.show(wanted)
            elif moving and not self.covered:
                position = min(recording.position + (time.monotonic() - began) * speed, recording.length)
                await self.show(max(recording.played, recording.cues_by(position)), position)

    def _banner(self) -> str:
        state = "Ended" if self._ended else "Paused" if self.paused else "Replay"
        times = (f"{int(t) // 60}:{int(t) % 60:02}" for t in (self.recording.position, self.recording.length))
        return f"{state} {'/'.join(times)}" + f" {self.speed:g}x" * (self.speed != 1)

    def _toggle(self) -> None:
        if self._ended:
            self._wanted = 0
        self.paused = not (self.paused or self._ended)
        self._woken.set()

    def _step(self, direction: int) -> None:
        cues = self.recording.cues
        played = (self.recording.played if self._wanted is None else self._wanted) + direction
        while 0 < played < len(cues) and not cues[played - 1].is_step:
            played += direction
        self.paused = True
        self._seek(max(0, min(played, len(cues))))

    def _seek(self, played: int) -> None:
        self._wanted = played
        self._woken.set()

    def _change_speed(self, factor: float) -> None:
        self.speed = max(_SLOWEST, min(self.speed * factor, _FASTEST))
        self._woken.set()
