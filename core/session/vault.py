"""A session's private key-value tables: true bytes and working state that no export holds."""

from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Protocol

BASELINES = "baselines"
"""The folder, inside `Vault.folder`, with undo's copies of workspaces. It goes with the last session."""


class VaultStorage(Protocol):
    """Where a vault's saved rows are read from: the session's log."""

    def value(self, table: str, key: str) -> bytes | None: ...
    def keys(self, table: str) -> list[str]: ...


class Table(MutableMapping[str, bytes]):
    """One table of a vault. A write waits in `unsaved`, as None for a deletion, until the session stores it."""

    def __init__(self, name: str, storage: VaultStorage | None) -> None:
        self._name = name
        self._storage = storage
        self.unsaved: dict[str, bytes | None] = {}

    def __getitem__(self, key: str) -> bytes:
        try:
            value = self.unsaved[key]
        except KeyError:
            value = self._storage.value(self._name, key) if self._storage else None
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: bytes) -> None:
        if not isinstance(value, bytes | bytearray | memoryview | str):  # SQLite would fail the whole step.
            raise TypeError(
                f"A session's {self._name} hold bytes, and {key!r} is of type {type(value).__name__}."
            )
        self.unsaved[key] = value

    def __delitem__(self, key: str) -> None:
        self.unsaved[key] = None

    def __iter__(self) -> Iterator[str]:
        unsaved = dict(self.unsaved)
        saved = self._storage.keys(self._name) if self._storage else []
        yield from (key for key in saved if key not in unsaved)
        yield from (key for key, value in unsaved.items() if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def sorted_keys(self) -> list[str]:
        """The keys in order. `sorted` and `list` ask for the length first, which would be a second query."""
        return sorted(iter(self))

    def clear(self) -> None:
        self.unsaved.update(dict.fromkeys(self.sorted_keys()))

    def drop_unsaved(self, key: str, value: bytes | None) -> None:
        """Forget a write that was handed to the log, unless a tool's thread has written the key again meanwhile."""
        if key in self.unsaved and self.unsaved[key] is value:
            del self.unsaved[key]


class Vault:
    """A session's private tables, by name.

    Writes reach the disk in one transaction with the engine's next step in the log, such as a call's
    result. After a crash the tables are therefore exactly as the last recorded step left them.

    A vault with no storage lives in memory. Keys must be valid Unicode.
    """

    def __init__(
        self, storage: VaultStorage | None = None, folder: Path | None = None, session_id: str = ""
    ) -> None:
        self.session_id = session_id
        self.folder = folder
        """A private folder that the store's sessions share, or None where nothing may be written."""
        self.tables: dict[str, Table] = {}
        self._storage = storage

    def table(self, name: str) -> Table:
        if name not in self.tables:
            self.tables[name] = Table(name, self._storage)
        return self.tables[name]
