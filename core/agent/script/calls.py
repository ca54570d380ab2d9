"""The steps of a tool call: hooks, checks, the barrier, logging the intent, running it, logging the result."""

import time
from typing import Any

from msgspec.structs import replace

from greenroom.core.agent.config.hooks import ToolCall
from greenroom.core.agent.run_context import RunContext, Suspended
from greenroom.core.agent.script.arguments import TrueArguments
from greenroom.core.agent.script.attempts import run_with_retries
from greenroom.core.agent.script.barrier import ApprovalBarrier, EffectsRefused
from greenroom.core.agent.script.file_effects import current_turn, note_job_effects
from greenroom.core.agent.script.journal import CallRecord, Journal, ReplayDiverged
from greenroom.core.agent.script.result_pictures import ResultPictures
from greenroom.core.approval import Ask, CallResult, Decision, PendingCall
from greenroom.core.errors import SessionError
from greenroom.core.events import (
    CallFinished,
    CallRunning,
    CallStarted,
    CallWaiting,
    CutOff,
    Event,
    Failure,
    Notice,
)
from greenroom.core.session.pictures import store_pictures
from greenroom.core.session.session import PENDING, Slot
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.calling import failure
from greenroom.core.tools.tool import Tool
from greenroom.core.values import to_json

TOOL_RESULT: Slot[dict[str, Any]] = Slot("tool result", dict[str, Any])
"""The tagged value with which a tool ended the unfinished script."""


