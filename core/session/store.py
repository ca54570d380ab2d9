"""A folder of sessions, one SQLite file each, so that damage to one leaves the others whole."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

from greenroom.core.errors import SessionError
from greenroom.core.events import Entry, FinalResult, Notice, Rewound, RunStarted, RunStopped, UserMessage
from greenroom.core.folders import make_private
from greenroom.core.locks import is_locked, take_lock
from greenroom.core.session.log import Log
from greenroom.core.session.session import FORKED, NAME, PENDING, Session, Status
from greenroom.core.session.vault import BASELINES
from greenroom.core.text.strings import did_you_mean

_LOCK_WAIT = 0.5
"""Seconds to wait for a lock.

A child that a killed Greenroom was just starting holds the lock until it has loaded its program.
"""
_DRAFT_SECONDS = 60
"""The age at which a half-made session is removed. Another Greenroom may still be making a younger one."""


class SessionInfo(NamedTuple):
    """One row of a list of sessions."""

    id: str
    name: str
    """For an unreadable session, the reason."""
    updated: float
    turns: int
    """The number of the user's messages."""
    status: Status | Literal["unreadable"]


class SessionStore:
    """The sessions in one folder.

    Each session has one writer, which holds its lock file. That file's time is when the session was last used.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.open_here: WeakValueDictionary[str, Session] = WeakValueDictionary()
        """The sessions that this store has open for writing, by id."""

    def create(self) -> Session:
        """A new session. One that is closed with nothing in it leaves no file."""
        with self._as_session_errors():
            make_private(self.folder)
            id = secrets.token_hex(4)
            Log.create(self._path(id))
        return self._open_for_writing(id)

    def open(self, id: str) -> Session:
        """Open a session for writing, by its id, the start of its id, or its name."""
        return self._open_for_writing(self._resolve(id))

    def read(self, id: str) -> Session:
        """Open a session only to read it, which works while another process writes."""
        id = self._resolve(id)
        session = Session(id=id, log=Log(self._path(id), "read"))
        session.open_elsewhere = is_locked(self._path(id).with_suffix(".lock"))
        return session

    def latest(self) -> str | None:
        """The id of the session that was used last."""
        return next((info.id for info in self._infos("")), None)

    def list(self, query: str = "") -> Sequence[SessionInfo]:
        """The sessions, latest first, whose id, name, messages or answers hold every word of `query`."""
        return [*self._infos(query)]

    def rename(self, id: str, name: str) -> None:
        if session := self.open_here.get(self._resolve(id)):
            session.rename(name)
        else:
            with self.open(id) as session:
                session.rename(name)

    def fork(self, id: str) -> str:
        """Copy a session, or what can be read of a damaged one. Returns the copy's id.

        The copy has no variables, and waits for no approval.
        """
        source = self._path(self._resolve(id))
        with self.create() as fork:
            # First, so that even a copy that a kill cuts short cannot run the original's script.
            FORKED.set(fork, True)
            fork.save(FORKED)
            whole = fork.log.salvage(source)
            if fork.log.is_empty():
                raise SessionError(f"Nothing in {source} can be read.")
            PENDING.set(fork, None)
            NAME.set(fork, f"{fork.name} (fork)")
            part = "" if whole else "what could be read of "
            fork.record(Notice(f"Forked from {part}session {source.stem}."), sync=True)
            return fork.id

    def delete(self, id: str) -> None:
        id = self._resolve(id)
        with self._lock(id):
            self._remove(id)

    def prune(self, days: float) -> Sequence[str]:
        """Delete the sessions that nobody has used for that long and nobody has open. Returns their ids."""
        self._remove_drafts()
        self._remove_unused_baselines()
        deleted = []
        for updated, id in self._by_age():
            if updated < time.time() - days * 86_400:
                try:
                    self.delete(id)
                except SessionError:
                    continue
                deleted.append(id)
        return deleted

    def _open_for_writing(self, id: str) -> Session:
        with ExitStack() as stack:
            lock = stack.enter_context(self._lock(id))
            log = Log(self._path(id))
            stack.callback(log.close)
            session = Session(id=id, log=log, folder=self.folder, on_close=lambda: release())
            lock_and_log = stack.pop_all()

        def release() -> None:
            self.open_here.pop(id, None)
            with lock_and_log:
                if log.is_empty():
                    self._remove(id)

        def touch(entry: Entry) -> None:
            if isinstance(entry.event, RunStarted | RunStopped | FinalResult | Rewound):
                os.utime(lock)

        session.subscribe(touch)
        self.open_here[id] = session
        return session

    @contextmanager
    def _lock(self, id: str) -> Iterator[int]:
        with self._as_session_errors():
            descriptor = os.open(self._path(id).with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            with self._as_session_errors():
                locked = take_lock(descriptor, _LOCK_WAIT)
            if not locked:
                raise SessionError(
                    f"The session {id} is open in another Greenroom. Close it there, "
                    f"or make a copy with `greenroom sessions fork {id}`."
                )
            yield descriptor
        finally:
            os.close(descriptor)

    def _infos(self, query: str) -> Iterator[SessionInfo]:
        words = query.casefold().split()
        for updated, id in self._by_age():
            try:
                with Session(id=id, log=Log(self._path(id), "read")) as session:
                    if not session.log.is_empty() and (not words or _mentions(session, words)):
                        turns = session.log.count(UserMessage)
                        yield SessionInfo(id, session.name, updated, turns, session.status)
            except SessionError as error:
                if not words:
                    yield SessionInfo(id, str(error), updated, 0, "unreadable")

    def _by_age(self) -> Sequence[tuple[float, str]]:
        """When each session was last used, with its id, the latest first."""
        found = []
        for path in self.folder.glob("*.session"):
            lock = path.with_suffix(".lock")
            dated_file = lock if lock.exists() else path
            try:
                found.append((dated_file.stat().st_mtime, path.stem))
            except FileNotFoundError:
                continue
        return sorted(found, reverse=True)

    def _resolve(self, reference: str) -> str:
        """The id of the one session with this id, this name, or an id that starts like this."""
        if reference.isalnum() and len(reference) < 64 and self._path(reference).exists():
            return reference
        infos = self.list()
        named = [info.id for info in infos if reference and info.name == reference]
        matches = named or [info.id for info in infos if reference and info.id.startswith(reference)]
        if len(matches) > 1:
            raise SessionError(f"{reference!r} could be any of these sessions: {', '.join(matches)}.")
        if not matches:
            hint = did_you_mean(reference, [text for info in infos for text in (info.id, info.name)])
            raise SessionError(
                f"There is no session {reference!r} here.{hint} `greenroom sessions` lists them."
            )
        return matches[0]

    def _path(self, id: str) -> Path:
        return self.folder / f"{id}.session"

    def _remove(self, id: str) -> None:
        with self._as_session_errors():
            for suffix in (".session", ".session-wal", ".session-shm", ".lock"):
                self._path(id).with_suffix(suffix).unlink(missing_ok=True)
        self._remove_unused_baselines()

    def _remove_unused_baselines(self) -> None:
        if next(self.folder.glob("*.session"), None) is None:
            shutil.rmtree(self.folder / BASELINES, ignore_errors=True)

    def _remove_drafts(self) -> None:
        """Remove what a kill leaves of a session that was being made: its draft, and SQLite's files beside it."""
        for path in self.folder.glob("*.draft*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                    path.unlink()

    @contextmanager
    def _as_session_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SessionError(f"Cannot keep sessions in {self.folder}: {error.strerror}.") from error


def _mentions(session: Session, words: Sequence[str]) -> bool:
    said = [session.id, session.name]
    for _, _, event in session.entries(UserMessage, FinalResult):
        if isinstance(event, UserMessage):
            said.append(event.text)
        elif isinstance(event, FinalResult):
            said.append(str(event.value))
    text = "\n".join(said).casefold()
    return all(word in text for word in words)
