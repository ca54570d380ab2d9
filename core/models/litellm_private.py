"""Everything that Greenroom takes from litellm beyond its documented API.

Each has no public equivalent, and a test in tests/core/models/test_litellm_private.py that fails if an upgrade
moves it. Importing this module does not import litellm.
"""

import importlib
import importlib.util
from collections.abc import AsyncGenerator, Callable, Mapping
from pathlib import Path
from typing import Any


def model_table_path() -> Path:
    """The JSON file behind `litellm.model_cost`. The public way to it is an import that takes seconds."""
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin, "litellm is a dependency"
    return Path(spec.origin).with_name("model_prices_and_context_window_backup.json")


def wrapped_error(error: BaseException) -> object:
    """The exception that one of litellm's stands for, or None. It is not always the `__cause__`."""
    return getattr(error, "original_exception", None)


def uses_responses_api(model: str, parameters: Mapping[str, Any]) -> bool:
    """Whether litellm would send this request to the Responses API. False if it no longer tells."""
    try:
        check = importlib.import_module(
            "litellm.responses.bridge_check"
        ).chat_completion_ends_in_responses_api
    except (ImportError, AttributeError):
        return False
    deciding = {name: parameters.get(name) for name in ("tools", "reasoning_effort", "api_base")}
    return bool(check(model, None, **deciding))


def pass_responses_through(
    wrap: Callable[[AsyncGenerator[bytes, None]], AsyncGenerator[bytes, None]],
) -> None:
    """Patch both HTTP libraries that litellm streams with, so that `wrap` sees the body of each response.

    tests/core/models/test_provider_habits.py fails if litellm comes to read its streams another way.
    """

    def patch(response_class: Any) -> None:
        aiter_bytes = response_class.aiter_bytes
        response_class.aiter_bytes = lambda *args, **kwargs: wrap(aiter_bytes(*args, **kwargs))

    for library in ("httpx", "httpx2"):
        patch(importlib.import_module(library).Response)


def keep_think_tags_in_ollama_text() -> None:
    """Patch litellm, which cuts `<think>` out of Ollama's text wherever it stands, even from a script's string.

    Raises `ImportError` or `AttributeError` if the class has moved.
    """
    module = importlib.import_module("litellm.llms.ollama.chat.transformation")
    iterator_class = module.OllamaChatCompletionResponseIterator
    original_parser = iterator_class.chunk_parser

    def chunk_parser(self: object, chunk: dict[str, Any]) -> Any:
        parsed = original_parser(self, chunk)
        delta = parsed.choices[0].delta
        delta.content = chunk["message"].get("content") or None
        delta.reasoning_content = chunk["message"].get("thinking") or None
        return parsed

    iterator_class.chunk_parser = chunk_parser
