"""Calls that the user makes, and not a script: `!command`, and the check of `until`."""

import asyncio
from typing import Any

from greenroom.core.agent.barrier import Barrier, uninterrupted
from greenroom.core.agent.calls import Calls
from greenroom.core.agent.ending import render
from greenroom.core.agent.journal import Journal
from greenroom.core.agent.scene import Scene
from greenroom.core.events import CallFinished
from greenroom.core.text import both_ends


async def call_as_user(scene: Scene, name: str, arguments: dict[str, Any]) -> CallFinished:
    journal = Journal(scene.session, None)
    calls = Calls(scene, journal, Barrier(scene, journal))
    try:
        return await calls.as_user(name, arguments)
    except asyncio.CancelledError:
        await uninterrupted(calls.cut_off("the user cancelled it", crashed=False))
        raise


def report(scene: Scene, finished: CallFinished) -> str:
    """A call's outcome, for the model."""
    text = f"{finished.error.kind}: {finished.error.message}" if finished.error else render(finished.result)
    return both_ends(text, scene.agent.max_observation_chars)
