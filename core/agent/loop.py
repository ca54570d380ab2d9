"""The CodeAct loop: get a reply, run its script, and repeat until there is an answer.

It takes each next step from what the session has stored, so resuming is the same code as running.
"""

import hashlib
from typing import Any

from greenroom.core.agent.answer import answer_from_prose, check_proposal, script_for_answer
from greenroom.core.agent.config.guardrails import apply_guardrails
from greenroom.core.agent.config.hooks import AgentCall
from greenroom.core.agent.run_context import FINISHED, PROGRESS, ProposedAnswer, RunAborted, RunContext
from greenroom.core.agent.script.runner import ScriptRunner, unfinished_script
from greenroom.core.agent.turn.next_reply import ReplyFetcher
from greenroom.core.agent.turn.retry import script_to_run
from greenroom.core.events import (
    Entry,
    Event,
    FinalResult,
    ModelTold,
    ScriptStarted,
    Transferred,
)
from greenroom.core.models.providers.prices import GIVE_A_PRICE
from greenroom.core.text.strings import counted, printable
from greenroom.core.values import to_json


class AgentLoop:
    """The turns of one run, across any transfers between agents."""

    def __init__(self, run: RunContext) -> None:
        self.run = run
        self.script: ScriptRunner | None = None
        """The script under way, for whoever must stop it."""
        self._replies: ReplyFetcher | None = None

    async def run_to_result(self) -> Any:
        """Return the final result. Raises `Suspended`, `RunAborted`, or a failure of the model or the host."""
        progress = self.run.progress
        if entry := unfinished_script(self.run.session):
            await self._run_script(entry, fresh=False)
        while True:
            if progress.arriving:
                answered_by_hook = await self._switch_agent()
                if answered_by_hook:
                    return await self.finish(answered_by_hook.result)
            if progress.proposal:
                correction = await check_proposal(self.run, progress.proposal)
                if correction is None:
                    return await self._accept(progress.proposal)
                progress.proposal = None
                self._record(correction)
            self._check_limits()
            if change := self.run.tools.outdated():
                await self._reopen_tools()
                self._record(ModelTold(f"[{change}]", "state"))
            self.run.session.log_untold()
            await self._log_steering()
            await self._take_turn()

    async def finish(self, value: Any) -> Any:
        """Log the final result, as the output guardrails leave it, and return that."""
        session = self.run.session
        guardrails = [guardrail for agent in self.run.lineage for guardrail in agent.output_guardrails]
        value = to_json(await apply_guardrails(guardrails, value, "result"))
        if self.run.agent.output_key:
            session.state[self.run.agent.output_key] = value
        PROGRESS.set(session, None)
        FINISHED.set(session, self.run.progress)
        session.record(FinalResult(value), sync=True)
        return value

    async def _take_turn(self) -> None:
        if self._replies is None:
            self._replies = ReplyFetcher(self.run)
        reply, finished = await self._replies.next_reply()
        progress = self.run.progress
        progress.turns += 1
        problem = reply.problem
        script = None
        if reply.script is not None:
            try:
                script = printable(script_to_run(reply.script, progress.failed_script))
            except ValueError as error:
                problem = str(error)
        elif self.run.tools.held():
            script = script_for_answer(answer_from_prose(self.run, reply.text))
        if problem:
            self._count_failure(reply.text)
            self._record(finished, self._replies.correction(problem))
        elif script is None:
            progress.proposal = answer_from_prose(self.run, reply.text)
            self._record(finished)
        else:
            entries = self._record(finished, ScriptStarted(finished.turn, script))
            await self._run_script(entries[-1], fresh=True)

    async def _run_script(self, entry: Entry, *, fresh: bool) -> None:
        self.script = ScriptRunner(self.run, entry)
        result, finished = await self.script.run(fresh=fresh)
        progress = self.run.progress
        if result.error:
            self._count_failure(self.script.code)
        else:
            progress.repeats = 0
            progress.last_failure = ""
        self.script = None
        if result.status == "final_result":
            progress.proposal = ProposedAnswer(result.value)
        if result.status == "transfer_to_agent":
            progress.agent = result.value
            progress.arriving = True
            progress.transfers += 1
            self._record(finished, Transferred(result.value))
        else:
            self._record(finished)

    async def _switch_agent(self) -> AgentCall | None:
        """Put the target of a transfer in charge. Returns the call if one of its hooks gave the result."""
        old = self.run
        root = old.lineage[0]
        if old.progress.transfers > root.max_transfers:
            raise RunAborted(f"The agents handed the run on more than {counted(root.max_transfers, 'time')}.")
        await self._reopen_tools()
        call = self._agent_call(old.progress.message)
        if await self.run.hooks.run_until_result("before_agent", call):
            return call
        self.run.progress.arriving = False
        self.run.save_progress()
        return None

    async def _reopen_tools(self) -> None:
        old = self.run
        old.tools.release()
        self.run = await RunContext.open(old.lineage[0], old.session, old.progress, old.approve)
        self.run.tools.warm()
        self._replies = None

    async def _accept(self, proposal: ProposedAnswer) -> Any:
        call = self._agent_call(self.run.progress.message)
        call.result = proposal.value
        await self.run.hooks.run_all("after_agent", call)
        return await self.finish(call.result)

    async def _log_steering(self) -> None:
        """Log the messages that the user has sent since the last turn."""
        for text, pictures in self.run.session.take_steering():
            message = await self.run.screen_message(text)
            self._record(await self.run.user_message(message, pictures, during_run=True))

    def _check_limits(self) -> None:
        agent = self.run.agent
        progress = self.run.progress
        if progress.repeats >= agent.max_repeated_failures:
            raise RunAborted(f"The model gave the same failing reply {progress.repeats} times in a row.")
        if progress.turns >= agent.max_iterations:
            raise RunAborted(
                f"The run reached its limit of {counted(progress.turns, 'turn')} (max_iterations)."
            )
        if progress.max_cost is not None:
            self._check_cost(progress.max_cost)

    def _check_cost(self, limit: float) -> None:
        progress = self.run.progress
        if progress.unpriced:
            raise RunAborted(
                f"{progress.unpriced} replied without a cost, so the cost limit (max_cost) cannot be kept. "
                f"{GIVE_A_PRICE} A Model of your own gives it as Completion(Usage(cost=...))."
            )
        spent = (self.run.session.usage.cost or 0) - progress.cost_before
        if spent >= limit:
            raise RunAborted(f"The run has cost ${spent:.2f}, and its limit is ${limit:g} (max_cost).")

    def _count_failure(self, reply: str) -> None:
        """Count how often in a row this same reply has failed."""
        progress = self.run.progress
        digest = hashlib.sha256(reply.encode()).hexdigest()
        if digest == progress.last_failure:
            progress.repeats += 1
        else:
            progress.repeats = 1
        progress.last_failure = digest

    def _agent_call(self, message: str) -> AgentCall:
        return AgentCall(self.run.agent.name, message, self.run.tool_context())

    def _record(self, *events: Event) -> list[Entry]:
        """Log a step together with the run's progress."""
        self.run.save_progress()
        return self.run.session.record(*events)
