"""The part of litellm's arguments that carries the conversation and the tool. Only the gateway process imports this."""

from collections.abc import Mapping
from typing import Any

import litellm

from greenroom.core.models import litellm_private
from greenroom.core.models.gateway.history import Dialect, chat_messages
from greenroom.core.models.gateway.messages import GatewayRequest
from greenroom.core.models.parts.pictures import fit_pictures
from greenroom.core.models.parts.reasoning import needs_plain_reasoning
from greenroom.core.models.parts.tool_calls import TOOL

_PICTURES_IN_RESULTS = ("anthropic", "bedrock")
_MISTRAL_MODELS = ("mistral", "ministral", "magistral", "devstral", "codestral", "pixtral")


def takes_tools(request: GatewayRequest, provider: str, table_row: Mapping[str, Any]) -> bool:
    """False if litellm would drop the tool without a word, or its table says that the model takes none."""
    if "tools" in (request.parameters.get("allowed_openai_params") or ()):
        return True
    # For Ollama, litellm guesses from a template, which newer models do not have. The server itself will say.
    if table_row.get("supports_function_calling") is False and provider != "ollama_chat":
        return False
    model = request.model.removeprefix(f"{provider}/").removeprefix("responses/")
    supported = litellm.get_supported_openai_params(model, provider)
    return supported is None or "tools" in supported


def compose(
    request: GatewayRequest, provider: str, table_row: Mapping[str, Any], parameters: dict[str, Any]
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The parameters with the conversation and the tool added, and what to tell the user of what is left out."""
    arguments = dict(parameters)
    if request.offers_tool:
        arguments["tools"] = [TOOL]
        if provider == "anthropic" and _is_claude(request.model):
            # Otherwise the code is held back until it is whole.
            arguments["tools"] = [TOOL | {"eager_input_streaming": True}]
    uses_responses = litellm_private.uses_responses_api(request.model, arguments)
    if uses_responses:
        arguments.setdefault("store", False)
        if table_row.get("supports_reasoning"):
            arguments.setdefault("include", ["reasoning.encrypted_content"])
    dialect = Dialect(
        cache_markers=_needs_cache_markers(request.model, provider),
        pictures_in_results=uses_responses or provider in _PICTURES_IN_RESULTS,
        needs_plain_reasoning=request.offers_tool and needs_plain_reasoning(request.model, provider),
        assistant_after_result=any(name in request.model.lower() for name in _MISTRAL_MODELS),
    )
    messages, notices = fit_pictures(request.messages, request.model, provider, table_row)
    arguments["messages"] = chat_messages(messages, dialect)
    return arguments, notices


def _is_claude(model: str) -> bool:
    return "claude" in model.lower()


def _needs_cache_markers(model: str, provider: str) -> bool:
    """Claude caches only up to a marker. The other providers that cache do it unasked."""
    if not _is_claude(model):
        return False
    return provider in ("anthropic", "openrouter") or litellm.utils.supports_prompt_caching(model)
