"""The thread that the engine runs in, so that the screen never waits for it."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class EngineThread:
    """A thread with an event loop of its own. Calls begin in the order of their making, once it has started."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._ending = asyncio.Event()
        self._ended: Future[None] = Future()
        self.started = False

    def start(self) -> None:
        self.started = True
        threading.Thread(target=self.serve, name="engine", daemon=True).start()

    def serve(self) -> None:
        """The thread's body."""
        try:
            with self._runner:
                self._runner.run(self._ending.wait())
        finally:
            self._ended.set_result(None)

    def call(self, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Run a coroutine there. It goes on if the caller is cancelled: only the engine's `stop` ends a run."""
        result = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        result.add_done_callback(_mark_error_as_seen)
        return asyncio.shield(result)

    async def aclose(self) -> None:
        self._loop.call_soon_threadsafe(self._ending.set)
        await asyncio.wrap_future(self._ended)


def _mark_error_as_seen(result: asyncio.Future[Any]) -> None:
    """asyncio would log the error of a call whose caller has gone."""
    if not result.cancelled():
        result.exception()
