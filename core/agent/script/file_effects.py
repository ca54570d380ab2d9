"""Logging what calls and background jobs did to files."""

from greenroom.core.session.session import Session
from greenroom.core.tools.history import FileHistory


def current_turn(session: Session) -> int:
    """The place in the log of the user's latest message."""
    latest = session.messages(last=1)
    return latest[0].seq if latest else 0


async def note_job_effects(session: Session, history: FileHistory | None) -> None:
    """Call this before the session itself writes files, so that the log has all changes in their order."""
    if history and (changed := await history.recorder.job_effects(current_turn(session))):
        session.record(changed)
