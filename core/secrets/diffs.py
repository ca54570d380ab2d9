"""Secrets in git's diff of a secret file. They may be old ones that no file holds any more."""

import re
from collections.abc import Iterator

from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.formats import assignments, readings
from greenroom.core.secrets.shapes import Found
from greenroom.core.secrets.variables import is_secret

SIGN = "diff --git "
"""Text without this holds none."""

_HEADER = re.compile(rf"{SIGN}([^\n]*+)\n?")
_NEXT_PART = re.compile(r"^(?:diff --|commit )", re.MULTILINE)
_LONGEST_SECTION = 1 << 16


def find(text: str) -> Iterator[Found]:
    for start, end in _sections(text):
        for match in assignments(text, text.index("\n", start), end):
            name, value = match["name"].lstrip("-"), readings(match)[0]
            if is_secret(name, value):
                at = text.index(value, match.start("value"))
                yield Found(at, at + len(value), name)


def open_section(text: str) -> int | None:
    """Where the diff of a secret file starts that the text ends in, if it does."""
    return next((start for start, end in _sections(text) if end == len(text)), None)


def _sections(text: str) -> Iterator[tuple[int, int]]:
    for header in _HEADER.finditer(text) if SIGN in text else ():
        path = header[1].rstrip('"\r').rpartition(" ")[2]
        if header[0].endswith("\n") and is_secret_file(path):
            limit = min(len(text), header.end() + _LONGEST_SECTION)
            following = _NEXT_PART.search(text, header.end(), limit)
            yield header.start(), following.start() if following else limit
