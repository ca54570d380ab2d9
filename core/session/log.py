"""One session's SQLite file: its events, and the rows of its vault."""

import functools
import operator
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from greenroom.core import events
from greenroom.core.errors import SessionError
from greenroom.core.events import Entry, Event

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    type TEXT NOT NULL,
    hidden_by INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);
CREATE INDEX events_by_type ON events (type, hidden_by, seq);
CREATE TABLE vault (name TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (name, key));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_BODY = "CAST(body AS BLOB)"
"""An event's JSON, as bytes. Making a string of a large event, and bytes of that again, would hold up every thread."""
_BEYOND_ANY_SEQ = 1 << 62
_NO_LIMIT = -1
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)
_SQLITE_FULL_OR_IO = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_SQLITE_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_CUT_OFF: dict[str, events.CutOff] = {"Stopped": "stopped", "Outcome unknown": "unknown"}

E = TypeVar("E", bound=Event)
VaultWrite = tuple[str, str, bytes | None]
"""A table's name, a key, and its new value. None deletes the key."""


@functools.cache
def _decoder() -> "msgspec.json.Decoder[Event]":
    kinds = [kind for kind in Event.__subclasses__() if kind.__module__ == events.__name__]
    return msgspec.json.Decoder(functools.reduce(operator.or_, kinds))


def _decode(body: bytes) -> Event:
    event = _decoder().decode(body)
    # Before there was a field for it, the start of the error said that a call was cut off.
    if isinstance(event, events.CallFinished) and event.error and b'"cut_off":' not in body:
        return msgspec.structs.replace(event, cut_off=_CUT_OFF.get(event.error.message.partition(":")[0]))
    return event


