"""Small helpers for text that a model will read."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice

_SPELLED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


def printable(text: str) -> str:
    """Spell out lone surrogates, which neither JSON nor Monty can carry."""
    if text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()


def native(path: str) -> str:
    """The path as the operating system takes it: the reverse of `printable`."""
    if "\\udc" not in path:
        return path
    return _SPELLED_BYTE.sub(lambda found: chr(int(found[1], 16)), path)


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
    if len(text) <= limit:
        return text
    return f"{text[: limit - 1]}…"


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A sentence to append that offers the nearest choices, or nothing if none is near."""
    from rapidfuzz import fuzz, process

    near = process.extract(wrong, list(choices), scorer=fuzz.WRatio, limit=3, score_cutoff=65)
    if not near:
        return ""
    return f" Did you mean {' or '.join(repr(name) for name, _, _ in near)}?"


def counted(number: int, noun: str) -> str:
    """Such as `1 file` or `1,200 files`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def first_few(names: Collection[str], most: int) -> str:
    """The first `most` names with commas between them, and the number of the rest."""
    listed = ", ".join(islice(names, most))
    if len(names) > most:
        listed += f" and {len(names) - most:,} more"
    return listed
