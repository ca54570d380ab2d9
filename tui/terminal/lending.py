"""Lends the terminal to a program that the engine runs."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from textual.app import App, SuspendNotSupported

T = TypeVar("T")


async def with_terminal(app: App[Any], notice: str, work: Coroutine[Any, Any, T]) -> T:
    """Await the work with the app suspended, under a line that says why. Ctrl+C ends only the program."""
    task = asyncio.ensure_future(work)
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        # Nothing may be drawn meanwhile, and Textual resumes only if the block raises nothing.
        with suppress(SuspendNotSupported), app.batch_update(), app.suspend():
            print(notice, flush=True)
            await asyncio.wait([task])
    finally:
        signal.signal(signal.SIGINT, handler)
    return await task
