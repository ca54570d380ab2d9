"""Telling, after a crash, until when a command can have run. What changed later is the user's own work."""

import asyncio
import os
import uuid
from contextlib import suppress
from pathlib import Path

from greenroom.core.folders import make_private

_BEAT_SECONDS = 1.0
_GRACE_NS = 3_000_000_000
"""A beat may be late, and a command outlives a killed Greenroom for a moment."""

_beating: set[str] = set()


def start(folder: Path | None) -> str:
    """Keep a file's time fresh until `stop` is given the name that this returns."""
    if folder is None:
        return ""
    file, loop = folder / "running" / uuid.uuid4().hex, asyncio.get_running_loop()

    def beat() -> None:
        if file.name in _beating:
            with suppress(OSError):
                os.utime(file)
                loop.call_later(_BEAT_SECONDS, beat)

    with suppress(OSError):
        make_private(file.parent)
        file.touch(0o600)
        _beating.add(file.name)
        beat()
    return file.name


def ended_by(folder: Path | None, name: str) -> int | None:
    """The time by which a command was over, if it was started by a process that has died."""
    if folder and name and name not in _beating:
        with suppress(OSError):
            return (folder / "running" / name).stat().st_mtime_ns + _GRACE_NS
    return None


def stop(folder: Path | None, name: str) -> None:
    _beating.discard(name)
    if folder and name:
        with suppress(OSError):
            (folder / "running" / name).unlink()
