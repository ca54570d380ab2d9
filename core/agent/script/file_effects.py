"""Logging what calls and background jobs did to files."""

from greenroom.core.session.session import Session
from greenroom.core.tools.history import FileHistory


def current_turn(session: Session) -> int:
    """The place in the log of the user's latest message."""
    latest = session.messages(last=1)
    if not latest:
        return 0
    return latest[0].seq


async def note_job_effects(session: Session, history: FileHistory | None) -> None:
    """Log what background jobs have changed.

    Call this before the session itself writes files, so that the log has all changes in their order.
    """
    if history is None:
        return
    changed = await history.recorder.job_effects(current_turn(session))
    if changed:
        session.record(changed)
