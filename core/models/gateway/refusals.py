"""Going on when a server refuses one part of a request: its tool, its pictures or its reasoning."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from msgspec import structs

from greenroom.core.models.gateway import client
from greenroom.core.models.gateway.messages import GatewayFailure, GatewayReply, GatewayRequest
from greenroom.core.models.model import Completion, Delta, Message, ToolsRefused
from greenroom.core.models.parts.pictures import Place, leave_out, places
from greenroom.core.models.parts.reasoning import ProviderState
from greenroom.core.pictures.picture import Picture


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_TOOLS = r"(tools|tool[ _-](use|call(s|ing)?|choice)|function[ _-]call(s|ing)?)"
_NO_TOOLS = _any_of(
    rf"(not|n't|no endpoints found that) support (the )?(parameters?:? )?\W{{0,3}}{_TOOLS}",
    rf"{_TOOLS}\W{{0,2}} (is |are )?(currently )?(not (currently |yet )?(supported|enabled|available)|unsupported)",
    r"(unsupported|unknown|unrecognized|unexpected) (request )?(param|argument|field|keyword)[\w ]{0,20}\W{1,4}tools\b",
    r"--enable-auto-tool-choice|--tool-call-parser|--jinja",
)
_TOO_MANY_PICTURES = _any_of(
    r"too (many images|much media)|number of images exceed|(at most|up to|maximum of|more than) \d+ image",
    r"images, exceeding|(entity|payload|body) (is )?too large|request exceeds the maximum|payload size exceeds",
)
_NO_PICTURES = _any_of(r"\bimage|\bvision\b|multi-?modal|mmproj|content\W* must be a string")
_MISSING_REASONING = _any_of(
    r"must start with a thinking block|expected `thinking`|missing a `?thought_signature",
    r"reasoning_content.{,60}(must be passed back|is missing)|missing `?reasoning_content",
)
_BAD_REASONING = _any_of(
    r"invalid `?signature`? in|thinking.{,60}cannot be modified|thinking\.signature|thought.signature",
    r"encrypted.content|of type 'reasoning'|reasoning_(content|details)",
)
_MAY_BE_A_REFUSAL = ("refused", "no_model", "server", "overflow")
"""OpenRouter refuses with 404, llama.cpp with 500, and a proxy that finds a request too large with 413."""

_Part = tuple[Literal["picture", "state", "call"], int | Place, int]
"""A part of a conversation: its kind, its place, and a hash, since one model may serve many conversations."""


class Refusals:
    """What one model's server has refused, and the means to ask it without that.

    A part that stays in the conversation would be refused in every later request, and so end the session. Only
    that part is left out: a later picture, or later reasoning, is tried afresh.
    """

    def __init__(self) -> None:
        self.refuses_tools = False
        self._refused: set[_Part] = set()

    async def ask(self, request: GatewayRequest) -> AsyncGenerator[GatewayReply, None]:
        """`client.ask`, again at once without each part that is refused. Raises `ToolsRefused`."""
        refused = set(self._refused)
        while True:
            messages, notices = _without(refused, request)
            has_begun = False
            async with aclosing(client.ask(structs.replace(request, messages=messages))) as replies:
                async for reply in replies:
                    if isinstance(reply, Delta):
                        has_begun = True
                        yield reply
            if isinstance(reply, Completion):
                self._refused |= refused  # Only a reply shows that those parts were the cause.
                yield structs.replace(reply, notices=notices + reply.notices)
                return
            assert isinstance(reply, GatewayFailure)
            if has_begun or reply.cause not in _MAY_BE_A_REFUSAL:
                break
            if request.offers_tool and _NO_TOOLS.search(reply.detail):
                self.refuses_tools = True
                raise ToolsRefused(f"{request.model} takes no native tool calls.")
            blamed = _blamed(reply, request.messages, refused)
            if not blamed:
                break
            refused |= blamed
        yield reply


def _picture_part(place: Place, picture: Picture) -> _Part:
    return "picture", place, hash(picture.data)


def _blamed(failure: GatewayFailure, messages: list[Message], refused: set[_Part]) -> set[_Part]:
    """The parts that a server's words point to, of those that were sent."""
    words = failure.detail
    pictures = [_picture_part(place, picture) for place, picture in places(messages).items()]
    pictures = [part for part in pictures if part not in refused]
    if pictures and _TOO_MANY_PICTURES.search(words):
        return set(pictures[: max(len(pictures) // 2, 1)])
    if failure.cause == "overflow":
        return set()
    if pictures and _NO_PICTURES.search(words):
        return set(pictures)
    is_missing = _MISSING_REASONING.search(words)
    is_bad = not is_missing and _BAD_REASONING.search(words)
    blamed: set[_Part] = set()
    for index, message in enumerate(messages):
        state: _Part = ("state", index, hash(message.content))
        if is_bad and message.provider_state:
            blamed.add(state)
        has_reasoning = state not in refused and ProviderState.of(message).reasoning
        if is_missing and message.role == "assistant" and message.native and not has_reasoning:
            blamed.add(("call", index, hash(message.content)))
    return blamed - refused


def _without(refused: set[_Part], request: GatewayRequest) -> tuple[list[Message], tuple[str, ...]]:
    """The conversation without those parts, and what to tell the user. A refused call is sent as text."""
    if not refused:
        return request.messages, ()
    messages = []
    for index, message in enumerate(request.messages):
        if ("state", index, hash(message.content)) in refused:
            message = structs.replace(message, provider_state=None)
        if ("call", index, hash(message.content)) in refused:
            message = structs.replace(message, native=False)
        messages.append(message)
    dropped = {
        place for place, picture in places(messages).items() if _picture_part(place, picture) in refused
    }
    if not dropped:
        return messages, ()
    notice = (
        f"{request.model} cannot see the pictures that its server refused, and got a line of text for each."
    )
    return leave_out(messages, dropped, "the server refused it, so you cannot see it"), (notice,)
