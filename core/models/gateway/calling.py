"""Making one request through litellm. Only the gateway process imports this."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any

import litellm
from msgspec import structs

from greenroom.core.events import Finish, Usage
from greenroom.core.models import litellm_private
from greenroom.core.models.gateway.composing import compose, takes_tools
from greenroom.core.models.gateway.messages import GatewayFailure, GatewayRequest
from greenroom.core.models.gateway.reading import StreamReader
from greenroom.core.models.model import Completion, Delta
from greenroom.core.models.prices import Price

litellm.suppress_debug_info = True
# Otherwise litellm loads a tokenizer at the end of the first reply, even where the provider has counted.
litellm.disable_token_counter = True
# litellm takes a run of equal chunks for a model stuck in a loop. Its own 100 is within reach of honest data.
litellm.REPEATED_STREAMING_CHUNK_LIMIT = 1000  # type: ignore[attr-defined]

with suppress(ImportError, AttributeError):  # A litellm that has moved the class must still load.
    litellm_private.keep_think_tags_in_ollama_text()

_CHARACTERS_PER_TOKEN = 4


async def call(request: GatewayRequest, emit: Callable[[Delta], None]) -> Completion | GatewayFailure:
    """Stream a reply to `emit`, and return how it ended. litellm's exceptions are left to `diagnose`."""
    try:
        provider = litellm.get_llm_provider(request.model, api_base=request.parameters.get("api_base"))[1]
    except litellm.exceptions.BadRequestError:
        return GatewayFailure("no_provider")
    if request.needs_price and not _has_price(request):
        return GatewayFailure("refused", unpriced=True)

    table_row = litellm.model_cost.get(_model_info(request).get("key"), {})
    if request.offers_tool and not takes_tools(request, provider, table_row):
        return GatewayFailure("refused", "The model does not support tools.")

    arguments, notices = compose(request, provider, table_row, _parameters(request))
    reader = StreamReader(request, provider, emit)
    longest_silence = request.parameters["timeout"]
    async with asyncio.timeout(longest_silence) as timeout:
        stream = await litellm.acompletion(model=request.model, **arguments)
        async with aclosing(stream):
            async for chunk in stream:
                timeout.reschedule(asyncio.get_running_loop().time() + longest_silence)
                reader.read(chunk)

    if reader.finish_reason == "content_filter":
        return GatewayFailure("filtered")
    if reader.is_empty():
        return GatewayFailure("not_a_reply")  # litellm makes an empty reply of a web page.
    usage = _usage(reader, request)
    finish: Finish = "stop"
    if reader.finish_reason == "length" or usage.output_tokens == request.parameters.get("max_tokens"):
        finish = "length"  # Some providers report a reply that reached its limit as complete.
    elif reader.called_tool or reader.finish_reason in ("tool_calls", "function_call"):
        finish = "tool_call"
    completion = Completion(usage, finish, _model_info(request).get("max_input_tokens") or None)
    return reader.with_parts(structs.replace(completion, notices=notices))


def _parameters(request: GatewayRequest) -> dict[str, Any]:
    given = request.parameters
    if request.prefers_table and _has_price(request):
        given = {name: value for name, value in given.items() if name not in Price._fields}
    defaults = {"drop_params": True, "stream_options": {"include_usage": True}}
    # The parent does the retrying, where the user can see and stop it.
    fixed = {"stream": True, "max_retries": 0, "num_retries": 0}
    return defaults | given | fixed


def _usage(reader: StreamReader, request: GatewayRequest) -> Usage:
    counts = reader.token_counts
    if not (counts and counts.prompt_tokens):
        # Compaction needs some measure even of a server that gives none.
        sent = sum(len(message.content) for message in request.messages)
        return Usage(sent // _CHARACTERS_PER_TOKEN, reader.characters // _CHARACTERS_PER_TOKEN)
    cached = getattr(counts.prompt_tokens_details, "cached_tokens", None) or 0
    return Usage(counts.prompt_tokens, counts.completion_tokens, cached, getattr(counts, "cost", None))


def _has_price(request: GatewayRequest) -> bool:
    """litellm's description has a price of 0 where its table has none, so the row itself is read."""
    row = litellm.model_cost.get(_model_info(request).get("key"), {})
    return "input_cost_per_token" in row or "tiered_pricing" in row


def _model_info(request: GatewayRequest) -> Mapping[str, Any]:
    name = request.model.replace("/responses/", "/", 1)  # That part chooses an API, and not a model.
    try:
        return litellm.get_model_info(name, api_base=request.parameters.get("api_base"))
    except Exception:  # litellm has no one class for a model that is not in its table.
        return {}