class CallPipeline:
    """Makes one script's tool calls, one at a time, and writes each step to its journal."""

    def __init__(self, run: RunContext, journal: Journal, barrier: ApprovalBarrier) -> None:
        self._run = run
        self._journal = journal
        self._barrier = barrier
        self._true_arguments = TrueArguments(run.session, run.tools.mask)
        self.ends_script = False
        """Whether a tool has ended the script, with the result that is in `TOOL_RESULT`."""

    async def start(
        self, name: str, arguments: dict[str, Any], line: int | None, fingerprint: str
    ) -> CallFinished:
        """Make a call that the journal does not hold yet."""
        call_id = self._journal.call_id
        call = ToolCall(name, arguments, self._run.tool_context(call_id))
        started = CallStarted(call_id, name, arguments, line, fingerprint)
        if self._run.hooks.has("before_tool"):
            call.arguments = to_json(arguments)  # A copy, since a hook may change it in place.
            hook_gave_result = await self._run.hooks.run_until_result("before_tool", call)
            call.arguments = to_json(call.arguments)
            logged = call.arguments
            if call.arguments != arguments:
                logged = self._true_arguments.hide(call_id, "hook", call.arguments)
            started = replace(started, arguments=logged)
            if hook_gave_result:
                return await self._finish(call, started)
        if started.arguments == call.arguments:
            self._journal.record_later(started)
        else:
            self._journal.record(started)  # In one transaction with the true arguments.
        return await self._proceed(call, self._journal.current)

    async def resume(self, record: CallRecord) -> CallFinished:
        """Take up a call that a suspension or a crash cut off."""
        if record.waiting:
            raise Suspended(record.waiting)
        await self.reconcile_files()
        call = self._rebuild_call(record)
        tool = self._run.tools.by_name.get(call.name)
        if tool is None:
            raise ReplayDiverged(f"the tool {call.name} is gone")
        if record.running and not tool.idempotent:
            return await self._finish(call, self._fail_as_unknown(call), cut_off="unknown")
        return await self._proceed(call, record)

    async def reconcile_files(self) -> None:
        """After an interruption, write what was approved, and log what the unfinished call did to files."""
        record = self._journal.current
        await self._barrier.finish_interrupted_write(record)
        if record.running and not (record.waiting or record.finished):
            await self._log_file_effects(record.running.call_id)

    async def deliver(self, late: CallResult) -> None:
        """Finish a long-running call with the result that has arrived."""
        call = self._rebuild_call(self._journal.current)
        call.result = late.value
        if late.error is not None:
            call.error = Failure("RuntimeError", late.error)
        await self._finish(call, late=True)

    async def as_user(self, name: str, arguments: dict[str, Any]) -> CallFinished:
        """Make a call that the user wrote. It needs no approval, and leaves a script's staged edits alone."""
        call = ToolCall(name, to_json(arguments), self._run.tool_context(self._journal.call_id))
        call.context.decision = Decision(request_id="", approved=True)
        # Such a call is never resumed, so its true arguments need not be stored.
        logged = to_json(call.arguments, self._run.tools.mask)
        self._journal.record(CallStarted(call.context.call_id, name, logged))
        try:
            tool = self._find_tool(name)
            tool.check(call.arguments)
            if tool.effects == "staged":
                raise TypeError(f"Only a script can call {name}, since nothing else would write its edit.")
        except (NameError, TypeError) as error:
            call.error = failure(error)
        else:
            await self._execute(tool, call)
        # There is no script for the tool to end.
        call.context.skip_summarization = False
        call.context.transfer_to_agent = None
        return await self._finish(call)

    async def cut_off(self, reason: str, *, crashed: bool) -> None:
        """Close the unfinished call of a script that will not go on."""
        await self.reconcile_files()
        record = self._journal.current
        if record.started is None or record.finished:
            return
        call = self._rebuild_call(record)
        how: CutOff | None = None
        notices = []
        if not record.running:
            call.error = Failure("RuntimeError", f"Not run: {reason}.")
        elif crashed and not record.waiting:
            how = "unknown"
            notices.append(self._fail_as_unknown(call))
        else:
            how = "stopped"
            call.error = Failure("RuntimeError", f"Stopped: {reason}.")
        finished = CallFinished(call.context.call_id, call.name, None, call.error, cut_off=how)
        self._journal.record(*notices, finished)

    async def _proceed(self, call: ToolCall, record: CallRecord) -> CallFinished:
        """Take a started call through its checks and the barrier, and run it."""
        try:
            tool = self._find_tool(call.name)
            ask = await self._check(tool, call, record)
        except SessionError:
            raise
        except Exception as error:
            call.error = failure(error)
            return await self._finish(call)
        try:
            await self._barrier.cross(record, ask, settle=tool.effects == "outside")
        except EffectsRefused as error:
            call.error = failure(error)
            return await self._finish(call)
        decision = record.decision
        if decision and decision.arguments is not None:
            call.arguments = self._true_arguments.reveal(call.context.call_id, "user", decision.arguments)
            decision = replace(decision, arguments=call.arguments)
        call.context.decision = decision
        await self._execute(tool, call)
        if tool.long_running and call.success and self._run.agent.runtime.capabilities.suspension:
            raise Suspended(self._wait_for_result(call))
        return await self._finish(call)

    async def _check(self, tool: Tool, call: ToolCall, record: CallRecord) -> Ask:
        """Raise if the call may not run. Otherwise say whether it needs approval."""
        agent = self._run.agent
        tool.check(call.arguments)
        missing = tool.scopes - call.context.scopes
        if missing:
            raise PermissionError(
                f"{tool.name} needs the scope {', '.join(sorted(missing))}, which the user lacks."
            )
        failures = self._run.progress.tool_failures.get(tool.name, 0)
        if agent.circuit_breaker_threshold and failures >= agent.circuit_breaker_threshold:
            raise RuntimeError(
                f"{tool.name} is off for this run: it failed {failures} times in a row. Do without."
            )
        ask = Ask()
        if tool.review:
            ask = await tool.review(call.arguments, call.context) or ask
        if not ask.reason and agent.confirms(tool.name):
            ask = replace(ask, reason=f"{tool.name} needs confirmation.")
        refusal = self._journal.summary.refusal
        only_reads = tool.effects == "none" and not ask.reason
        if refusal and not only_reads and not record.reached_barrier:
            raise EffectsRefused(f"This script can have no more effects. {refusal}")
        return ask

    async def _execute(self, tool: Tool, call: ToolCall) -> None:
        """Log the intent, run the tool, and log what it did to files."""
        history = self._run.tools.history
        watches_files = history is not None and tool.effects == "outside"
        logged_arguments = _logged_arguments(self._journal.current)
        if history and watches_files:
            await note_job_effects(self._run.session, history)
            description = tool.name
            if tool.name == "bash":
                description = call.arguments.get("command") or description
            await history.recorder.before_effect(description)
        if tool.effects == "outside" or tool.long_running:
            self._journal.record(CallRunning(call.context.call_id, call.name, logged_arguments), sync=True)
        began = time.perf_counter()
        with call.context.streaming(self._run.tools.stream()):
            await run_with_retries(self._run.agent, tool, call)
        call.duration = time.perf_counter() - began
        if watches_files:
            await self._log_file_effects(call.context.call_id)
        self._update_circuit_breaker(call)
        if call.error:
            await self._run.hooks.run_until_result("on_tool_error", call)

    def _wait_for_result(self, call: ToolCall) -> PendingCall:
        """Make the session wait for a long-running call. Returns the pending call as it is logged."""
        pending = PendingCall(
            call_id=call.context.call_id,
            tool=call.name,
            arguments=call.arguments,
            ticket=to_json(call.result, self._run.tools.mask),
        )
        PENDING.set(self._run.session, pending)
        logged = replace(pending, arguments=_logged_arguments(self._journal.current))
        self._journal.record(CallWaiting(logged), sync=True)
        return logged

    def _update_circuit_breaker(self, call: ToolCall) -> None:
        if not self._run.agent.circuit_breaker_threshold:
            return
        failures = self._run.progress.tool_failures
        if call.success:
            failures[call.name] = 0
        else:
            failures[call.name] = failures.get(call.name, 0) + 1
        self._run.save_progress()

    async def _finish(
        self, call: ToolCall, *preceding: Event, late: bool = False, cut_off: CutOff | None = None
    ) -> CallFinished:
        """Run the `after_tool` hooks, and log the masked outcome together with the `preceding` events."""
        await self._run.hooks.run_all("after_tool", call)
        mask = self._run.tools.mask
        result = None
        pictures = ResultPictures(self._journal.pictures)
        if call.success:
            try:
                result = to_json(call.result, mask, on_picture=pictures.take)
            except ValueError as error:
                call.error = failure(error)
        finished = CallFinished(call.context.call_id, call.name, result, duration=call.duration)
        if pictures.shown and call.success:
            finished = replace(finished, pictures=store_pictures(self._run.session, pictures.shown, mask))
        if call.error:
            masked_error = Failure(call.error.kind, to_json(call.error.message, mask))
            declined = self._journal.summary.is_declined(call.error.message)
            finished = replace(finished, error=masked_error, cut_off=cut_off, declined=declined)
        elif call.context.transfer_to_agent:
            self._end_script({"type": "transfer_to_agent", "agent_name": call.context.transfer_to_agent})
        elif call.context.skip_summarization:
            self._end_script({"type": "final_result", "value": result})
        if late:
            PENDING.set(self._run.session, None)
        self._journal.record(*preceding, finished, sync=late)
        return finished

    def _end_script(self, tagged_result: dict[str, Any]) -> None:
        TOOL_RESULT.set(self._run.session, tagged_result)
        self.ends_script = True

    async def _log_file_effects(self, call_id: str) -> None:
        history = self._run.tools.history
        if history is None:
            return
        changed = await history.recorder.after_effect(call_id, current_turn(self._run.session))
        if changed:
            self._journal.record(changed)

    def _fail_as_unknown(self, call: ToolCall) -> Notice:
        """Fail a call that a crash caught while it ran. Returns the warning for the user."""
        what = f"the call to {call.name}"
        command = call.arguments.get("command")
        if isinstance(command, str):
            what = f"`{self._run.tools.mask(command)}`"
        text = f"Outcome unknown: Greenroom stopped during {what}, and did not run it again."
        call.error = Failure("RuntimeError", f"{text} Check what it did before you repeat it.")
        return Notice(text, "warning")

    def _rebuild_call(self, record: CallRecord) -> ToolCall:
        """The logged call, with its true arguments. The user's edit of those counts once the call runs."""
        assert record.started, "The record is of no call."
        call_id = record.started.call_id
        if record.running and record.decision and record.decision.arguments is not None:
            arguments = self._true_arguments.reveal(call_id, "user", record.decision.arguments)
        else:
            arguments = self._true_arguments.reveal(call_id, "hook", record.started.arguments)
        return ToolCall(record.started.tool, arguments, self._run.tool_context(call_id))

    def _find_tool(self, name: str) -> Tool:
        tools = self._run.tools.by_name
        if name not in tools:
            listed = [tool.name for tool in tools.values() if tool.listed]
            hint = did_you_mean(name, tools) or f" The tools are: {', '.join(listed) or 'none'}."
            raise NameError(f"There is no tool {name!r}.{hint}")
        return tools[name]


def _logged_arguments(record: CallRecord) -> dict[str, Any]:
    """The arguments that a call runs with, as the log may hold them."""
    if record.decision and record.decision.arguments is not None:
        return record.decision.arguments
    assert record.started, "The record is of no call."
    return record.started.arguments
