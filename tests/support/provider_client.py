"""Asking a model for one reply, as the loop would."""

from greenroom.core.events import ModelRetry
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Delta, Message, ModelRequest

KEY = "sk-test-0123456789abcdef"
MODELS = {
    "openai": "openai/gpt-5.5",
    "anthropic": "anthropic/claude-sonnet-4-6",
    "gemini": "gemini/gemini-pro-latest",
    "ollama": "ollama_chat/mock",
}
HELLO = ModelRequest([Message("system", "Be brief."), Message("user", "Hello")])


def model_for(provider, wire="openai", **options):
    address = provider.url if wire == "openai" else provider.origin
    return LiteLLMModel(MODELS[wire], **{"api_base": address, "api_key": KEY, "retry_wait": 0.001, **options})


class Heard:
    """What stands of a reply once its retries have voided what they void."""

    def __init__(self):
        self.text = self.reasoning = self.script = ""
        self.retries = []
        self.completion = None


async def hear(model, request=HELLO):
    heard = Heard()
    async for piece in model.stream(request):
        assert heard.completion is None
        if isinstance(piece, ModelRetry):
            heard.text = heard.reasoning = heard.script = ""
            heard.retries.append(piece)
        elif not isinstance(piece, Delta):
            heard.completion = piece
        elif piece.reasoning:
            heard.reasoning += piece.text
        elif piece.script:
            heard.script += piece.text
        else:
            heard.text += piece.text
    return heard
