"""Hands freed memory back to the system. glibc would keep all that a flood of output once needed."""

import asyncio
from functools import cache
from typing import Any

_M_ARENA_MAX = -8
_QUIET = 1.0


@cache
def _glibc() -> Any:
    import ctypes

    library = ctypes.CDLL(None)
    return library if hasattr(library, "malloc_trim") else None


def use_one_heap() -> None:
    """By default each thread gets its own, and keeps it at its largest. Call this before they start."""
    if library := _glibc():
        library.mallopt(_M_ARENA_MAX, 1)


class Trimmer:
    """Trims the heap once after each spell of work, so an idle screen is never woken."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def worked(self) -> None:
        if self._timer:
            self._timer.cancel()
        if library := _glibc():
            self._timer = asyncio.get_running_loop().call_later(_QUIET, library.malloc_trim, 0)
