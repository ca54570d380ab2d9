"""Replacing a span of a file's text, and nothing else."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import islice

from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.content import NAME_IT, Content, plain_lines, sole_ending
from greenroom.core.workspace.changes.hints import explain_miss

_MOST_COUNTED = 1000
_ENDING = re.compile(r"(\r?\n)")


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
        old, new = old.replace("\n", "\r"), new.replace("\n", "\r")
    find = _finder(text, old, literal)
    hidden = secrets.spans(text)
    spans: list[tuple[int, int]] = []
    position = 0
    while (span := find(position)) and (everywhere or len(spans) < _MOST_COUNTED):
        # A match that could reach into a secret would let a script guess it a character at a time.
        after = bisect_right(hidden, span[0], key=lambda secret: secret[1])
        if after == len(hidden) or hidden[after][0] >= span[1]:
            spans.append(span)
            position = span[1] if everywhere else span[0] + 1 + text.startswith("\r\n", span[0])
        else:
            position = span[0] + 1
    if not spans:
        shown = secrets.mask(text)
        if all(plain_lines(old) in plain_lines(whole) for whole in (text, shown)):
            raise ValueError(
                "old_string was not found, and nothing was changed. Its line endings differ from the file's. "
                "A plain \\n matches any ending, unless endings are all that the edit changes."
            )
        raise ValueError(explain_miss(plain_lines(shown), plain_lines(old), plain_lines(new)))
    if len(spans) > 1 and not everywhere:
        lines = ", ".join(str(plain_lines(text[:start]).count("\n") + 1) for start, _ in islice(spans, 10))
        if len(spans) > 10:
            lines += ", …"
        count = f"{len(spans):,} or more" if len(spans) == _MOST_COUNTED else f"{len(spans):,}"
        raise ValueError(
            f"old_string matches {count} places, at lines {lines}. Quote more of the lines around one, or "
            "pass replace_all."
        )
    if any(content.may_split_character(start) for start, _ in spans):
        raise ValueError(
            f"Nothing was changed: reading the file as {content.codec} is only a guess, and in another "
            f"encoding old_string could match half of a character. {NAME_IT}"
        )
    fitted = not literal and not bare_returns and "\r" in text and "\n" in new
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], _with_local_endings(text, start, end, new) if fitted else new]
        done = end
    return "".join([*parts, text[done:]]), len(spans)


def rewritten(content: Content, text: str) -> str:
    """New text for a whole file. If the file has one kind of line ending, each bare `\\n` becomes that."""
    if content.mark and not content.text.startswith("\ufeff"):
        text = text.removeprefix("\ufeff")
    ending = sole_ending(content.text)
    return text.replace("\r\n", "\n").replace("\n", ending) if "\r" in ending else text


def _finder(text: str, old: str, literal: bool) -> Callable[[int], tuple[int, int] | None]:
    if "\n" not in old or "\r" not in text:
        return lambda position: None if (at := text.find(old, position)) < 0 else (at, at + len(old))
    # Half of a CRLF is no line ending: converting that would give `\r\r\n`.
    newline = r"(?<!\r)\n" if literal else r"\r?\n"
    pattern = re.compile("".join(newline if part == "\n" else re.escape(part) for part in _ENDING.split(old)))
    return lambda position: found.span() if (found := pattern.search(text, position)) else None


def _with_local_endings(text: str, start: int, end: int, new: str) -> str:
    """`new`, where each `\\n` has become the ending of the line whose place it takes."""
    was, parts = _ENDING.split(text[start:end]), _ENDING.split(new)
    endings = was[1::2]
    if not endings:
        at = text.find("\n", end)
        at = text.rfind("\n", 0, start) if at < 0 else at
        endings = ["\r\n" if text[at - 1 : at] == "\r" else "\n"]
    # Lines that stay keep their own ending, which matters in a file that mixes them.
    kept: dict[str, list[str]] = {}
    for line, ending in reversed(list(zip(was[::2], was[1::2], strict=False))):
        kept.setdefault(line, []).append(ending)
    for number, at in enumerate(range(1, len(parts), 2)):
        own = kept.get(parts[at - 1])
        ending = own.pop() if own else endings[min(number, len(endings) - 1)]
        parts[at] = ending if parts[at] == "\n" else parts[at]
    return "".join(parts)
