"""A timeline of the workspace's files, from which the earlier content of what a command changed comes.

It is one SQLite file for each workspace, shared by sessions and by processes. A row says what a path was
from its generation on, so a number is all that a session needs to remember a moment. The file can be
deleted at any time: it fills again, and only commands that are running lose their undo.
"""

import os
import sqlite3
import stat
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from greenroom.core.folders import make_private
from greenroom.core.text import native
from greenroom.core.workspace.files import disk
from greenroom.core.workspace.files.changes import pack
from greenroom.core.workspace.files.disk import MIB, OpenFolder, name_of
from greenroom.core.workspace.files.index import FileIndex
from greenroom.core.workspace.files.paths import parent
from greenroom.core.workspace.files.scan import Folder
from greenroom.core.workspace.files.work import Stopped

LARGEST_KEPT = 5 * MIB
MOST_FILES = 100_000
_BYTES_ON_DISK = 512 * MIB
_BYTES_IN_MEMORY = 64 * MIB
_ROW_BYTES = 200
_BATCH_SECONDS = 0.25

# What a row holds in place of a version's name, where no content is kept.
FOLDER, IGNORED, IGNORED_FOLDER, LARGE, UNKEPT = "folder", "ignored", "ignored folder", "large", "unkept"

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 4000000;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS timeline (
    one INTEGER PRIMARY KEY, identity TEXT, generation INTEGER, floor INTEGER, garbage INTEGER);
CREATE TABLE IF NOT EXISTS rows (
    path TEXT, generation INTEGER, version TEXT, identity TEXT, changed INTEGER, size INTEGER,
    PRIMARY KEY (path, generation)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_generation ON rows (generation);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB);
