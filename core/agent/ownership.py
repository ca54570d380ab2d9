"""Which user a session belongs to. Its variables, state and conversation must not reach another."""

from greenroom.core.agent.run_context import FINISHED, PROGRESS
from greenroom.core.errors import SessionError
from greenroom.core.session.session import Session, Slot

DEFAULT_USER = "user"

_OWNER: Slot[str] = Slot("owner", str)


def find_owner(session: Session) -> str | None:
    """The `user_id` of the session's first run, or None if there has been none.

    A session that was stored without an owner goes to the user of the earliest run that it still knows of.
    That is kept with the next step, since a new run or an undo replaces the record of those runs.
    """
    if _OWNER.get(session) is None:
        runs = (FINISHED.get(session), PROGRESS.get(session))
        users = [run.user_id for run in runs if run and run.user_id]
        if users:
            _OWNER.set(session, users[0])
    return _OWNER.get(session)


def check_owner(session: Session, user_id: str | None) -> None:
    """Refuse anyone but the owner. With None, the program acts for itself."""
    owner = find_owner(session)
    if user_id is not None and owner not in (None, user_id):
        raise SessionError(
            f"This session belongs to another user than {user_id!r}. "
            "Pass the user_id that began it, or start a new session."
        )


def claim(session: Session, user_id: str) -> None:
    """Give the session to this user, unless it has an owner."""
    if find_owner(session) is None:
        _OWNER.set(session, user_id)
