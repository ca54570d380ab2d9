"""Runs one script to its end: from its start, from a dump of the interpreter, or by replaying its journal."""

import asyncio
import hashlib
import time
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from greenroom.core.agent.config.cut_texts import OVERRUN, CutTexts
from greenroom.core.agent.run_context import RunContext, Suspended
from greenroom.core.agent.script.arguments import TrueArguments
from greenroom.core.agent.script.barrier import ApprovalBarrier, EffectsRefused
from greenroom.core.agent.script.binding import bind
from greenroom.core.agent.script.calls import TOOL_RESULT, CallPipeline
from greenroom.core.agent.script.checkpoint import Checkpoint, ScriptPosition
from greenroom.core.agent.script.journal import Journal, ReplayDiverged
from greenroom.core.agent.script.rendering import render
from greenroom.core.agent.script.result import (
    VARIABLES_RESTORED,
    ScriptResult,
    observation,
    parse_result,
    retry_offer,
)
from greenroom.core.approval import Answer, Ask, Decision
from greenroom.core.events import (
    CallFinished,
    CallProgress,
    Entry,
    Notice,
    ScriptFinished,
    ScriptOutput,
    ScriptStarted,
)
from greenroom.core.runtime.printed import Printed
from greenroom.core.runtime.runtime import (
    Call,
    Completed,
    Interpreter,
    InterpreterLost,
    Raised,
    Step,
    UnreadableState,
    Variables,
)
from greenroom.core.session.session import PENDING, Session
from greenroom.core.text.strings import both_ends, cut_mark
from greenroom.core.text.terminal_output import plain_text
from greenroom.core.tools.calling import failure

_MOST_ATTEMPTS = 3
_PAUSE_BEFORE_REPLAY = 0.1
"""What killed a worker may have killed idle ones too. The pool passes those over once they have exited."""
_MOST_LOGGED_OUTPUT = 1 << 20


def unfinished_script(session: Session) -> Entry | None:
    """The `ScriptStarted` entry of a script that is running, suspended or interrupted."""
    last = session.entries(ScriptStarted, ScriptFinished, last=1)
    if last and isinstance(last[0].event, ScriptStarted):
        return last[0]
    return None


