"""What a provider wants back with its reply: signed or encrypted reasoning, and the id of its call."""

from typing import Any

import msgspec
from msgspec import Struct

from greenroom.core.models.model import Message
from greenroom.core.models.parts.tool_calls import NativeCall
from greenroom.core.models.surrogates import SurrogateJoiner
from greenroom.core.text.strings import printable

_WANT_PLAIN_REASONING = (
    "dashscope",
    "deepseek",
    "fireworks_ai",
    "hosted_vllm",
    "lm_studio",
    "minimax",
    "moonshot",
    "ollama_chat",
    "together_ai",
    "zai",
)
"""Providers that take `reasoning_content` back. Others, such as Groq, send it but refuse it in a request."""
_STREAMED_FIELDS = ("thinking", "text", "summary")


class ProviderState(Struct, frozen=True, omit_defaults=True):
    """The form of `LiteLLMModel`'s `provider_state`. Sessions store it, so its fields must stay readable."""

    reasoning: dict[str, Any] = {}
    """Fields for the assistant's message, under litellm's names."""
    call_id: str = ""
    """The id of the reply's first call, which stands for all of them in later requests."""
    call_extra_content: Any = None
    phase: str = ""
    """In OpenAI's Responses API, whether the reply's last message was `commentary` or the `final_answer`."""
    commentary: str = ""
    """The message that came before a final answer."""

    @classmethod
    def of(cls, message: Message) -> "ProviderState":
        """The message's state. One of another form, as a hook might leave, counts as none."""
        try:
            return msgspec.convert(message.provider_state or {}, cls)
        except msgspec.ValidationError:
            return cls()


def wants_plain_reasoning(model: str, provider: str) -> bool:
    return provider in _WANT_PLAIN_REASONING or needs_plain_reasoning(model, provider)


def needs_plain_reasoning(model: str, provider: str) -> bool:
    """Whether the server refuses an assistant's message that has no `reasoning_content`, while thinking is on."""
    if provider == "openai":
        return "deepseek" in model.lower() or "kimi" in model.lower()
    return provider in ("deepseek", "moonshot")


class StateReader:
    """Collects a reply's `ProviderState` from its chunks."""

    def __init__(self, *, keeps_plain_reasoning: bool) -> None:
        self._keeps_plain_reasoning = keeps_plain_reasoning
        self._plain: list[str] = []
        self._thinking_blocks: list[dict[str, Any]] = []
        self._details: list[dict[str, Any]] = []
        self._items: list[dict[str, Any]] = []
        self._signatures: list[str] = []
        self._phase = ""
        self._commentary: list[str] = []

    def read(self, delta: Any) -> None:
        self._plain.append(getattr(delta, "reasoning_content", None) or "")
        self._thinking_blocks += getattr(delta, "thinking_blocks", None) or ()
        self._details += getattr(delta, "reasoning_details", None) or ()
        self._items += getattr(delta, "reasoning_items", None) or ()
        fields = getattr(delta, "provider_specific_fields", None) or {}
        self._signatures += fields.get("thought_signatures") or ()

    def separated(self, text: str, phase: str | None) -> str:
        """A piece of the reply's text, after a blank line if it begins a message of another phase."""
        if not phase:
            return text
        if self._phase not in ("", phase):
            text = f"\n\n{text}"
        if phase == "commentary":
            self._commentary.append(text)
        self._phase = phase
        return text

    def state(self, calls: list[NativeCall]) -> Any:
        """The state as JSON data, or None if the provider wants nothing back."""
        state = ProviderState(self._reasoning(), phase=self._phase)
        if self._phase == "final_answer":
            state = msgspec.structs.replace(state, commentary=_joined(self._commentary).strip())
        if calls:
            state = msgspec.structs.replace(
                state, call_id=calls[0].id, call_extra_content=calls[0].extra_content
            )
        return msgspec.to_builtins(state) or None

    def _reasoning(self) -> dict[str, Any]:
        blocks = _whole_blocks(self._thinking_blocks)
        for block in blocks:
            block.pop("index", None)
        found: dict[str, Any] = {
            "thinking_blocks": [block for block in blocks if _is_sealed(block)],
            "reasoning_details": _whole_blocks(self._details),
            # An item without its content names one on the server, where nothing is stored.
            "reasoning_items": [item for item in self._items if item.get("encrypted_content")],
        }
        if self._signatures:
            found["provider_specific_fields"] = {"thought_signatures": self._signatures}
        if self._keeps_plain_reasoning and not any(found.values()):
            found["reasoning_content"] = _joined(self._plain)
        return {name: value for name, value in found.items() if value}


def _whole_blocks(fragments: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Anthropic's thinking blocks or OpenRouter's details, each put together from the fragments that it came in."""
    groups: list[list[dict[str, Any]]] = []
    for fragment in fragments:
        if groups and _continues(groups[-1][-1], fragment):
            groups[-1].append(fragment)
        else:
            groups.append([fragment])
    blocks = []
    for group in groups:
        block = {name: value for fragment in group for name, value in fragment.items() if value is not None}
        for name in block.keys() & _STREAMED_FIELDS:
            block[name] = _joined([fragment.get(name) or "" for fragment in group])
        blocks.append(block)
    return blocks


def _continues(previous: dict[str, Any], fragment: dict[str, Any]) -> bool:
    same_block = all(previous.get(name) == fragment.get(name) for name in ("type", "index"))
    return same_block and not _is_sealed(previous)


def _is_sealed(block: dict[str, Any]) -> bool:
    """Whether a block is signed or encrypted. The signature is the last of it to arrive."""
    return bool(block.get("signature") or block.get("data"))


def _joined(pieces: list[str]) -> str:
    return printable(SurrogateJoiner().feed("".join(pieces)))
