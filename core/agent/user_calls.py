"""Tool calls that the user makes, and not a script: `agent.call`, and the check of `until`."""

import asyncio
import re
from typing import Any

from greenroom.core.agent.config.cut_texts import CutTexts
from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.barrier import ApprovalBarrier
from greenroom.core.agent.script.calls import CallPipeline
from greenroom.core.agent.script.journal import Journal
from greenroom.core.agent.script.rendering import render
from greenroom.core.events import USER_CALL, CallFinished, CallStarted
from greenroom.core.session.session import Session
from greenroom.core.waiting import uninterrupted

CHECK_CALL = "check-"
"""How the id of a call starts that runs the check of `until`."""

_CALL_ID = re.compile(rf"(?P<caller>{USER_CALL}|{CHECK_CALL})(?P<start>\d+)")


async def call_as_user(run: RunContext, caller: str, name: str, arguments: dict[str, Any]) -> CallFinished:
    """Call a tool with no approval. `caller` is `USER_CALL` or `CHECK_CALL`."""
    calls = _pipeline(run, run.session.log.last_seq(), caller)
    try:
        return await calls.as_user(name, arguments)
    except asyncio.CancelledError:
        await uninterrupted(calls.cut_off("the user cancelled it", crashed=False))
        raise


async def close_interrupted_user_call(root: AgentOptions, session: Session) -> None:
    """If a crash cut off such a call, log its end and what it did to files."""
    last = session.latest(CallStarted, CallFinished)
    if not isinstance(last, CallStarted):
        return
    call_id = _CALL_ID.match(last.call_id)
    if call_id:
        calls = _pipeline(await RunContext.current(root, session), int(call_id["start"]), call_id["caller"])
        # A check is simply run again, so the user need not be warned of it.
        await calls.cut_off("Greenroom stopped", crashed=call_id["caller"] == USER_CALL)


def describe_outcome(session: Session, finished: CallFinished, most_chars: int) -> str:
    """A call's result or error, as the model is shown it."""
    text = render(finished.result)
    if finished.error:
        text = f"{finished.error.kind}: {finished.error.message}"
    return CutTexts(session.vault).cut(text, most_chars)


def _pipeline(run: RunContext, start: int, caller: str) -> CallPipeline:
    journal = Journal(run, start, caller)
    return CallPipeline(run, journal, ApprovalBarrier(run, journal))
