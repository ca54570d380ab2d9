"""A conversation: its log, its subscribers, and what can be derived from the two."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

import msgspec
from msgspec.structs import replace

from greenroom.core.approval import Pending
from greenroom.core.errors import SessionError
from greenroom.core.events import (
    CallProgress,
    Entry,
    Event,
    FinalResult,
    ModelTold,
    ReplyChunk,
    Rewound,
    RunStarted,
    RunStopped,
    Usage,
    UserMessage,
)
from greenroom.core.pictures.picture import Picture
from greenroom.core.session.log import Log
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import printable
from greenroom.core.values import to_json

E = TypeVar("E", bound=Event)
T = TypeVar("T")
Status = Literal["done", "waiting", "interrupted", "cancelled", "failed"]

_MERGE_SECONDS = 0.025
_NAME_LENGTH = 72


class Slot(Generic[T]):
    """One typed value in a session's vault, saved with the next step in the log."""

    def __init__(self, key: str, kind: Any) -> None:
        self.key = key
        self._kind = kind

    def get(self, session: "Session") -> T | None:
        stored = session.vault.table("session").get(self.key)
        if stored is None:
            return None
        try:
            value: T = msgspec.json.decode(stored, type=self._kind)
        except msgspec.DecodeError as error:
            raise SessionError(f"The session {session.id} is damaged: its {self.key}: {error}") from error
        return value

    def set(self, session: "Session", value: T | None) -> None:
        if value is None:
            del session.vault.table("session")[self.key]
        else:
            session.vault.table("session")[self.key] = msgspec.json.encode(value)


PENDING: Slot[Pending] = Slot("pending", Pending)
NAME: Slot[str] = Slot("name", str)
FORKED: Slot[bool] = Slot("forked", bool)
"""Set on a fork until an agent has cleared what belonged to the original."""
_USAGE: Slot[Usage] = Slot("usage", Usage)
_STATE: Slot[dict[str, Any]] = Slot("state", dict[str, Any])


class QueuedMessage(NamedTuple):
    """What the user has said during a run, until the model's next turn."""

    text: str
    pictures: tuple[Picture, ...] = ()


