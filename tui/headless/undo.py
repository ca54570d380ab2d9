"""`greenroom undo`, `redo` and `restore`."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any

from greenroom.core.events import Rewound
from greenroom.core.service.controller import RewindConflict
from greenroom.core.service.saved_files import all_versions, path_in, restore_files, without_model
from greenroom.core.text.strings import both_ends
from greenroom.tui.headless.printers import file_lines
from greenroom.tui.text.undo import OBSERVED, restored_summary
from greenroom.tui.text.visible import say, visible


def undo_turns(root: Path, id: str | None, turns: int, leave_out: Sequence[str], *, dry_run: bool) -> None:
    async def undo() -> Rewound:
        paths = [path_in(root, path) for path in leave_out]
        async with without_model(root, id) as controller:
            return await controller.undo(await controller.undo_point(turns), leave_out=paths, dry_run=dry_run)

    done = _run_showing_conflicts(undo())
    if dry_run:
        _report("Would take", done)
        return
    _report("Took", done)
    if any(file.before for file in done.files):
        say("`greenroom restore` brings back any file that this removed or overwrote.")


def redo_turns(root: Path, id: str | None) -> None:
    async def redo() -> Rewound:
        async with without_model(root, id) as controller:
            return await controller.redo()

    _report("Brought", _run_showing_conflicts(redo()))


def list_versions(root: Path) -> None:
    versions = all_versions(root)
    for number, saved in enumerate(versions, 1):
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(saved.at))
        say(f"{number:>3}  {when}  replaced by {saved.replaced_by:<7}  {visible(saved.path, one_line=True)}")
    if not versions:
        say(f"Undo has removed or overwritten no file in {root}.", err=True)


def restore_version(root: Path, typed: str | None, number: int | None) -> None:
    say(restored_summary(asyncio.run(restore_files(root, typed, number))))


def _run_showing_conflicts(work: Coroutine[Any, Any, Rewound]) -> Rewound:
    try:
        return asyncio.run(work)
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
