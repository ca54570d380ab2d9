"""The processes in which Monty runs."""

import pydantic_monty as monty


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


# A script holds its worker while a tool runs, and that tool may be an executor. With one pool for both,
# enough scripts at once would each wait for a worker that only they could give back.
AGENTS = Workers(most=64)
EXECUTORS = Workers(most=16)
