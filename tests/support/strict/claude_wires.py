"""Anthropic's format, after the types of the `anthropic` package, and Bedrock's, after botocore's service model."""

import base64
import json
import re
import struct
import zlib

from tests.support import provider_wires
from tests.support.strict.common import HIDDEN, picture, require, seal

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens"}


def _stop_reason(turn):
    return "tool_use" if turn.calls and turn.finish == "stop" else _STOP_REASONS.get(turn.finish, turn.finish)


def _read_blocks(kind, blocks):
    if isinstance(blocks, str):
        blocks = [{"type": "text", "text": blocks}]
    require(blocks, "messages: all messages must have non-empty content")
    for block in blocks:
        if block["type"] == "text":
            require(block["text"].strip(), "messages: text content blocks must contain non-whitespace text")
            yield kind, block["text"]
        elif block["type"] == "image":
            yield picture(block["source"]["data"])
        elif block["type"] == "thinking":
            require(block.keys() == {"type", "thinking", "signature"}, "Extra inputs are not permitted")
            require(block["signature"] == seal(block["thinking"]), "Invalid `signature` in `thinking` block")
            require(blocks[1] == {"type": "redacted_thinking", "data": HIDDEN}, "Blocks were modified.")
            yield "reasoning", block["signature"]
        elif block["type"] == "tool_use":
            require(re.fullmatch(r"[\w-]{1,64}", block["id"]), "tool_use.id: String should match pattern")
            yield "call", block["input"]["code"]
        elif block["type"] == "tool_result":
            yield from _read_blocks("result", block["content"])


def _read_messages(messages, thinking, has_tools):
    unanswered, used = [], []
    opening = None
    """The first block of the assistant's turn, which lasts for as long as only results come back."""
    for message in messages:
        blocks = message["content"]
        yield from _read_blocks(message["role"], blocks)
        answered = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
        results = [block for block in blocks if block["type"] == "tool_result"]
        require(
            answered == unanswered, "`tool_use` ids were found without `tool_result` blocks immediately after"
        )
        require(len(results) == len(unanswered), "unexpected `tool_use_id` found in `tool_result` blocks")
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        used += unanswered
        if message["role"] == "assistant":
            opening = opening or blocks[0]["type"]
        elif not results:
            opening = None
    require(len(set(used)) == len(used), "`tool_use` ids must be unique")
    require(has_tools or not used, "The toolConfig field must be defined when using toolUse blocks.")
    require(
        (thinking or {}).get("type") != "enabled" or opening in (None, "thinking"),
        f"Expected `thinking` or `redacted_thinking`, but found `{opening}`. When `thinking` is enabled, a final "
        "`assistant` message must start with a thinking block.",
    )


class Anthropic(provider_wires.Anthropic):
    def content(self, turn):
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": "mock"}
        yield self._event(
            "message_start", message=message | {"usage": {"input_tokens": 100, "output_tokens": 1}}
        )
        for index, (block, deltas) in enumerate(self._blocks(turn)):
            yield from self._block(index, block, deltas)
        yield self._event(
            "message_delta", delta={"stop_reason": _stop_reason(turn)}, usage={"output_tokens": 10}
        )

    def ending(self, turn):
        yield self._event("message_stop")

    def read(self, body):
        require(json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control.")
        yield from _read_blocks("system", body["system"])
        yield from _read_messages(body["messages"], body.get("thinking"), "tools" in body)

    def _blocks(self, turn):
        if turn.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in turn.pieces(turn.reasoning)]
            deltas.append({"type": "signature_delta", "signature": seal(turn.reasoning)})
            yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
            yield {"type": "redacted_thinking", "data": HIDDEN}, []
        if turn.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in turn.pieces(turn.text)]
            yield {"type": "text", "text": ""}, deltas
        for number, (name, arguments) in enumerate(turn.calls):
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in ["", *turn.pieces(arguments)]]
            yield {"type": "tool_use", "id": f"given{number:04}", "name": name, "input": {}}, deltas


class Bedrock:
    """The Converse API, with Claude behind it."""

    content_type = "application/vnd.amazon.eventstream"

    def content(self, turn):
        yield self.event("messageStart", role="assistant")
        for index, (start, deltas) in enumerate(self._blocks(turn)):
            if start:
                yield self.event("contentBlockStart", contentBlockIndex=index, start=start)
            for delta in deltas:
                yield self.event("contentBlockDelta", contentBlockIndex=index, delta=delta)
            yield self.event("contentBlockStop", contentBlockIndex=index)
        yield self.event("messageStop", stopReason=_stop_reason(turn))
        usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
        yield self.event("metadata", usage=usage, metrics={"latencyMs": 1})

    def ending(self, turn):
        return ()

    def error(self, status, message):
        return {"message": message}

    def event(self, kind, **payload):
        """One message of AWS's event stream: lengths, a checksum, string headers, JSON and a checksum."""
        fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
        headers = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for name, value in fields.items()
        )
        body = json.dumps(payload).encode()
        lengths = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
        message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
        return message + struct.pack(">I", zlib.crc32(message))

    def read(self, body):
        roles = [message["role"] for message in body["messages"]]
        require(set(roles[::2]) == {"user"} and "user" not in roles[1::2], "Roles must alternate.")
        messages = [
            message | {"content": self._as_claude(message["content"])} for message in body["messages"]
        ]
        thinking = body.get("additionalModelRequestFields", {}).get("thinking")
        seen = list(_read_blocks("system", self._as_claude(body["system"])))
        seen += _read_messages(messages, thinking, "toolConfig" in body)
        require(sum(kind == "picture" for kind, _ in seen) <= 20, "too many images and documents")
        return seen

    def _as_claude(self, blocks):
        converted = []
        for block in blocks:
            require(len(block) == 1, "A content block is a union: it has one member.")
            match block:
                case {"text": text}:
                    converted.append({"type": "text", "text": text})
                case {"image": {"format": "png" | "jpeg" | "gif" | "webp", "source": {"bytes": data}}}:
                    converted.append({"type": "image", "source": {"data": data}})
                case {"toolUse": {"toolUseId": call_id, "input": arguments}}:
                    converted.append({"type": "tool_use", "id": call_id, "input": arguments})
                case {"toolResult": {"toolUseId": call_id, "content": content}}:
                    require(all("cachePoint" not in part for part in content), "Unknown member cachePoint.")
                    content = self._as_claude(content)
                    converted.append({"type": "tool_result", "tool_use_id": call_id, "content": content})
                case {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}:
                    converted.append({"type": "thinking", "thinking": text, "signature": signature})
                case {"reasoningContent": {"redactedContent": data}}:
                    converted.append({"type": "redacted_thinking", "data": base64.b64decode(data).decode()})
                case _:
                    require("cachePoint" in block, f"Unknown block {block}.")
        return converted

    def _blocks(self, turn):
        if turn.reasoning:
            parts = [{"text": piece} for piece in turn.pieces(turn.reasoning)]
            parts.append({"signature": seal(turn.reasoning)})
            yield None, [{"reasoningContent": part} for part in parts]
            blob = base64.b64encode(HIDDEN.encode()).decode()  # It holds Claude's own string.
            yield None, [{"reasoningContent": {"redactedContent": blob}}]
        if turn.text:
            yield None, [{"text": piece} for piece in turn.pieces(turn.text)]
        for number, (name, arguments) in enumerate(turn.calls):
            start = {"toolUse": {"toolUseId": f"given{number:04}", "name": name}}
            yield start, [{"toolUse": {"input": piece}} for piece in turn.pieces(arguments)]
