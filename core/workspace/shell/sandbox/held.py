"""Changes that the guard took back, as a transaction that the user can approve."""

import asyncio
import os
import stat
from collections.abc import Sequence

from msgspec.structs import replace

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied
from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.text.content import Content, decode
from greenroom.core.text.strings import native, printable
from greenroom.core.workspace.changes.records import FileRecords, describe, pack, unpack
from greenroom.core.workspace.fs.disk import Version, name_of
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.sandbox.guard import Change, Guard, read_version, write_version

_WARNING = "This changed while a command ran, and was put back. Git or Greenroom would obey it."


class HeldChanges:
    """Its versions are kept with those of file edits, so that undo can take an approved one back."""

    def __init__(self, policy: Policy, guard: Guard, secrets: Secrets, vault: Vault) -> None:
        self._root, self._guard, self._secrets = policy.root, guard, secrets
        self._records = FileRecords(vault)
        self._table = vault.table("shell.held")
        self._shown = vault.table("shell.shown")
        """Those that a reviewer has seen. A job may add others while the question is open."""

    def collect(self) -> list[str]:
        """Stage what the guard has taken back since it was last asked, and name it."""
        names = []
        for change in self._guard.collect():
            names.append(name := printable(os.path.relpath(change.path, self._root)))
            self._put(name, change)
            self._shown.pop(name, None)
        return list(dict.fromkeys(names))

    def paths(self) -> list[str]:
        return self._table.sorted_keys()

    async def pending(self) -> list[FileChange]:
        self.collect()
        if not (changes := {name: self._get(name) for name in self.paths()}):
            return []
        self._shown.update(dict.fromkeys(changes, b""))
        return await self._described(changes)

    async def text(self, path: str) -> str:
        return _content(path, self._get(path).after).text

    async def amend(self, path: str, text: str) -> None:
        change = self._get(path)
        mode = (change.after or change.before or Version(stat.S_IFREG | 0o644, b"")).mode
        self._put(path, change._replace(after=Version(mode, _content(path, change.after).encode(text))))

    async def apply(self, paths: Sequence[str], *, recovering: bool = False) -> ChangesApplied:
        self.collect()  # What a job has changed again since the review is not what was approved.
        changes = {name: self._get(name) for name in paths if name in self._shown}
        files = await self._described(changes)
        conflicts = tuple(
            name
            for name, (path, before, after) in changes.items()
            if read_version(path) not in ((before, after) if recovering else (before,))
        )
        if conflicts and not recovering:
            return ChangesApplied((), conflicts)
        files = [file for file in files if file.path not in conflicts]
        with self._guard.approved():
            _write_all([changes[file.path] for file in files])
        for file in files:
            del self._table[file.path], self._shown[file.path]
        return ChangesApplied(tuple(files), conflicts)

    def discard(self) -> list[str]:
        self.collect()
        names = self.paths()
        for name in names:
            del self._table[name], self._shown[name]
        return names

    def _put(self, name: str, change: Change) -> None:
        self._records.keep(pack(change.before, change.after))
        self._table[name] = f"{name_of(change.before)} {name_of(change.after)}".encode()

    def _get(self, name: str) -> Change:
        before, after = (
            unpack(part, self._records.contents) for part in self._table[name].decode().split(" ")
        )
        return Change(os.path.normpath(self._root / native(name)), before, after)

    async def _described(self, changes: dict[str, Change]) -> list[FileChange]:
        def one(name: str, change: Change) -> FileChange:
            file = describe(
                name, change.before, change.after, self._secrets.mask, private=is_secret_file(name)
            )
            return replace(file, asks=True, warning=f"{_WARNING} {file.warning}".strip())

        return await asyncio.to_thread(lambda: [one(*item) for item in changes.items()])


def _content(path: str, version: Version | None) -> Content:
    if (content := decode(version.data if version else b"")) is None:
        raise ValueError(f"{path} is a binary file, which cannot be edited here.")
    return content


def _write_all(changes: list[Change]) -> None:
    for done, change in enumerate(changes):
        try:
            write_version(change.path, change.after)
        except OSError:
            for path, before, _ in reversed(changes[:done]):
                write_version(path, before)
            raise
