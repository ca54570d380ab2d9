"""The `Model` protocol, through which the agent gets its replies, and the data that passes through it."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, Protocol

from msgspec import Struct

from greenroom.core.errors import GreenroomError
from greenroom.core.events import Finish, ModelRetry, Usage
from greenroom.core.pictures.picture import Picture

SCRIPT_TOOL = "python"
"""The name of the one native tool. Its one argument is `code`."""
ScriptFormat = Literal["auto", "tool", "fence"]
"""How a model sends its script: as a native call, in a fenced block, or as a call wherever that works."""


class Message(Struct, frozen=True):
    """One message of a conversation. `content` holds all of its text, so a model may ignore the other fields."""

    role: Literal["system", "user", "assistant"]
    content: str
    pictures: tuple[Picture, ...] = ()
    native: bool = False
    """In the assistant's message: the fenced script that ends it stands for a call of `SCRIPT_TOOL`, as
    `script_calls.split_script` reads it. In the user's message after that: this is the call's result."""
    provider_state: Any = None
    """In the assistant's message: `Completion.provider_state`, if this same model gave the reply."""


class ModelRequest(Struct, frozen=True):
    """What a model is asked: the conversation so far, and how to reply."""

    messages: list[Message]
    settings: dict[str, Any] = {}
    """`temperature`, `top_p`, `top_k`, `max_output_tokens` and `reasoning_effort` where set, and any others."""
    replies_used: int = 0
    """How many replies this model has given in the session, so that a scripted one keeps no count."""
    needs_cost: bool = False
    """The run has a cost limit. A model that could not give the reply's cost should raise `ModelError`."""
    offers_tool: bool = False
    """Whether to offer `SCRIPT_TOOL`. Without it, no message is `native`."""


class Delta(Struct, frozen=True):
    """A piece of a streaming reply's text, or of the model's reasoning."""

    text: str
    reasoning: bool = False
    script: bool = False
    """Whether it is a piece of the code in a native call. It is only shown: `Completion.scripts` is what runs."""


class Completion(Struct, frozen=True):
    """The end of a reply: what it used, why it stopped, and the model's context window if that is known."""

    usage: Usage = Usage()
    finish: Finish = "stop"
    window: int | None = None
    scripts: tuple[str, ...] = ()
    """The code of each native call that the reply made."""
    problem: str = ""
    """Why a native call in the reply cannot run, in words for the model."""
    provider_state: Any = None
    """JSON data that the provider wants back with this reply, such as signed reasoning and the ids of calls."""
    price_step: int | None = None
    """The number of input tokens above which the provider charges more for each. At least 64,000."""
    notices: tuple[str, ...] = ()
    """What the user should know of the request, such as that the model cannot see its pictures."""


class ModelError(GreenroomError):
    """The model gave no reply, and trying again at once will not help."""


class ContextOverflow(ModelError):
    """The request does not fit the model's window."""


class ToolsRefused(ModelError):
    """The server takes no native tools, so the script must come in a fence."""


class Model(Protocol):
    """Anything that can stream a reply to a request.

    One that has `takes_tools = True` is sent requests with `offers_tool`, until it raises `ToolsRefused`.
    """

    @property
    def name(self) -> str: ...

    def stream(self, request: ModelRequest) -> AsyncGenerator[Delta | ModelRetry | Completion, None]:
        """Yield a reply's pieces and then one `Completion`, or raise `ModelError`.

        A `ModelRetry` voids the pieces before it. Closing the generator cancels the request.
        """
        ...