class ScriptRunner:
    """Drives the interpreter through the script of one `ScriptStarted` entry, and answers its calls."""

    def __init__(self, run: RunContext, entry: Entry) -> None:
        assert isinstance(entry.event, ScriptStarted)
        self._run = run
        self._seq = entry.seq
        self._started = entry.event
        self.code = entry.event.code
        self._runtime = run.agent.runtime
        self._limit = run.agent.max_observation_chars
        self._checkpoint = Checkpoint(run.session)
        self._true_arguments = TrueArguments(run.session, run.tools.mask)
        self._began = time.monotonic()
        self._variables_note = f"{VARIABLES_RESTORED}."
        """What the model is told of its variables if the script is abandoned."""
        self._load_journal()

    async def answer(self, answer: Answer) -> None:
        """Log the answer to what the suspended script waits for."""
        if isinstance(answer, Decision):
            await self._barrier.decide(answer)
        else:
            await self._calls.deliver(answer)

    async def reconcile_files(self) -> None:
        await self._calls.reconcile_files()

    async def run(self, *, fresh: bool) -> tuple[ScriptResult, ScriptFinished]:
        """Return the result and the event that the caller must record, or raise `Suspended`.

        `fresh` says that the script has never run.
        """
        position = self._checkpoint.position
        if position and position.ending:
            self._printed = position.printed
            result = position.ending
        else:
            try:
                result = await self._execute(fresh)
            except ReplayDiverged as why:
                self._journal.record(Notice(f"A script could not be resumed: {why}.", "warning"))
                return await self.abandon(f"it could not be resumed, since {why}", crashed=True)
            position = ScriptPosition(self._printed, ending=result, journal=self._journal.snapshot())
            self._checkpoint.save_position(position)
        return self._close(await self._settle(result))

    async def abandon(self, reason: str, *, crashed: bool) -> tuple[ScriptResult, ScriptFinished]:
        """End the script where it stands, and say what it did and what was lost."""
        record = self._journal.current
        latest_output = ""
        if record.running and not record.finished:
            latest_output = self._latest_output(record.running.call_id)
        PENDING.set(self._run.session, None)
        await self._calls.cut_off(reason, crashed=crashed)
        self._barrier.discard()
        if not self._printed.length:
            for _, _, event in self._run.session.entries(ScriptOutput, after=self._seq):
                assert isinstance(event, ScriptOutput)
                self._printed.add(event.text)
        line = None
        where = ""
        if record.started and record.started.line:
            line = record.started.line
            where = f" at or after line {line}"
        note = self._variables_note
        position = self._checkpoint.position
        if position and position.ending:
            note = ""  # The code ran to its end, so its variables are kept.
        error = f"The script was stopped{where}: {reason}.{latest_output}"
        return self._close(ScriptResult("cancelled", error=error, line=line, note=note))

    def _load_journal(self) -> None:
        snapshot = None
        if position := self._checkpoint.position:
            snapshot = position.journal
        self._journal = Journal(self._run, self._seq, snapshot=snapshot)
        self._barrier = ApprovalBarrier(self._run, self._journal, self.code)
        self._calls = CallPipeline(self._run, self._journal, self._barrier)
        self._printed = Printed(self._limit)

    async def _execute(self, fresh: bool) -> ScriptResult:
        """Run the code to its end. If the interpreter dies, replay the script in another."""
        if tagged := TOOL_RESULT.get(self._run.session):
            return self._ended_by_tool(tagged)
        for _ in range(_MOST_ATTEMPTS):
            if not fresh and not self._runtime.capabilities.suspension:
                raise ReplayDiverged("its runtime cannot replay a script")
            try:
                async with self._runtime.open(self._journal) as interpreter:
                    step = await self._start_or_load(interpreter)
                    result, variables = await self._drive(interpreter, step)
            except InterpreterLost as lost:
                why = lost
                fresh = False
                self._load_journal()
                await asyncio.sleep(_PAUSE_BEFORE_REPLAY)
            else:
                if variables:  # Only now, since a cancel may come while the interpreter closes.
                    self._checkpoint.save_variables(variables)
                return result
        raise ReplayDiverged(f"the interpreter kept failing ({why})")

    async def _start_or_load(self, interpreter: Interpreter) -> Step:
        if position := self._checkpoint.position:
            try:
                dump = self._checkpoint.script_dump
                if dump is None:
                    raise InterpreterLost("its dump is missing")
                step = await interpreter.load(self.code, dump)
            except InterpreterLost:
                self._checkpoint.clear_position()  # The journal can still replay it from the start.
                raise
            self._journal.skip(position.calls, position.reads)
            self._printed = position.printed
            return step
        try:
            return await interpreter.start(self.code, self._checkpoint.variables_dump)
        except UnreadableState as error:
            self._checkpoint.clear_variables()
            self._variables_note = "All of them are lost."
            raise ReplayDiverged(f"the saved variables cannot be loaded ({error})") from error

    async def _drive(self, interpreter: Interpreter, step: Step) -> tuple[ScriptResult, Variables | None]:
        """Answer the script's calls until it ends. Returns its result, and the variables to keep."""
        while isinstance(step, Call):
            self._log_output(step.output)
            try:
                name, arguments = bind(step, self._run.tools.by_name)
            except (NameError, TypeError, ValueError) as correction:
                step = await interpreter.resume(None, failure(correction))
                continue
            finished = await self._answer_call(interpreter, name, arguments, step.line)
            if self._calls.ends_script:
                return self._ended_by_tool(TOOL_RESULT.get(self._run.session)), None
            self._journal.calls += 1
            step = await interpreter.resume(finished.result, finished.error)
        self._log_output(step.output)
        if self._journal.replaying:
            raise ReplayDiverged("on replay, it ended before the call that it had reached")
        variables, note = await self._variables_to_keep(interpreter, step)
        return replace(self._result_of(step), note=note or self._advice(step)), variables

    async def _answer_call(
        self, interpreter: Interpreter, name: str, arguments: dict[str, Any], line: int | None
    ) -> CallFinished:
        """Take the call's outcome from the journal if it is there, and otherwise make the call."""
        fingerprint = hashlib.blake2b(msgspec.json.encode((name, arguments)), digest_size=8).hexdigest()
        record = self._journal.replay_call(fingerprint)
        if record and record.finished:
            return record.finished
        if self._needs_dump_before(name):
            await self._dump(interpreter)
        try:
            if record:
                return await self._calls.resume(record)
            return await self._calls.start(name, arguments, line, fingerprint)
        except Suspended:
            with suppress(InterpreterLost):  # Without a dump, the journal brings it back.
                await self._dump(interpreter)
            raise

    def _needs_dump_before(self, name: str) -> bool:
        """Whether a replay could not get to this call, because the script has used a mounted folder."""
        if not self._runtime.capabilities.suspension:
            return False
        if self._journal.unrecorded_write:
            return True
        tool = self._run.tools.by_name.get(name)
        return self._journal.unrecorded_read and tool is not None and tool.effects == "outside"

    async def _dump(self, interpreter: Interpreter) -> None:
        dump = await interpreter.dump()
        journal = self._journal
        position = ScriptPosition(self._printed, journal.calls, journal.reads, journal=journal.snapshot())
        self._checkpoint.save_position(position, dump)
        journal.unrecorded_read = False
        journal.unrecorded_write = False

    async def _variables_to_keep(
        self, interpreter: Interpreter, step: Completed | Raised
    ) -> tuple[Variables | None, str]:
        """The variables to keep, or what to tell the model of their loss."""
        if not self._runtime.capabilities.persistent_variables:
            return None, ""
        if isinstance(step, Raised) and step.outgrown:
            self._checkpoint.clear_variables()
            return None, "The variables held the old limit, so all are cleared. Try again without them."
        if isinstance(step, Raised) and step.limit:
            return None, f"{VARIABLES_RESTORED}."
        try:
            return await interpreter.variables(), ""
        except InterpreterLost as why:
            return None, f"{VARIABLES_RESTORED}, because {why}."

    def _advice(self, step: Completed | Raised) -> str:
        if isinstance(step, Raised):
            return self._run.tools.advice(step.error)
        # Small models write the mended code as their script, and believe that they have changed the file.
        editing = [tool.name for tool in self._run.tools.by_name.values() if tool.effects == "staged"]
        did_nothing = step.value is None and not self._journal.calls and not self._printed.length
        if did_nothing and editing:
            return f"The script called no tool. Only these change a file: {', '.join(editing)}."
        return ""

    def _ended_by_tool(self, tagged: object) -> ScriptResult:
        return replace(self._result_of(Completed(value=tagged)), note=f"{VARIABLES_RESTORED}.")

    def _result_of(self, step: Completed | Raised) -> ScriptResult:
        if isinstance(step, Raised):
            return ScriptResult("error", error=step.error, line=step.line, raised=True)
        return parse_result(step.value, [agent.name for agent in self._run.targets])

    async def _settle(self, result: ScriptResult) -> ScriptResult:
        """Write or discard the edits that are still staged when the script ends."""
        record = self._journal.open_record()
        refusal = self._journal.summary.refusal
        refused_earlier = refusal and not record.reached_barrier
        if result.status == "error" or refused_earlier:
            self._barrier.discard()
            if refusal and refusal not in result.error:
                result = replace(result, note=f"{result.note} {refusal}".strip())
            if result.status == "error":
                return result
            return replace(result, status="observation")
        if result.status == "observation" and not record.reached_barrier and self._barrier.awaits_revision():
            return result
        try:
            await self._barrier.cross(record, Ask(), settle=True)
        except EffectsRefused as error:
            return ScriptResult("error", error=str(error), note=result.note)
        if self._journal.summary.left_out or self._journal.summary.review:
            return replace(result, status="observation")  # The script was written without knowing of that.
        return result

    def _log_output(self, text: str) -> None:
        """Log what the script printed. A replay prints the same again, so only what the log lacks is new."""
        printed_before = self._printed.length
        self._printed.add(text)
        start = max(0, self._journal.logged_output - printed_before)
        end = max(0, _MOST_LOGGED_OUTPUT - printed_before)
        new = text[start:end]
        if new:
            self._journal.record(ScriptOutput(new))

    def _all_printed(self) -> str:
        """What the script printed. Of a flood, it is the start that the log holds, and the end."""
        printed = self._printed
        if printed.length <= printed.limit:
            return str(printed)
        self._run.session.record()  # Logs the output that is still held back.
        events = [entry.event for entry in self._run.session.entries(ScriptOutput, after=self._seq)]
        logged = "".join(event.text for event in events if isinstance(event, ScriptOutput))
        missing = printed.length - len(logged)
        if missing <= len(printed.tail):
            return logged + printed.tail[len(printed.tail) - missing :]
        return f"{logged}\n{cut_mark(missing - len(printed.tail))}\n{printed.tail}"

    def _latest_output(self, call_id: str) -> str:
        self._run.session.record()  # Logs the progress that is still held back.
        chunks = [entry.event for entry in self._run.session.entries(CallProgress, after=self._seq, last=200)]
        text = "".join(
            chunk.text for chunk in chunks if isinstance(chunk, CallProgress) and chunk.call_id == call_id
        )
        if not text:
            return ""
        # A tool may have reported a secret in pieces, or in colour.
        latest = self._run.tools.mask(plain_text(text))[-self._limit // 2 :]
        return f" The call's latest output:\n{latest}"

    def _close(self, result: ScriptResult) -> tuple[ScriptResult, ScriptFinished]:
        """Clear what was stored for the script's recovery, and make the event that ends it."""
        self._checkpoint.clear_position()
        TOOL_RESULT.set(self._run.session, None)
        self._true_arguments.clear()
        summary = self._journal.summary
        # A retry would make its edits twice, or against the user's will.
        if summary.applied or summary.refusal or summary.left_out:
            self._run.progress.failed_script = ""
        elif result.raised:
            self._run.progress.failed_script = self.code
            offer = retry_offer(self.code, made_calls=summary.made_calls)
            result = replace(result, note=f"{result.note} {offer}".strip())
        value = result.value
        rendered = render(value)
        if len(rendered) > self._limit * OVERRUN:
            value = both_ends(rendered, self._limit)
        cut = partial(CutTexts(self._run.session.vault).cut, limit=self._limit)
        held = self._run.tools.held()
        result = replace(result, note="\n".join(filter(None, [result.note, *summary.review])))
        effects = summary.worded(held)
        return result, ScriptFinished(
            turn=self._started.turn,
            status=result.status,
            value=value,
            error=both_ends(result.error, self._limit),
            line=result.line,
            observation=observation(result, self._all_printed(), effects, cut),
            effects=effects,
            declined=summary.refusal if summary.is_declined(result.error) else "",
            held=held,
            variables=self._checkpoint.variable_descriptions,
            duration=time.monotonic() - self._began,
            pictures=self._journal.pictures,
        )
