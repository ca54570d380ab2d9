"""The conversation as the model sees it, read from the log."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from greenroom.core.agent.turn.native import ProviderStates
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
from greenroom.core.models.script_calls import split_script
from greenroom.core.pictures.picture import Picture, PictureRef, picture_tokens
from greenroom.core.session.pictures import stored_pictures
from greenroom.core.session.session import Session

STATE_WAS_RESET = "Your variables are gone, and files may have changed: read them again before you edit."

_DROPPED = "[This old observation was dropped to save room.]"
_CHARACTERS_PER_TOKEN = 4


class ConversationItem(NamedTuple):
    """One message, reply or observation, with the number of the entry that it comes from."""

    seq: int
    role: Literal["user", "assistant"]
    text: str
    short: str | None = None
    """What stands for an observation once it is dropped."""
    turn: int | None = None
    """The turn of a reply, or of the script that gave an observation."""
    pictures: tuple[PictureRef, ...] = ()


class Conversation:
    """The messages that the model is sent. Each entry is read once, so a turn's cost does not grow with the log.

    Without `whole`, it starts at the user's latest task.
    """

    def __init__(self, session: Session, *, whole: bool) -> None:
        self._session = session
        self._states = ProviderStates(session)
        self._loaded_states: dict[tuple[int, str], Any] = {}
        """The provider states that have been loaded, by turn and model."""
        self.items: list[ConversationItem] = []
        self._compacted_at = 0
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
                item = _item(seq, event)
                if isinstance(event, Rewound) and self.items and self.items[-1].text == item.text:
                    self.items.pop()  # Several undos in a row need one note.
                self.items.append(item)
            elif event.through > self.start:
                self.items = compacted(self.items, event)
                self._compacted_at = seq

    def messages(self, model: str, *, native: bool) -> list[Message]:
        """The items as messages for this model. With `native`, scripts are calls, and observations their results.

        Other neighbours of one role are joined, since some providers insist on turns.
        """
        messages: list[Message] = []
        for role, group in groupby(self.items, key=lambda item: item.role):
            items = list(group)
            if role == "assistant":
                messages.append(Message(role, _joined(items), provider_state=self._state(items, model)))
                continue
            result = next((item for item in items if item.turn is not None), None)
            if native and result and messages and split_script(messages[-1].content):
                # A result must follow its call at once, even if the user ran a command while the script waited.
                messages[-1] = replace(messages[-1], native=True)
                messages.append(replace(self._user_message([result]), native=True))
                items.remove(result)
            if items:
                messages.append(self._user_message(items))
        return messages

    def _user_message(self, items: list[ConversationItem]) -> Message:
        """Providers take a picture without a name, so the text names each."""
        text = _joined(items)
        pictures = stored_pictures(self._session, [ref for item in items for ref in item.pictures])
        if pictures:
            text += f"\n[Attached, in order: {'; '.join(picture.ref.description for picture in pictures)}.]"
        return Message("user", text, pictures)

    def _state(self, replies: list[ConversationItem], model: str) -> Any:
        """Reasoning may be signed together with the messages before it, which a compaction has changed."""
        turn = replies[-1].turn
        if turn is None or len(replies) > 1 or replies[-1].seq < self._compacted_at:
            return None
        if (turn, model) not in self._loaded_states:
            self._loaded_states[turn, model] = self._states.load(turn, model)
        return self._loaded_states[turn, model]


def _joined(items: list[ConversationItem]) -> str:
    return "\n\n".join(item.text for item in items)


def compacted(items: list[ConversationItem], event: Compacted) -> list[ConversationItem]:
    """The items after a compaction: the old ones as one summary, or with their observations dropped."""
    old = [item for item in items if item.seq <= event.through]
    recent = [item for item in items if item.seq > event.through]
    if event.summary is not None:
        return [ConversationItem(event.through, "user", event.summary, pictures=event.pictures), *recent]
    return [*(_shortened(item, event.pictures) for item in old), *recent]


def _shortened(item: ConversationItem, kept: tuple[PictureRef, ...]) -> ConversationItem:
    text = item.short or item.text
    if dropped := [picture.name for picture in item.pictures if picture not in kept]:
        text += f"\n[Pictures dropped to save room: {', '.join(dropped)}.]"
    pictures = tuple(picture for picture in item.pictures if picture in kept)
    return item._replace(text=text, short=None, pictures=pictures)


def size(items: list[ConversationItem]) -> int:
    """The room that the items take, in characters."""
    return sum(len(item.text) + picture_size(item.pictures) for item in items)


def picture_size(pictures: Iterable[Picture | PictureRef]) -> int:
    """The length of a text that would take as much room as these pictures."""
    return picture_tokens(pictures) * _CHARACTERS_PER_TOKEN


def _item(seq: int, event: Event) -> ConversationItem:
    match event:
        case ReplyFinished(turn, text):
            return ConversationItem(seq, "assistant", text or "(no reply)", turn=turn)
        case ScriptFinished(turn, observation=text, effects=effects, pictures=pictures):
            short = f"{_DROPPED}\n{effects}".rstrip()
            return ConversationItem(seq, "user", text, min(short, text, key=len), turn, pictures)
        case UserMessage(text, context=context):
            if context:
                text = f"{context}\n\n{text}"
            return ConversationItem(seq, "user", text, pictures=event.all_pictures)
        case ModelTold(text=text, about="check" | "command") if len(text) > len(_DROPPED):
            return ConversationItem(seq, "user", text, _DROPPED, pictures=event.pictures)
        case ModelTold(text=text, pictures=pictures):
            return ConversationItem(seq, "user", text, pictures=pictures)
    return ConversationItem(
        seq, "user", f"[The user moved to another point in this conversation. {STATE_WAS_RESET}]"
    )
