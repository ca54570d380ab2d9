"""One request to the model, with its count and its cost."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing

from msgspec.structs import replace

from greenroom.core.agent.run_context import RunContext
from greenroom.core.events import ModelRetry
from greenroom.core.models.model import Completion, Delta, Message, ModelError, ModelRequest
from greenroom.core.models.scripted import ScriptedModel
from greenroom.core.models.surrogates import SurrogateJoiner
from greenroom.core.session.session import Slot


def make_request(scene: RunContext, messages: list[Message]) -> ModelRequest:
    return ModelRequest(messages, scene.agent.request_settings(), _replies(scene).get(scene.session) or 0)


async def ask(
    scene: RunContext, request: ModelRequest, hear: Callable[[Delta | ModelRetry], None]
) -> Completion:
    completion = None
    model = scene.agent.current_model()
    request = replace(request, needs_cost=scene.progress.max_cost is not None)
    joiners: defaultdict[bool, SurrogateJoiner] = defaultdict(SurrogateJoiner)  # By `Delta.reasoning`.
    async with aclosing(model.stream(request)) as pieces:
        async for piece in pieces:
            if isinstance(piece, Completion):
                completion = piece
            elif isinstance(piece, ModelRetry):
                joiners.clear()
                hear(piece)
                scene.session.emit(piece)
            elif text := joiners[piece.reasoning].feed(piece.text):
                hear(Delta(text, piece.reasoning))
    if completion is None:
        raise ModelError(f"The reply of {model.name} ended without a Completion.")
    for reasoning, joiner in joiners.items():
        if joiner.held:
            hear(Delta(joiner.held, reasoning))
    if request.needs_cost and completion.usage.cost is None and not isinstance(model, ScriptedModel):
        scene.progress.unpriced = model.name
    _replies(scene).set(scene.session, request.replies_used + 1)
    scene.session.spend(completion.usage)
    return completion


def _replies(scene: RunContext) -> Slot[int]:
    """Agents that share a model share its count."""
    model = scene.agent.current_model()
    first = next(lineage[-1] for lineage in scene.lineage[0].lineages() if lineage[-1].model is model)
    return Slot(f"replies of {model.name} to {first.name}", int)
