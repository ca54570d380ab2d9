"""`greenroom undo` and `greenroom redo`."""

import asyncio
from contextlib import aclosing
from pathlib import Path

from greenroom.core import RewindConflict, SessionError
from greenroom.core.events import Rewound
from greenroom.core.text import both_ends, counted
from greenroom.tui.headless.printers import file_lines
from greenroom.tui.options import Options
from greenroom.tui.setup import NoModel, Setup
from greenroom.tui.stores import chosen_session
from greenroom.tui.visible import say


def move(root: Path, id: str | None, turns: int | None) -> None:
    """Take back that many turns, or with None bring back the last that were taken."""
    try:
        done = asyncio.run(_move(Options(root, resume=chosen_session(root, id)), turns))
    except RewindConflict as conflict:
        colliding = [file for file in conflict.files if file.path in conflict.conflicts]
        say(f"It would have to make these changes:\n{file_lines(colliding, diffs=True)}", err=True)
        raise
    say(f"{'Brought' if done.redo else 'Took'} back: {both_ends(done.message, 400)}")
    say(file_lines(done.files) or "  No file changed.")
    for command in done.jobs:
        say(f"Stopped the job: {command}")
    for what in done.irreversible:
        say(f"Not reversed: {what}")


async def _move(options: Options, turns: int | None) -> Rewound:
    async with aclosing(Setup(options, model=NoModel())) as setup:
        if turns is None:
            return await setup.agent.redo(setup.session)
        messages = setup.session.messages(last=turns)
        if 0 < len(messages) < turns:
            raise SessionError(f"The session has only {counted(len(messages), 'turn')}.")
        return await setup.agent.rewind(setup.session, messages[0].seq if messages else None)
