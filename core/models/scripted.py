"""A model that plays replies written beforehand, for tests and the demo."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable

from greenroom.core.models.model import Completion, Delta, ModelError, ModelRequest

Reply = str | Callable[[ModelRequest], str]

_CHARACTERS_PER_DELTA = 8


class ScriptedModel:
    """A model that plays a list of replies. A callable among them makes its reply from the request.

    Each request gets the first reply that its session has not used. With a `pace`, a reply streams in
    pieces of a few characters, that many seconds apart.
    """

    name = "scripted"

    def __init__(self, replies: Iterable[Reply], *, pace: float = 0.0) -> None:
        if isinstance(replies, str):
            raise TypeError("ScriptedModel takes a list of replies. Put the one reply in a list.")
        self.replies = list(replies)
        self.pace = pace
        self.requests: list[ModelRequest] = []

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Delta | Completion, None]:
        self.requests.append(request)
        if request.replies_used >= len(self.replies):
            raise ModelError(
                f"The scripted model has run out of replies: it has {len(self.replies)}, "
                f"and reply {request.replies_used + 1} was asked for."
            )
        reply = self.replies[request.replies_used]
        text = reply if isinstance(reply, str) else reply(request)
        if self.pace:
            for start in range(0, len(text), _CHARACTERS_PER_DELTA):
                await asyncio.sleep(self.pace)
                yield Delta(text[start : start + _CHARACTERS_PER_DELTA])
        else:
            yield Delta(text)
        yield Completion()
