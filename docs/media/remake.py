"""Remakes the pictures and the recording in this folder from the demo, whose model is scripted.

Run it with `uv run python docs/media/remake.py`.
"""

import asyncio
import sys
from pathlib import Path

from greenroom.core.approval import ApprovalRequest
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.setup import Setup
from greenroom.core.session.session import Session
from greenroom.tui.demo.guide import TASK, Guide
from greenroom.tui.demo.run import PACE, scratch_project
from greenroom.tui.recording.export import export
from greenroom.tui.recording.timeline import timeline
from greenroom.tui.theming import DEFAULT_THEME

SIZE = (120, 40)


async def record(root: Path) -> Session:
    setup = Setup(SessionOptions(root, mode="ask"), model=Guide(root).model(PACE))
    try:
        outcome = await setup.agent.run(TASK, session=setup.session)
        if isinstance(outcome.pending, ApprovalRequest):
            outcome = await setup.agent.resume(setup.session, outcome.pending.approve())
        if not str(outcome.value).startswith("All"):
            sys.exit(f"The demo did not fix the tests: {outcome.value or outcome.status}")
    finally:
        await setup.aclose()
    return setup.store.read(setup.session.id)


def remake(folder: Path) -> None:
    with scratch_project() as root, asyncio.run(record(root)) as session:
        dialog = next(cue.at for cue in timeline(session.entries()) if cue.request)
        for name, at in (("workbench.svg", None), ("approval.svg", dialog), ("demo.cast", None)):
            export(session, folder / name, root=root, theme=DEFAULT_THEME, size=SIZE, at=at)
            if root.parent.name in (folder / name).read_text(encoding="utf-8"):
                sys.exit(f"{name} shows the scratch folder's path.")


if __name__ == "__main__":
    remake(Path(__file__).parent)
