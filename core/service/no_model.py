"""The model of a session that has none."""

from collections.abc import AsyncGenerator

from greenroom.core.models.model import Completion, ModelError, ModelRequest

NO_MODEL = (
    "No model is set. Name one with --model, put a provider's key in the environment (such as "
    "ANTHROPIC_API_KEY), or run `greenroom` to connect one. `greenroom demo` needs none."
)


class NoModel:
    """A model that refuses every request. With it, undo and the user's own commands still work."""

    name = "no model"

    def __init__(self, why: str = NO_MODEL) -> None:
        self._why = why

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion, None]:
        raise ModelError(self._why)
        yield
