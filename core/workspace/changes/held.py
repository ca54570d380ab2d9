"""The copy of a changeset that the user sent back, to which a failed revision returns."""

from collections.abc import Iterable

import msgspec

from greenroom.core.session.vault import Vault
from greenroom.core.workspace.changes.staged import FileView, StagedChange
from greenroom.core.workspace.fs.disk import Version


class _HeldFile(msgspec.Struct):
    staged: StagedChange
    before: bytes
    after: bytes


class HeldEdits:
    """Staged files as they were when the user sent them back. They are kept in the vault."""

    def __init__(self, vault: Vault) -> None:
        self._table = vault.table("files.held")

    def paths(self) -> list[str]:
        return self._table.sorted_keys()

    def replace(self, files: Iterable[FileView]) -> None:
        self._table.clear()
        for file in files:
            assert file.staged
            held = _HeldFile(file.staged, _data(file.original), _data(file.now))
            self._table[file.path] = msgspec.msgpack.encode(held)

    def has(self, file: FileView) -> bool:
        """Whether the file is staged just as it is held."""
        held = self.get(file.path)
        return held is not None and (held.now, held.moved_from) == (file.now, file.moved_from)

    def get(self, path: str) -> FileView | None:
        data = self._table.get(path)
        if data is None:
            return None
        held = msgspec.msgpack.decode(data, type=_HeldFile)
        now = _version(held.staged.after_mode, held.after)
        return FileView(path, now, _version(held.staged.before_mode, held.before), held.staged)


def _data(version: Version | None) -> bytes:
    return version.data if version else b""


def _version(mode: int, data: bytes) -> Version | None:
    return Version(mode, data) if mode else None
