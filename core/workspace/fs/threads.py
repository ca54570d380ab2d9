"""Running file work without holding up the event loop, and without a thread where it is quick."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

SMALL = 128 * 1024
"""Work on this many bytes takes about as long as handing it to a thread."""


class Stopped(Exception):
    """Raised by work in a thread that gives up because nobody waits for it any more."""

    def __str__(self) -> str:
        return "the workspace was being closed"


async def sized(size: int, work: Callable[[], T]) -> T:
    """Run work on `size` bytes: at once if that is little, and otherwise in a thread."""
    if size <= SMALL:
        return work()
    return await asyncio.to_thread(work)


async def stoppable(work: Callable[[threading.Event], T]) -> T:
    """Run in a thread. The event is set when the caller is cancelled."""
    stop = threading.Event()
    try:
        return await asyncio.to_thread(work, stop)
    finally:
        stop.set()
