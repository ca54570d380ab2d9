"""The pools of worker processes in which Monty runs."""

import atexit
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import pydantic_monty as monty

from greenroom.core.runtime.adapter.private_api import has_foreign_thread

_LONGEST_WAIT_AT_EXIT = 1.0


class MontyPools:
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
        depth = self._depth.get()
        if depth not in self._pools:
            # With no minimum, entering starts no process, so the loser of a race here leaves nothing behind.
            started = await monty.AsyncMonty(min_processes=0, max_processes=self.most).__aenter__()
            self._pools.setdefault(depth, started)
        return self._pools[depth]

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Scripts that start inside this block use the pool of the next depth."""
        depth = self._depth.get()
        self._depth.set(depth + 1)
        try:
            yield
        finally:
            self._depth.set(depth)


@atexit.register
def _wait_for_montys_threads() -> None:
    """Wait until no thread that Python did not start is inside Python.

    Monty hands over each result from such a thread. One that is still on its way out when the interpreter
    is finalised aborts the process (https://github.com/PyO3/pyo3-async-runtimes/issues/40).
    """
    deadline = time.monotonic() + _LONGEST_WAIT_AT_EXIT
    while has_foreign_thread() and time.monotonic() < deadline:
        time.sleep(0.001)


AGENTS = MontyPools(most=64)
EXECUTORS = MontyPools(most=16)