"""


class Unavailable(Exception):
    """Says why there is no baseline to compare with."""


class Row(NamedTuple):
    version: str = ""
    """Empty where there is nothing."""
    identity: str = ""
    """The inode, size and modification time, which a move keeps."""
    changed: int = 0
    """The time of the last change. Negative if it was so recent that another could share it."""
    size: int = 0
    """The bytes that are kept."""

    @property
    def kept(self) -> bool:
        return ":" in self.version


class Moment(NamedTuple):
    timeline: str
    generation: int


class Baseline:
    def __init__(self, root: str, index: FileIndex, file: Path | None) -> None:
        self._root, self._index, self._file = root, index, file
        self._budget = _BYTES_ON_DISK if file else _BYTES_IN_MEMORY
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._warmed = False
        self._reset("")

    def warm(self) -> None:
        def fill() -> None:
            with suppress(Unavailable, Stopped):
                self.catch_up()

        if not self._warmed:
            self._warmed = True
            threading.Thread(target=fill, name="file baseline", daemon=True).start()

    def catch_up(self, *, prune: bool = False) -> Moment:
        """Record the workspace as it is now."""
        if Path(self._root) == Path.home().resolve():
            raise Unavailable("the workspace is the home folder")
        with self._lock:
            listing = self._index.listing()
            if not listing.complete or sum(len(f.files) for f in listing.folders.values()) > MOST_FILES:
                raise Unavailable(f"the workspace has over {MOST_FILES:,} files")
            done = False
            while not done:
                # Short transactions let another Greenroom in, and keep the work of one that is cut short.
                with self._transaction() as database:
                    self._load(database)
                    done = self._record(database, listing.folders)
                    if done and prune:
                        self._prune(database)
            return self._moment

    def since(self, moment: Moment) -> dict[str, tuple[Row, Row]]:
        """The paths that were recorded after a moment, each as it was then and as it is now."""
        with self._transaction() as database:
            identity, generation, floor = database.execute(
                "SELECT identity, generation, floor FROM timeline"
            ).fetchone()
            if identity != moment.timeline or not floor <= moment.generation <= generation:
                raise Unavailable("the record of the files before it is gone")
            later = "SELECT path, version, identity, changed, size FROM rows INDEXED BY by_generation"
            now = {
                path: Row(*row)
                for path, *row in database.execute(
                    f"{later} WHERE generation > ? ORDER BY generation", [moment.generation]
                )
            }
            return {path: (self._row_at(database, path, moment), row) for path, row in now.items()}

    def contents(self, digests: Iterable[str]) -> dict[str, bytes]:
        with self._transaction() as database:
            query = "SELECT digest, data FROM contents WHERE digest = ?"
            return dict(row for digest in digests for row in database.execute(query, [digest]))

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._disconnect()

    def _reset(self, timeline: str) -> None:
        self._moment = Moment(timeline, 0)
        self._rows: dict[str, dict[str, Row]] = {}
        """The newest rows, by folder."""
        self._checked: dict[str, Folder] = {}
        """The listings for which those rows are known to be true."""
        self._visited: set[Folder] = set()
        self._size = 0

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed.is_set():
                raise Stopped
            try:
                database = self._connect()
                database.execute("BEGIN IMMEDIATE")
                yield database
                database.execute("COMMIT")
            except BaseException as error:
                self._disconnect()
                if self._file and type(error) is sqlite3.DatabaseError:
                    # It is damaged, and holds nothing that cannot be made again.
                    for suffix in ("", "-wal", "-shm"):
                        Path(f"{self._file}{suffix}").unlink(missing_ok=True)
                if isinstance(error, sqlite3.Error | OSError):
                    raise Unavailable(f"the record of the files could not be kept ({error})") from error
                raise

    def _connect(self) -> sqlite3.Connection:
        if self._file and (disk.signature_at(str(self._file)) or (None,))[0] != self._inode:
            self._disconnect()
            make_private(self._file.parent)
            if not self._file.exists():
                self._file.touch(0o600)
            self._inode = self._file.stat().st_ino
        if self._connection is None:
            self._connection = sqlite3.connect(
                self._file or ":memory:", timeout=10, isolation_level=None, check_same_thread=False
            )
            self._connection.executescript(_SCHEMA)
            self._connection.execute(
                "INSERT OR IGNORE INTO timeline VALUES (1, ?, 0, 0, 0)", [uuid.uuid4().hex]
            )
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._reset("")

    def _load(self, database: sqlite3.Connection) -> None:
        """Take in what other processes, or earlier ones, have recorded."""
        identity, generation, floor = database.execute(
            "SELECT identity, generation, floor FROM timeline"
        ).fetchone()
        if identity != self._moment.timeline or floor > self._moment.generation:
            self._reset(identity)
        query = (
            "SELECT path, version, identity, changed, size FROM rows WHERE generation > ? ORDER BY generation"
        )
        for path, *row in database.execute(query, [self._moment.generation]):
            self._set(path, Row(*row))
            self._checked.pop(parent(path), None)
        self._moment = Moment(identity, generation)

    def _record(self, database: sqlite3.Connection, folders: dict[str, Folder]) -> bool:
        """Examine folders for a while, and tell whether all are done."""
        deadline = time.monotonic() + _BATCH_SECONDS
        news = {path: Row() for gone in self._rows.keys() - folders.keys() for path in self._rows[gone]}
        garbage = sum(self._set(path, row) for path, row in news.items())
        done = True
        for folder in folders.values():
            if self._checked.get(folder.path) is folder or folder in self._visited:
                continue
            if time.monotonic() > deadline:
                done = False
                break
            for path, row in self._examine(database, folder):
                news[path] = row
                garbage += self._set(path, row)
            self._visited.add(folder)
        if done:
            self._visited.clear()
        if news:
            self._moment = moment = self._moment._replace(generation=self._moment.generation + 1)
            rows = ((path, moment.generation, *row) for path, row in news.items())
            database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", rows)
            database.execute(
                "UPDATE timeline SET generation = ?, garbage = garbage + ?", [moment[1], garbage]
            )
        return done

    def _examine(self, database: sqlite3.Connection, folder: Folder) -> Iterator[tuple[str, Row]]:
        """The rows of a folder that are no longer true."""
        known = dict(self._rows.get(folder.path, {}))
        # The files of a closed folder must not count as new once it opens, or undo would delete them.
        is_open = os.access(os.path.join(self._root, native(folder.path)), os.R_OK | os.X_OK)
        own = Row(FOLDER if is_open and not folder.is_environment else IGNORED_FOLDER)
        if known.pop(folder.path + "/", None) != own:
            yield folder.path + "/", own
        linked = False
        with (
            suppress(FileNotFoundError, NotADirectoryError, PermissionError),
            OpenFolder(self._root, folder.path) as above,
        ):
            for ignored, paths in ((False, folder.files), (True, folder.left_out)):
                for path in paths:
                    try:
                        status = os.stat(disk.leaf(path), dir_fd=above, follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    old = known.pop(path, None)
                    identity = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
                    if ignored:
                        row = Row(IGNORED_FOLDER) if stat.S_ISDIR(status.st_mode) else Row(IGNORED, identity)
                    else:
                        # A file with other hard links can change without a sign in this folder.
                        linked |= status.st_nlink > 1
                        if old and old.changed == status.st_ctime_ns and old.identity == identity:
                            continue
                        changed = status.st_ctime_ns * (1 if disk.settled(status, time.time_ns()) else -1)
                        version, size = self._keep(
                            database, above, path, self._budget + (old.size if old else 0)
                        )
                        row = Row(version, identity, changed, size)
                    if row != old:
                        yield path, row
        yield from ((path, Row()) for path in known)
        if folder.watched and not linked:
            self._checked[folder.path] = folder

    def _keep(self, database: sqlite3.Connection, above: int, path: str, budget: int) -> tuple[str, int]:
        if self._closed.is_set():
            raise Stopped
        room = max(0, budget - self._size)
        try:
            version = disk.load_from(above, path, min(LARGEST_KEPT, room))
        except disk.TooLarge:
            return LARGE if room >= LARGEST_KEPT else UNKEPT, 0
        except OSError:
            return UNKEPT, 0
        if not database.execute("SELECT 1 FROM contents WHERE digest = ?", [version.digest]).fetchone():
            database.executemany("INSERT INTO contents VALUES (?, ?)", pack(version).items())
        return name_of(version), len(version.data)

    def _set(self, path: str, row: Row) -> int:
        """Make a row the newest. The result is about how many bytes that leaves unused."""
        rows = self._rows.setdefault(parent(path), {})
        old = rows.pop(path, None)
        if row.version:
            rows[path] = row
        elif not rows:
            del self._rows[parent(path)]
        self._size += row.size - (old.size if old else 0)
        return _ROW_BYTES + old.size * (old.version != row.version) if old else 0

    def _prune(self, database: sqlite3.Connection) -> None:
        if database.execute("SELECT garbage FROM timeline").fetchone()[0] < self._budget // 8:
            return
        database.execute(
            "DELETE FROM rows WHERE generation < "
            "(SELECT max(generation) FROM rows AS r WHERE r.path = rows.path)"
        )
        database.execute("DELETE FROM rows WHERE version = ''")
        used = "SELECT substr(version, instr(version, ':') + 1) FROM rows"
        database.execute(f"DELETE FROM contents WHERE digest NOT IN ({used})")
        database.execute("UPDATE timeline SET floor = generation, garbage = 0")

    @staticmethod
    def _row_at(database: sqlite3.Connection, path: str, moment: Moment) -> Row:
        found = database.execute(
            "SELECT version, identity, changed, size FROM rows WHERE path = ? AND generation <= ? "
            "ORDER BY generation DESC LIMIT 1",
            [path, moment.generation],
        ).fetchone()
        return Row(*found or ())
