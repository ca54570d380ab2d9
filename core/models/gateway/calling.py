"""One request through litellm. Only the gateway process imports this."""

import asyncio
import importlib
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any

import litellm

from greenroom.core.events import Finish, Usage
from greenroom.core.models.gateway.messages import Failed, Question
from greenroom.core.models.model import Completion, Delta
from greenroom.core.models.prices import Price
from greenroom.core.text.strings import printable

litellm.suppress_debug_info = True
# Otherwise litellm loads a tokenizer at the end of the first reply, even where the provider has counted.
litellm.disable_token_counter = True
# litellm takes a run of equal chunks for a model stuck in a loop. Its own 100 is within reach of honest data.
litellm.REPEATED_STREAMING_CHUNK_LIMIT = 1000  # type: ignore[attr-defined]

_CHARACTERS_A_TOKEN = 4
_STRAY_CALLS = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")


def _keep_ollama_text() -> None:
    """litellm cuts `<think>` out of Ollama's text wherever it stands, even from a string in a script."""
    reader = importlib.import_module(
        "litellm.llms.ollama.chat.transformation"
    ).OllamaChatCompletionResponseIterator
    parse = reader.chunk_parser

    def parse_whole(self: object, chunk: dict[str, Any]) -> Any:
        parsed = parse(self, chunk)
        delta = parsed.choices[0].delta
        delta.content = chunk["message"].get("content") or None
        delta.reasoning_content = chunk["message"].get("thinking") or None
        return parsed

    reader.chunk_parser = parse_whole


with suppress(ImportError, AttributeError):  # The class is private to litellm, and a later one may move it.
    _keep_ollama_text()


async def call(question: Question, emit: Callable[[Delta], None]) -> Completion | Failed:
    try:
        provider = litellm.get_llm_provider(question.model, api_base=question.parameters.get("api_base"))[1]
    except litellm.exceptions.BadRequestError:
        return Failed("no_provider")
    if question.needs_price and not _has_price(question):
        return Failed("refused", unpriced=True)
    parameters = question.parameters
    if question.prefers_table and _has_price(question):
        parameters = {name: value for name, value in parameters.items() if name not in Price._fields}
    patience = question.parameters["timeout"]
    reason, counts, called_tool, written = None, None, False, 0
    async with asyncio.timeout(patience) as silence:
        stream = await _open(question.model, _messages(question, provider), parameters)
        async with aclosing(stream):
            async for chunk in stream:
                silence.reschedule(asyncio.get_running_loop().time() + patience)
                counts = getattr(chunk, "usage", None) or counts
                for choice in chunk.choices:
                    if choice.index:
                        continue
                    reason = choice.finish_reason or reason
                    # Gemini's way to end a native call when no tool was declared. litellm makes it "stop".
                    native = getattr(choice, "provider_specific_fields", None) or {}
                    called_tool |= native.get("native_finish_reason") in _STRAY_CALLS
                    called_tool |= bool(choice.delta.tool_calls or choice.delta.function_call)
                    for field, reasoning in (("reasoning_content", True), ("content", False)):
                        if text := getattr(choice.delta, field, None):
                            written += len(text)
                            emit(Delta(text, reasoning))
                # Asked for more, litellm would assemble and price the reply again, for loggers that it lacks.
                if getattr(stream, "sent_stream_usage", False):
                    break
    if reason == "content_filter":
        return Failed("filtered")
    if not (written or called_tool or getattr(counts, "prompt_tokens", 0)):
        return Failed("nonsense")  # litellm makes an empty reply of a web page.
    usage = _usage(counts, question, written)
    finish: Finish = "stop"
    if called_tool or reason in ("tool_calls", "function_call"):
        finish = "tool_call"
    elif reason == "length" or usage.output_tokens == question.parameters.get("max_tokens"):
        finish = "length"  # Some providers report a reply that reached its limit as complete.
    return Completion(usage, finish, _window(question))


async def rehearse(model: str) -> None:
    """Do now what litellm leaves to the first request. The model itself is named to litellm only where that
    is known to contact no server."""
    named = model if model.startswith(("anthropic/", "gemini/")) else "openai/rehearsal"
    with suppress(Exception):  # This only saves time. The real request will say what is wrong.
        message = {"role": "user", "content": "."}
        async for _ in await _open(named, [message], {"mock_response": "."}):
            pass
        importlib.import_module("litellm.llms.custom_httpx.http_handler").get_ssl_configuration()
        importlib.import_module("litellm._service_logger")
        importlib.import_module("litellm.proxy.spend_tracking.savings")
        if "claude" in model or "gemini" in model:
            litellm.encode(text=".")  # Their routes load a tokenizer before they send anything.


async def _open(model: str, messages: list[dict[str, Any]], parameters: dict[str, Any]) -> Any:
    defaults = {"drop_params": True, "stream_options": {"include_usage": True}}
    # The parent does the retrying, where the user can see and stop it.
    fixed = {"stream": True, "max_retries": 0, "num_retries": 0}
    return await litellm.acompletion(model=model, messages=messages, **defaults | parameters | fixed)


def _messages(question: Question, provider: str) -> list[dict[str, Any]]:
    # Several providers refuse a blank message, and so would refuse the session from then on.
    messages: list[dict[str, Any]] = [
        {
            "role": message.role,
            "content": printable(message.content) if message.content.strip() else "(empty)",
        }
        for message in question.messages
    ]
    # Claude caches only up to a marker. The other providers that cache do it unasked.
    if "claude" in question.model.lower() and (
        provider in ("anthropic", "openrouter") or litellm.utils.supports_prompt_caching(question.model)
    ):
        for index in {0, len(messages) - 1}:
            block = {"type": "text", "text": messages[index]["content"]}
            messages[index]["content"] = [block | {"cache_control": {"type": "ephemeral"}}]
    return messages


def _usage(counts: Any, question: Question, written: int) -> Usage:
    if not (counts and counts.prompt_tokens):
        # Compaction needs some measure even of a server that gives none.
        read = sum(len(message.content) for message in question.messages)
        return Usage(read // _CHARACTERS_A_TOKEN, written // _CHARACTERS_A_TOKEN)
    cached = getattr(counts.prompt_tokens_details, "cached_tokens", None) or 0
    return Usage(counts.prompt_tokens, counts.completion_tokens, cached, getattr(counts, "cost", None))


def _window(question: Question) -> int | None:
    return _model_info(question).get("max_input_tokens") or None


def _has_price(question: Question) -> bool:
    """litellm's description has a price of 0 where its table has none, so the row itself is read."""
    row = litellm.model_cost.get(_model_info(question).get("key"), {})
    return "input_cost_per_token" in row or "tiered_pricing" in row


def _model_info(question: Question) -> Mapping[str, Any]:
    name = question.model.replace("/responses/", "/", 1)  # That part chooses an API, and not a model.
    try:
        return litellm.get_model_info(name, api_base=question.parameters.get("api_base"))
    except Exception:  # litellm has no one class for a model that is not in its table.
        return {}
