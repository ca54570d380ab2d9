"""Reading litellm's stream of chunks. Only the gateway process imports this."""

from collections.abc import Callable
from typing import Any

from msgspec import structs

from greenroom.core.models.gateway.messages import GatewayRequest
from greenroom.core.models.model import Completion, Delta
from greenroom.core.models.parts.reasoning import StateReader, wants_plain_reasoning
from greenroom.core.models.parts.tool_calls import HOW_TO_CALL, BrokenCall, CallReader

_UNDECLARED_TOOL_CALLS = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
"""Gemini's finish reasons for a native call when no tool was declared. litellm turns them into "stop"."""


class StreamReader:
    """Passes on the text of litellm's chunks, and collects what they say of the reply as a whole."""

    def __init__(self, request: GatewayRequest, provider: str, emit: Callable[[Delta], None]) -> None:
        self._emit = emit
        self._offers_tool = request.offers_tool
        self._calls = CallReader(emit)
        self._state = StateReader(keeps_plain_reasoning=wants_plain_reasoning(request.model, provider))
        self.finish_reason: str | None = None
        self.token_counts: Any = None
        self.called_tool = False
        self.characters = 0

    def read(self, chunk: Any) -> None:
        if counts := getattr(chunk, "usage", None):
            self.token_counts = counts
        phase = (getattr(chunk, "provider_specific_fields", None) or {}).get("phase")
        for choice in chunk.choices:
            if not choice.index:
                self._read_choice(choice, phase)

    def is_empty(self) -> bool:
        return not (self.characters or self.called_tool or getattr(self.token_counts, "prompt_tokens", 0))

    def with_parts(self, completion: Completion) -> Completion:
        """The completion with the reply's scripts, or why it has none, and with the provider's state."""
        completion = structs.replace(completion, provider_state=self._state.state(self._calls.calls))
        if not self._offers_tool or completion.finish != "tool_call":
            return completion
        if not self._calls.calls:
            return structs.replace(completion, problem=f"Your call could not be read. {HOW_TO_CALL}")
        try:
            return structs.replace(completion, scripts=tuple(call.script() for call in self._calls.calls))
        except BrokenCall as error:
            return structs.replace(completion, problem=f"{error} {HOW_TO_CALL}")

    def _read_choice(self, choice: Any, phase: str | None) -> None:
        if choice.finish_reason:
            self.finish_reason = choice.finish_reason
        native = getattr(choice, "provider_specific_fields", None) or {}
        if native.get("native_finish_reason") in _UNDECLARED_TOOL_CALLS:
            self.called_tool = True
        if choice.delta.tool_calls or choice.delta.function_call:
            self.called_tool = True
        self._state.read(choice.delta)
        if reasoning := getattr(choice.delta, "reasoning_content", None):
            self.characters += len(reasoning)
            self._emit(Delta(reasoning, reasoning=True))
        if text := choice.delta.content:
            self.characters += len(text)
            self._emit(Delta(self._state.separated(text, phase)))
        if self._offers_tool:
            for fragment in choice.delta.tool_calls or ():
                self.characters += len(fragment.function.arguments or "")
                self._calls.read(fragment)
