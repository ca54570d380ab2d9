"""Small helpers for text that a model will read."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice

_SPELLED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


def printable(text: str) -> str:
    """Spell out lone surrogates, which neither JSON nor Monty can carry."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def native(path: str) -> str:
    """The path as the operating system takes it: the reverse of `printable`."""
    return _SPELLED_BYTE.sub(lambda found: chr(int(found[1], 16)), path) if "\\udc" in path else path


def composed(name: str) -> str:
    """The name as keyboards type it (NFC). macOS often stores a letter and its accent apart (NFD)."""
    return unicodedata.normalize("NFC", name)


def both_ends(text: str, limit: int) -> str:
    """Keep `limit` characters of the text, from its start and its end, and say what was cut."""
    if len(text) <= limit:
        return text
    head = limit // 2
    cut = len(text) - limit
    return f"{text[:head]}\n{cut_mark(cut)}\n{text[head + cut :]}"


def cut_mark(characters: int) -> str:
    return f"[… {characters:,} characters cut …]"


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, of which the last is an ellipsis if some were cut."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A sentence to append that offers the nearest choices, or nothing if none is near."""
    from rapidfuzz import fuzz, process

    near = process.extract(wrong, list(choices), scorer=fuzz.WRatio, limit=3, score_cutoff=65)
    return f" Did you mean {' or '.join(repr(name) for name, _, _ in near)}?" if near else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Collection[str], most: int) -> str:
    """At most so many, and the number of the rest."""
    more = len(names) - most
    return ", ".join(islice(names, most)) + (f" and {more:,} more" if more > 0 else "")
