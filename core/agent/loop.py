"""The CodeAct loop. It takes its next step from what the session has stored, so resuming is the same loop."""

import hashlib
from typing import Any

from greenroom.core.agent.answer import from_prose, objection
from greenroom.core.agent.config.guardrails import apply_guardrails
from greenroom.core.agent.config.hooks import AgentCall
from greenroom.core.agent.run_context import FINISHED, PROGRESS, Proposal, RunContext, Stop
from greenroom.core.agent.script.runner import ScriptRunner, open_script
from greenroom.core.agent.turn.next_reply import Turns
from greenroom.core.events import (
    Entry,
    Event,
    FinalResult,
    ModelTold,
    ScriptStarted,
    Transferred,
    UserMessage,
)
from greenroom.core.models.prices import GIVE_A_PRICE
from greenroom.core.text.strings import counted, printable
from greenroom.core.values import to_json


class Loop:
    def __init__(self, scene: RunContext) -> None:
        self.scene = scene
        self.script: ScriptRunner | None = None
        """The script under way, for whoever must stop it."""
        self._turns: Turns | None = None

    async def run(self) -> Any:
        """Returns the final result. Raises `Suspended`, `Stop`, or a failure of the model or the host."""
        session, progress = self.scene.session, self.scene.progress
        if entry := open_script(session):
            await self._run_script(entry, fresh=False)
        while True:
            if progress.arriving and (call := await self._hand_over()):
                return await self.finish(call.result)
            if progress.proposal:
                proposal = progress.proposal
                if not (told := await objection(self.scene, proposal)):
                    return await self._accept(proposal)
                progress.proposal = None
                self._step(told)
            self._check_limits()
            await self._hear_user()
            await self._take_turn()

    async def finish(self, value: Any) -> Any:
        session, agent = self.scene.session, self.scene.agent
        guardrails = [guardrail for each in self.scene.lineage for guardrail in each.output_guardrails]
        value = to_json(await apply_guardrails(guardrails, value, "result"))
        if agent.output_key:
            session.state[agent.output_key] = value
        PROGRESS.set(session, None)
        FINISHED.set(session, self.scene.progress)
        session.record(FinalResult(value), sync=True)
        return value

    async def _take_turn(self) -> None:
        self._turns = self._turns or Turns(self.scene)
        reply, finished = await self._turns.take()
        progress = self.scene.progress
        progress.turns += 1
        if reply.problem:
            self._count_failure(reply.text)
            correction = f"Nothing ran. {reply.problem} Reply with one ```python block, or with your answer."
            self._step(finished, ModelTold(correction, "reply"))
        elif reply.script is None:
            progress.proposal = from_prose(self.scene, reply.text)
            self._step(finished)
        else:
            entries = self._step(finished, ScriptStarted(finished.turn, reply.script))
            await self._run_script(entries[-1], fresh=True)

    async def _run_script(self, entry: Entry, *, fresh: bool) -> None:
        self.script = ScriptRunner(self.scene, entry)
        ending, finished = await self.script.run(fresh=fresh)
        progress = self.scene.progress
        self._count_failure(self.script.code if ending.error else None)
        self.script = None
        if ending.status == "final_result":
            progress.proposal = Proposal(ending.value)
        if ending.status == "transfer_to_agent":
            progress.agent, progress.arriving = ending.value, True
            progress.transfers += 1
            self._step(finished, Transferred(ending.value))
        else:
            self._step(finished)

    async def _hand_over(self) -> AgentCall | None:
        """Returns the call if a hook of the new agent supplied the result."""
        old, root = self.scene, self.scene.lineage[0]
        if old.progress.transfers > root.max_transfers:
            raise Stop(f"The agents handed the run on more than {counted(root.max_transfers, 'time')}.")
        old.kit.release()
        self.scene, self._turns = await RunContext.open(root, old.session, old.progress, old.approve), None
        call = self._agent_call(old.progress.message)
        if await self.scene.hooks.supply("before_agent", call):
            return call
        self.scene.progress.arriving = False
        self.scene.save()
        return None

    async def _accept(self, proposal: Proposal) -> Any:
        call = self._agent_call(self.scene.progress.message)
        call.result = proposal.value
        await self.scene.hooks.review("after_agent", call)
        return await self.finish(call.result)

    async def _hear_user(self) -> None:
        for text in self.scene.session.take_steering():
            self._step(UserMessage(printable(await self.scene.guarded(text)), during_run=True))

    def _check_limits(self) -> None:
        agent, progress = self.scene.agent, self.scene.progress
        if progress.repeats >= agent.max_repeated_failures:
            raise Stop(f"The model gave the same failing reply {progress.repeats} times in a row.")
        if progress.turns >= agent.max_iterations:
            raise Stop(f"The run reached its limit of {counted(progress.turns, 'turn')} (max_iterations).")
        if progress.max_cost is not None:
            self._check_cost(progress.max_cost)

    def _check_cost(self, limit: float) -> None:
        progress = self.scene.progress
        if progress.unpriced:
            raise Stop(
                f"{progress.unpriced} replied without a cost, so the cost limit (max_cost) cannot be kept. "
                f"{GIVE_A_PRICE} A Model of your own gives it as Completion(Usage(cost=...))."
            )
        spent = (self.scene.session.usage.cost or 0) - progress.cost_before
        if spent >= limit:
            raise Stop(f"The run has cost ${spent:.2f}, and its limit is ${limit:g} (max_cost).")

    def _count_failure(self, reply: str | None) -> None:
        progress = self.scene.progress
        digest = "" if reply is None else hashlib.sha256(reply.encode()).hexdigest()
        progress.repeats = (progress.repeats + 1 if digest == progress.last_failure else 1) if digest else 0
        progress.last_failure = digest

    def _agent_call(self, message: str) -> AgentCall:
        return AgentCall(self.scene.agent.name, message, self.scene.context())

    def _step(self, *events: Event) -> list[Entry]:
        self.scene.save()
        return self.scene.session.record(*events)
