"""A provider on loopback that makes native calls, signs its reasoning, and refuses what the real one refuses.

    with StrictServer("anthropic") as server:
        heard = await server.ask(messages, Turn("I will look.", calls=[python("1 + 1")]))
        server.seen

`seen` is the last request as the model would see it, the same for every format: pairs of a kind (`system`, `user`,
`assistant`, `reasoning`, `call`, `result` or `picture`) and its content.
"""

import json

from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Message, ModelRequest
from greenroom.core.models.script_calls import with_script
from tests.support.provider import Fault, Provider
from tests.support.provider_client import KEY, hear
from tests.support.strict.claude_wires import Anthropic, Bedrock
from tests.support.strict.common import Refused, Turn
from tests.support.strict.openai_wires import Chat, DeepSeek, Mistral, OpenRouter, Responses
from tests.support.strict.whole_call_wires import Gemini, Ollama

SERVERS = {
    "chat": (Chat, "openai/gpt-5.5", "/v1"),
    "responses": (Responses, "openai/responses/gpt-5.5", "/v1"),
    "anthropic": (Anthropic, "anthropic/claude-sonnet-4-5", ""),
    "bedrock": (Bedrock, "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", ""),
    "gemini": (Gemini, "gemini/gemini-pro-latest", ""),
    "ollama": (Ollama, "ollama_chat/mock", ""),
    "deepseek": (DeepSeek, "deepseek/deepseek-v4-pro", "/v1"),
    "mistral": (Mistral, "mistral/mistral-medium-latest", "/v1"),
    "openrouter": (OpenRouter, "openrouter/anthropic/claude-sonnet-4.5", "/v1"),
}
FORMATS = ["chat", "responses", "anthropic", "bedrock", "gemini", "ollama"]
OPENING = [Message("system", "Be brief."), Message("user", "Hello")]
SEEN_OPENING = [("system", "Be brief."), ("user", "Hello")]
_ENDPOINTS = ("/completions", "/responses", "/messages", "/converse-stream", "GenerateContent", "/api/chat")


def python(code):
    return "python", json.dumps({"code": code})


def called(prose, code, state=None):
    return Message("assistant", with_script(prose, code), native=True, provider_state=state)


def result(text, *pictures):
    return Message("user", text, pictures, native=True)


def stored(heard):
    """The message that a reply becomes, once its state has been through a session's store."""
    state = json.loads(json.dumps(heard.completion.provider_state))
    if heard.completion.scripts:
        return called(heard.text, "\n".join(heard.completion.scripts), state)
    return Message("assistant", heard.text, provider_state=state)


class StrictServer(Provider):
    def __init__(self, kind, model=None):
        wire, usual_model, path = SERVERS[kind]
        self.wire = wire()
        super().__init__(then=self._answer, wires=self._wire_for)
        self.model = LiteLLMModel(
            model or usual_model, api_base=self.origin + path, api_key=KEY, max_retries=0
        )
        self.seen = []
        self.refusals = []
        self.objection = lambda seen: None
        """Gives a `Fault` for a request that this server refuses, though its format allows it."""
        self.turns = []
        """The next replies. After them, each is a plain answer."""

    async def ask(self, messages, turn=None, *, offers_tool=True, **settings):
        self.turns = [turn] if turn else []
        return await hear(self.model, ModelRequest(messages, settings, offers_tool=offers_tool))

    @property
    def body(self):
        return self.requests[-1].body

    def _wire_for(self, path):
        return self.wire if path.partition("?")[0].endswith(_ENDPOINTS) else None

    def _answer(self, request):
        try:
            self.seen = list(self.wire.read(request.body))
            fault = self.objection(self.seen)
        except Refused as refusal:
            fault = Fault(400, str(refusal))
        if fault:
            self.refusals.append(fault.message)
            return fault
        return self.turns.pop(0) if self.turns else Turn("Done.")
