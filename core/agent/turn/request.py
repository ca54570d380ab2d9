"""Sends one request to the model, and records its cost and the count of replies."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing

from msgspec.structs import replace

from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.turn.reply import without_reasoning
from greenroom.core.events import ModelRetry, Usage
from greenroom.core.models.model import Completion, Delta, Message, Model, ModelError, ModelRequest
from greenroom.core.models.scripted import ScriptedModel
from greenroom.core.models.surrogates import SurrogateJoiner
from greenroom.core.session.session import Slot
from greenroom.core.text.strings import printable


def make_request(run: RunContext, messages: list[Message]) -> ModelRequest:
    replies_used = _reply_count(run).get(run.session) or 0
    return ModelRequest(messages, run.agent.request_settings(), replies_used)


async def stream_reply(
    run: RunContext, model: Model, request: ModelRequest, on_piece: Callable[[Delta | ModelRetry], None]
) -> Completion:
    """Send the request, and hand each piece of the reply to `on_piece` as it arrives."""
    completion = None
    request = replace(request, needs_cost=run.progress.max_cost is not None)
    joiners: defaultdict[Delta, SurrogateJoiner] = defaultdict(SurrogateJoiner)  # One for each kind of piece.
    async with aclosing(model.stream(request)) as pieces:
        async for piece in pieces:
            if isinstance(piece, Completion):
                completion = piece
            elif isinstance(piece, ModelRetry):
                joiners.clear()
                on_piece(piece)
                run.session.emit(piece)
            else:
                text = joiners[replace(piece, text="")].feed(piece.text)
                if text:
                    on_piece(replace(piece, text=text))
    if completion is None:
        raise ModelError(f"The reply of {model.name} ended without a Completion.")
    for kind, joiner in joiners.items():
        if joiner.held:
            on_piece(replace(kind, text=joiner.held))
    if request.needs_cost and completion.usage.cost is None and not isinstance(model, ScriptedModel):
        run.progress.unpriced = model.name
    _reply_count(run).set(run.session, request.replies_used + 1)
    run.session.spend(completion.usage)
    return completion


async def ask_once(run: RunContext, instructions: str, question: str) -> tuple[str, Usage]:
    """The model's answer to one question, asked outside the conversation and with no tools."""
    pieces: list[str] = []

    def on_piece(piece: Delta | ModelRetry) -> None:
        if isinstance(piece, ModelRetry):
            pieces.clear()
        elif not piece.reasoning:
            pieces.append(piece.text)

    request = make_request(run, [Message("system", instructions), Message("user", question)])
    completion = await stream_reply(run, run.agent.current_model(), request, on_piece)
    return without_reasoning(printable("".join(pieces))), completion.usage


def _reply_count(run: RunContext) -> Slot[int]:
    """How many replies the model has given in this session. Agents that share a model share its count."""
    model = run.agent.current_model()
    first = next(lineage[-1] for lineage in run.lineage[0].lineages() if lineage[-1].model is model)
    return Slot(f"replies of {model.name} to {first.name}", int)
