"""`greenroom undo`, `redo` and `restore`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TypeVar

from greenroom.core import FileChange, RewindConflict, SavedVersion, SessionError
from greenroom.core.events import Rewound
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.setup import NoModel, Setup
from greenroom.core.service.stores import chosen_session, store_for
from greenroom.core.session.saved_versions import latest_at, saved_versions
from greenroom.core.text.strings import both_ends, counted, did_you_mean
from greenroom.tui.headless.printers import file_lines
from greenroom.tui.text.undo import OBSERVED, path_in, restored_summary
from greenroom.tui.text.visible import say, visible

T = TypeVar("T")


def undo_turns(root: Path, id: str | None, turns: int, leave_out: Sequence[str], *, dry_run: bool) -> None:
    async def undo(setup: Setup) -> Rewound:
        messages = setup.session.messages(last=turns)
        if 0 < len(messages) < turns:
            raise SessionError(f"The session has only {counted(len(messages), 'turn')}.")
        seq = messages[0].seq if messages else None
        paths = [path_in(root, path) for path in leave_out]
        return await setup.agent.rewind(setup.session, seq, dry_run=dry_run, leave_out=paths)

    done = _in_session(root, chosen_session(root, id), undo)
    _report("Would take" if dry_run else "Took", done)
    if not dry_run and any(file.before for file in done.files):
        say("`greenroom restore` brings back any file that this removed or overwrote.")


def redo_turns(root: Path, id: str | None) -> None:
    _report("Brought", _in_session(root, chosen_session(root, id), lambda it: it.agent.redo(it.session)))


def list_versions(root: Path) -> None:
    versions = _versions(root)
    for number, saved in enumerate(versions, 1):
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(saved.at))
        say(f"{number:>3}  {when}  replaced by {saved.replaced_by:<7}  {visible(saved.path, one_line=True)}")
    if not versions:
        say(f"Undo has removed or overwritten no file in {root}.", err=True)


def restore_version(root: Path, typed: str | None, number: int | None) -> None:
    versions = _versions(root)
    path = path_in(root, typed or ".")
    if number and number > len(versions):
        raise SessionError(f"There is no version {number}. `greenroom restore` lists them.")
    chosen = latest_at([*versions][number - 1 : number] if number else [*versions], path)
    if number and not chosen:
        raise SessionError(f"Version {number} is not one of {typed}. `greenroom restore` lists them.")
    if not chosen:
        hint = did_you_mean(path, {saved.path for saved in versions})
        raise SessionError(
            f"Undo has not removed or overwritten {typed}.{hint} `greenroom restore` lists what it has."
        )
    files: list[FileChange] = []
    for id in dict.fromkeys(versions[saved] for saved in chosen):
        files += _restore(root, id, [saved for saved in chosen if versions[saved] == id])
    say(restored_summary(files))


def _restore(root: Path, id: str, versions: Sequence[SavedVersion]) -> Sequence[FileChange]:
    return _in_session(root, id, lambda setup: setup.agent.restore(setup.session, versions))


def _versions(root: Path) -> dict[SavedVersion, str]:
    """What all of the workspace's sessions can restore, the latest first, each with its session's id."""
    store = store_for(root)
    found: dict[SavedVersion, str] = {}
    for info in store.list():
        with suppress(SessionError), store.read(info.id) as session:
            found |= dict.fromkeys(saved_versions(session), info.id)
    return dict(sorted(found.items(), key=lambda item: (-item[0].at, item[0].path)))


def _in_session(root: Path, id: str, action: Callable[[Setup], Awaitable[T]]) -> T:
    async def act() -> T:
        async with aclosing(Setup(SessionOptions(root, resume=id), model=NoModel())) as setup:
            return await action(setup)

    try:
        return asyncio.run(act())
    except RewindConflict as conflict:
        colliding = [file for file in conflict.files if file.path in conflict.conflicts]
        say(f"It would have to make these changes:\n{file_lines(colliding, diffs=True)}", err=True)
        say("`greenroom undo --leave-out PATH` leaves a file as it is.", err=True)
        raise


def _report(verb: str, done: Rewound) -> None:
    say(f"{verb} back: {both_ends(done.message, 400)}")
    observed = set(done.observed)
    if edited := [file for file in done.files if file.path not in observed]:
        say(file_lines(edited))
    if observed:
        say(f"{OBSERVED}:\n{file_lines([file for file in done.files if file.path in observed])}")
    if not done.files:
        say("  No file changed.")
    for folder in done.folders:
        say(f"  {visible(folder.path or '.', one_line=True)}/")
    for command in done.jobs:
        say(f"Stopped the job: {command}")
    for what in done.irreversible:
        say(f"Not reversed: {what}")
