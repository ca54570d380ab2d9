"""A conversation as litellm takes it. Only the gateway process imports this."""

from typing import Any

import litellm

from greenroom.core.models.gateway.messages import GatewayRequest
from greenroom.core.text.strings import printable


def chat_messages(request: GatewayRequest, provider: str) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for message in request.messages:
        content = printable(message.content)
        if not message.content.strip():
            content = "(empty)"  # Several providers refuse a blank message, and so the session from then on.
        messages.append({"role": message.role, "content": content})
    if _needs_cache_markers(request.model, provider):
        for index in {0, len(messages) - 1}:
            block = {"type": "text", "text": messages[index]["content"]}
            messages[index]["content"] = [block | {"cache_control": {"type": "ephemeral"}}]
    return messages


def _needs_cache_markers(model: str, provider: str) -> bool:
    """Claude caches only up to a marker. The other providers that cache do it unasked."""
    if "claude" not in model.lower():
        return False
    return provider in ("anthropic", "openrouter") or litellm.utils.supports_prompt_caching(model)
