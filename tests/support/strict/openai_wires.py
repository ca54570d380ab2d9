"""OpenAI's two formats, after the types of the `openai` package, and the servers that vary the first."""

import json
import re

from tests.support import provider_wires
from tests.support.strict.common import HIDDEN, picture, require, seal


class Chat(provider_wires.OpenAI):
    assistant_fields = frozenset({"role", "content", "tool_calls"})

    def content(self, turn):
        yield self._delta({"role": "assistant", "content": None})
        yield from map(self._delta, self._reasoning(turn))
        for piece in turn.pieces(turn.text):
            yield self._delta({"content": piece})
        for index, (name, arguments) in enumerate(turn.calls):
            function = {"name": name, "arguments": ""}
            call = {"index": index, "id": f"given{index:04}", "type": "function", "function": function}
            yield self._delta({"tool_calls": [call]})
            for piece in turn.pieces(arguments):
                yield self._delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        yield self._delta({}, "tool_calls" if turn.calls and turn.finish == "stop" else turn.finish)
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        yield self._chunk([], usage=usage)

    def ending(self, turn):
        yield "data: [DONE]\n\n"

    def read(self, body):
        unanswered, used = [], set()
        for message in body["messages"]:
            role, content = message["role"], message.get("content")
            if role == "tool":
                require(message["tool_call_id"] in unanswered, "A tool message must answer a tool call.")
                if not isinstance(content, str):
                    require(
                        all("text" in part for part in content),
                        "Image URLs are only allowed for role 'user'.",
                    )
                    content = "".join(part["text"] for part in content)
                unanswered.remove(message["tool_call_id"])
                yield "result", content
                continue
            require(
                not unanswered, "An assistant message with 'tool_calls' must be followed by tool messages."
            )
            require(content or message.get("tool_calls"), "Invalid value for 'content': expected a string.")
            if role == "assistant":
                unknown = message.keys() - self.assistant_fields
                require(not unknown, f"Property {unknown} is unsupported.")
                yield from self._read_reasoning(message)
            if isinstance(content, str):
                content = [{"type": "text", "text": content}]
            for part in content or ():
                yield (role, part["text"]) if part["type"] == "text" else picture(part["image_url"]["url"])
            for call in message.get("tool_calls") or ():
                require(len(call["id"]) <= 40 and call["id"] not in used, "Invalid tool call id.")
                used.add(call["id"])
                unanswered.append(call["id"])
                yield "call", json.loads(call["function"]["arguments"])["code"]
        require(not unanswered, "An assistant message with 'tool_calls' must be followed by tool messages.")

    def _reasoning(self, turn):
        return [{"reasoning_content": piece} for piece in turn.pieces(turn.reasoning)]

    def _read_reasoning(self, message):
        return ()


class DeepSeek(Chat):
    assistant_fields = Chat.assistant_fields | {"reasoning_content"}

    def _read_reasoning(self, message):
        reasoning = message.get("reasoning_content")
        require(
            reasoning or "tool_calls" not in message,
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )
        if reasoning and reasoning.strip():
            yield "reasoning", seal(reasoning)


class OpenRouter(Chat):
    assistant_fields = Chat.assistant_fields | {"reasoning_details"}

    def error(self, status, message):
        if status != 400:
            return {"error": {"code": status, "message": message}}
        upstream = {"raw": json.dumps(super().error(status, message)), "provider_name": "Anthropic"}
        return {"error": {"code": status, "message": "Provider returned error", "metadata": upstream}}

    def _reasoning(self, turn):
        if not turn.reasoning:
            return
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        for piece in turn.pieces(turn.reasoning):
            yield {"reasoning": piece, "reasoning_details": [detail | {"text": piece, "signature": None}]}
        yield {"reasoning_details": [detail | {"signature": seal(turn.reasoning)}]}
        yield {"reasoning_details": [detail | {"type": "reasoning.encrypted", "data": HIDDEN, "index": 1}]}

    def _read_reasoning(self, message):
        if details := message.get("reasoning_details"):
            require([detail.get("data") for detail in details] == [None, HIDDEN], "Blocks were modified.")
            require(
                details[0]["signature"] == seal(details[0]["text"]), "Invalid `signature` in `thinking` block"
            )
            yield "reasoning", details[0]["signature"]


