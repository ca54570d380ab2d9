"""Awaiting what may not be awaitable, and what must not be cancelled."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def resolved(result: Any) -> Any:
    """What a user's function gave, be it sync or async."""
    return await result if inspect.isawaitable(result) else result


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Let the work end before a cancellation takes effect."""
    task = asyncio.ensure_future(work)
    cancelled = await _outlast(task)
    result = task.result()
    if cancelled:
        raise cancelled
    return result


async def to_the_end(work: Callable[[], T]) -> T:
    """Run in a thread, and hold back a cancellation until the caller has recorded the result."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    if await _outlast(future) and (task := asyncio.current_task()):
        task.uncancel()
        task.cancel()
    return future.result()


async def _outlast(future: asyncio.Future[T]) -> asyncio.CancelledError | None:
    """Wait for the future whatever happens, and give the cancellation that came meanwhile."""
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    return cancelled
