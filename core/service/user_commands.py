"""The shell commands that the user types. They run beside the agent, and outside the sandbox."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Callable
from typing import Any

from greenroom.core import events as e
from greenroom.core.agent.user_calls import describe_outcome
from greenroom.core.errors import GreenroomError
from greenroom.core.service.results import RunEnd
from greenroom.core.service.setup import SessionSetup
from greenroom.core.service.updates import SessionActivity
from greenroom.core.session.session import Session, Slot
from greenroom.core.text.strings import printable
from greenroom.core.waiting import uninterrupted
from greenroom.core.workspace.shell.terminal import CommandTerminal
from greenroom.core.workspace.shell.tools import check_command

OnTerminal = Callable[[CommandTerminal], None]

_RUNNING: Slot[dict[str, str]] = Slot("user commands", dict[str, str])
"""The masked commands that have not ended, by call id. After a crash, these are the ones that it cut off."""


async def run_user_command(setup: SessionSetup, command: str, on_terminal: OnTerminal | None) -> None:
    """Run a command, log it with its secrets masked, and tell the model."""
    session = setup.session
    workspace = setup.workspace
    await asyncio.to_thread(workspace.secrets.refresh)
    try:
        check_command(command, workspace.secrets)
    except ValueError as error:
        raise GreenroomError(str(error)) from None
    call_id = f"{e.USER_CALL}{uuid.uuid4().hex[:8]}"
    shown = printable(workspace.secrets.mask(command))
    loop = asyncio.get_running_loop()

    def emit(event: e.Event) -> None:
        with contextlib.suppress(RuntimeError):  # A job's thread can outlive the loop.
            loop.call_soon_threadsafe(session.emit, event)

    terminal = CommandTerminal(on_terminal) if on_terminal else None
    recorder = workspace.undo.user_recorder(session.vault)
    _set_running(session, call_id, shown)
    session.emit(e.CallRunning(call_id, "bash", {"command": shown}))
    finished = e.CallFinished(
        call_id, "bash", error=e.Failure("RuntimeError", "Stopped: the user cancelled it."), cut_off="stopped"
    )
    try:
        await recorder.before_effect(shown)
        began = time.perf_counter()
        result = await workspace.shell.run_for_user(command, call_id, session.vault, emit, terminal)
        finished = e.CallFinished(call_id, "bash", result, duration=time.perf_counter() - began)
        if "job_id" in result:
            workspace.undo.note_user_job(shown, workspace.shell.jobs.get(result["job_id"]).run.ended)
    except OSError as error:
        finished = e.CallFinished(call_id, "bash", error=e.Failure("OSError", printable(str(error))))
    finally:
        try:
            if changed := await uninterrupted(recorder.after_effect(call_id, 0)):
                session.emit(changed)
        finally:
            _finish(session, shown, finished, setup.agent.max_observation_chars)


def close_interrupted_commands(setup: SessionSetup) -> None:
    """Log an end for each command that a crash cut off."""
    session = setup.session
    for call_id, shown in (_RUNNING.get(session) or {}).items():
        text = f"Outcome unknown: Greenroom stopped during `{shown}`, and did not run it again."
        session.emit(e.Notice(text, "warning"))
        finished = e.CallFinished(call_id, "bash", error=e.Failure("RuntimeError", text), cut_off="unknown")
        _finish(session, shown, finished, setup.agent.max_observation_chars)


def _finish(session: Session, shown: str, finished: e.CallFinished, most_chars: int) -> None:
    session.emit(finished)
    _set_running(session, finished.call_id, None)
    outcome = describe_outcome(session, finished, most_chars)
    session.tell(e.ModelTold(f"[The user ran this, outside the sandbox: {shown}]\n{outcome}", "command"))


def _set_running(session: Session, call_id: str, shown: str | None) -> None:
    running = _RUNNING.get(session) or {}
    if shown is None:
        running.pop(call_id, None)
    else:
        running[call_id] = shown
    _RUNNING.set(session, running or None)
    session.save(_RUNNING)


class SideCommands:
    """The user's commands that began during other work. Each has a task of its own, and may outlast that work."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._began: dict[asyncio.Task[Any], float] = {}

    @property
    def activity(self) -> SessionActivity | None:
        if not self._began:
            return None
        return SessionActivity("command", min(self._began.values()))

    async def run(self, setup: SessionSetup, command: str, on_terminal: OnTerminal | None) -> RunEnd:
        task = asyncio.create_task(run_user_command(setup, command, on_terminal))
        self._began[task] = time.time()
        task.add_done_callback(self._forget)
        await asyncio.wait([task])
        if task.cancelled():
            return "cancelled"
        task.result()
        return "done"

    def stop(self) -> None:
        for task in self._began:
            if not task.cancelling():
                task.cancel()

    async def ended(self) -> None:
        if self._began:
            await asyncio.wait(list(self._began))

    def _forget(self, task: asyncio.Task[Any]) -> None:
        del self._began[task]
        self._on_change()
