"""The baseline's storage: one SQLite file for each workspace, shared by sessions and by processes.

A row says what a path was from its generation on, so a number is all that a session needs to remember a
moment. The file can be deleted at any time: it fills again, and only running commands lose their undo.
"""

import json
import sqlite3
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from greenroom.core.folders import make_private
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.undo.baseline.path_state import Kind, PathState, PathStates
from greenroom.core.workspace.undo.baseline.scanner import NoBaseline

SUFFIX = ".v2"

_COLUMNS = ", ".join(PathState._fields)
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 1000000;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = OFF;
CREATE TABLE IF NOT EXISTS timeline (
    one INTEGER PRIMARY KEY, identity TEXT, generation INTEGER, pruned_at INTEGER, spared TEXT, garbage INTEGER);
CREATE TABLE IF NOT EXISTS rows (
    path TEXT, generation INTEGER, {_COLUMNS}, PRIMARY KEY (path, generation)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_generation ON rows (generation);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB);
"""
_PRUNE = """
DELETE FROM rows WHERE generation < (SELECT max(generation) FROM rows AS newer WHERE newer.path = rows.path)
AND NOT EXISTS (
    SELECT 1 FROM json_each(?) AS spared WHERE rows.generation =
        (SELECT max(generation) FROM rows AS past WHERE past.path = rows.path AND past.generation <= spared.value))
"""


class Moment(NamedTuple):
    """A point in a timeline."""

    timeline: str
    generation: int


class Timeline:
    """Rows and file contents by generation. All but `close` must be called inside a `transaction`."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @property
    def was_deleted(self) -> bool:
        """Whether the file that was last opened is gone."""
        return bool(self._file and self._inode and _inode_of(self._file) != self._inode)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            database = self._connect()
            database.execute("BEGIN IMMEDIATE")
            yield
            database.execute("COMMIT")
        except BaseException as error:
            self.close()
            is_damaged = type(error) is sqlite3.DatabaseError
            is_full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
            if (
                is_damaged or is_full
            ):  # It holds nothing that cannot be made again, and sessions need the room.
                self._delete(SUFFIX)
            if isinstance(error, sqlite3.Error | OSError):
                raise NoBaseline(f"the record of the files could not be kept ({error})") from error
            raise

    def now(self) -> Moment:
        return Moment(*self._one("SELECT identity, generation FROM timeline"))

    def is_whole_since(self, moment: Moment) -> bool:
        """Whether the rows after a moment tell all that has happened since."""
        identity, pruned_at, spared = self._one("SELECT identity, pruned_at, spared FROM timeline")
        if identity != moment.timeline:
            return False
        return bool(moment.generation >= pruned_at or moment.generation in json.loads(spared))

    def states_after(self, generation: int) -> PathStates:
        """The newest row of each path that was recorded after a generation."""
        query = f"SELECT path, {_COLUMNS} FROM rows INDEXED BY by_generation WHERE generation > ?"
        found = self._database.execute(f"{query} ORDER BY generation", [generation])
        return {path: _state(*state) for path, *state in found}

    def state_at(self, path: str, generation: int) -> PathState:
        query = f"SELECT {_COLUMNS} FROM rows WHERE path = ? AND generation <= ? ORDER BY generation DESC"
        found = self._database.execute(f"{query} LIMIT 1", [path, generation]).fetchone()
        return _state(*found) if found else PathState()

    def add(self, states: PathStates, contents: Mapping[str, bytes], garbage: int) -> None:
        """Start a generation. `garbage` is about how many bytes its rows leave unused."""
        self._database.execute(
            "UPDATE timeline SET generation = generation + 1, garbage = garbage + ?", [garbage]
        )
        generation = self.now().generation
        marks = ", ".join("?" * (2 + len(PathState._fields)))
        self._database.executemany(
            f"INSERT INTO rows VALUES ({marks})",
            [(path, generation, *state) for path, state in states.items()],
        )
        self._database.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?)", contents.items())

    def contents(self, digests: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT digest, data FROM contents WHERE digest = ?"
        return dict(state for digest in digests for state in self._database.execute(query, [digest]))

    def forget(self, digests: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM contents WHERE digest = ?", [[each] for each in digests])

    def garbage(self) -> int:
        return int(self._database.execute("SELECT garbage FROM timeline").fetchone()[0])

    def prune(self, spared: Collection[int]) -> None:
        """Drop all that neither the present nor one of the spared generations needs."""
        listed = json.dumps(
            [each for each in spared if self.is_whole_since(self.now()._replace(generation=each))]
        )
        self._database.execute(_PRUNE, [listed])
        self._database.execute(
            "DELETE FROM rows WHERE kind = '' AND "
            "NOT EXISTS (SELECT 1 FROM rows AS other WHERE other.path = rows.path AND other.kind != '')"
        )
        self._database.execute("DELETE FROM contents WHERE digest NOT IN (SELECT content FROM rows)")
        self._database.execute(
            "UPDATE timeline SET pruned_at = generation, spared = ?, garbage = 0", [listed]
        )

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @property
    def _database(self) -> sqlite3.Connection:
        assert self._connection, "No transaction is open."
        return self._connection

    def _one(self, query: str) -> tuple[Any, ...]:
        return tuple(self._database.execute(query).fetchone())

    def _connect(self) -> sqlite3.Connection:
        if self._file and _inode_of(self._file) != self._inode:
            self.close()
            make_private(self._file.parent)
            if not self._file.exists():
                self._delete(".v1")
                self._file.touch(0o600)
            self._inode = self._file.stat().st_ino
        if self._connection is None:
            self._connection = sqlite3.connect(
                self._file or ":memory:", timeout=10, isolation_level=None, check_same_thread=False
            )
            self._connection.executescript(_SCHEMA)
            self._connection.execute(
                "INSERT OR IGNORE INTO timeline VALUES (1, ?, 0, 0, '[]', 0)", [uuid.uuid4().hex]
            )
        return self._connection

    def _delete(self, suffix: str) -> None:
        """Remove the workspace's file in one format, with what SQLite keeps beside it."""
        if self._file:
            for beside in ("", "-wal", "-shm"):
                with suppress(OSError):
                    self._file.with_suffix(suffix + beside).unlink()


def _state(
    kind: Kind, mode: int, size: int, identity: str, changed: int, ignored: int, content: str
) -> PathState:
    return PathState(kind, mode, size, identity, changed, bool(ignored), content)


def _inode_of(file: Path) -> int | None:
    signature = disk.signature_at(str(file))
    return signature[0] if signature else None
