"""Where the command line and the workbench keep a workspace's sessions."""

from pathlib import Path

from greenroom.core.errors import SessionError
from greenroom.core.folders import project_folder
from greenroom.core.session.store import SessionStore


def store_for(root: Path) -> SessionStore:
    return SessionStore(project_folder(root) / "sessions")


def chosen_session(root: Path, id: str | None) -> str:
    """The session that the user named, or else the workspace's latest."""
    if found := id or store_for(root).latest():
        return found
    raise SessionError(f"There is no session in {root} yet.")