class Mistral(Chat):
    def read(self, body):
        previous = None
        for message in body["messages"]:
            require(
                (previous, message["role"]) != ("tool", "user"), "Unexpected role 'user' after role 'tool'"
            )
            previous = message["role"]
            for call in message.get("tool_calls") or ():
                require(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), "Tool call id must have a length of 9.")
        seen = list(super().read(body))
        pictures = sum(kind == "picture" for kind, _ in seen)
        require(pictures <= 8, "Total number of images exceeds the maximum allowed of 8.")
        return seen


class Responses(provider_wires.OpenAIResponses):
    def content(self, turn):
        yield self._event("created", response=self._response("in_progress"))
        output = list(self._items(turn))
        for index, item in enumerate(output):
            place = {"item_id": item["id"], "output_index": index}
            if item["type"] == "reasoning":
                begun = {"summary": [], "encrypted_content": None}
                kind, text, place["summary_index"] = "reasoning_summary_text", turn.reasoning, 0
            elif item["type"] == "message":
                begun = {"content": [], "status": "in_progress"}
                kind, text = "output_text", item["content"][0]["text"]
                place |= {"content_index": 0, "logprobs": []}
            else:
                begun = {"arguments": "", "status": "in_progress"}
                kind, text = "function_call_arguments", item["arguments"]
            yield self._event("output_item.added", output_index=index, item=item | begun)
            for piece in turn.pieces(text):
                yield self._event(f"{kind}.delta", delta=piece, **place)
            yield self._event("output_item.done", output_index=index, item=item)
        usage = {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 10,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 110,
        }
        cut = {"reason": "max_output_tokens"} if turn.finish == "length" else None
        status = "incomplete" if cut else "completed"
        response = self._response(status, output=output, usage=usage, incomplete_details=cut)
        yield self._event(status, response=response)

    def ending(self, turn):
        return ()

    def read(self, body):
        if body.get("instructions"):
            yield "system", body["instructions"]
        unanswered = []
        items = body["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] == "reasoning":
                require(
                    item.get("encrypted_content"), "Items are not persisted when `store` is set to false."
                )
                require(
                    following.get("type") == "function_call" or following.get("role") == "assistant",
                    "Item of type 'reasoning' was provided without its required following item.",
                )
                sealed = seal(item["summary"][0]["text"])
                require(item["encrypted_content"] == sealed, "The encrypted content could not be verified.")
                yield "reasoning", sealed
            elif item["type"] == "function_call":
                unanswered.append(item["call_id"])
                yield "call", json.loads(item["arguments"])["code"]
            elif item["type"] == "function_call_output":
                require(item["call_id"] in unanswered, "No tool call found for function call output.")
                unanswered.remove(item["call_id"])
                yield from self._read_parts("result", item["output"])
            else:
                yield from self._read_parts(item["role"], item["content"])
        require(not unanswered, "No tool output found for function call.")

    def _read_parts(self, kind, parts):
        if isinstance(parts, str):
            parts = [{"type": "input_text", "text": parts}]
        for part in parts:
            if part["type"] == "input_image":
                yield picture(part["image_url"])
            else:
                require((part["type"] == "output_text") == (kind == "assistant"), "Invalid content type.")
                yield kind, part["text"]

    def _items(self, turn):
        if turn.reasoning:
            summary = [{"type": "summary_text", "text": turn.reasoning}]
            yield {
                "type": "reasoning",
                "id": "rs_1",
                "summary": summary,
                "encrypted_content": seal(turn.reasoning),
            }
        last_phase = "commentary" if turn.calls else "final_answer"
        for number, (phase, text) in enumerate([("commentary", turn.commentary), (last_phase, turn.text)]):
            if text:
                content = [{"type": "output_text", "text": text, "annotations": []}]
                message = {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": "assistant",
                    "status": "completed",
                }
                yield message | {"phase": phase, "content": content}
        for number, (name, arguments) in enumerate(turn.calls):
            ids = {"id": f"fc_{number}", "call_id": f"given{number:04}"}
            yield {
                "type": "function_call",
                "name": name,
                "arguments": arguments,
                "status": "completed",
                **ids,
            }

    def _response(self, status, **more):
        return super()._response(status, parallel_tool_calls=True, tool_choice="auto", tools=[], **more)

    def _event(self, kind, **fields):
        return super()._event(kind, sequence_number=0, **fields)
