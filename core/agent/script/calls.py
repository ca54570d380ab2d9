"""The tool pipeline: hooks, checks, approval, barrier, intent, attempts, result."""

import asyncio
import time
from typing import Any

from msgspec.structs import replace

from greenroom.core.agent.config.hooks import ToolCall
from greenroom.core.agent.run_context import RunContext, Suspended
from greenroom.core.agent.script.barrier import Barrier, Refused
from greenroom.core.agent.script.file_effects import current_turn, note_job_effects
from greenroom.core.agent.script.journal import Diverged, Journal, Record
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
from greenroom.core.session.session import PENDING, Slot
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.calling import failure
from greenroom.core.tools.tool import Tool
from greenroom.core.values import to_json

TOOL_RESULT: Slot[dict[str, Any]] = Slot("tool result", dict[str, Any])
"""The tagged value with which a tool ended the open script."""

_RETRY_PAUSE = 0.05


class Calls:
    def __init__(self, scene: RunContext, journal: Journal, barrier: Barrier) -> None:
        self._scene = scene
        self._journal = journal
        self._barrier = barrier
        self.ends_script = False

    async def start(
        self, name: str, arguments: dict[str, Any], line: int | None, fingerprint: str
    ) -> CallFinished:
        call = ToolCall(name, arguments, self._scene.context(self._journal.call_id))
        supplied = await self._scene.hooks.supply("before_tool", call)
        if self._scene.hooks.has("before_tool"):
            call.arguments = to_json(call.arguments)
        started = CallStarted(call.context.call_id, name, call.arguments, line, fingerprint)
        if supplied:
            return await self._finish(call, started)
        self._journal.begin(started)
        return await self._proceed(call, self._journal.current)

    async def carry_on(self, record: Record) -> CallFinished:
        """Take up a call that a suspension or a crash cut off."""
        call = self._recorded(record)
        tool = self._scene.kit.tools.get(call.name)
        if record.waiting:
            raise Suspended
        await self.take_stock()
        if tool is None:
            raise Diverged(f"the tool {call.name} is gone")
        if record.running and not tool.idempotent:
            return await self._finish(call, *self._unknown_outcome(call), cut_off="unknown")
        return await self._proceed(call, record)

    async def take_stock(self) -> None:
        """Where the script was cut off, write what was approved, and record what its call did to files."""
        record = self._journal.current
        await self._barrier.complete(record)
        if record.running and not (record.waiting or record.finished):
            await self._note_effects(record.running.call_id)

    async def deliver(self, late: CallResult) -> None:
        call = self._recorded(self._journal.current)
        call.result = late.value
        call.error = None if late.error is None else Failure("RuntimeError", late.error)
        await self._finish(call, late=True)

    async def as_user(self, name: str, arguments: dict[str, Any]) -> CallFinished:
        """A call that the user wrote needs no approval, and is no barrier for a suspended script."""
        call = ToolCall(name, to_json(arguments), self._scene.context(self._journal.call_id))
        call.context.decision = Decision(request_id="", approved=True)
        self._journal.record(CallStarted(call.context.call_id, name, call.arguments))
        try:
            tool = self._find(name)
            tool.check(call.arguments)
            if tool.effects == "staged":
                raise TypeError(f"Only a script can call {name}, since nothing else would write its edit.")
        except (NameError, TypeError) as error:
            call.error = failure(error)
        else:
            await self._execute(tool, call)
        call.context.skip_summarization, call.context.transfer_to_agent = False, None  # No script to end.
        return await self._finish(call)

    async def cut_off(self, reason: str, *, crashed: bool) -> None:
        """Close the open call of a script that will not go on."""
        await self.take_stock()
        record = self._journal.current
        if record.started is None or record.finished:
            return
        call = self._recorded(record)
        call.error = Failure("RuntimeError", f"{'Stopped' if record.running else 'Not run'}: {reason}.")
        notices = self._unknown_outcome(call) if crashed and record.running and not record.waiting else []
        how: CutOff | None = "unknown" if notices else "stopped" if record.running else None
        finished = CallFinished(call.context.call_id, call.name, None, call.error, cut_off=how)
        self._journal.record(*notices, finished)

    async def _proceed(self, call: ToolCall, record: Record) -> CallFinished:
        try:
            tool = self._find(call.name)
            ask = await self._admit(tool, call, record)
        except SessionError:
            raise
        except Exception as error:
            call.error = failure(error)
            return await self._finish(call)
        try:
            await self._barrier.cross(record, ask, settle=tool.effects == "outside")
            if record.decision and record.decision.arguments is not None:
                call.arguments = record.decision.arguments
        except Refused as error:
            call.error = failure(error)
            return await self._finish(call)
        call.context.decision = record.decision
        await self._execute(tool, call)
        if tool.long_running and call.success and self._scene.agent.runtime.capabilities.suspension:
            pending = PendingCall(call_id=call.context.call_id, tool=call.name, arguments=call.arguments)
            pending = replace(pending, ticket=to_json(call.result, self._scene.kit.mask))
            PENDING.set(self._scene.session, pending)
            self._journal.record(CallWaiting(pending), sync=True)
            raise Suspended
        return await self._finish(call)

    async def _admit(self, tool: Tool, call: ToolCall, record: Record) -> Ask:
        scene = self._scene
        tool.check(call.arguments)
        if missing := tool.scopes - call.context.scopes:
            raise PermissionError(
                f"{tool.name} needs the scope {', '.join(sorted(missing))}, which the user lacks."
            )
        failures = scene.progress.tool_failures.get(tool.name, 0)
        if failures >= (scene.agent.circuit_breaker_threshold or failures + 1):
            raise RuntimeError(
                f"{tool.name} is off for this run: it failed {failures} times in a row. Do without."
            )
        ask = (await tool.review(call.arguments, call.context) if tool.review else None) or Ask()
        if not ask.reason and scene.agent.confirms(tool.name):
            ask = replace(ask, reason=f"{tool.name} needs confirmation.")
        refusal = self._journal.account.refusal
        if refusal and (tool.effects != "none" or ask.reason) and not (record.request or record.applied):
            raise Refused(f"This script can have no more effects. {refusal}")
        return ask

    async def _execute(self, tool: Tool, call: ToolCall) -> None:
        history = self._scene.kit.history if tool.effects == "outside" else None
        if history:
            await note_job_effects(self._scene.session, history)
            command = call.arguments.get("command") if tool.name == "bash" else None
            await history.recorder.before_effect(command or tool.name)
        if tool.effects == "outside" or tool.long_running:
            self._journal.record(CallRunning(call.context.call_id, call.name, call.arguments), sync=True)
        began = time.perf_counter()
        with call.context.streaming(self._scene.kit.stream()):
            await self._attempt(tool, call)
        call.duration = time.perf_counter() - began
        if history:
            await self._note_effects(call.context.call_id)
        self._count(call)
        if call.error:
            await self._scene.hooks.supply("on_tool_error", call)

    async def _attempt(self, tool: Tool, call: ToolCall) -> None:
        agent = self._scene.agent
        seconds = agent.tool_timeout if tool.timed else None
        cancels = _cancels()
        for attempt in range(1 + agent.tool_retry_budget.get(tool.name, agent.default_retry_budget)):
            if attempt:
                await asyncio.sleep(min(_RETRY_PAUSE * 2**attempt, 5))
            call.attempt, call.error = attempt + 1, None
            limit = asyncio.timeout(seconds)
            try:
                async with limit:
                    call.result = await tool.handler(call.arguments, call.context)
            except SessionError:
                raise
            except asyncio.CancelledError:
                if _cancels():
                    raise
                call.error = Failure("RuntimeError", f"{tool.name} waited for something that was cancelled.")
            except Exception as error:
                late = TimeoutError(f"{tool.name} gave no result in {seconds} s. It may have had effects.")
                call.error = failure(late if limit.expired() else error)
            if _cancels() > cancels:  # The tool swallowed it.
                raise asyncio.CancelledError
            if call.success:
                return

    def _count(self, call: ToolCall) -> None:
        if self._scene.agent.circuit_breaker_threshold:
            failures = self._scene.progress.tool_failures
            failures[call.name] = 0 if call.success else failures.get(call.name, 0) + 1
            self._scene.save()

    async def _finish(
        self, call: ToolCall, *first: Event, late: bool = False, cut_off: CutOff | None = None
    ) -> CallFinished:
        await self._scene.hooks.review("after_tool", call)
        mask = self._scene.kit.mask
        result = None
        try:
            result = None if call.error else to_json(call.result, mask)
        except ValueError as error:
            call.error = failure(error)
        problem = call.error and Failure(call.error.kind, to_json(call.error.message, mask))
        context = call.context
        if call.success and (context.skip_summarization or context.transfer_to_agent):
            transfer = {"type": "transfer_to_agent", "agent_name": context.transfer_to_agent}
            ending = transfer if context.transfer_to_agent else {"type": "final_result", "value": result}
            TOOL_RESULT.set(self._scene.session, ending)
            self.ends_script = True
        finished = CallFinished(
            context.call_id, call.name, result, problem, call.duration, cut_off if problem else None
        )
        if late:
            PENDING.set(self._scene.session, None)
        self._journal.record(*first, finished, sync=late)
        return finished

    async def _note_effects(self, call_id: str) -> None:
        history, session = self._scene.kit.history, self._scene.session
        if history and (changed := await history.recorder.after_effect(call_id, current_turn(session))):
            self._journal.record(changed)

    def _unknown_outcome(self, call: ToolCall) -> list[Event]:
        command = call.arguments.get("command")
        what = f"`{command}`" if isinstance(command, str) else f"the call to {call.name}"
        text = f"Outcome unknown: Greenroom stopped during {what}, and did not run it again."
        call.error = Failure("RuntimeError", f"{text} Check what it did before you repeat it.")
        return [Notice(text, "warning")]

    def _recorded(self, record: Record) -> ToolCall:
        assert record.started, "The record is of no call."
        call = record.running or record.started
        return ToolCall(call.tool, call.arguments, self._scene.context(call.call_id))

    def _find(self, name: str) -> Tool:
        tools = self._scene.kit.tools
        if name not in tools:
            listed = [tool.name for tool in tools.values() if tool.listed]
            hint = did_you_mean(name, tools) or f" The tools are: {', '.join(listed) or 'none'}."
            raise NameError(f"There is no tool {name!r}.{hint}")
        return tools[name]


def _cancels() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0
