"""`greenroom export`: writes a session as a recording, a picture, a transcript or its events."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

import msgspec

from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.folders import replace_file
from greenroom.core.session.session import Session
from greenroom.tui.recording.cast import AsciicastWriter
from greenroom.tui.recording.playback import PlaybackApp, Recording
from greenroom.tui.recording.svg import screen_svg
from greenroom.tui.recording.transcript import transcript
from greenroom.tui.textual_private import screen_rows, unpaced
from greenroom.tui.theming import theme_of

_FORMATS = (".cast", ".svg", ".md", ".jsonl")
_MIN_FRAME_SECONDS = 0.1
_MAX_FRAMES = 600
_LAST_FRAME_SECONDS = 3.0


def export_session(
    session: Session,
    path: Path,
    *,
    root: Path,
    theme: str | None = None,
    size: tuple[int, int] = (120, 36),
    at: float | None = None,
) -> None:
    """Write a session to a file, whose suffix picks the format.

    A picture shows the replay `at` that second, or else its end.
    """
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise ConfigurationError(f"Cannot tell a format from {path.name!r}. End it in {', '.join(_FORMATS)}.")
    if not (40 <= size[0] <= 400 and 12 <= size[1] <= 200):
        raise ConfigurationError(f"The size must be from 40x12 to 400x200, not {size[0]}x{size[1]}.")
    if not path.parent.is_dir():
        raise GreenroomError(f"Cannot write {path}: there is no folder {path.parent}.")
    recording = Recording(session, root)
    if at is not None and not (suffix == ".svg" and 0 <= at <= math.ceil(recording.length)):
        raise ConfigurationError(
            f"A moment can be chosen only for a .svg, and from 0 to {math.ceil(recording.length)} seconds."
        )
    if suffix == ".md":
        text = transcript(recording.name, recording.log)
    elif suffix == ".jsonl":
        rows = ({**msgspec.to_builtins(event), "seq": seq, "at": at} for seq, at, event in recording.log)
        text = "".join(f"{msgspec.json.encode(row).decode()}\n" for row in rows)
    elif suffix == ".cast":
        app = PlaybackApp(recording, theme)
        text = _run_headless(app, size, lambda: _asciicast(app))
    else:
        app = PlaybackApp(recording, theme)
        text = _run_headless(app, size, lambda: _svg(app, at))
    try:
        replace_file(path, text.encode(), private=False)
    except OSError as error:
        raise GreenroomError(f"Cannot write {path}: {error.strerror}.") from None


def _run_headless(app: PlaybackApp, size: tuple[int, int], work: Callable[[], Awaitable[str]]) -> str:
    async def run() -> str:
        async with app.run_test(size=size):
            app.prompt.show_cursor = False
            await app.settled()
            return await work()

    with unpaced():
        return asyncio.run(run())


async def _go_to(app: PlaybackApp, position: float) -> None:
    await app.show(app.recording.cues_by(position), position)
    await app.settled()


async def _svg(app: PlaybackApp, at: float | None) -> str:
    if at is None:
        at = app.recording.length
    await _go_to(app, at)
    screen_rows(app)  # Drawing is what asks a diff for its colours.
    await app.settled()
    return screen_svg(screen_rows(app), theme_of(app))


async def _asciicast(app: PlaybackApp) -> str:
    recording = app.recording
    cast = AsciicastWriter((app.size.width, app.size.height), theme_of(app), recording.name)
    for position in _frame_times(recording):
        await _go_to(app, position)
        cast.frame(position, screen_rows(app))
    return cast.finish(recording.length + _LAST_FRAME_SECONDS)


def _frame_times(recording: Recording) -> Iterator[float]:
    """When to take a frame. A long session has them further apart, but loses no dialog."""
    span = max(_MIN_FRAME_SECONDS, recording.length / _MAX_FRAMES)
    last = -math.inf
    for cue, following in zip(recording.cues, recording.cues[1:], strict=False):
        if cue.request or cue.at >= last + span or following.at > cue.at + span:
            last = cue.at
            yield last
    yield recording.length
