"""The conversation as the model sees it, read from the log."""

from itertools import groupby
from typing import Literal, NamedTuple

from greenroom.core.events import (
    Compacted,
    Event,
    ModelTold,
    ReplyFinished,
    Rewound,
    ScriptFinished,
    UserMessage,
)
from greenroom.core.models.model import Message
from greenroom.core.session.session import Session

FRESH_START = "Your variables are gone, and files may have changed: read them again before you edit."

_DROPPED = "[This old observation was dropped to save room.]"


class Item(NamedTuple):
    seq: int
    role: Literal["user", "assistant"]
    text: str
    short: str | None = None
    """What stands for an observation once it is dropped."""


class Conversation:
    """It reads each entry once, so a turn's cost does not grow with the session."""

    def __init__(self, session: Session, *, whole: bool) -> None:
        self._session = session
        self.items: list[Item] = []
        self.start = 0
        """Entries up to here are outside the conversation."""
        if not whole:
            messages = session.entries(UserMessage)
            starts = [
                seq for seq, _, event in messages if isinstance(event, UserMessage) and not event.during_run
            ]
            self.start = starts[-1] - 1 if starts else 0
        summaries = [
            event.through
            for _, _, event in session.entries(Compacted, after=self.start)
            if isinstance(event, Compacted) and event.summary is not None
        ]
        self._read = max([self.start, *summaries])
        self.refresh()

    def refresh(self) -> None:
        kinds = (UserMessage, ReplyFinished, ScriptFinished, ModelTold, Rewound, Compacted)
        for seq, _, event in self._session.entries(*kinds, after=self._read):
            self._read = seq
            if not isinstance(event, Compacted):
                self.items.append(_item(seq, event))
            elif event.through > self.start:
                self.items = compacted(self.items, event)

    def messages(self) -> list[Message]:
        """Neighbours of one role are joined, since some providers insist on turns."""
        return [
            Message(role, "\n\n".join(item.text for item in items))
            for role, items in groupby(self.items, key=lambda item: item.role)
        ]


def compacted(items: list[Item], event: Compacted) -> list[Item]:
    if event.summary is not None:
        return [
            Item(event.through, "user", event.summary),
            *(item for item in items if item.seq > event.through),
        ]
    return [
        Item(item.seq, item.role, item.short) if item.short and item.seq <= event.through else item
        for item in items
    ]


def size(items: list[Item]) -> int:
    return sum(len(item.text) for item in items)


def _item(seq: int, event: Event) -> Item:
    match event:
        case ReplyFinished(text=text):
            return Item(seq, "assistant", text or "(no reply)")
        case ScriptFinished(observation=text):
            short = f"{_DROPPED}\n{text.rpartition(chr(10))[2]}"  # The last line is the engine's account.
            return Item(seq, "user", text, short if len(short) < len(text) else None)
        case ModelTold(text=text, about="check" | "command") if len(text) > len(_DROPPED):
            return Item(seq, "user", text, _DROPPED)
        case UserMessage(text=text) | ModelTold(text=text):
            return Item(seq, "user", text)
    return Item(seq, "user", f"[The user moved to another point in this conversation. {FRESH_START}]")
