"""A conversation as litellm takes it. Only the gateway process imports this."""

import base64
import json
from typing import Any, NamedTuple

from greenroom.core.models.model import SCRIPT_TOOL, Message
from greenroom.core.models.parts.reasoning import ProviderState
from greenroom.core.models.script_calls import split_script
from greenroom.core.pictures.picture import Picture
from greenroom.core.text.strings import printable

ChatMessage = dict[str, Any]


class Dialect(NamedTuple):
    """What a provider asks of a conversation, beyond what litellm translates."""

    cache_markers: bool
    """It caches only up to a marker."""
    pictures_in_results: bool
    needs_plain_reasoning: bool
    """It refuses an assistant's message without `reasoning_content`."""
    assistant_after_result: bool
    """It refuses a user's message straight after a result."""


def chat_messages(messages: list[Message], dialect: Dialect) -> list[ChatMessage]:
    """The conversation, with each native script as a call and its result. Half of such a pair is sent as text."""
    chat: list[ChatMessage] = []
    call_ids: set[str] = set()
    for index, message in enumerate(messages):
        if message.role == "assistant":
            if script := _answered_script(messages, index):
                chat.append(_call(*script, ProviderState.of(message), call_ids))
            else:
                chat += _answer(message)
        elif chat and "tool_calls" in chat[-1]:
            _add_result(chat, message, dialect)
        elif message.role == "user":
            _add_user(chat, message.content, message.pictures, dialect)
        else:
            chat.append({"role": "system", "content": _text(message.content)})
    if dialect.needs_plain_reasoning:
        for entry in chat:
            if entry["role"] == "assistant":
                entry.setdefault("reasoning_content", " ")
    if dialect.cache_markers:
        _mark_for_caching(chat)
    return chat


def _answered_script(messages: list[Message], index: int) -> tuple[str, str] | None:
    """The prose and the code of a native call, if its result follows it."""
    following = messages[index + 1 : index + 2]
    if messages[index].native and following and following[0].role == "user" and following[0].native:
        return split_script(printable(messages[index].content))
    return None


def _call(prose: str, code: str, state: ProviderState, call_ids: set[str]) -> ChatMessage:
    """One call, even if the reply made several: they ran as one script, and have one result."""
    call_id = state.call_id
    number = len(call_ids)
    while not call_id or call_id in call_ids:  # Some servers number the calls of each reply from 0.
        call_id = f"call{number:05}"  # Mistral takes only nine letters and digits.
        number += 1
    call_ids.add(call_id)
    function = {"name": SCRIPT_TOOL, "arguments": json.dumps({"code": code}, ensure_ascii=False)}
    call = {"id": call_id, "type": "function", "function": function}
    if state.call_extra_content:
        call["extra_content"] = state.call_extra_content
    entry = {**state.reasoning, "role": "assistant", "content": prose or None, "tool_calls": [call]}
    if state.phase:
        entry["phase"] = state.phase
    return entry


def _answer(message: Message) -> list[ChatMessage]:
    state = ProviderState.of(message)
    text = _text(message.content)
    if state.call_id:  # The reasoning belongs to a call that is not sent.
        return [{"role": "assistant", "content": text}]
    entry = {**state.reasoning, "role": "assistant", "content": text}
    if state.phase:
        entry["phase"] = state.phase
    final_answer = text.removeprefix(state.commentary).strip()
    if state.commentary and text.startswith(state.commentary) and final_answer:
        commentary = entry | {"content": state.commentary, "phase": "commentary"}
        return [commentary, {"role": "assistant", "content": final_answer, "phase": state.phase}]
    return [entry]


def _add_result(chat: list[ChatMessage], message: Message, dialect: Dialect) -> None:
    result = {"role": "tool", "tool_call_id": chat[-1]["tool_calls"][0]["id"]}
    if dialect.pictures_in_results or not message.pictures:
        chat.append(result | {"content": _content(message.content, message.pictures)})
    else:
        chat.append(result | {"content": _text(message.content)})
        _add_user(chat, "[Pictures from the script's result, not from the user.]", message.pictures, dialect)


def _add_user(chat: list[ChatMessage], text: str, pictures: tuple[Picture, ...], dialect: Dialect) -> None:
    content = _content(text, pictures)
    previous = chat[-1] if chat else {}
    if previous.get("role") == "user":
        # Many chat templates insist that the roles alternate.
        if isinstance(previous["content"], str) and isinstance(content, str) and not dialect.cache_markers:
            previous["content"] += f"\n\n{content}"
        else:
            previous["content"] = _blocks(previous["content"]) + _blocks(content)
        return
    if previous.get("role") == "tool" and dialect.assistant_after_result:
        chat.append({"role": "assistant", "content": "I have the result."})
    chat.append({"role": "user", "content": content})


def _text(text: str) -> str:
    if not text.strip():
        return "(empty)"  # Several providers refuse a blank message, and so the session from then on.
    return printable(text)


def _content(text: str, pictures: tuple[Picture, ...]) -> str | list[dict[str, Any]]:
    if not pictures:
        return _text(text)
    blocks = []
    if text.strip():
        blocks = _blocks(printable(text))
    for picture in pictures:
        url = f"data:{picture.media_type};base64,{base64.b64encode(picture.data).decode()}"
        blocks.append({"type": "image_url", "image_url": {"url": url}})
    return blocks


def _blocks(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content


def _mark_for_caching(chat: list[ChatMessage]) -> None:
    """Mark the prompt, which the tool comes before, and the latest message."""
    marker = {"cache_control": {"type": "ephemeral"}}
    for entry in (chat[0], chat[-1]):
        if entry["role"] == "tool":
            entry.update(marker)  # It belongs on the result, and not on a block within it.
        elif entry["content"]:
            entry["content"] = _blocks(entry["content"])
            entry["content"][-1].update(marker)
