"""Checks on the user's message and on the final result.

A guardrail is a function of the value, sync or async. It returns None to pass it, returns another value to
transform it, or raises `Blocked`. A predicate works too: True passes, and False blocks.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from greenroom.core.checks import one_or_many
from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.secrets.free_text import redactor
from greenroom.core.values import json_text, to_json
from greenroom.core.waiting import resolved

Guardrail = Callable[[Any], Any]


class Blocked(GreenroomError):
    """The error that a guardrail raises to fail the run. Its message is the reason."""


def redact_secrets(values: Iterable[str] = ()) -> Guardrail:
    """Replace these values, and whatever has the shape of a well-known key or token, with `[redacted]`."""
    redact = redactor(one_or_many(values))
    return lambda value: to_json(value, redact)


def block_words(words: Iterable[str]) -> Guardrail:
    """Block a value that holds one of these words or phrases, whole, in any case."""
    words = one_or_many(words)
    if not words or not all(word.strip() for word in words):
        raise ConfigurationError("block_words needs at least one word, and none may be empty.")
    phrases = "|".join(r"\s+".join(map(re.escape, word.split())) for word in words)
    pattern = re.compile(rf"(?<!\w)(?:{phrases})(?!\w)", re.IGNORECASE)

    def check_text(text: str) -> str:
        if found := pattern.search(text):
            raise Blocked(f"it holds the word {found[0]!r}")
        return text

    def check(value: Any) -> None:
        to_json(value, check_text)

    return check


def limit_length(characters: int) -> Guardrail:
    """Block text, or a value whose JSON is, longer than this."""
    if not isinstance(characters, int) or characters < 1:
        raise ConfigurationError(f"limit_length needs a number of characters above 0, not {characters!r}.")

    def check(value: Any) -> None:
        if not isinstance(value, str):
            value = json_text(to_json(value))
        length = len(value)
        if length > characters:
            raise Blocked(f"it has {length:,} characters, and the limit is {characters:,}")

    return check


async def apply_guardrails(guardrails: Sequence[Guardrail], value: Any, what: str) -> Any:
    """The value as the guardrails leave it. `what` names it in the error if one of them blocks it."""
    for guardrail in guardrails:
        try:
            changed = await resolved(guardrail(value))
            if isinstance(changed, bool) and changed is not value:
                if not changed:
                    raise Blocked(f"{getattr(guardrail, '__name__', 'it')} returned False")
                continue
        except Blocked as blocked:
            raise Blocked(f"A guardrail blocked the {what}: {blocked}") from None
        if changed is not None:
            value = changed
    return value
