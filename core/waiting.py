"""Helpers for `await`: on results that may not be awaitable, and on work that must not be cancelled."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def resolved(result: Any) -> Any:
    """The result of a user's function, awaited if the function was async."""
    if inspect.isawaitable(result):
        return await result
    return result


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Await the work, and let it end before a cancellation takes effect."""
    task = asyncio.ensure_future(work)
    cancelled = await _wait_despite_cancellation(task)
    result = task.result()
    if cancelled:
        raise cancelled
    return result


async def finish_in_thread(work: Callable[[], T]) -> T:
    """Run the work in a thread. A cancellation waits for the caller's next `await`, so it can record the result."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    cancelled = await _wait_despite_cancellation(future)
    task = asyncio.current_task()
    if cancelled and task:
        task.uncancel()
        task.cancel()
    return future.result()


async def _wait_despite_cancellation(future: asyncio.Future[T]) -> asyncio.CancelledError | None:
    """Wait for the future whatever happens. Returns the cancellation that came meanwhile, if any."""
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    return cancelled
