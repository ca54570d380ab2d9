"""One request to the model, with its count and its cost."""

from collections.abc import Callable
from contextlib import aclosing

from greenroom.core.agent.scene import Scene
from greenroom.core.events import ModelRetry
from greenroom.core.models.model import Completion, Delta, Message, ModelError, ModelRequest
from greenroom.core.session.session import Slot


def make_request(scene: Scene, messages: list[Message]) -> ModelRequest:
    return ModelRequest(messages, scene.agent.request_settings(), _replies(scene).get(scene.session) or 0)


async def ask(scene: Scene, request: ModelRequest, hear: Callable[[Delta | ModelRetry], None]) -> Completion:
    completion = None
    model = scene.agent.current_model()
    async with aclosing(model.stream(request)) as pieces:
        async for piece in pieces:
            if isinstance(piece, Completion):
                completion = piece
            else:
                hear(piece)
                if isinstance(piece, ModelRetry):
                    scene.session.emit(piece)
    if completion is None:
        raise ModelError(f"The reply of {model.name} ended without a Completion.")
    _replies(scene).set(scene.session, request.replies_used + 1)
    scene.session.spend(completion.usage)
    return completion


def _replies(scene: Scene) -> Slot[int]:
    """Agents that share a model share its count."""
    model = scene.agent.current_model()
    first = next(lineage[-1] for lineage in scene.lineage[0].lineages() if lineage[-1].model is model)
    return Slot(f"replies of {model.name} to {first.name}", int)
