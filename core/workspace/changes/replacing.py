"""Replacing a span of a file's text, and nothing else."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable

from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.content import NAME_IT, Content, plain_lines, sole_ending
from greenroom.core.workspace.changes.hints import explain_ambiguity, explain_miss

_MOST_COUNTED = 1000
_ENDING = re.compile(r"(\r?\n)")

_Span = tuple[int, int]
_Finder = Callable[[int], _Span | None]


def replace(content: Content, old: str, new: str, *, everywhere: bool, secrets: Secrets) -> tuple[str, int]:
    """The text with `old` replaced, and the number of places."""
    if not old:
        raise ValueError(
            "old_string is empty. Quote the text to replace, or use write_file for a whole file."
        )
    if old == new:
        raise ValueError("old_string and new_string are the same, so there is nothing to change.")
    text = content.text
    # Strings that differ only in their line endings are meant to change them.
    literal = old.replace("\r\n", "\n") == new.replace("\r\n", "\n")
    bare_returns = "\r" in text and "\n" not in text
    if bare_returns and not literal:
        old = old.replace("\n", "\r")
        new = new.replace("\n", "\r")
    hidden = secrets.spans(text)
    spans = _matches(text, _finder(text, old, literal), hidden, everywhere)
    if not spans:
        raise ValueError(_why_not_found(text, secrets.mask(text), old, new))
    if len(spans) > 1 and not everywhere:
        raise ValueError(_why_ambiguous(text, spans))
    if any(content.may_split_character(start) for start, _ in spans):
        raise ValueError(
            f"Nothing was changed: reading the file as {content.codec} is only a guess, and in another "
            f"encoding old_string could match half of a character. {NAME_IT}"
        )
    fit_endings = not literal and not bare_returns and "\r" in text and "\n" in new
    parts = []
    done = 0
    for start, end in spans:
        parts.append(text[done:start])
        if fit_endings:
            parts.append(_with_local_endings(text, start, end, new))
        else:
            parts.append(new)
        done = end
    changed = "".join([*parts, text[done:]])
    # No match reaches into a secret, so each is still in the text.
    if hidden and _hidden_values(text, hidden) - _hidden_values(changed, secrets.spans(changed)):
        raise ValueError(
            "Nothing was changed: the edit would uncover a secret, by taking away the name or the URL that "
            "marks it as one. Leave the text beside the mask as it is, or ask the user to change it."
        )
    return changed, len(spans)


def places(text: str, old: str, secrets: Secrets) -> list[int]:
    """The positions at which `replace` would find `old`."""
    find = _finder(text, old, literal=False)
    if find(0) is None:
        return []
    return [start for start, _ in _matches(text, find, secrets.spans(text), everywhere=False)]


def rewritten(content: Content, text: str) -> str:
    """New text for a whole file. If the file has one kind of line ending, each bare `\\n` becomes that."""
    if content.mark and not content.text.startswith("\ufeff"):
        text = text.removeprefix("\ufeff")
    ending = sole_ending(content.text)
    if "\r" not in ending:
        return text
    return text.replace("\r\n", "\n").replace("\n", ending)


def _hidden_values(text: str, hidden: list[_Span]) -> Counter[str]:
    return Counter(text[start:end] for start, end in hidden)


def _matches(text: str, find: _Finder, hidden: list[_Span], everywhere: bool) -> list[_Span]:
    """The matches outside the hidden parts. Unless all are to be replaced, overlapping ones count too."""
    spans: list[_Span] = []
    position = 0
    while everywhere or len(spans) < _MOST_COUNTED:
        span = find(position)
        if span is None:
            break
        start, end = span
        position = start + 1
        # A match that could reach into a secret would let a script guess it a character at a time.
        next_secret = bisect_right(hidden, start, key=lambda secret: secret[1])
        if next_secret < len(hidden) and hidden[next_secret][0] < end:
            continue
        spans.append(span)
        if everywhere:
            position = end
        elif text.startswith("\r\n", start):
            position = start + 2
    return spans


def _why_not_found(text: str, masked: str, old: str, new: str) -> str:
    if all(plain_lines(old) in plain_lines(whole) for whole in (text, masked)):
        return (
            "old_string was not found, and nothing was changed. Its line endings differ from the file's. "
            "A plain \\n matches any ending, unless endings are all that the edit changes."
        )
    return explain_miss(plain_lines(masked), plain_lines(old), plain_lines(new))


def _why_ambiguous(text: str, spans: list[_Span]) -> str:
    count = f"{len(spans):,}"
    if len(spans) == _MOST_COUNTED:
        count += " or more"
    return explain_ambiguity((plain_lines(text[:start]).count("\n") + 1 for start, _ in spans), count)


def _finder(text: str, old: str, literal: bool) -> _Finder:
    """A function that gives the first match of `old` from a position on."""

    def find_exactly(position: int) -> _Span | None:
        start = text.find(old, position)
        if start < 0:
            return None
        return start, start + len(old)

    if "\n" not in old or "\r" not in text:
        return find_exactly
    # Half of a CRLF is no line ending: converting that would give `\r\r\n`.
    newline = r"(?<!\r)\n" if literal else r"\r?\n"
    pattern = re.compile("".join(newline if part == "\n" else re.escape(part) for part in _ENDING.split(old)))

    def find_with_any_ending(position: int) -> _Span | None:
        found = pattern.search(text, position)
        return found.span() if found else None

    return find_with_any_ending


def _with_local_endings(text: str, start: int, end: int, new: str) -> str:
    """`new`, where each `\\n` has become the ending of the line whose place it takes."""
    # In both lists, lines and their endings alternate.
    was = _ENDING.split(text[start:end])
    parts = _ENDING.split(new)
    endings = was[1::2]
    if not endings:
        at = text.find("\n", end)
        if at < 0:
            at = text.rfind("\n", 0, start)
        endings = ["\r\n" if text[at - 1 : at] == "\r" else "\n"]
    # Lines that stay keep their own ending, which matters in a file that mixes them.
    kept: dict[str, list[str]] = {}
    for line, ending in reversed(list(zip(was[::2], was[1::2], strict=False))):
        kept.setdefault(line, []).append(ending)
    for number, at in enumerate(range(1, len(parts), 2)):
        own = kept.get(parts[at - 1])
        ending = own.pop() if own else endings[min(number, len(endings) - 1)]
        if parts[at] == "\n":
            parts[at] = ending
    return "".join(parts)
