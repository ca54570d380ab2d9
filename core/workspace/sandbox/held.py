"""Changes that the guard took back, as a transaction that the user can approve."""

import asyncio
import difflib
import hashlib
import os
import stat
from collections.abc import Sequence

import msgspec

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied
from greenroom.core.folders import make_private, project_folder
from greenroom.core.session.vault import Vault
from greenroom.core.text import printable
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.sandbox.guard import Change, Guard, Version, read_version, write_version
from greenroom.core.workspace.secrets import Secrets

_Stored = tuple[bytes, Version | None, Version | None]


class HeldChanges:
    def __init__(self, policy: Policy, guard: Guard, secrets: Secrets, vault: Vault) -> None:
        self._root, self._guard, self._secrets = policy.root, guard, secrets
        self._table = vault.table("held changes")

    def collect(self) -> list[str]:
        """Stage what the guard has taken back since it was last asked, and name it."""
        names = []
        for change in self._guard.collect():
            names.append(name := printable(os.path.relpath(change.path, self._root)))
            self._put(name, change)
            self._keep_copy(change)
        return list(dict.fromkeys(names))

    def paths(self) -> list[str]:
        self.collect()
        return sorted(self._table)

    async def pending(self) -> list[FileChange]:
        changes = {name: self._get(name) for name in self.paths()}
        return await asyncio.to_thread(lambda: [self._describe(*item) for item in changes.items()])

    async def text(self, path: str) -> str:
        after = self._get(path).after
        return after.data.decode(errors="surrogateescape") if after else ""

    async def amend(self, path: str, text: str) -> None:
        change = self._get(path)
        mode = (change.after or change.before or Version(stat.S_IFREG | 0o644, b"")).mode
        self._put(path, change._replace(after=Version(mode, text.encode(errors="surrogateescape"))))

    async def apply(self, paths: Sequence[str], *, recovering: bool = False) -> ChangesApplied:
        changes = {name: self._get(name) for name in paths}
        conflicts = tuple(
            name
            for name, (path, before, after) in changes.items()
            if read_version(path) not in ((before, after) if recovering else (before,))
        )
        if conflicts and not recovering:
            return ChangesApplied((), conflicts)
        changes = {name: change for name, change in changes.items() if name not in conflicts}
        with self._guard.approved():
            _write_all(list(changes.values()))
        for name in changes:
            del self._table[name]
        return ChangesApplied(tuple(self._describe(*item) for item in changes.items()), conflicts)

    def discard(self) -> list[str]:
        names = self.paths()
        for name in names:
            del self._table[name]
        return names

    def _put(self, name: str, change: Change) -> None:
        self._table[name] = msgspec.msgpack.encode((os.fsencode(change.path), change.before, change.after))

    def _get(self, name: str) -> Change:
        path, before, after = msgspec.msgpack.decode(self._table[name], type=_Stored)
        return Change(os.fsdecode(path), before, after)

    def _keep_copy(self, change: Change) -> None:
        """The change may be the user's own, made while a command ran, and a denial must not lose that."""
        if change.after:
            name = (
                f"{os.path.basename(change.path)[:100]}.{hashlib.sha256(change.after.data).hexdigest()[:8]}"
            )
            (make_private(project_folder(self._root) / "taken-back") / name).write_bytes(change.after.data)

    def _describe(self, name: str, change: Change) -> FileChange:
        _, before, after = change
        lines = list(difflib.unified_diff(self._lines(before), self._lines(after), lineterm=""))[2:]
        warning = "A command made this change, which was taken back. Git or Greenroom would obey it."
        if after and stat.S_ISLNK(after.mode):
            warning += " It is a symbolic link."
        elif before and after and before.mode != after.mode:
            warning += f" Its mode becomes {stat.S_IMODE(after.mode):o}."
        return FileChange(
            path=name,
            kind="added" if before is None else "deleted" if after is None else "modified",
            added=sum(line.startswith("+") for line in lines),
            removed=sum(line.startswith("-") for line in lines),
            diff="".join(f"{line}\n" for line in lines),
            warning=warning,
            asks=True,
        )

    def _lines(self, version: Version | None) -> list[str]:
        if not (version and version.data):
            return []
        return self._secrets.mask(version.data.decode(errors="replace")).removesuffix("\n").split("\n")


def _write_all(changes: list[Change]) -> None:
    for done, change in enumerate(changes):
        try:
            write_version(change.path, change.after)
        except OSError:
            for path, before, _ in reversed(changes[:done]):
                write_version(path, before)
            raise