class Session:
    """One conversation with an agent: its log of events, its vault and its shared state.

    `Session()` lives in memory. A `SessionStore` makes the ones that outlive the process.
    """

    def __init__(
        self,
        *,
        state: dict[str, Any] | None = None,
        id: str | None = None,
        log: Log | None = None,
        folder: Path | None = None,
        on_close: Callable[[], None] = lambda: None,
    ) -> None:
        self.id = id or secrets.token_hex(4)
        self.log = log or Log()
        self.vault = Vault(self.log, folder, self.id)
        self._saved_state = _STATE.get(self) or {}
        self.state: dict[str, Any] = to_json(self._saved_state | (state or {}))
        """Shared by instructions, tools and hooks, and saved with each step. Its values must be JSON."""
        self.open_elsewhere = False
        """For a session that was opened only to be read, whether a writer had it at that moment."""
        self._on_close = on_close
        self._closed = False
        self._busy = False
        self._subscribers: list[Callable[[Entry], None]] = []
        self._held: list[tuple[Event, list[str]]] = []
        """Events that wait for the next transaction. A chunk has the texts that are merged into it."""
        self._timer: asyncio.TimerHandle | None = None
        self._steering: deque[QueuedMessage] = deque()
        self._untold: list[ModelTold] = []

    # Reading.

    def entries(
        self, *kinds: type[Event], after: int = 0, before: int | None = None, last: int | None = None
    ) -> list[Entry]:
        """The entries of these kinds, or of all, that are not rewound, oldest first."""
        return self.log.entries(kinds, after, before, last)

    def latest(self, *kinds: type[E]) -> E | None:
        """The newest event of these kinds that is not rewound."""
        found: list[Any] = self.entries(*kinds, last=1)
        return found[0].event if found else None

    def messages(self, *, last: int | None = None) -> list[Entry]:
        """The user's messages that undo can go back to, oldest first. Those sent during a run count too."""
        return self.entries(UserMessage, last=last)

    def subscribe(self, callback: Callable[[Entry], None]) -> Callable[[], None]:
        """Call back with each entry once it is logged. Returns the way to stop."""
        self._subscribers.append(callback)
        return lambda: self._subscribers.remove(callback)

    @property
    def pending(self) -> Pending | None:
        """The approval or the long-running call that the session waits for."""
        return PENDING.get(self)

    @property
    def status(self) -> Status:
        """How the last run ended."""
        if self.pending:
            return "waiting"
        end = self._last_end()
        if isinstance(end, RunStopped):
            if end.status == "waiting":  # What it waited for has been dropped since.
                return "cancelled"
            return end.status
        if isinstance(end, RunStarted):
            return "interrupted"
        return "done"

    @property
    def interrupted(self) -> bool:
        """Whether the last run has no recorded end, as after a crash. It may also have left a request."""
        return isinstance(self._last_end(), RunStarted)

    @property
    def usage(self) -> Usage:
        """Tokens and cost so far, rewound turns included."""
        return _USAGE.get(self) or Usage()

    @property
    def name(self) -> str:
        """The name it was given, or else the start of its first message."""
        name = NAME.get(self)
        if name is not None:
            return name
        if first := self.log.first(UserMessage):
            return _short_name(first.text)
        if undo := self.latest(Rewound):
            return _short_name(f"(undone) {undo.message}")
        return ""

    @property
    def artifacts(self) -> MutableMapping[str, bytes]:
        return self.vault.table("artifacts")

    # Writing.

    def rename(self, name: str) -> None:
        NAME.set(self, to_json(name) or None)
        self.save(NAME)

    def save(self, slot: Slot[Any]) -> None:
        """Store one slot now, apart from the engine's steps."""
        self.log.append((), [("session", slot.key, self.vault.table("session").get(slot.key))])

    def record(self, *events: Event, sync: bool = False) -> list[Entry]:
        """Log a step of the engine, in one transaction with all that was written to the vault."""
        state = self._saved_state
        if self.state != state:
            state = to_json(self.state)
            _STATE.set(self, state)
        tables = list(self.vault.tables.items())
        writes = [(name, key, value) for name, table in tables for key, value in list(table.unsaved.items())]
        try:
            entries = self.log.append([*self._take_held(), *events], writes, sync=sync)
        finally:
            # Also on failure: the session then stands at its last recorded step, as it would after a crash.
            for name, key, value in writes:
                self.vault.table(name).drop_unsaved(key, value)
        self._saved_state = state
        self._publish(entries)
        return entries[len(entries) - len(events) :]

    def emit(self, event: Event) -> None:
        """Log an event that is no step of the engine, on the engine's loop. Chunks are merged first."""
        if self._closed:
            return
        if not isinstance(event, ReplyChunk | CallProgress):
            self._publish(self.log.append([*self._take_held(), event]))
        elif self._held and _continues(self._held[-1][0], event):
            self._held[-1][1].append(event.text)
        else:
            self.hold(event)
            self._held[-1][1].append(event.text)

    def hold(self, event: Event) -> None:
        """Log an event with the next one, or in a moment if none follows. A crash may lose it."""
        if not self._held:
            self._timer = asyncio.get_running_loop().call_later(_MERGE_SECONDS, self._flush)
        self._held.append((event, []))

    def spend(self, usage: Usage) -> None:
        _USAGE.set(self, self.usage + usage)

    def steer(self, text: str, pictures: Sequence[Picture] = ()) -> None:
        """Queue a message for the model's next turn. Any thread may call this."""
        self._steering.append(QueuedMessage(text, tuple(pictures)))

    def take_steering(self) -> list[QueuedMessage]:
        return [self._steering.popleft() for _ in range(len(self._steering))]

    def tell(self, news: ModelTold) -> None:
        """Log news for the model. During a run it waits, so that it never precedes a reply that knew nothing of it."""
        if self._busy:
            self._untold.append(news)
        else:
            self.record(news)

    def log_untold(self) -> None:
        while self._untold:
            self.emit(self._untold.pop(0))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Claim the session for one run or undo at a time."""
        if self._busy:
            raise SessionError(f"The session {self.id} is busy. Wait for its run to end, or cancel it.")
        self._busy = True
        try:
            yield
        finally:
            self._busy = False
            with suppress(SessionError):  # The next step reports the fault.
                self.log_untold()

    def close(self) -> None:
        if not self._closed:
            self._flush()
            self._closed = True
            self._on_close()
            self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _last_end(self) -> Event | None:
        return self.latest(RunStarted, FinalResult, RunStopped, Rewound)

    def _take_held(self) -> list[Event]:
        """The events that wait to be logged, each chunk with its texts merged. They then wait no longer."""
        held = self._held
        self._held = []
        if self._timer:
            self._timer.cancel()
        events = []
        for event, texts in held:
            if texts:
                event = replace(event, text=printable("".join(texts)))
            events.append(event)
        return events

    def _flush(self) -> None:
        if (held := self._held) and not self._closed:
            try:
                self._publish(self.log.append(self._take_held()))
            except SessionError:
                self._held = held  # Nobody awaits a timer. The next step tries again, and reports the fault.

    def _publish(self, entries: list[Entry]) -> None:
        for entry in entries:
            for callback in list(self._subscribers):
                callback(entry)


def joined(messages: Sequence[QueuedMessage], separator: str) -> QueuedMessage:
    """Several messages as one, with all their pictures."""
    pictures = tuple(picture for message in messages for picture in message.pictures)
    return QueuedMessage(separator.join(message.text for message in messages), pictures)


def _continues(first: Event, following: ReplyChunk | CallProgress) -> bool:
    if isinstance(following, ReplyChunk):
        return isinstance(first, ReplyChunk) and first.kind == following.kind
    return isinstance(first, CallProgress) and first.call_id == following.call_id and not following.skipped


def _short_name(text: str) -> str:
    """The start of a text, on one line."""
    return " ".join(text[: 4 * _NAME_LENGTH].split())[:_NAME_LENGTH]
