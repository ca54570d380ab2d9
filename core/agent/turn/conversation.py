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

STATE_WAS_RESET = "Your variables are gone, and files may have changed: read them again before you edit."

_DROPPED = "[This old observation was dropped to save room.]"


class ConversationItem(NamedTuple):
    """One message, reply or observation, with the number of the entry that it comes from."""

    seq: int
    role: Literal["user", "assistant"]
    text: str
    short: str | None = None
    """What stands for an observation once it is dropped."""


class Conversation:
    """The messages that the model is sent. Each entry is read once, so a turn's cost does not grow with the log.

    Without `whole`, it starts at the user's latest task.
    """

    def __init__(self, session: Session, *, whole: bool) -> None:
        self._session = session
        self.items: list[ConversationItem] = []
        self.start = 0
        """Entries up to here are outside the conversation."""
        if not whole:
            for seq, _, event in session.entries(UserMessage):
                if isinstance(event, UserMessage) and not event.during_run:
                    self.start = seq - 1
        summaries = [
            event.through
            for _, _, event in session.entries(Compacted, after=self.start)
            if isinstance(event, Compacted) and event.summary is not None
        ]
        self._read = max([self.start, *summaries])
        self.refresh()

    def refresh(self) -> None:
        """Take in the entries that were logged since the last time."""
        kinds = (UserMessage, ReplyFinished, ScriptFinished, ModelTold, Rewound, Compacted)
        for seq, _, event in self._session.entries(*kinds, after=self._read):
            self._read = seq
            if not isinstance(event, Compacted):
                self.items.append(_item(seq, event))
            elif event.through > self.start:
                self.items = compacted(self.items, event)

    def messages(self) -> list[Message]:
        """The items as messages. Neighbours of one role are joined, since some providers insist on turns."""
        return [
            Message(role, "\n\n".join(item.text for item in items))
            for role, items in groupby(self.items, key=lambda item: item.role)
        ]


def compacted(items: list[ConversationItem], event: Compacted) -> list[ConversationItem]:
    """The items after a compaction: the old ones as one summary, or with their observations dropped."""
    old = [item for item in items if item.seq <= event.through]
    recent = [item for item in items if item.seq > event.through]
    if event.summary is not None:
        return [ConversationItem(event.through, "user", event.summary), *recent]
    shortened = [ConversationItem(item.seq, item.role, item.short or item.text) for item in old]
    return [*shortened, *recent]


def size(items: list[ConversationItem]) -> int:
    return sum(len(item.text) for item in items)


def _item(seq: int, event: Event) -> ConversationItem:
    match event:
        case ReplyFinished(text=text):
            return ConversationItem(seq, "assistant", text or "(no reply)")
        case ScriptFinished(observation=text):
            effects_summary = text.rpartition("\n")[2]
            short = f"{_DROPPED}\n{effects_summary}"
            if len(short) < len(text):
                return ConversationItem(seq, "user", text, short)
            return ConversationItem(seq, "user", text)
        case ModelTold(text=text, about="check" | "command") if len(text) > len(_DROPPED):
            return ConversationItem(seq, "user", text, _DROPPED)
        case UserMessage(text=text) | ModelTold(text=text):
            return ConversationItem(seq, "user", text)
    return ConversationItem(
        seq, "user", f"[The user moved to another point in this conversation. {STATE_WAS_RESET}]"
    )
