"""Drives the session's open script to its end: from the start, from a dump, or by replaying its journal."""

import asyncio
import hashlib
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from greenroom.core.agent.run_context import RunContext, Suspended
from greenroom.core.agent.script.barrier import Barrier, Refused
from greenroom.core.agent.script.binding import bind
from greenroom.core.agent.script.calls import TOOL_RESULT, Calls
from greenroom.core.agent.script.checkpoint import Checkpoint, Place
from greenroom.core.agent.script.journal import Diverged, Journal
from greenroom.core.agent.script.result import RESTORED, Ending, interpret, observation, render
from greenroom.core.approval import Answer, Ask, Decision
from greenroom.core.events import CallProgress, Entry, Notice, ScriptFinished, ScriptOutput, ScriptStarted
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
from greenroom.core.text.strings import both_ends
from greenroom.core.text.terminal_output import plain_text
from greenroom.core.tools.calling import failure

_REPLAYS = 3
_PAUSE_BEFORE_REPLAY = 0.1
"""What killed a worker may have killed idle ones too. The pool passes those over once they have exited."""
_LOGGED_OUTPUT = 1 << 20


def open_script(session: Session) -> Entry | None:
    last = session.entries(ScriptStarted, ScriptFinished, last=1)
    return last[0] if last and isinstance(last[0].event, ScriptStarted) else None


