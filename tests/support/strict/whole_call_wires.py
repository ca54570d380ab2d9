"""Gemini's and Ollama's formats, after the types of `google-genai` and `ollama`. Both send each call whole."""

import base64
import json

from tests.support import provider_wires
from tests.support.strict.common import picture, require, seal

_NO_SIGNATURE = base64.b64encode(b"skip_thought_signature_validator").decode()
"""What Google says to send with a call that Gemini did not make."""


def _either(fields, camel, snake):
    return fields.get(camel) or fields.get(snake)


class Gemini(provider_wires.Gemini):
    def content(self, turn):
        for piece in turn.pieces(turn.reasoning):
            yield self._candidate({"text": piece, "thought": True})
        for piece in turn.pieces(turn.text):
            yield self._candidate({"text": piece})
        # The signature is on the first call, or else on an empty last part.
        signature = {"thoughtSignature": seal(turn.reasoning)} if turn.reasoning else {}
        for number, (name, arguments) in enumerate(turn.calls):
            call = {"id": f"given{number:04}", "name": name, "args": json.loads(arguments)}
            yield self._candidate({"functionCall": call, **signature})
            signature = {}
        reason = {"stop": "STOP", "length": "MAX_TOKENS"}.get(turn.finish, turn.finish)
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        yield self._candidate({"text": "", **signature}, {"finishReason": reason}, usageMetadata=usage)

    def ending(self, turn):
        return ()

    def read(self, body):
        yield "system", _either(body, "systemInstruction", "system_instruction")["parts"][0]["text"]
        unanswered = []
        for content in body["contents"]:
            require(content["parts"], "contents.parts must not be empty.")
            calls, responses, seen = [], [], []
            for part in content["parts"]:
                signature = part.get("thoughtSignature")
                if signature and signature != _NO_SIGNATURE:
                    yield "reasoning", signature
                if call := _either(part, "functionCall", "function_call"):
                    require(
                        signature or calls,
                        "Function call is missing a thought_signature in functionCall parts.",
                    )
                    calls.append((call["name"], call.get("id")))
                    seen.append(("call", call["args"]["code"]))
                elif response := _either(part, "functionResponse", "function_response"):
                    responses.append((response["name"], response.get("id")))
                    seen += [("result", value) for value in response["response"].values()]
                elif data := _either(part, "inlineData", "inline_data"):
                    seen.append(picture(data["data"]))
                else:
                    require(
                        part.get("text"), "Unable to submit request because it must have a text parameter."
                    )
                    seen.append(("assistant" if content["role"] == "model" else "user", part["text"]))
            require(responses == unanswered, "Each function call part needs its function response part.")
            unanswered = calls
            yield from seen


class Ollama(provider_wires.Ollama):
    def content(self, turn):
        yield from super().content(turn)
        for name, arguments in turn.calls:
            yield self._line(
                {"tool_calls": [{"function": {"name": name, "arguments": json.loads(arguments)}}]}
            )

    def read(self, body):
        for message in body["messages"]:
            require(isinstance(message.get("content", ""), str), "json: cannot unmarshal array into a string")
            if thinking := message.get("thinking"):
                yield "reasoning", seal(thinking)
            if message.get("content"):
                yield message["role"].replace("tool", "result"), message["content"]
            for image in message.get("images") or ():
                require(not image.startswith("data:"), "illegal base64 data at input byte 4")
                yield picture(image)
            for call in message.get("tool_calls") or ():
                yield "call", call["function"]["arguments"]["code"]
