"""A question that the model has put to the user with `ask_user`, and the ways to answer it."""

from collections.abc import Sequence
from typing import Self

import msgspec
from msgspec import Struct

from greenroom.core.approval import CallResult, Pending, PendingCall
from greenroom.core.errors import SessionError
from greenroom.core.events import CallFinished

ASK_USER = "ask_user"


class _Ticket(Struct):
    question: str
    options: tuple[str, ...]


class Question(Struct, frozen=True):
    """A call to `ask_user` that waits. Resume the run with what `choose`, `answer` or `decline` returns."""

    call_id: str
    text: str
    options: tuple[str, ...] = ()

    @classmethod
    def of(cls, pending: Pending | None) -> Self | None:
        """The question that a run waits at, or None if it waits for something else."""
        if not isinstance(pending, PendingCall) or pending.tool != ASK_USER:
            return None
        try:
            ticket = msgspec.convert(pending.ticket, _Ticket)
        except msgspec.ValidationError:  # A program's own tool of the same name.
            return None
        return cls(pending.call_id, ticket.question, ticket.options)

    def choose(self, number: int) -> CallResult:
        """Answer with one of the options, which are numbered from 1."""
        if not 1 <= number <= len(self.options):
            raise SessionError(f"The question has no option {number}. It has {len(self.options)}.")
        return self.answer(self.options[number - 1])

    def answer(self, text: str) -> CallResult:
        """Answer in words, which need not be an option's."""
        if not isinstance(text, str) or not text.strip():
            raise SessionError(f"An answer is some text, and {text!r} is none. The question still waits.")
        return CallResult(call_id=self.call_id, value={"answer": text})

    def decline(self, reason: str = "") -> CallResult:
        """Give no answer. The script sees `reason` in a `RuntimeError`."""
        return CallResult(call_id=self.call_id, error=f"The user declined to answer. {reason}".strip())


def option_number(options: Sequence[str], typed: str) -> int | None:
    """The number of an option, if what was typed is exactly that."""
    numbers = {str(number): number for number in range(1, len(options) + 1)}
    return numbers.get(typed)


def answer_in(finished: CallFinished) -> str | None:
    """What the user answered, given the end of a question's call. None if they gave no answer."""
    match finished.result:
        case {"answer": str(answer)}:
            return answer
    return None
