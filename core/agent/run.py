"""Starting and resuming a run, and turning its end into an `Outcome` and an event in the log."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from greenroom.core.agent.config.hooks import AgentCall
from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.loop import AgentLoop
from greenroom.core.agent.recovery import abandon_script, initialise_fork
from greenroom.core.agent.run_context import (
    FINISHED,
    PROGRESS,
    Approve,
    ProposedAnswer,
    RunContext,
    RunProgress,
    Suspended,
)
from greenroom.core.agent.script.barrier import check_answer
from greenroom.core.agent.script.runner import ScriptRunner, unfinished_script
from greenroom.core.agent.user_calls import close_interrupted_user_call
from greenroom.core.approval import Answer, Pending
from greenroom.core.errors import ConfigurationError, GreenroomError, SessionError
from greenroom.core.events import (
    Event,
    FinalResult,
    Rewound,
    RunStarted,
    RunStopped,
    Transferred,
)
from greenroom.core.pictures.picture import Picture
from greenroom.core.session.session import Session
from greenroom.core.text.strings import printable
from greenroom.core.tools.schema import TypeCheck
from greenroom.core.waiting import uninterrupted


@dataclass(frozen=True)
class Outcome:
    """What `run` and `resume` return: a result, something to wait for, or the reason for a failure."""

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


async def start(
    root: AgentOptions,
    session: Session,
    progress: RunProgress,
    approve: Approve | None,
    pictures: Sequence[Picture] = (),
) -> Outcome:
    """Begin a run with the message in `progress`, ending whatever the session had left unfinished."""
    loop = await _open_loop(root, session, progress, approve)

    async def work() -> Any:
        run = loop.run
        call = AgentCall(root.name, await run.screen_message(progress.message), run.tool_context())
        hook_gave_result = await run.hooks.run_until_result("before_agent", call)
        if run.hooks.has("before_agent"):
            call.message = run.tools.mask(call.message)  # A hook may have put a secret into it.
        await close_interrupted_user_call(root, session)
        await initialise_fork(root, session)
        await abandon_script(root, session, "the user sent a new message")
        progress.message = printable(call.message)
        progress.cost_before = session.usage.cost or 0
        message = await run.user_message(progress.message, pictures)
        run.save_progress()
        session.record(message, *_opening_events(run))
        if hook_gave_result:
            return await loop.finish(call.result)
        return await loop.run_to_result()

    return await _outcome_of(loop, work)


async def resume(
    root: AgentOptions,
    session: Session,
    answer: Answer | None,
    approve: Approve | None,
    until: str | None,
    max_cost: float | None,
) -> Outcome:
    """Carry on the session's unfinished run, or put its last result to a new `until` check."""
    if answer is not None:
        check_answer(session.pending, answer)
    await close_interrupted_user_call(root, session)
    await initialise_fork(root, session)
    progress = PROGRESS.get(session)
    if progress is None:
        last = session.latest(FinalResult, Rewound)
        if not isinstance(last, FinalResult):
            raise SessionError("This session has no run to carry on. Give it a task.")
        name = getattr(session.latest(RunStarted, Transferred), "agent", root.name)
        if not until:
            return _done(root.lineage_of(name)[-1], session, last.value)
        progress = _reopen_finished_run(session, name, last)
    stopped = session.latest(RunStarted, RunStopped)
    if isinstance(stopped, RunStopped) and stopped.status != "waiting":
        progress.reset_limits(session.usage.cost or 0)
    if until:
        progress.until = until
    if max_cost:
        progress.max_cost = max_cost
    loop = await _open_loop(root, session, progress, approve)
    entry = unfinished_script(session)
    if answer is not None and entry:
        await ScriptRunner(loop.run, entry).answer(answer)

    async def work() -> Any:
        loop.run.save_progress()
        session.record(*_opening_events(loop.run))
        return await loop.run_to_result()

    return await _outcome_of(loop, work)


def _reopen_finished_run(session: Session, agent_name: str, result: FinalResult) -> RunProgress:
    """The progress of the last run, with its result as a proposal that has yet to pass the checks."""
    progress = FINISHED.get(session) or RunProgress(agent=agent_name)
    if progress.proposal is None:
        progress.proposal = ProposedAnswer(result.value)
    progress.arriving = False
    progress.reset_limits(session.usage.cost or 0)
    return progress


async def _open_loop(
    root: AgentOptions, session: Session, progress: RunProgress, approve: Approve | None
) -> AgentLoop:
    run = await RunContext.open(root, session, progress, approve)
    # Found out only when the check is due, this mistake would cost the whole run.
    if progress.until and "bash" not in run.tools.by_name and not root.sub_agents:
        run.tools.release()
        raise ConfigurationError(
            "`until` runs a command, and this agent has no shell. It needs the tools of a workspace "
            "without read_only and with allow_bash."
        )
    return AgentLoop(run)


async def _outcome_of(loop: AgentLoop, work: Callable[[], Awaitable[Any]]) -> Outcome:
    """Do a run's work, and log how it stopped if it gave no result."""
    session = loop.run.session
    try:
        loop.run.tools.warm()
        value = await work()
    except Suspended as suspended:
        session.record(RunStopped("waiting", pending=suspended.pending), sync=True)
        return Outcome("waiting", session, pending=session.pending)
    except asyncio.CancelledError:
        await uninterrupted(_stop(loop, RunStopped("cancelled", "Stopped."), "the user cancelled it"))
        raise
    except SessionError:
        raise  # The log cannot be trusted with a stop. The session stands as after a crash.
    except Exception as error:
        message = str(error)
        if not isinstance(error, GreenroomError):
            message = f"{type(error).__name__}: {message}"
        message = loop.run.tools.mask(printable(message))
        await uninterrupted(_stop(loop, RunStopped("failed", message), f"the host failed ({message})"))
        return Outcome("failed", session, message=message, error=error)
    finally:
        loop.run.tools.release()
    return _done(loop.run.agent, session, value)


async def _stop(loop: AgentLoop, stopped: RunStopped, reason: str) -> None:
    """Log the run's stop, together with the end of the script that was under way."""
    if loop.script:
        _, finished = await loop.script.abandon(reason, crashed=False)
        loop.run.session.record(finished, stopped, sync=True)
    else:
        loop.run.session.record(stopped, sync=True)


def _done(agent: AgentOptions, session: Session, value: Any) -> Outcome:
    check = agent.output_check
    if isinstance(check, TypeCheck) and not check.problems(value):
        value = check.convert(value)
    return Outcome("done", session, value)


def _opening_events(run: RunContext) -> list[Event]:
    """The run's start, and those warnings of its toolsets that the session has not logged yet."""
    labels = {key: printable(label) for key, label in run.tools.labels.items()}
    opening: list[Event] = [RunStarted(run.agent.name, run.agent.current_model().name, labels)]
    opening += run.new_warnings([run.tools.mask(text) for text in run.tools.notices])
    return opening
