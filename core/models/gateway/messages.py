"""What passes between the process and its gateway, pickled, over a socket that only they hold."""

from typing import Any, Literal

from msgspec import Struct

from greenroom.core.models.model import Completion, Delta, Message


class Environment(Struct, frozen=True):
    """Sent rather than inherited, since other processes can read an inherited one in /proc."""

    variables: dict[str, str]


class Rehearsal(Struct, frozen=True):
    """Load what the first request to this model would load."""

    model: str


class Question(Struct, frozen=True, kw_only=True):
    model: str
    messages: list[Message]
    parameters: dict[str, Any]
    """Keyword arguments for litellm, `timeout` among them."""
    needs_price: bool = False
    """Whether to send nothing if litellm's table has no price for the model."""
    prefers_table: bool = False
    """Whether the table's price goes before one in `parameters`, which may have been meant for another model."""


class Start(Struct, frozen=True):
    id: int
    question: Question


class Cancel(Struct, frozen=True):
    id: int


Cause = Literal[
    "key",
    "forbidden",
    "credit",
    "no_provider",
    "no_model",
    "overflow",
    "filtered",
    "refused",
    "nonsense",
    "rate_limit",
    "server",
    "unreachable",
    "stalled",
    "cut",
    "crashed",
    "broken",
]


class Failed(Struct, frozen=True):
    cause: Cause
    detail: str = ""
    """The provider's own words, which may quote a key."""
    retry_after: float | None = None
    unpriced: bool = False
    """Whether the gateway itself refused, since the question `needs_price`."""


Greeting = Failed | None
"""The gateway's first words, once litellm has loaded or failed to. No order is sent before them."""
Order = Environment | Rehearsal | Start | Cancel
Piece = Delta | Completion | Failed
"""The gateway sends each with the id of its request."""
