"""The processes in which Monty runs."""

import atexit
import sys
import threading
import time

import pydantic_monty as monty

_EXIT_PATIENCE = 1.0


class Workers:
    """A pool of worker processes that starts on first use, and serves any event loop."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._pool: monty.AsyncMonty | None = None

    async def pool(self) -> monty.AsyncMonty:
        if self._pool is None:
            # With no floor, entering starts no process, so the loser of a race here leaves nothing behind.
            started = await monty.AsyncMonty(min_processes=0, max_processes=self.most).__aenter__()
            self._pool = self._pool or started
        return self._pool


@atexit.register
def _let_threads_leave() -> None:
    """Wait until no thread that Python did not start is inside Python.

    Monty hands over each result from such a thread. One that is still on its way out when the interpreter
    is finalised aborts the process (https://github.com/PyO3/pyo3-async-runtimes/issues/40).
    """
    deadline = time.monotonic() + _EXIT_PATIENCE
    while time.monotonic() < deadline:
        ours = {thread.ident for thread in threading.enumerate() if not thread.name.startswith("Dummy-")}
        # Unlike `_current_frames`, this also lists a thread that has no frame left.
        if sys._current_exceptions().keys() <= ours:
            return
        time.sleep(0.001)


# A script holds its worker while a tool runs, and that tool may be an executor. With one pool for both,
# enough scripts at once would each wait for a worker that only they could give back.
AGENTS = Workers(most=64)
EXECUTORS = Workers(most=16)
