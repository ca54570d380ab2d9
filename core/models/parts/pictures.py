"""Keeping a request's pictures within what its model and provider take."""

from collections import deque
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from msgspec import structs

from greenroom.core.models.model import Message
from greenroom.core.pictures.picture import Picture


class Place(NamedTuple):
    """Where a picture is in a conversation."""

    message: int
    position: int


class _Limit(NamedTuple):
    """The most pictures that one request may hold, and the most bytes. Base64 makes those a third more."""

    pictures: int
    size: int


_USUAL_LIMIT = _Limit(50, 12_000_000)
"""Within Azure's 50 pictures, and with room for text in Gemini's 20 MB."""
_LIMITS = {
    "bedrock": _Limit(20, 12_000_000),
    "groq": _Limit(5, 2_700_000),
    "mistral": _Limit(8, 12_000_000),
}
_DROP_UNLESS_LISTED = ("deepseek", "docker_model_runner", "heroku", "sambanova")
"""Providers whose pictures litellm drops without a word, unless its table says that the model sees."""


def places(messages: list[Message]) -> dict[Place, Picture]:
    """The pictures of a conversation, oldest first."""
    return {
        Place(index, position): picture
        for index, message in enumerate(messages)
        for position, picture in enumerate(message.pictures)
    }


def leave_out(messages: list[Message], dropped: Collection[Place], why: str) -> list[Message]:
    """The conversation with a line of text in place of each of those pictures."""
    result = list(messages)
    for index in {place.message for place in dropped}:
        kept = []
        lines = [messages[index].content]
        for position, picture in enumerate(messages[index].pictures):
            if Place(index, position) in dropped:
                lines.append(f"[A picture of {picture.width}x{picture.height} is left out here: {why}.]")
            else:
                kept.append(picture)
        result[index] = structs.replace(
            messages[index], content="\n".join(lines).lstrip(), pictures=tuple(kept)
        )
    return result


def fit_pictures(
    messages: list[Message], model: str, provider: str, table_row: Mapping[str, Any]
) -> tuple[list[Message], tuple[str, ...]]:
    """The conversation with only the pictures that can be sent, and what to tell the user of the others."""
    pictures = places(messages)
    if pictures and _is_blind(provider, table_row):
        notice = f"{model} cannot see pictures, so it got a line of text in place of each."
        return leave_out(messages, pictures, "you cannot see pictures"), (notice,)
    if dropped := _over_limit(pictures, _LIMITS.get(provider, _USUAL_LIMIT)):
        notice = f"There are more pictures than {model} takes in one request, so the oldest are left out."
        return leave_out(messages, dropped, "the request has no room for it"), (notice,)
    return messages, ()


def _is_blind(provider: str, table_row: Mapping[str, Any]) -> bool:
    """Most rows say nothing of pictures. Then they are sent, and the server may refuse them."""
    if provider in _DROP_UNLESS_LISTED:
        return not table_row.get("supports_vision")
    return table_row.get("supports_vision") is False


def _over_limit(pictures: dict[Place, Picture], limit: _Limit) -> set[Place]:
    """The oldest pictures. Half the room is cleared at a time, since each change voids the provider's cache."""
    kept: deque[Place] = deque()

    def share_used() -> float:
        return max(len(kept) / limit.pictures, sum(len(pictures[place].data) for place in kept) / limit.size)

    for newest in pictures:
        kept.append(newest)
        if share_used() > 1:
            while share_used() > 0.5 and kept[0].message < newest.message:
                kept.popleft()
            while share_used() > 1:
                kept.popleft()
    return pictures.keys() - kept
