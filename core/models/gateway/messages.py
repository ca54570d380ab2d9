"""The messages between Greenroom and its gateway."""

from typing import Any, Literal

from msgspec import Struct

from greenroom.core.models.model import Completion, Delta, Message


class SetEnvironment(Struct, frozen=True):
    """Replaces the gateway's environment. Other processes could read an inherited one in /proc."""

    variables: dict[str, str]


class GatewayRequest(Struct, frozen=True, kw_only=True):
    """A request for one reply, in litellm's terms."""

    model: str
    messages: list[Message]
    parameters: dict[str, Any]
    """Keyword arguments for litellm, `timeout` among them."""
    offers_tool: bool = False
    needs_price: bool = False
    """Whether to send nothing if litellm's table has no price for the model."""
    prefers_table: bool = False
    """Whether the table's price goes before one in `parameters`, which may have been meant for another model."""


class StartRequest(Struct, frozen=True):
    """Tells the gateway to send a request. Its replies come back under the same id."""

    id: int
    request: GatewayRequest


class CancelRequest(Struct, frozen=True):
    """Tells the gateway to drop a request, and hang up on the provider."""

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
    "not_a_reply",
    "rate_limit",
    "server",
    "unreachable",
    "stalled",
    "only_pings",
    "cut",
    "bad_call",
    "needs_extra",
    "sign_in",
    "untrusted",
    "crashed",
    "broken",
]


class GatewayFailure(Struct, frozen=True):
    """Why a request got no whole reply. `explaining.explain` puts it in words."""

    cause: Cause
    detail: str = ""
    """The provider's own words, which may quote a key."""
    retry_after: float | None = None
    unpriced: bool = False
    """Whether the gateway itself refused, since the request `needs_price`."""


LoadResult = GatewayFailure | None
"""The gateway's first message, None if litellm has loaded. No command is sent before it."""
GatewayCommand = SetEnvironment | StartRequest | CancelRequest
GatewayReply = Delta | Completion | GatewayFailure
"""The gateway sends each with the id of its request."""
