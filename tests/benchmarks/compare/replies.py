"""The scripted model: it has any subject run the same commands, and answers each in one write."""

import itertools
import json
from collections import deque

from tests.support.provider import Fault, Reply
from tests.support.provider_wires import OpenAI, OpenAIResponses

_numbers = itertools.count(1)


class Script:
    """A provider's `then`. Each turn runs the next command, and when none is left the run ends."""

    def __init__(self, subject):
        self._subject = subject
        self._commands = deque()
        self.turns = []
        """The requests of the present run."""
        self.ending = ""

    def plan(self, commands=()):
        self._commands, self.turns, self.ending = deque(commands), [], f"Finished{next(_numbers)}x"

    def __call__(self, request):
        subject = self._subject
        if subject.signature not in request.raw:
            return _response(request, "A title")
        self.turns.append(request)
        text, command = self.ending, subject.last_command
        if self._commands:
            text, command = "I will run a command.", self._commands.popleft()
        if command and subject.script:
            return _response(request, f"{text}\n\n{subject.script.format(command=command)}")
        call = command and {"name": subject.tool, "arguments": json.dumps({"command": command})}
        return _response(request, text, call)


def _response(request, text, call=None):
    # Parsing a long request would count against the subject.
    streams = b'"stream":true' in request.raw or b'"stream": true' in request.raw
    wire = _Responses() if request.path.endswith("/responses") else _Chat()
    if not streams:
        return Fault(200, body=json.dumps(wire.whole(text, call)))
    return Fault(200, body="".join(wire.frames(text, call)), headers={"Content-Type": wire.content_type})


class _Chat(OpenAI):
    def frames(self, text, call):
        reply = Reply(text, finish="tool_calls" if call else "stop", piece=len(text))
        yield from self.content(reply)
        if call:
            yield self._delta({"tool_calls": self._calls(call)})
        yield from self.ending(reply)

    def whole(self, text, call):
        message = {"role": "assistant", "content": text, "tool_calls": self._calls(call) if call else None}
        return {
            "id": f"chatcmpl-{next(_numbers)}",
            "object": "chat.completion",
            "created": 1,
            "model": "mock",
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }

    def _calls(self, call):
        return [{"index": 0, "id": f"call_{next(_numbers)}", "type": "function", "function": call}]


class _Responses(OpenAIResponses):
    def frames(self, text, call):
        response = self.whole(text, call)
        message, *calls = response["output"]
        yield self._event("created", response={**response, "status": "in_progress", "output": []})
        yield self._event("output_item.added", output_index=0, item={**message, "content": []})
        yield self._event(
            "output_text.delta", delta=text, item_id=message["id"], output_index=0, content_index=0
        )
        for item in calls:
            yield self._event("output_item.added", output_index=1, item={**item, "arguments": ""})
            place = {"item_id": item["id"], "output_index": 1}
            yield self._event("function_call_arguments.delta", delta=item["arguments"], **place)
        yield self._event("completed", response=response)

    def whole(self, text, call):
        number = next(_numbers)
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}]
        if call:
            output.append(
                {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", **call}
            )
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return self._response("completed", id=f"resp_{number}", output=output, usage=usage)
