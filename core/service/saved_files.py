"""Finds and restores the files that undo removed or overwrote, across all of a workspace's sessions."""

import os
from contextlib import aclosing, suppress
from pathlib import Path

from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.service.controller import SessionController
from greenroom.core.service.no_model import NoModel
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import chosen_session, store_for
from greenroom.core.session.saved_versions import SavedVersion, latest_at, saved_versions
from greenroom.core.text.strings import did_you_mean, printable


def without_model(root: Path, session_id: str | None) -> aclosing[SessionController]:
    """A controller for work that needs no model, on the session named or else the latest."""
    options = SessionOptions(root, resume=chosen_session(root, session_id))
    return aclosing(SessionController(options, model=NoModel()))


def path_in(root: Path, typed: str) -> str:
    """A path that the user typed, as the log spells it: relative to the root, which itself is empty."""
    relative = os.path.relpath(root / os.path.expanduser(typed), root)
    if relative == ".":
        return ""
    return printable(relative)


def all_versions(root: Path) -> dict[SavedVersion, str]:
    """What can be restored, the latest first, each with its session's id."""
    store = store_for(root)
    found: dict[SavedVersion, str] = {}
    for info in store.list():
        with suppress(SessionError), store.read(info.id) as session:
            found |= dict.fromkeys(saved_versions(session), info.id)
    return dict(sorted(found.items(), key=lambda item: (-item[0].at, item[0].path)))


async def restore_files(root: Path, typed: str | None, number: int | None) -> list[FileChange]:
    """Bring back the latest versions at a path, or the one with this number in `all_versions`, from 1."""
    session_of = all_versions(root)
    chosen = _choose(list(session_of), path_in(root, typed or "."), typed, number)
    files: list[FileChange] = []
    for session_id in dict.fromkeys(session_of[saved] for saved in chosen):
        async with without_model(root, session_id) as controller:
            files += await controller.restore([saved for saved in chosen if session_of[saved] == session_id])
    return files


def _choose(
    versions: list[SavedVersion], path: str, typed: str | None, number: int | None
) -> list[SavedVersion]:
    if number:
        if number > len(versions):
            raise SessionError(f"There is no version {number}. `greenroom restore` lists them.")
        chosen = latest_at([versions[number - 1]], path)
        if not chosen:
            raise SessionError(f"Version {number} is not one of {typed}. `greenroom restore` lists them.")
        return chosen
    chosen = latest_at(versions, path)
    if not chosen:
        hint = did_you_mean(path, {saved.path for saved in versions})
        raise SessionError(
            f"Undo has not removed or overwritten {typed}.{hint} `greenroom restore` lists what it has."
        )
    return chosen
