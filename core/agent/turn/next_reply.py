"""Gets the model's next reply, streaming it into the log."""

from itertools import count

from msgspec.structs import replace

from greenroom.core.agent.config.hooks import ModelCall
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.checkpoint import Checkpoint
from greenroom.core.agent.turn import prompt
from greenroom.core.agent.turn.compaction import Compactor
from greenroom.core.agent.turn.intent import Expectation
from greenroom.core.agent.turn.native import ProviderStates, joined_script
from greenroom.core.agent.turn.reply import STRAY_CALL, Reply, ReplyReader, read_reply
from greenroom.core.agent.turn.request import make_request, stream_reply
from greenroom.core.events import ModelRetry, ModelTold, ReplyChunk, ReplyFinished, TurnStarted
from greenroom.core.models.model import Completion, ContextOverflow, Delta, Message, Model, ToolsRefused
from greenroom.core.models.script_calls import split_script
from greenroom.core.text.strings import printable

_CUT_OFF = "Your reply was cut off at the output limit. Write less in one reply."
_SEVERAL_CALLS = "Your calls could not be joined into one script. Make one call that does it all."
_NO_NATIVE_TOOLS = (
    'You made a native tool call, which does not exist here. Use call_tool("name", {...}) in a script.'
)


class ReplyFetcher:
    """Asks one agent's model for each reply, and compacts the conversation when it does not fit."""

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._compactor = Compactor(run)
        self._conversation = self._compactor.conversation
        self._reader = ReplyReader()
        self._expected = Expectation()
        self._prompts: dict[bool, str] = {}
        """The stable part of the system prompt, by whether it speaks of the native tool."""
        self._gets_fences: Model | None = None

    async def next_reply(self) -> tuple[Reply, ReplyFinished]:
        """Start a turn and get its reply. The caller logs the event, together with what follows from it."""
        run = self._run
        turn = 1
        if last := run.session.latest(TurnStarted):
            turn = last.turn + 1
        run.session.record(TurnStarted(turn))
        self._conversation.refresh()
        instructions = await prompt.instructions(run)
        await self._compactor.make_room(len(self._stable_prompt() + instructions))
        for attempt in count():
            try:
                reply, completion = await self._reply_in_either_format(turn, instructions)
                break
            except ContextOverflow:
                if not await self._compactor.shrink(attempt):
                    raise
        for warning in dict.fromkeys(run.new_warnings(completion.notices)):
            run.session.record(warning)
        if reply.problem == STRAY_CALL:  # Small models that cannot make a native call can write a fence.
            self._gets_fences = run.agent.current_model()
        if reply.script is None:
            reply = reply._replace(problem=self._why_unfinished(completion) or reply.problem)
        return reply, ReplyFinished(
            turn, reply.text, reply.prose, completion.usage, completion.window, completion.finish
        )

    def correction(self, problem: str) -> ModelTold:
        """What the model is told of a reply of which nothing could run."""
        how = "a call of the python tool" if self._offers_tool() else "one ```python block"
        return ModelTold(f"Nothing ran. {problem} Reply with {how}, or with your answer.", "reply")

    def _offers_tool(self) -> bool:
        agent = self._run.agent
        if agent.script_format != "auto":
            return agent.script_format == "tool"
        model = agent.current_model()
        return model is not self._gets_fences and bool(getattr(model, "takes_tools", False))

    def _stable_prompt(self) -> str:
        native = self._offers_tool()
        if native not in self._prompts:
            self._prompts[native] = prompt.stable_part(self._run, native=native)
        return self._prompts[native]

    async def _reply_in_either_format(self, turn: int, instructions: str) -> tuple[Reply, Completion]:
        model = self._run.agent.current_model()
        try:
            return await self._reply(turn, instructions)
        except ToolsRefused:
            if self._run.agent.script_format != "auto":
                raise
        self._gets_fences = model
        return await self._reply(turn, instructions)

    async def _reply(self, turn: int, instructions: str) -> tuple[Reply, Completion]:
        run = self._run
        native = self._offers_tool()
        model = run.agent.current_model()
        self._expected = Expectation(not native, Checkpoint(run.session).variable_descriptions)
        system = Message("system", printable(self._stable_prompt() + instructions))
        request = make_request(run, [system, *self._conversation.messages(model.name, native=native)])
        call = ModelCall(run.agent.name, replace(request, offers_tool=native), run.tool_context())
        if await run.hooks.run_until_result("before_model", call):
            reply = self._read_hooks_reply(call.result)
            completion = Completion()
        else:
            reply, completion = await self._ask(model, call)
        call.result = reply.text
        await run.hooks.run_all("after_model", call)
        state = completion.provider_state
        if call.result != reply.text:
            reply = self._read_hooks_reply(call.result, had_script=reply.script is not None)
            if completion.scripts:  # The hook may have put an answer in their place.
                completion = replace(completion, finish="stop", problem="")
            state = None
        if reply.script is None and completion.scripts:
            state = None  # It is that of calls which the conversation will not hold.
        ProviderStates(run.session).save(turn, model.name, state)
        return reply, completion

    async def _ask(self, model: Model, call: ModelCall) -> tuple[Reply, Completion]:
        self._reader = ReplyReader(self._expected)
        completion = await stream_reply(self._run, model, call.request, self._on_piece)
        self._compactor.measure(call.request, completion)
        chunks, reply = self._reader.finish()
        self._show(chunks)
        if not completion.scripts:
            return reply, completion
        script = joined_script([printable(code) for code in completion.scripts])
        if script is None:
            return Reply(reply.prose, reply.prose), replace(completion, problem=_SEVERAL_CALLS)
        return Reply.with_script(reply.prose, script), completion

    def _read_hooks_reply(self, text: str, *, had_script: bool = False) -> Reply:
        text = printable(text)
        if had_script and (parts := split_script(text)):
            return Reply.with_script(*parts)
        return read_reply(text, self._expected._replace(fenced=True, has_script=had_script))

    def _why_unfinished(self, completion: Completion) -> str:
        if completion.finish == "length":
            return _CUT_OFF
        if completion.problem:
            return printable(completion.problem)
        if completion.finish != "tool_call":
            return ""
        return _NO_NATIVE_TOOLS if self._expected.fenced else "Your tool call had no code in it."

    def _on_piece(self, piece: Delta | ModelRetry) -> None:
        if isinstance(piece, ModelRetry):
            self._reader = ReplyReader(self._expected)
        elif piece.reasoning:
            self._show([ReplyChunk("reasoning", printable(piece.text))])
        elif piece.script:
            self._show([ReplyChunk("script", printable(piece.text))])
        else:
            self._show(self._reader.feed(printable(piece.text)))

    def _show(self, chunks: list[ReplyChunk]) -> None:
        for chunk in chunks:
            self._run.session.emit(chunk)
