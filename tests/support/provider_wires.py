"""How each provider streams a reply and words an error."""

import json

_ARGUMENTS = {"command": "ls"}


def wire_for(path):
    path = path.partition("?")[0]
    endings = {
        "/chat/completions": OpenAI,
        "/responses": OpenAIResponses,
        "/v1/messages": Anthropic,
        ":streamGenerateContent": Gemini,
        "/api/chat": Ollama,
    }
    return next((wire() for ending, wire in endings.items() if path.endswith(ending)), None)


class ServerSentEvents:
    content_type = "text/event-stream"

    def frame(self, data):
        return f"data: {json.dumps(data)}\n\n"


class OpenAI(ServerSentEvents):
    def content(self, reply):
        yield self._delta({"role": "assistant", "content": ""})
        for piece in reply.pieces(reply.reasoning):
            yield self._delta({"reasoning_content": piece})
        for piece in reply.pieces(reply.text):
            if reply.odd_chunks:
                yield self._chunk([])
                yield self._delta({"content": None})
            yield self._delta({"content": piece})

    def ending(self, reply):
        if reply.finish == "tool_call":
            function = {"name": "bash", "arguments": json.dumps(_ARGUMENTS)}
            call = {"index": 0, "id": "call_1", "type": "function", "function": function}
            yield self._delta({"tool_calls": [call]})
        reasons = {"tool_call": "tool_calls", "filtered": "content_filter"}
        yield self._delta({}, reasons.get(reply.finish, reply.finish))
        if reply.input_tokens is not None:
            usage = {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            }
            yield self._chunk([], usage=usage)
        yield "data: [DONE]\n\n"

    def error(self, status, message):
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    def _delta(self, delta, finish=None):
        return self._chunk([{"index": 0, "delta": delta, "finish_reason": finish}])

    def _chunk(self, choices, **more):
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        return self.frame({**head, "choices": choices, **more})


class OpenAIResponses(OpenAI):
    """The API of the models that have no chat endpoint."""

    def content(self, reply):
        yield self._event("created", response=self._response("in_progress"))
        for piece in reply.pieces(reply.reasoning):
            place = {"item_id": "rs_1", "output_index": 0, "summary_index": 0}
            yield self._event("reasoning_summary_text.delta", delta=piece, **place)
        for piece in reply.pieces(reply.text):
            yield self._event(
                "output_text.delta", delta=piece, item_id="msg_1", output_index=1, content_index=0
            )

    def ending(self, reply):
        usage = {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        }
        cut = {"reason": "max_output_tokens"} if reply.finish == "length" else None
        status = "incomplete" if cut else "completed"
        yield self._event(status, response=self._response(status, usage=usage, incomplete_details=cut))

    def _response(self, status, **more):
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "mock"}
        return {**head, "status": status, "output": [], **more}

    def _event(self, kind, **fields):
        return self.frame({"type": f"response.{kind}", **fields})


class Anthropic(ServerSentEvents):
    def frame(self, data):
        return f"event: {data['type']}\n{super().frame(data)}"

    def content(self, reply):
        usage = {
            # Anthropic leaves the cached parts out of this count.
            "input_tokens": reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
            "output_tokens": 1,
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": "mock"}
        yield self._event("message_start", message={**message, "stop_reason": None, "usage": usage})
        yield self._event("ping")
        if reply.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": p} for p in reply.pieces(reply.reasoning)]
            deltas.append({"type": "signature_delta", "signature": "c2ln"})
            yield from self._block(0, {"type": "thinking", "thinking": ""}, deltas)
        deltas = [{"type": "text_delta", "text": piece} for piece in reply.pieces(reply.text)]
        yield from self._block(int(bool(reply.reasoning)), {"type": "text", "text": ""}, deltas)

    def ending(self, reply):
        if reply.finish == "tool_call":
            block = {"type": "tool_use", "id": "toolu_1", "name": "bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(_ARGUMENTS)}
            yield from self._block(1 + bool(reply.reasoning), block, [delta])
        reasons = {"stop": "end_turn", "length": "max_tokens", "tool_call": "tool_use", "filtered": "refusal"}
        delta = {"stop_reason": reasons.get(reply.finish, reply.finish), "stop_sequence": None}
        yield self._event("message_delta", delta=delta, usage={"output_tokens": reply.output_tokens})
        yield self._event("message_stop")

    def error(self, status, message):
        kinds = {
            400: "invalid_request_error",
            401: "authentication_error",
            404: "not_found_error",
            429: "rate_limit_error",
            529: "overloaded_error",
        }
        return {"type": "error", "error": {"type": kinds.get(status, "api_error"), "message": message}}

    def _block(self, index, block, deltas):
        yield self._event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield self._event("content_block_delta", index=index, delta=delta)
        yield self._event("content_block_stop", index=index)

    def _event(self, kind, **fields):
        return self.frame({"type": kind, **fields})


class Gemini(ServerSentEvents):
    def content(self, reply):
        for piece in reply.pieces(reply.reasoning):
            yield self._candidate({"text": piece, "thought": True})
        for piece in reply.pieces(reply.text):
            yield self._candidate({"text": piece})

    def ending(self, reply):
        call = {"functionCall": {"name": "bash", "args": _ARGUMENTS}}
        thoughts = reply.output_tokens // 2 if reply.reasoning else 0
        usage = {
            "promptTokenCount": reply.input_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            # Gemini counts thinking apart from the reply, and bills both as output.
            "candidatesTokenCount": reply.output_tokens - thoughts,
            "thoughtsTokenCount": thoughts,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        }
        reason = {"stop": "STOP", "tool_call": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}
        part = call if reply.finish == "tool_call" else {"text": ""}
        yield self._candidate(
            part, {"finishReason": reason.get(reply.finish, reply.finish)}, usageMetadata=usage
        )

    def error(self, status, message):
        kinds = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        return {"error": {"code": status, "message": message, "status": kinds.get(status, "UNAVAILABLE")}}

    def _candidate(self, part, ending=None, **more):
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **(ending or {})}
        return self.frame({"candidates": [candidate], "modelVersion": "mock", "responseId": "1", **more})


class Ollama:
    content_type = "application/x-ndjson"

    def frame(self, data):
        return json.dumps(data) + "\n"

    def content(self, reply):
        for piece in reply.pieces(reply.reasoning):
            yield self._line({"thinking": piece})
        for piece in reply.pieces(reply.text):
            yield self._line({"content": piece})

    def ending(self, reply):
        if reply.finish == "tool_call":
            yield self._line({"tool_calls": [{"function": {"name": "bash", "arguments": _ARGUMENTS}}]})
        counts = {"prompt_eval_count": reply.input_tokens, "eval_count": reply.output_tokens}
        yield self._line(
            {}, done=True, done_reason="length" if reply.finish == "length" else "stop", **counts
        )

    def error(self, status, message):
        return {"error": message}

    def _line(self, message, **more):
        message = {"role": "assistant", "content": "", **message}
        return self.frame(
            {"model": "mock", "created_at": "2025-01-01T00:00:00Z", "message": message, "done": False, **more}
        )
