"""Reading litellm's stream of chunks. Only the gateway process imports this."""

from collections.abc import Callable
from typing import Any

from greenroom.core.models.model import Delta

_UNDECLARED_TOOL_CALLS = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
"""Gemini's finish reasons for a native call when no tool was declared. litellm turns them into "stop"."""


class StreamReader:
    """Passes on the text of litellm's chunks, and collects what they say of the reply as a whole."""

    def __init__(self, emit: Callable[[Delta], None]) -> None:
        self._emit = emit
        self.finish_reason: str | None = None
        self.token_counts: Any = None
        self.called_tool = False
        self.characters = 0

    def read(self, chunk: Any) -> None:
        if counts := getattr(chunk, "usage", None):
            self.token_counts = counts
        for choice in chunk.choices:
            if not choice.index:
                self._read_choice(choice)

    def is_empty(self) -> bool:
        return not (self.characters or self.called_tool or getattr(self.token_counts, "prompt_tokens", 0))

    def _read_choice(self, choice: Any) -> None:
        if choice.finish_reason:
            self.finish_reason = choice.finish_reason
        native = getattr(choice, "provider_specific_fields", None) or {}
        if native.get("native_finish_reason") in _UNDECLARED_TOOL_CALLS:
            self.called_tool = True
        if choice.delta.tool_calls or choice.delta.function_call:
            self.called_tool = True
        for field, is_reasoning in (("reasoning_content", True), ("content", False)):
            if text := getattr(choice.delta, field, None):
                self.characters += len(text)
                self._emit(Delta(text, is_reasoning))
