"""Finding out whether a model answers, at the least cost."""

from collections.abc import Mapping
from contextlib import aclosing
from typing import Any

from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Completion, Message, ModelRequest

_SECONDS = 60
_FEWEST_TOKENS = 16
"""OpenAI's responses API refuses a lower limit."""


async def probe(
    name: str, api_base: str | None, parameters: Mapping[str, Any], api_key: str | None = None
) -> Completion:
    """Send one short request, once, with nothing of the user's in it. Raises `ModelError` if it fails."""
    # A budget for thinking must be below the limit on output, so it cannot come along.
    kept = {key: value for key, value in parameters.items() if key not in ("thinking", "reasoning_effort")}
    settings = {"timeout": _SECONDS, **kept, "max_output_tokens": _FEWEST_TOKENS}
    model = LiteLLMModel(name, api_base=api_base, api_key=api_key, max_retries=0)
    async with aclosing(model.stream(ModelRequest([Message("user", "Say OK.")], settings))) as pieces:
        return [piece async for piece in pieces if isinstance(piece, Completion)][-1]
