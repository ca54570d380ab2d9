"""A thread with an event loop of its own, and the way to call into it from the screen's."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Bridge:
    """Calls made before `start` wait for it, and all begin in the order in which they were made."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._ending = asyncio.Event()
        self._ended: Future[None] = Future()
        self.started = False

    def start(self) -> None:
        self.started = True
        threading.Thread(target=self._serve, name="engine", daemon=True).start()

    def post(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        """The work goes on even if the caller is cancelled: only the engine's own `stop` ends a run."""
        result = asyncio.wrap_future(self.post(work))
        result.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(result)

    async def aclose(self) -> None:
        self._loop.call_soon_threadsafe(self._ending.set)
        await asyncio.wrap_future(self._ended)

    def _serve(self) -> None:
        try:
            with self._runner:
                self._runner.run(self._ending.wait())
        finally:
            self._ended.set_result(None)