class ScriptRunner:
    def __init__(self, scene: RunContext, entry: Entry) -> None:
        assert isinstance(entry.event, ScriptStarted)
        self._scene = scene
        self._seq, self._started = entry.seq, entry.event
        self.code = entry.event.code
        self._runtime = scene.agent.runtime
        self._limit = scene.agent.max_observation_chars
        self._checkpoint = Checkpoint(scene.session)
        self._began = time.monotonic()
        self._if_stopped = f"{RESTORED}."
        self._reread()

    async def answer(self, answer: Answer) -> None:
        await (self._barrier.decide(answer) if isinstance(answer, Decision) else self._calls.deliver(answer))

    async def take_stock(self) -> None:
        await self._calls.take_stock()

    async def run(self, *, fresh: bool) -> tuple[Ending, ScriptFinished]:
        """Raises `Suspended`, or returns what the caller must record. `fresh` says that it has never run."""
        place = self._checkpoint.place
        if place and place.ending:
            self._printed, ending = place.printed, place.ending
        else:
            try:
                ending = await self._interpret(fresh)
            except Diverged as why:
                self._journal.record(Notice(f"A script could not be resumed: {why}.", "warning"))
                return await self.abandon(f"it could not be resumed, since {why}", crashed=True)
            self._checkpoint.keep_place(Place(self._printed, ending=ending))
        return self._finished(await self._settle(ending))

    async def abandon(self, reason: str, *, crashed: bool) -> tuple[Ending, ScriptFinished]:
        """End the script where it stands, and say what it did and what was lost."""
        record = self._journal.current
        so_far = self._output_of(record.running.call_id) if record.running and not record.finished else ""
        PENDING.set(self._scene.session, None)
        await self._calls.cut_off(reason, crashed=crashed)
        self._barrier.discard()
        place = self._checkpoint.place
        if not self._printed.length:
            for _, _, event in self._scene.session.entries(ScriptOutput, after=self._seq):
                self._printed.add(getattr(event, "text", ""))
        line = record.started.line if record.started else None
        error = f"The script was stopped{f' at or after line {line}' if line else ''}: {reason}.{so_far}"
        note = "" if place and place.ending else self._if_stopped
        return self._finished(Ending("cancelled", error=error, line=line, note=note))

    def _reread(self) -> None:
        self._journal = Journal(self._scene, self._seq)
        self._barrier = Barrier(self._scene, self._journal, self.code)
        self._calls = Calls(self._scene, self._journal, self._barrier)
        self._printed = Printed(self._limit)

    async def _interpret(self, fresh: bool) -> Ending:
        if tagged := TOOL_RESULT.get(self._scene.session):
            return self._ended_by_tool(tagged)
        for _ in range(_REPLAYS):
            if not fresh and not self._runtime.capabilities.suspension:
                raise Diverged("its runtime cannot replay a script")
            try:
                async with self._runtime.open(self._journal) as interpreter:
                    ending, variables = await self._drive(interpreter, await self._enter(interpreter))
            except InterpreterLost as lost:
                why, fresh = lost, False
                self._reread()
                await asyncio.sleep(_PAUSE_BEFORE_REPLAY)
            else:
                if variables:  # Only now, since a cancel may come while the interpreter closes.
                    self._checkpoint.keep_variables(variables)
                return ending
        raise Diverged(f"the interpreter kept failing ({why})")

    async def _enter(self, interpreter: Interpreter) -> Step:
        place, dump = self._checkpoint.place, self._checkpoint.dump
        if place and dump:
            try:
                step = await interpreter.load(self.code, dump)
            except InterpreterLost:
                self._checkpoint.keep_place(None)  # The journal can still replay it from the start.
                raise
            self._journal.skip(place.calls, place.reads)
            self._printed = place.printed
            return step
        try:
            return await interpreter.start(self.code, self._checkpoint.state)
        except UnreadableState as error:
            self._checkpoint.keep_variables(None)
            self._if_stopped = "All of them are lost."
            raise Diverged(f"the saved variables cannot be loaded ({error})") from error

    async def _drive(self, interpreter: Interpreter, step: Step) -> tuple[Ending, Variables | None]:
        while isinstance(step, Call):
            self._print(step.output)
            try:
                name, arguments = bind(step, self._scene.kit.tools)
            except (NameError, TypeError, ValueError) as correction:
                step = await interpreter.resume(None, failure(correction))
                continue
            fingerprint = hashlib.blake2b(msgspec.json.encode((name, arguments)), digest_size=8).hexdigest()
            record = self._journal.recall(fingerprint)
            if not (finished := record and record.finished):
                if self._outruns_journal(name):
                    await self._dump(interpreter)
                try:
                    finished = await (
                        self._calls.carry_on(record)
                        if record
                        else self._calls.start(name, arguments, step.line, fingerprint)
                    )
                except Suspended:
                    with suppress(InterpreterLost):  # Without a dump, the journal brings it back.
                        await self._dump(interpreter)
                    raise
                if self._calls.ends_script:
                    return self._ended_by_tool(TOOL_RESULT.get(self._scene.session)), None
            self._journal.calls += 1
            step = await interpreter.resume(finished.result, finished.error)
        self._print(step.output)
        if self._journal.replaying:
            raise Diverged("on replay, it ended before the call that it had reached")
        variables, note = await self._left_behind(interpreter, step)
        return replace(self._ending(step), note=note or self._advice(step)), variables

    def _outruns_journal(self, name: str) -> bool:
        """Whether a replay could not get to this call, because of what the script did to a mount."""
        tool, journal = self._scene.kit.tools.get(name), self._journal
        matters = journal.unrecorded_write or (journal.unrecorded_read and tool and tool.effects == "outside")
        return bool(matters) and self._runtime.capabilities.suspension

    async def _dump(self, interpreter: Interpreter) -> None:
        journal = self._journal
        self._checkpoint.keep_place(
            Place(self._printed, journal.calls, journal.reads), await interpreter.dump()
        )
        journal.unrecorded_read = journal.unrecorded_write = False

    async def _left_behind(
        self, interpreter: Interpreter, step: Completed | Raised
    ) -> tuple[Variables | None, str]:
        """The variables to keep, or what to tell the model of their loss."""
        if not self._runtime.capabilities.persistent_variables:
            return None, ""
        if isinstance(step, Raised) and step.outgrown:
            self._checkpoint.keep_variables(None)
            return None, "The variables held the old limit, so all are cleared. Try again without them."
        if isinstance(step, Raised) and step.limit:
            return None, f"{RESTORED}."
        try:
            return await interpreter.variables(), ""
        except InterpreterLost as why:
            return None, f"{RESTORED}, because {why}."

    def _advice(self, step: Completed | Raised) -> str:
        if isinstance(step, Raised):
            return self._scene.kit.advice(step.error)
        # Small models write the mended code as their script, and believe that they have changed the file.
        editing = [tool.name for tool in self._scene.kit.tools.values() if tool.effects == "staged"]
        idle = step.value is None and not self._journal.calls
        if not (idle and editing) or self._printed.length:
            return ""
        return f"The script called no tool. Only these change a file: {', '.join(editing)}."

    def _ended_by_tool(self, tagged: object) -> Ending:
        return replace(self._ending(Completed(value=tagged)), note=f"{RESTORED}.")

    def _ending(self, step: Completed | Raised) -> Ending:
        if isinstance(step, Raised):
            return Ending("error", error=step.error, line=step.line)
        return interpret(step.value, [agent.name for agent in self._scene.targets])

    async def _settle(self, ending: Ending) -> Ending:
        """The barrier at the script's end."""
        record, account = self._journal.at_end(), self._journal.account
        if ending.status == "error" or (account.refusal and not (record.request or record.applied)):
            self._barrier.discard()
            if account.refusal and account.refusal not in ending.error:
                ending = replace(ending, note=f"{ending.note} {account.refusal}".strip())
            return ending if ending.status == "error" else replace(ending, status="observation")
        try:
            await self._barrier.cross(record, Ask(), settle=True)
        except Refused as refusal:
            return Ending("error", error=str(refusal), note=ending.note)
        return ending

    def _print(self, text: str) -> None:
        """A replay prints the same again, so only what goes beyond the log is new."""
        before, logged = self._printed.length, self._journal.logged_output
        self._printed.add(text)
        if new := text[max(0, logged - before) : max(0, _LOGGED_OUTPUT - before)]:
            self._journal.record(ScriptOutput(new))

    def _output_of(self, call_id: str) -> str:
        self._scene.session.record()
        chunks = [
            entry.event for entry in self._scene.session.entries(CallProgress, after=self._seq, last=200)
        ]
        text = "".join(
            chunk.text for chunk in chunks if isinstance(chunk, CallProgress) and chunk.call_id == call_id
        )
        # A tool may have reported a secret in pieces, or in colour.
        latest = self._scene.kit.mask(plain_text(text))[-self._limit // 2 :]
        return f" The call's latest output:\n{latest}" if text else ""

    def _finished(self, ending: Ending) -> tuple[Ending, ScriptFinished]:
        self._checkpoint.keep_place(None)
        TOOL_RESULT.set(self._scene.session, None)
        shown = render(ending.value)
        return ending, ScriptFinished(
            turn=self._started.turn,
            status=ending.status,
            value=ending.value if len(shown) <= self._limit else both_ends(shown, self._limit),
            error=both_ends(ending.error, self._limit),
            line=ending.line,
            observation=observation(ending, str(self._printed), str(self._journal.account), self._limit),
            variables=self._checkpoint.described,
            duration=time.monotonic() - self._began,
        )
