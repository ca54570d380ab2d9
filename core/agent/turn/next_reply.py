"""Gets the model's next reply, streaming it into the log."""

from itertools import count

from greenroom.core.agent.config.hooks import ModelCall
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.turn import prompt
from greenroom.core.agent.turn.compaction import Compactor
from greenroom.core.agent.turn.reply import Reply, ReplyReader, read_reply
from greenroom.core.agent.turn.request import make_request, stream_reply
from greenroom.core.events import ModelRetry, ReplyChunk, ReplyFinished, TurnStarted
from greenroom.core.models.model import Completion, ContextOverflow, Delta, Message
from greenroom.core.text.strings import printable

_UNFINISHED = {
    "length": "Your reply was cut off at the output limit. Write less in one reply.",
    "tool_call": 'You made a native tool call, which does not exist here. Use call_tool("name", {...}) in a script.',
}


class ReplyFetcher:
    """Asks one agent's model for each reply, and compacts the conversation when it does not fit."""

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._fixed_prompt = prompt.front(run)
        self._compactor = Compactor(run)
        self._conversation = self._compactor.conversation
        self._reader = ReplyReader()

    async def next_reply(self) -> tuple[Reply, ReplyFinished]:
        """Start a turn and get its reply. The caller logs the event, together with what follows from it."""
        run = self._run
        turn = 1
        if last := run.session.latest(TurnStarted):
            turn = last.turn + 1
        run.session.record(TurnStarted(turn))
        self._conversation.refresh()
        system = self._fixed_prompt + await prompt.instructions(run)
        await self._compactor.make_room(len(system))
        for attempt in count():
            try:
                reply, completion = await self._reply(system)
                break
            except ContextOverflow:
                if not await self._compactor.shrink(attempt):
                    raise
        if reply.script is None and completion.finish != "stop":
            reply = reply._replace(problem=_UNFINISHED[completion.finish])
        return reply, ReplyFinished(
            turn, reply.text, reply.prose, completion.usage, completion.window, completion.finish
        )

    async def _reply(self, system: str) -> tuple[Reply, Completion]:
        run = self._run
        request = make_request(run, [Message("system", printable(system)), *self._conversation.messages()])
        call = ModelCall(run.agent.name, request, run.tool_context())
        if await run.hooks.run_until_result("before_model", call):
            reply = read_reply(printable(call.result))
            completion = Completion()
        else:
            self._reader = ReplyReader()
            completion = await stream_reply(run, call.request, self._on_piece)
            self._compactor.measure(call.request, completion)
            chunks, reply = self._reader.finish()
            self._show(chunks)
        call.result = reply.text
        await run.hooks.run_all("after_model", call)
        if call.result != reply.text:
            reply = read_reply(printable(call.result))
        return reply, completion

    def _on_piece(self, piece: Delta | ModelRetry) -> None:
        if isinstance(piece, ModelRetry):
            self._reader = ReplyReader()
        elif piece.reasoning:
            self._show([ReplyChunk("reasoning", printable(piece.text))])
        else:
            self._show(self._reader.feed(printable(piece.text)))

    def _show(self, chunks: list[ReplyChunk]) -> None:
        for chunk in chunks:
            self._run.session.emit(chunk)
