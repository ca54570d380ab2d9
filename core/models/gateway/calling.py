"""Making one request through litellm. Only the gateway process imports this."""

import re
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any

import litellm
from msgspec import structs

from greenroom.core.events import Finish, Usage
from greenroom.core.models import litellm_private
from greenroom.core.models.gateway.composing import compose, takes_tools
from greenroom.core.models.gateway.diagnosis import diagnose
from greenroom.core.models.gateway.messages import GatewayFailure, GatewayRequest
from greenroom.core.models.gateway.parameters import (
    has_price,
    model_info,
    price_step,
    request_parameters,
    summary_parameters,
    table_row,
)
from greenroom.core.models.gateway.reading import StreamReader
from greenroom.core.models.gateway.watching import ResponseWatch, watched
from greenroom.core.models.model import Completion, Delta
from greenroom.core.text.strings import shortened

litellm.suppress_debug_info = True
# Otherwise litellm loads a tokenizer at the end of the first reply, even where the provider has counted.
litellm.disable_token_counter = True
# litellm takes a run of equal chunks for a model stuck in a loop. Its own 100 is within reach of honest data.
litellm.REPEATED_STREAMING_CHUNK_LIMIT = 1000  # type: ignore[attr-defined]
# Otherwise Copilot gets the system prompt as something that the assistant said.
litellm.disable_copilot_system_to_assistant = True

litellm_private.pass_responses_through(watched)

with suppress(ImportError, AttributeError):  # A litellm that has moved the class must still load.
    litellm_private.keep_think_tags_in_ollama_text()

_CHARACTERS_PER_TOKEN = 4
_LONGEST_PROBLEM = 300
_BROKEN_OFF = re.compile(
    r"error|fail|abort|cancel|interrupt|time_?out|overload|insufficient|missing|too_many"
    r"|malformed(?!_function_call)",  # That one is the model's mistake, and it is told.
    re.IGNORECASE,
)
"""Matches the finish reasons with which a provider admits that the reply is not whole."""
_ABOUT_THE_SUMMARY = re.compile(r"summar|include_?thoughts|display|adaptive", re.IGNORECASE)

_refuses_summaries: set[tuple[str, str | None]] = set()
"""Models, each with its address. OpenAI gives summaries only to organizations that it has verified."""


async def call(request: GatewayRequest, emit: Callable[[Delta], None]) -> Completion | GatewayFailure:
    """Stream a reply to `emit`, and return how it ended. Other exceptions are left to `diagnose`."""
    try:
        provider = litellm.get_llm_provider(request.model, api_base=request.parameters.get("api_base"))[1]
    except litellm.exceptions.BadRequestError:
        return GatewayFailure("no_provider")
    if request.needs_price and not has_price(request):
        return GatewayFailure("refused", unpriced=True)

    row = table_row(request)
    if request.offers_tool and not takes_tools(request, provider, row):
        return GatewayFailure("refused", "The model does not support tools.")

    arguments, notices = compose(request, provider, row, request_parameters(request, provider))
    result = await _ask_with_summary(request, provider, arguments, emit)
    if isinstance(result, Completion):
        return structs.replace(result, notices=notices)
    return result


async def _ask_with_summary(
    request: GatewayRequest, provider: str, arguments: dict[str, Any], emit: Callable[[Delta], None]
) -> Completion | GatewayFailure:
    """Ask for a summary of the model's thinking too, unless its server refuses that."""
    served_model = (request.model, arguments.get("api_base"))
    summary = summary_parameters(request, provider, arguments)
    if not summary or served_model in _refuses_summaries:
        return await _ask(request, provider, arguments, emit)
    result = await _ask(request, provider, arguments | summary, emit)
    if _is_refusal_of_summary(result):
        result = await _ask(request, provider, arguments, emit)
        if isinstance(result, Completion):
            _refuses_summaries.add(served_model)
    return result


def _is_refusal_of_summary(result: Completion | GatewayFailure) -> bool:
    if isinstance(result, Completion) or result.cause not in ("refused", "forbidden"):
        return False
    return bool(_ABOUT_THE_SUMMARY.search(result.detail))


async def _ask(
    request: GatewayRequest, provider: str, arguments: dict[str, Any], emit: Callable[[Delta], None]
) -> Completion | GatewayFailure:
    reader = StreamReader(request, provider, emit)
    watch = ResponseWatch(arguments["timeout"])
    try:
        async with watch.watching():
            stream = await litellm.acompletion(model=request.model, **arguments)
            async with aclosing(stream):
                async for chunk in stream:
                    watch.note_progress()
                    reader.read(chunk)
    except Exception as error:
        failure = diagnose(error)
        if failure.cause == "bad_call":
            return _rejected_call(request, reader, failure)
        return failure

    if reader.finish_reason == "content_filter":
        return GatewayFailure("filtered")
    if _BROKEN_OFF.search(watch.finish_reason):
        return GatewayFailure("cut", watch.finish_reason)
    if reader.is_empty():
        return GatewayFailure("not_a_reply")  # litellm makes an empty reply of a web page.
    usage = _usage(reader, request)
    if upstream_cost := watch.upstream_cost():
        usage = structs.replace(usage, cost=(usage.cost or 0) + upstream_cost)
    finish: Finish = "stop"
    if reader.finish_reason == "length" or usage.output_tokens == arguments.get("max_tokens"):
        finish = "length"  # Some providers report a reply that reached its limit as complete.
    elif reader.called_tool or reader.finish_reason in ("tool_calls", "function_call"):
        finish = "tool_call"
    return reader.with_parts(_completion(request, usage, finish))


def _completion(request: GatewayRequest, usage: Usage, finish: Finish) -> Completion:
    window = model_info(request).get("max_input_tokens") or None
    return Completion(usage, finish, window, price_step=price_step(request))


def _rejected_call(request: GatewayRequest, reader: StreamReader, failure: GatewayFailure) -> Completion:
    """The end of a reply whose native call the server would not pass on. The model can mend that, if told."""
    usage = _usage(reader, request)
    if usage.cost is None and has_price(request):  # No bill comes with an error, and a cost limit needs one.
        costs = litellm.cost_per_token(request.model, usage.input_tokens, usage.output_tokens)
        usage = structs.replace(usage, cost=sum(costs))
    problem = f"The server rejected your tool call: {shortened(failure.detail, _LONGEST_PROBLEM)}"
    return structs.replace(_completion(request, usage, "tool_call"), problem=problem)


def _usage(reader: StreamReader, request: GatewayRequest) -> Usage:
    counts = reader.token_counts
    if not (counts and counts.prompt_tokens):
        # Compaction needs some measure even of a server that gives none.
        sent = sum(len(message.content) for message in request.messages)
        return Usage(sent // _CHARACTERS_PER_TOKEN, reader.characters // _CHARACTERS_PER_TOKEN)
    cached = getattr(counts.prompt_tokens_details, "cached_tokens", None) or 0
    return Usage(counts.prompt_tokens, counts.completion_tokens, cached, getattr(counts, "cost", None))
