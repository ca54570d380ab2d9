"""How a run begins and ends: a message or a resumption, then a result or a recorded stop."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from greenroom.core.agent.config.hooks import AgentCall
from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.loop import Loop
from greenroom.core.agent.recovery import leave_script, settle_fork
from greenroom.core.agent.run_context import (
    FINISHED,
    PROGRESS,
    Approve,
    Progress,
    Proposal,
    RunContext,
    Suspended,
)
from greenroom.core.agent.script.barrier import check_answer
from greenroom.core.agent.script.runner import ScriptRunner, open_script
from greenroom.core.agent.user_calls import close_user_call
from greenroom.core.approval import Answer, Pending
from greenroom.core.errors import ConfigurationError, GreenroomError, SessionError
from greenroom.core.events import (
    Event,
    FinalResult,
    Notice,
    Rewound,
    RunStarted,
    RunStopped,
    Transferred,
    UserMessage,
)
from greenroom.core.session.session import Session
from greenroom.core.text.strings import printable
from greenroom.core.tools.schema import TypeCheck
from greenroom.core.waiting import uninterrupted


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "waiting", "failed"]
    session: Session
    value: Any = None
    pending: Pending | None = None
    message: str = ""
    """Why the run failed."""
    error: Exception | None = field(default=None, repr=False)

    @property
    def state(self) -> dict[str, Any]:
        return self.session.state


async def start(root: AgentOptions, session: Session, progress: Progress, approve: Approve | None) -> Outcome:
    loop = await _open(root, session, progress, approve)

    async def work() -> Any:
        scene = loop.scene
        call = AgentCall(root.name, await scene.guarded(progress.message), scene.context())
        supplied = await scene.hooks.supply("before_agent", call)
        await close_user_call(root, session)
        await settle_fork(root, session)
        await leave_script(root, session, "the user sent a new message")
        progress.message, progress.cost_before = printable(call.message), session.usage.cost or 0
        scene.save()
        session.record(UserMessage(progress.message), *_opening(scene))
        return await (loop.finish(call.result) if supplied else loop.run())

    return await _conclude(loop, work)


async def resume(
    root: AgentOptions,
    session: Session,
    answer: Answer | None,
    approve: Approve | None,
    until: str | None,
    max_cost: float | None,
) -> Outcome:
    if answer is not None:
        check_answer(session.pending, answer)
    await close_user_call(root, session)
    await settle_fork(root, session)
    progress = PROGRESS.get(session)
    if progress is None:
        last = session.latest(FinalResult, Rewound)
        if not isinstance(last, FinalResult):
            raise SessionError("This session has no run to carry on. Give it a task.")
        name = getattr(session.latest(RunStarted, Transferred), "agent", root.name)
        if not until:
            return _done(root.lineage_of(name)[-1], session, last.value)
        # The answer has not met this check, so it is a proposal again.
        progress = FINISHED.get(session) or Progress(agent=name)
        progress.proposal, progress.arriving = progress.proposal or Proposal(last.value), False
        progress.renew(session.usage.cost or 0)
    stopped = session.latest(RunStarted, RunStopped)
    if isinstance(stopped, RunStopped) and stopped.status != "waiting":
        progress.renew(session.usage.cost or 0)
    progress.until, progress.max_cost = until or progress.until, max_cost or progress.max_cost
    loop = await _open(root, session, progress, approve)
    if answer is not None and (entry := open_script(session)):
        await ScriptRunner(loop.scene, entry).answer(answer)

    async def work() -> Any:
        loop.scene.save()
        session.record(*_opening(loop.scene))
        return await loop.run()

    return await _conclude(loop, work)


async def _open(root: AgentOptions, session: Session, progress: Progress, approve: Approve | None) -> Loop:
    scene = await RunContext.open(root, session, progress, approve)
    if progress.until and "bash" not in scene.kit.tools and not root.sub_agents:
        scene.kit.release()  # Found out later, this would cost the whole run.
        raise ConfigurationError(
            "`until` runs a command, and this agent has no shell. It needs the tools of a workspace "
            "without read_only and with allow_bash."
        )
    return Loop(scene)


async def _conclude(loop: Loop, work: Callable[[], Awaitable[Any]]) -> Outcome:
    session = loop.scene.session
    try:
        loop.scene.kit.warm()
        value = await work()
    except Suspended:
        session.record(RunStopped("waiting", pending=session.pending), sync=True)
        return Outcome("waiting", session, pending=session.pending)
    except asyncio.CancelledError:
        await uninterrupted(_stop(loop, RunStopped("cancelled", "Stopped."), "the user cancelled it"))
        raise
    except SessionError:
        raise  # The log cannot be trusted with a stop. The session stands as after a crash.
    except Exception as error:
        message = printable(
            str(error) if isinstance(error, GreenroomError) else f"{type(error).__name__}: {error}"
        )
        message = loop.scene.kit.mask(message)
        await uninterrupted(_stop(loop, RunStopped("failed", message), f"the host failed ({message})"))
        return Outcome("failed", session, message=message, error=error)
    finally:
        loop.scene.kit.release()
    return _done(loop.scene.agent, session, value)


async def _stop(loop: Loop, stopped: RunStopped, reason: str) -> None:
    finished = [(await loop.script.abandon(reason, crashed=False))[1]] if loop.script else []
    loop.scene.session.record(*finished, stopped, sync=True)


def _done(agent: AgentOptions, session: Session, value: Any) -> Outcome:
    check = agent.output_check
    if isinstance(check, TypeCheck) and not check.problems(value):
        value = check.convert(value)
    return Outcome("done", session, value)


def _opening(scene: RunContext) -> list[Event]:
    """The run's start, and what its toolsets have to say that the session has not heard yet."""
    labels = {key: printable(label) for key, label in scene.kit.labels.items()}
    notices = [Notice(printable(scene.kit.mask(text)), "warning") for text in scene.kit.notices]
    heard = [entry.event for entry in scene.session.entries(Notice)] if notices else []
    started = RunStarted(scene.agent.name, scene.agent.current_model().name, labels)
    return [started, *(notice for notice in notices if notice not in heard)]
