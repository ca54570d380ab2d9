"""Calls that the user makes, and not a script: `!command`, and the check of `until`."""

import asyncio
import re
from typing import Any

from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.script.barrier import Barrier
from greenroom.core.agent.script.calls import Calls
from greenroom.core.agent.script.journal import Journal
from greenroom.core.agent.script.result import render
from greenroom.core.events import USER_CALL, CallFinished, CallStarted
from greenroom.core.session.session import Session
from greenroom.core.text.strings import both_ends
from greenroom.core.waiting import uninterrupted

USER, CHECK = USER_CALL, "check-"
"""How the ids of such calls start."""


async def call_as_user(scene: RunContext, caller: str, name: str, arguments: dict[str, Any]) -> CallFinished:
    last = scene.session.entries(last=1)
    calls = _calls(scene, last[0].seq if last else 0, caller)
    try:
        return await calls.as_user(name, arguments)
    except asyncio.CancelledError:
        await uninterrupted(calls.cut_off("the user cancelled it", crashed=False))
        raise


async def close_user_call(root: AgentOptions, session: Session) -> None:
    """Say so if a crash cut one off, and record what it did to files."""
    last = session.latest(CallStarted, CallFinished)
    if isinstance(last, CallStarted) and (id := re.match(rf"({USER}|{CHECK})(\d+)", last.call_id)):
        calls = _calls(await RunContext.current(root, session), int(id[2]), id[1])
        await calls.cut_off("Greenroom stopped", crashed=id[1] == USER)  # A check is simply run again.


def report(scene: RunContext, finished: CallFinished) -> str:
    """A call's outcome, for the model."""
    text = f"{finished.error.kind}: {finished.error.message}" if finished.error else render(finished.result)
    return both_ends(text, scene.agent.max_observation_chars)


def _calls(scene: RunContext, after: int, caller: str) -> Calls:
    journal = Journal(scene, after, caller)
    return Calls(scene, journal, Barrier(scene, journal))
