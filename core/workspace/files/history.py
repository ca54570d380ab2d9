"""Noticing what commands do to files, and taking changes back."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.events import ChangesApplied, FilesChanged
from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.waiting import to_the_end
from greenroom.core.workspace.files import disk, pulse
from greenroom.core.workspace.files.baseline import Baseline, Unavailable
from greenroom.core.workspace.files.changes import Records, describe, digest_in, unpack
from greenroom.core.workspace.files.disk import Version
from greenroom.core.workspace.files.effects import (
    LONGEST_LOGGED_DIFF,
    Effects,
    Mark,
    effects_since,
    moved_head,
)
from greenroom.core.workspace.files.index import FileIndex
from greenroom.core.workspace.files.paths import Paths, parents
from greenroom.core.workspace.files.work import Stopped
from greenroom.core.workspace.files.writer import Write, remove_if_empty, write_all

_PATIENCE = 15.0
"""How long a command waits for a first baseline. Then it runs without undo, while the baseline fills."""


class History:
    def __init__(
        self, paths: Paths, index: FileIndex, secrets: Secrets, baseline: Baseline, vault: Vault
    ) -> None:
        self._root, self._index, self._secrets, self._baseline = paths.root, index, secrets, baseline
        self._records, self._folder = Records(vault), vault.folder
        self._marks = vault.table("files.marks")
        self._late: asyncio.Future[Mark] | None = None

    def warm(self) -> None:
        """Fill the baseline in the background, so that the first command need not wait for it."""
        self._baseline.warm()

    async def before_effect(self) -> None:
        mark = Mark(None, 0, None, "the first record of the files was still being made")
        if self._late is None or self._late.done():
            self._late = asyncio.get_running_loop().run_in_executor(None, self._mark)
            await asyncio.wait([self._late], timeout=_PATIENCE)
            mark = self._late.result() if self._late.done() else mark
        mark.pulse = pulse.start(self._folder)
        self._marks["before"] = msgspec.json.encode(mark)

    async def after_effect(self, call_id: str) -> FilesChanged | None:
        if (saved := self._marks.get("before")) is None:
            return None
        mark = msgspec.json.decode(saved, type=Mark)
        effects = await to_the_end(lambda: self._effects(mark))
        del self._marks["before"]
        pulse.stop(self._folder, mark.pulse)
        self._records.keep(effects.contents)
        self._records.note(effects.folders, effects.replaced)
        if effects.files or effects.irreversible:
            return FilesChanged(call_id, tuple(effects.files), tuple(effects.irreversible))
        return None

    async def restore(self, changes: Sequence[FileChange], *, dry_run: bool = False) -> ChangesApplied:
        first: dict[str, str] = {}
        last: dict[str, str] = {}
        interrupted = set()
        for change in changes:
            if last.get(change.path, change.before) != change.before:
                interrupted.add(change.path)
            first.setdefault(change.path, change.before)
            last[change.path] = change.after
        try:
            names = filter(None, [*first.values(), *last.values()])
            packed = {digest: self._records.contents[digest] for digest in map(digest_in, names)}
        except KeyError:
            raise SessionError("This session no longer holds the earlier versions of its files.") from None
        replaced, made = set(self._records.replaced), set(self._records.folders)

        def work() -> tuple[ChangesApplied, list[str]]:
            plan = []
            for path in sorted(first):
                target = unpack(first[path], packed)
                # Going back over an edit of the user's own would lose it, so only the target itself will do.
                expected = target if path in interrupted else unpack(last[path], packed)
                if expected != target or path in interrupted:
                    plan.append(Write(path, expected, target, detach=path in replaced))
            written = write_all(self._root, plan, dry_run=dry_run)
            if written.conflicts:
                shown = [
                    self._describe(write.path, self._present(write.path), write.after)
                    for write in plan
                    if write.path in written.conflicts
                ]
                return ChangesApplied(tuple(shown), tuple(written.conflicts)), []
            if not dry_run:
                emptied = {folder for write in plan if write.after is None for folder in parents(write.path)}
                for folder in sorted(emptied & made, reverse=True):
                    remove_if_empty(self._root, folder)
            files = (self._describe(w.path, w.before, w.after) for w in plan if w.before != w.after)
            return ChangesApplied(tuple(files)), written.folders

        result, folders = await to_the_end(work)
        if not dry_run and not result.conflicts:
            self._records.note(folders, ())
            self._records.reads.clear()
        return result

    def _mark(self) -> Mark:
        try:
            moment = self._baseline.catch_up(prune=True)
        except (Unavailable, Stopped) as excuse:
            return Mark(None, 0, None, str(excuse))
        return Mark(moment, time.time_ns(), self._head())

    def _effects(self, mark: Mark) -> Effects:
        try:
            if mark.moment is None:
                raise Unavailable(mark.excuse)
            span = mark.at, pulse.ended_by(self._folder, mark.pulse)
            effects = effects_since(self._root, self._baseline, mark.moment, span, self._secrets)
        except (Unavailable, Stopped) as excuse:
            return Effects(irreversible=[f"whatever commands did to files, since {excuse}"])
        effects.irreversible += moved_head(mark.head, self._head())
        return effects

    def _head(self) -> tuple[str, str] | None:
        repository = self._index.repository()
        return repository.head() if repository else None

    def _present(self, path: str) -> Version | None:
        with suppress(OSError, disk.TooLarge):
            return disk.load(self._root, path)
        return None

    def _describe(self, path: str, before: Version | None, after: Version | None) -> FileChange:
        return describe(
            path, before, after, self._secrets.mask, private=is_secret_file(path), longest=LONGEST_LOGGED_DIFF
        )
