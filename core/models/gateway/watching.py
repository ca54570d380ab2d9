"""Watching the bytes of a provider's response, for what litellm does not pass on.

litellm swallows pings, turns every finish reason that it does not know into "stop", waits for the connection
to close, and drops part of OpenRouter's bill. Only the gateway process imports this.
"""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar

_GRACE_SECONDS = 5.0
"""How long the token counts may take to follow the finish reason."""
LONGEST_THINK = 12
"""How many times the longest silence a provider may send nothing but pings."""
_TAIL_BYTES = 4096

# Within the reply's own text every quote is escaped, so the model's words cannot match these.
_FINISH = re.compile(
    rb'"(?:finish_?[rR]eason|stop_?[rR]eason|done_reason)":\s*"(?!null")([\w-]+)"'
    rb'|"type":\s*"response\.(completed|incomplete)"'
)
_LONGEST_FINISH = 100
_OWN_KEY = re.compile(rb'"is_byok":\s*true')
_UPSTREAM_COST = re.compile(rb'"upstream_inference_cost":\s*(\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)')

_current: ContextVar["ResponseWatch"] = ContextVar("response watch")


class OnlyPings(TimeoutError):
    """The provider kept the connection alive for too long without replying."""


class ResponseWatch:
    """The time limits of one request, and what its response has said in the provider's own terms."""

    def __init__(self, longest_silence: float) -> None:
        self.finish_reason = ""
        self._longest_silence = longest_silence
        self._now = asyncio.get_running_loop().time
        self._progress_at = self._now()
        self._silence = asyncio.timeout(longest_silence)
        self._tail = b""

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Watch what this task receives. Raises `TimeoutError` after too long a silence."""
        token = _current.set(self)
        try:
            async with self._silence:
                yield
        finally:
            _current.reset(token)

    def note_progress(self) -> None:
        """Record that a piece of the reply has come, and not just a ping."""
        self._progress_at = self._now()
        self._silence.reschedule(self._progress_at + self._longest_silence)

    def upstream_cost(self) -> float:
        """What the provider behind OpenRouter bills to the user's own key, on top of OpenRouter's fee."""
        found = _UPSTREAM_COST.search(self._tail)
        if found and _OWN_KEY.search(self._tail):
            return float(found[1])
        return 0.0

    async def follow(self, body: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
        """Pass a response's body on, and end it if it stays open after the reply has finished."""
        grace = min(_GRACE_SECONDS, self._longest_silence / 2)
        while True:
            deadline = None
            if self.finish_reason:
                deadline = self._progress_at + grace
            try:
                async with asyncio.timeout_at(deadline) as lingering:
                    piece = await anext(body, None)
            except TimeoutError:
                if lingering.expired():
                    return
                raise
            if piece is None:
                return
            self._read(piece)
            yield piece

    def _read(self, piece: bytes) -> None:
        if self._now() - self._progress_at > LONGEST_THINK * self._longest_silence:
            raise OnlyPings
        self._silence.reschedule(self._now() + self._longest_silence)
        seen = len(self._tail)
        recent = self._tail + piece
        for found in _FINISH.finditer(recent, max(seen - _LONGEST_FINISH, 0)):
            if found.end() > seen:
                self.finish_reason = (found[1] or found[2]).decode()
                self._progress_at = self._now()
        self._tail = recent[-_TAIL_BYTES:]


def watched(body: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    """A response's body, as seen through the watch of the task that reads it, if it has one."""
    watch = _current.get(None)
    if watch is None:
        return body

    async def follow() -> AsyncGenerator[bytes, None]:
        async with aclosing(body):
            async for piece in watch.follow(body):
                yield piece

    return follow()
