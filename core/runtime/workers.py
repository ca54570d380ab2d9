"""The processes in which Monty runs."""

import atexit
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import pydantic_monty as monty

_EXIT_PATIENCE = 1.0


class Workers:
    """Worker processes that start on first use, and serve any event loop.

    A script holds its worker while a tool runs, and that tool may run a script of its own. With one pool for
    both, enough scripts at once would each wait for a worker that only they could give back. So each depth of
    nesting has a pool.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self._pools: dict[int, monty.AsyncMonty] = {}
        self._depth = ContextVar("depth", default=0)

    async def pool(self) -> monty.AsyncMonty:
        if (depth := self._depth.get()) not in self._pools:
            # With no floor, entering starts no process, so the loser of a race here leaves nothing behind.
            started = await monty.AsyncMonty(min_processes=0, max_processes=self.most).__aenter__()
            self._pools.setdefault(depth, started)
        return self._pools[depth]

    @contextmanager
    def holding_one(self) -> Iterator[None]:
        depth = self._depth.get()
        self._depth.set(depth + 1)
        try:
            yield
        finally:
            self._depth.set(depth)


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


AGENTS = Workers(most=64)
EXECUTORS = Workers(most=16)