class Log:
    """The SQLite database of one session.

    Any thread may use it. Every failure is a `SessionError` that names the file.
    """

    def __init__(self, path: Path | None = None, mode: Literal["write", "read"] = "write") -> None:
        """Open a file that `create` made, or with no path make a log in memory."""
        self._path = path
        self._lock = threading.RLock()
        with self._guard():
            if path and mode == "read":
                self._db = _checked_reader(path)
            else:
                if path:
                    # A connection that may write would checkpoint on closing, and a newer store stays untouched.
                    _checked_reader(path).close()
                self._db = _connect(path, "rw")
                self._db.executescript(
                    "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY;"
                )
            if path is None:
                self._db.executescript(_SCHEMA)
                weakref.finalize(self, self._db.close).atexit = False  # Nobody need close this one.

    @staticmethod
    def create(path: Path) -> None:
        """Make an empty log. It appears whole or not at all, so a kill cannot leave one that looks damaged."""
        draft = path.with_suffix(".draft")
        draft.touch(mode=0o600, exist_ok=False)
        try:
            with closing(_connect(draft, "rw")) as db:
                db.executescript("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;" + _SCHEMA)
                db.execute("PRAGMA journal_mode = WAL")
            with draft.open("rb") as file:
                os.fsync(file)
            draft.rename(path)
        except sqlite3.Error as error:
            draft.unlink()
            raise SessionError(_explain(error, path)) from error

    def append(
        self, new: Sequence[Event], writes: Iterable[VaultWrite] = (), *, sync: bool = False
    ) -> list[Entry]:
        """Store events and vault rows in one transaction. `sync` makes it outlast a power cut too."""
        with self._guard():
            if sync:
                self._db.execute("PRAGMA synchronous = FULL")
            try:
                with self._db:
                    self._db.execute("BEGIN")
                    for name, key, value in writes:
                        if value is None:
                            self._db.execute("DELETE FROM vault WHERE name = ? AND key = ?", (name, key))
                        else:
                            self._db.execute("REPLACE INTO vault VALUES (?, ?, ?)", (name, key, value))
                    return [self._insert(event) for event in new]
            finally:
                if sync:
                    self._db.execute("PRAGMA synchronous = NORMAL")

    def entries(
        self, kinds: Sequence[type[Event]], after: int, before: int | None, last: int | None
    ) -> list[Entry]:
        """The entries that no undo hides, oldest first. No `kinds` means all, and `last` keeps the newest."""
        tags = [kind.__struct_config__.tag for kind in kinds]
        if tags:
            placeholders = ",".join("?" * len(tags))
            source = f"events INDEXED BY events_by_type WHERE type IN ({placeholders}) AND hidden_by = 0"
        else:
            source = "events WHERE hidden_by = 0"
        query = f"SELECT seq, at, {_BODY} FROM {source} AND seq > ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        limit = _NO_LIMIT if last is None else last
        with self._guard():
            rows = self._rows(query, *tags, after, before or _BEYOND_ANY_SEQ, limit)
            return [Entry(seq, at, _decode(body)) for seq, at, body in reversed(rows)]

    def entries_with_rewound(self, kind: type[Event]) -> list[Entry]:
        """All entries of one kind, also those that an undo or a redo has hidden."""
        query = f"SELECT seq, at, {_BODY} FROM events WHERE type = ? ORDER BY seq"
        with self._guard():
            rows = self._rows(query, kind.__struct_config__.tag)
            return [Entry(seq, at, _decode(body)) for seq, at, body in rows]

    def first(self, kind: type[E]) -> E | None:
        query = f"SELECT {_BODY} FROM events WHERE type = ? AND hidden_by = 0 ORDER BY seq LIMIT 1"
        with self._guard():
            rows = self._rows(query, kind.__struct_config__.tag)
            if not rows:
                return None
            return msgspec.json.decode(rows[0][0], type=kind)

    def count(self, kind: type[Event]) -> int:
        query = "SELECT count(*) FROM events WHERE type = ? AND hidden_by = 0"
        return int(self._rows(query, kind.__struct_config__.tag)[0][0])

    def last_seq(self) -> int:
        """The number of the latest entry, rewound or not, or 0 if there is none."""
        return int(self._rows("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def is_empty(self) -> bool:
        return not self._rows("SELECT 1 FROM events LIMIT 1")

    def value(self, table: str, key: str) -> bytes | None:
        rows = self._rows("SELECT value FROM vault WHERE name = ? AND key = ?", table, key)
        return rows[0][0] if rows else None

    def keys(self, table: str) -> list[str]:
        return [key for (key,) in self._rows("SELECT key FROM vault WHERE name = ?", table)]

    def salvage(self, source: Path) -> bool:
        """Copy another log into this empty one, as far as it can be read. Says whether that was all of it."""
        whole = True
        with self._guard(source), closing(_connect(source, "ro")) as other, self._db:
            other.execute("PRAGMA writable_schema = ON")  # Makes SQLite read a file that was cut short.
            _check_format(other, source)
            self._db.execute("BEGIN")
            tables = [
                ("events", f"seq, at, type, hidden_by, {_BODY}", "?,?,?,?,CAST(? AS TEXT)"),
                ("vault", "*", "?,?,?"),
            ]
            for table, columns, placeholders in tables:
                try:
                    for row in other.execute(f"SELECT {columns} FROM {table}"):
                        if table == "events":
                            _decoder().decode(row[-1])
                        self._db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({placeholders})", row)
                except (sqlite3.DatabaseError, TypeError, *_UNREADABLE) as error:
                    if _sqlite_code(error) in _SQLITE_FULL_OR_IO:
                        raise
                    whole = False
        return whole

    def close(self) -> None:
        with self._lock:
            # Staged files and old dumps leave free pages. A reader, or a writer on a full disk, leaves them.
            with suppress(sqlite3.Error):
                self._db.executescript("PRAGMA incremental_vacuum")
            self._db.close()

    def _insert(self, event: Event) -> Entry:
        at = time.time()
        row = (at, event.type, msgspec.json.encode(event))
        insert = "INSERT INTO events (at, type, body) VALUES (?, ?, CAST(? AS TEXT))"
        seq = self._db.execute(insert, row).lastrowid or 0
        if isinstance(event, events.Rewound):
            self._rewind(seq, event)
        return Entry(seq, at, event)

    def _rewind(self, seq: int, event: events.Rewound) -> None:
        """Hide the entries that an undo takes back, or show again those that a redo brings back."""
        if event.redo:
            (undo,) = self._db.execute("SELECT hidden_by FROM events WHERE seq = ?", (event.to,)).fetchone()
            self._db.execute(
                "UPDATE events SET hidden_by = 0 WHERE seq >= ? AND hidden_by = ?", (event.to, undo)
            )
            # A summary made since the undo would stand for the turns that come back, and knows nothing of them.
            since = "seq = ?2 OR seq > ?2 AND hidden_by = 0 AND type = 'compacted'"
            self._db.execute(f"UPDATE events SET hidden_by = ?1 WHERE {since}", (seq, undo))
        else:
            hide = "UPDATE events SET hidden_by = ?1 WHERE seq >= ?2 AND seq < ?1 AND hidden_by = 0"
            self._db.execute(hide, (seq, event.to))

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        with self._guard():
            return self._db.execute(query, parameters).fetchall()

    @contextmanager
    def _guard(self, path: Path | None = None) -> Iterator[None]:
        """Hold the lock, and turn each failure into a `SessionError`."""
        try:
            with self._lock:
                yield
        except (sqlite3.Error, *_UNREADABLE) as error:
            raise SessionError(_explain(error, path or self._path)) from error


def _connect(path: Path | None, mode: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}" if path else ":memory:"
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


def _reader(path: Path) -> sqlite3.Connection:
    """A read-only connection, which works on a full disk too.

    Even a reader makes an index file. Where the disk has no room for it, no writer can be at work either,
    and without a write-ahead log the file can be read as it is.
    """
    db = _connect(path, "ro")
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        db.close()
        write_ahead_log = Path(f"{path}-wal")
        if _sqlite_code(error) not in _SQLITE_FULL_OR_IO:
            raise
        if write_ahead_log.exists() and write_ahead_log.stat().st_size:
            raise
        return _connect(path, "ro&immutable=1")
    return db


def _checked_reader(path: Path) -> sqlite3.Connection:
    """A read-only connection to a file whose format this version can read."""
    with ExitStack() as stack:
        db = stack.enter_context(closing(_reader(path)))
        _check_format(db, path)
        stack.pop_all()
    return db


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise SessionError(
            f"{path} was written by a newer Greenroom (format {version}; this one reads {FORMAT_VERSION}). "
            "It was left untouched. Upgrade Greenroom to open it."
        )
    if version < 1:
        raise SessionError(f"{path} is damaged: it holds no session.")


def _sqlite_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for another kind of error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(error: Exception, path: Path | None) -> str:
    if _sqlite_code(error) in _SQLITE_FULL_OR_IO:
        return (
            f"Cannot write {path}: {error}. Free some space on that disk and carry on with --continue; "
            "everything before this step is kept."
        )
    if path and (_sqlite_code(error) in _SQLITE_DAMAGE or isinstance(error, _UNREADABLE)):
        return f"{path} is damaged: {error}. `greenroom sessions fork {path.stem}` copies what can be read."
    return f"Cannot use the session in {path or 'memory'}: {error}"
