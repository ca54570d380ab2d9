"""Gets the model's next reply, streaming it into the log."""

from itertools import count

from greenroom.core.agent.config.hooks import ModelCall
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.turn import prompt
from greenroom.core.agent.turn.compaction import Compactor
from greenroom.core.agent.turn.conversation import Conversation
from greenroom.core.agent.turn.reply import Reply, ReplyReader, read_reply
from greenroom.core.agent.turn.request import ask, make_request
from greenroom.core.events import ModelRetry, ReplyChunk, ReplyFinished, TurnStarted
from greenroom.core.models.model import Completion, ContextOverflow, Delta, Message
from greenroom.core.text.strings import printable

_UNFINISHED = {
    "length": "Your reply was cut off at the output limit. Write less in one reply.",
    "tool_call": 'You made a native tool call, which does not exist here. Use call_tool("name", {...}) in a script.',
}


class Turns:
    def __init__(self, scene: RunContext) -> None:
        self._scene = scene
        self._front = prompt.front(scene)
        self._history = Conversation(scene.session, whole=scene.agent.include_contents == "session")
        self.compactor = Compactor(scene, self._history)
        self._reader = ReplyReader()

    async def take(self) -> tuple[Reply, ReplyFinished]:
        """The caller records the event, together with what follows from the reply."""
        scene = self._scene
        last = scene.session.latest(TurnStarted)
        turn = last.turn + 1 if last else 1
        scene.session.record(TurnStarted(turn))
        self._history.refresh()
        system = self._front + await prompt.instructions(scene)
        await self.compactor.make_room(len(system))
        for attempt in count():
            try:
                reply, completion = await self._reply(system)
                break
            except ContextOverflow:
                if not await self.compactor.shrink(attempt):
                    raise
        if reply.script is None and completion.finish != "stop":
            reply = reply._replace(problem=_UNFINISHED[completion.finish])
        return reply, ReplyFinished(
            turn, reply.text, reply.prose, completion.usage, completion.window, completion.finish
        )

    async def _reply(self, system: str) -> tuple[Reply, Completion]:
        scene = self._scene
        request = make_request(scene, [Message("system", printable(system)), *self._history.messages()])
        call = ModelCall(scene.agent.name, request, scene.context())
        if await scene.hooks.supply("before_model", call):
            reply, completion = read_reply(printable(call.result)), Completion()
        else:
            self._reader = ReplyReader()
            completion = await ask(scene, call.request, self._hear)
            self.compactor.measure(call.request, completion)
            chunks, reply = self._reader.finish()
            self._show(chunks)
        call.result = reply.text
        await scene.hooks.review("after_model", call)
        return (reply if call.result == reply.text else read_reply(printable(call.result))), completion

    def _hear(self, piece: Delta | ModelRetry) -> None:
        if isinstance(piece, ModelRetry):
            self._reader = ReplyReader()
        else:
            text = printable(piece.text)
            self._show([ReplyChunk("reasoning", text)] if piece.reasoning else self._reader.feed(text))

    def _show(self, chunks: list[ReplyChunk]) -> None:
        for chunk in chunks:
            self._scene.session.emit(chunk)
