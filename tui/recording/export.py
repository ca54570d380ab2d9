"""`greenroom export`: writes a session as a recording, an animation, a picture, a transcript or its events."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

import msgspec
from rich.segment import Segment

from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.folders import replace_file
from greenroom.core.session.session import Session
from greenroom.tui.recording.cast import AsciicastWriter
from greenroom.tui.recording.gif import GifWriter
from greenroom.tui.recording.playback import PlaybackApp, Recording
from greenroom.tui.recording.svg import screen_svg
from greenroom.tui.recording.transcript import transcript
from greenroom.tui.textual_private import screen_rows, unpaced
from greenroom.tui.theming import theme_of

_FORMATS = (".cast", ".gif", ".svg", ".md", ".jsonl")
_MIN_FRAME_SECONDS = 0.1
_CAST_FRAMES = 600
_GIF_FRAMES = 300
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
        data = transcript(recording.name, recording.log).encode()
    elif suffix == ".jsonl":
        rows = ({**msgspec.to_builtins(event), "seq": seq, "at": at} for seq, at, event in recording.log)
        data = b"".join(msgspec.json.encode(row) + b"\n" for row in rows)
    elif suffix == ".cast":
        app = PlaybackApp(recording, theme)
        data = _run_headless(app, size, lambda: _asciicast(app))
    elif suffix == ".gif":
        app = PlaybackApp(recording, theme)
        data = _run_headless(app, size, lambda: _gif(app))
    else:
        app = PlaybackApp(recording, theme)
        data = _run_headless(app, size, lambda: _svg(app, at))
    try:
        replace_file(path, data, private=False)
    except OSError as error:
        raise GreenroomError(f"Cannot write {path}: {error.strerror}.") from None


def _run_headless(app: PlaybackApp, size: tuple[int, int], work: Callable[[], Awaitable[bytes]]) -> bytes:
    async def run() -> bytes:
        async with app.run_test(size=size):
            app.prompt.show_cursor = False
            await app.settled()
            return await work()

    with unpaced():
        return asyncio.run(run())


async def _screen_at(app: PlaybackApp, position: float, *, is_last: bool) -> list[list[Segment]]:
    await app.show(app.recording.cues_by(position), position)
    await app.settled()
    if is_last or app.screen is not app.main_screen:
        # Drawing is what asks a diff for its colours. They are worth the wait in a frame that stays.
        screen_rows(app)
        await app.settled()
    return screen_rows(app)


async def _svg(app: PlaybackApp, at: float | None) -> bytes:
    if at is None:
        at = app.recording.length
    return screen_svg(await _screen_at(app, at, is_last=True), theme_of(app)).encode()


async def _asciicast(app: PlaybackApp) -> bytes:
    return await _animate(app, AsciicastWriter(app.size, theme_of(app), app.recording.name), _CAST_FRAMES)


async def _gif(app: PlaybackApp) -> bytes:
    return await _animate(app, GifWriter(app.size, theme_of(app)), _GIF_FRAMES)


async def _animate(app: PlaybackApp, writer: AsciicastWriter | GifWriter, frames: int) -> bytes:
    length = app.recording.length
    for position in _frame_times(app.recording, frames):
        writer.frame(position, await _screen_at(app, position, is_last=position == length))
    return writer.finish(length + _LAST_FRAME_SECONDS)


def _frame_times(recording: Recording, frames: int) -> Iterator[float]:
    """When to take a frame. A long session has about that many, further apart, but loses no dialog."""
    span = max(_MIN_FRAME_SECONDS, recording.length / frames)
    last = -math.inf
    for cue, following in zip(recording.cues, recording.cues[1:], strict=False):
        if cue.request or cue.at >= last + span or following.at > cue.at + span:
            last = cue.at
            yield last
    yield recording.length
