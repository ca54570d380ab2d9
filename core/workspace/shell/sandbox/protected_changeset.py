"""Changes to hooks and settings that were put back, and wait for the user's approval."""

import asyncio
import os
import stat
from collections.abc import Callable, Collection, Sequence
from functools import partial

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.text.content import Content, decode
from greenroom.core.text.strings import native, printable
from greenroom.core.workspace.changes.hunks import without_hunks
from greenroom.core.workspace.changes.records import FileRecords, describe, pack, unpack
from greenroom.core.workspace.fs.disk import Version, name_of
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.launcher.snapshots import (
    FileState,
    ProtectedChange,
    read_state,
    write_state,
)
from greenroom.core.workspace.shell.sandbox.guard import SettingsGuard

_WARNING = "This changed while a command ran, and was put back. Git or Greenroom would obey it."


class ProtectedChangeset:
    """The transaction of what the `SettingsGuard` put back: applying a change makes it again.

    Its versions are kept with those of file edits, so that undo can take an approved one back.
    """

    def __init__(self, policy: Policy, guard: SettingsGuard, secrets: Secrets, vault: Vault) -> None:
        self._root = policy.root
        self._guard = guard
        self._secrets = secrets
        self._records = FileRecords(vault)
        self._table = vault.table("shell.held")
        self._reviewed = vault.table("shell.shown")
        """The changes that a reviewer has seen. A job may add others while the question is open."""

    def collect(self) -> list[str]:
        """Stage what the guard has taken back since it was last asked, and name it."""
        names = []
        for change in self._guard.collect():
            name = printable(os.path.relpath(change.path, self._root))
            names.append(name)
            self._put(name, change)
            self._reviewed.pop(name, None)
        return list(dict.fromkeys(names))

    def paths(self) -> list[str]:
        return self._table.sorted_keys()

    async def pending(self) -> list[FileChange]:
        self.collect()
        changes = {name: self._get(name) for name in self.paths()}
        if not changes:
            return []
        self._reviewed.update(dict.fromkeys(changes, b""))
        return await self._described(changes)

    async def text(self, path: str) -> str:
        return _content(path, self._get(path).after).text

    async def amend(self, path: str, text: str) -> None:
        change = self._get(path)
        mode = stat.S_IFREG | 0o644
        if change.after:
            mode = change.after.mode
        elif change.before:
            mode = change.before.mode
        data = _content(path, change.after).encode(text)
        self._put(path, change._replace(after=FileState(mode, data)))

    async def prepare_leaving_out(self, shown: FileChange, hunks: Collection[int]) -> Callable[[], None]:
        change = self._get(shown.path)
        before = _as_version(change.before)
        after = _as_version(change.after)
        if before is None or after is None:
            raise ValueError(f"{shown.path} has changed again. Leave out the whole file.")
        kept = without_hunks(shown, hunks, before, after, self._secrets.mask)
        return partial(self._put, shown.path, change._replace(after=_as_state(kept)))

    def hold(self, paths: Collection[str]) -> None:
        """Nothing is held: a command made these changes, and the model has no way to revise them."""

    def held(self) -> list[str]:
        return []

    def revised(self) -> list[str]:
        return self.paths()

    async def apply(self, paths: Sequence[str], *, recovering: bool = False) -> ChangesApplied:
        self.collect()  # What a job has changed again since the review is not what was approved.
        changes = {name: self._get(name) for name in paths if name in self._reviewed}
        files = await self._described(changes)
        conflicts = tuple(name for name in changes if _conflicts(changes[name], recovering=recovering))
        if conflicts and not recovering:
            return ChangesApplied((), conflicts)
        files = [file for file in files if file.path not in conflicts]
        with self._guard.approved():
            _write_all([changes[file.path] for file in files])
        for file in files:
            del self._table[file.path], self._reviewed[file.path]
        return ChangesApplied(tuple(files), conflicts)

    def discard(self) -> list[str]:
        self.collect()
        names = self.paths()
        for name in names:
            del self._table[name], self._reviewed[name]
        return names

    def _put(self, name: str, change: ProtectedChange) -> None:
        before = _as_version(change.before)
        after = _as_version(change.after)
        self._records.keep(pack(before, after))
        self._table[name] = f"{name_of(before)} {name_of(after)}".encode()

    def _get(self, name: str) -> ProtectedChange:
        before_name, after_name = self._table[name].decode().split(" ")
        before = _as_state(unpack(before_name, self._records.contents))
        after = _as_state(unpack(after_name, self._records.contents))
        return ProtectedChange(os.path.normpath(self._root / native(name)), before, after)

    async def _described(self, changes: dict[str, ProtectedChange]) -> list[FileChange]:
        def one(name: str, change: ProtectedChange) -> FileChange:
            file = describe(
                name,
                _as_version(change.before),
                _as_version(change.after),
                self._secrets.mask,
                private=is_secret_file(name),
            )
            return replace(file, asks=True, warning=f"{_WARNING} {file.warning}".strip())

        return await asyncio.to_thread(lambda: [one(*item) for item in changes.items()])


def _as_version(state: FileState | None) -> Version | None:
    if state is None:
        return None
    return Version(state.mode, state.data)


def _as_state(version: Version | None) -> FileState | None:
    if version is None:
        return None
    return FileState(version.mode, version.data)


def _conflicts(change: ProtectedChange, *, recovering: bool) -> bool:
    """Whether somebody else has changed the file. After a crash, the change may be there already."""
    now = read_state(change.path)
    if recovering and now == change.after:
        return False
    return now != change.before


def _content(path: str, state: FileState | None) -> Content:
    content = decode(state.data if state else b"")
    if content is None:
        raise ValueError(f"{path} is a binary file, which cannot be edited here.")
    return content


def _write_all(changes: list[ProtectedChange]) -> None:
    for done, change in enumerate(changes):
        try:
            write_state(change.path, change.after)
        except OSError:
            for path, before, _ in reversed(changes[:done]):
                write_state(path, before)
            raise
