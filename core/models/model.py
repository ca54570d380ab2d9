"""The seam between the loop and whatever writes the replies."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, Protocol

from msgspec import Struct

from greenroom.core.errors import GreenroomError
from greenroom.core.events import Finish, ModelRetry, Usage


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class ModelRequest(Struct, frozen=True):
    messages: list[Message]
    settings: dict[str, Any] = {}
    """`temperature`, `top_p`, `top_k` and `max_output_tokens` where set, and any others as given."""
    replies_used: int = 0
    """How many replies this model has given in the session, so that a scripted one keeps no count."""
    needs_cost: bool = False
    """The run has a cost limit. A model that could not give the reply's cost should raise `ModelError`."""


class Delta(Struct, frozen=True):
    text: str
    reasoning: bool = False


class Completion(Struct, frozen=True):
    """Ends a reply."""

    usage: Usage = Usage()
    finish: Finish = "stop"
    window: int | None = None


class ModelError(GreenroomError):
    """The model gave no reply, and trying again at once will not help."""


class ContextOverflow(ModelError):
    """The request does not fit the model's window."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def stream(self, request: ModelRequest) -> AsyncGenerator[Delta | ModelRetry | Completion, None]:
        """Yield a reply's pieces and then one `Completion`, or raise `ModelError`.

        A `ModelRetry` voids the pieces before it. Closing the generator cancels the request.
        """
        ...
