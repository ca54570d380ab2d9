"""Remakes the pictures and the recordings in this folder from the demo, whose model is scripted.

Run it with `uv run python docs/media/remake.py`.
"""

import asyncio
import os
import sys
import tempfile
from contextlib import aclosing
from pathlib import Path

from greenroom.core.approval import ApprovalRequest
from greenroom.core.events import FinalResult
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.core.session.session import Session
from greenroom.tui.demo.replies import TASK, DemoReplies
from greenroom.tui.demo.run import PACE, scratch_project
from greenroom.tui.recording.export import export_session
from greenroom.tui.recording.timeline import timeline
from greenroom.tui.theming import DEFAULT_THEME

SIZE = (120, 40)
MOST_GIF_BYTES = 3_000_000


async def record(root: Path) -> Session:
    controller = SessionController(SessionOptions(root, mode="ask"), model=DemoReplies(root).model(PACE))
    async with aclosing(controller):
        end = await controller.send(TASK)
        request = (await controller.status()).pending
        if isinstance(request, ApprovalRequest):
            end = await controller.decide(request.approve())
    session = store_for(root).read(controller.last_session)
    result = session.latest(FinalResult)
    if not result or not str(result.value).startswith("All"):
        sys.exit(f"The demo did not fix the tests: {result or end}")
    return session


def remake(folder: Path) -> None:
    with scratch_project() as root, asyncio.run(record(root)) as session:
        dialog = next(cue.at for cue in timeline(session.entries()) if cue.request)
        for name, at in (("workbench.svg", None), ("approval.svg", dialog), ("demo.cast", None)):
            export_session(session, folder / name, root=root, theme=DEFAULT_THEME, size=SIZE, at=at)
            if root.parent.name in (folder / name).read_text(encoding="utf-8"):
                sys.exit(f"{name} shows the scratch folder's path.")
        # The animation cannot be searched, but it shows the same screens as the cast.
        animation = folder / "demo.gif"
        export_session(session, animation, root=root, theme=DEFAULT_THEME, size=SIZE)
        if animation.stat().st_size > MOST_GIF_BYTES:
            sys.exit(f"{animation.name} is too large for the README.")


if __name__ == "__main__":
    # The pictures show the defaults, whatever your own layout and settings are.
    with tempfile.TemporaryDirectory() as home:
        os.environ["GREENROOM_HOME"] = home
        remake(Path(__file__).parent)
