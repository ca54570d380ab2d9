"""One task, given to one model, on the real engine and in the real sandbox."""

import tempfile
import time
from pathlib import Path

from msgspec import Struct

from greenroom.core import CodeActAgent, ConfigurationError, DevToolset, GreenroomError, Workspace, events
from greenroom.core.values import json_text


class Result(Struct):
    task: str
    solved: bool
    turns: int
    protocol_errors: int
    """Replies of which nothing could run."""
    script_errors: int
    usage: events.Usage
    seconds: float
    stop: str
    """Why the run ended without an answer, if it did."""
    clean: bool
    """Whether it ended in an answer or a named stop, rather than in a fault of the engine."""
    failure: str
    """The last line of the check's complaint."""


def _deny(request):
    return request.deny("Nobody is here to approve that. Work inside the sandbox.")


async def attempt(task, model, *, max_cost=None, **options):
    """`options` are the agent's. The user's settings, instructions and skills play no part."""
    with tempfile.TemporaryDirectory(prefix="greenroom-eval-") as folder:
        root, started = Path(folder), time.monotonic()
        task.lay_out(root)
        async with Workspace(root, mode="auto") as workspace:
            if not (enforcement := await workspace.shell.enforcement()).sandboxed:
                raise ConfigurationError(f"The evals need a sandbox. {' '.join(enforcement.details)}")
            agent = CodeActAgent(name="greenroom", model=model, toolsets=[DevToolset(workspace)], **options)
            outcome = await agent.run(task.prompt, approve=_deny, max_cost=max_cost)
        seconds = time.monotonic() - started
        failure = await task.failure(
            root, outcome.value if isinstance(outcome.value, str) else json_text(outcome.value)
        )

    def logged(kind):
        return [entry.event for entry in outcome.session.entries(kind)]

    result = Result(
        task=task.name,
        solved=not failure,
        turns=len(logged(events.ReplyFinished)),
        protocol_errors=sum(told.about == "reply" for told in logged(events.ModelTold)),
        script_errors=sum(script.status == "error" for script in logged(events.ScriptFinished)),
        usage=outcome.session.usage,
        seconds=round(seconds, 1),
        stop=outcome.message,
        clean=outcome.status == "done" or isinstance(outcome.error, GreenroomError),
        failure=failure,
    )
    log = [entry.event for entry in outcome.session.entries()]
    outcome.session.close()
    return result, log
