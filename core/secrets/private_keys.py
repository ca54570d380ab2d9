"""Knowing a private key by its armour, wherever it stands: in a key file, a string, a diff or a search."""

import re
from collections.abc import Iterator

NAME = "PRIVATE_KEY"
"""The variable that a key's lines count as."""
SIGN = "PRIVATE KEY"
"""Text without this holds none."""
HEADERS = (
    *(f"BEGIN {kind}{SIGN}-----" for kind in ("", "RSA ", "EC ", "DSA ", "OPENSSH ", "ENCRYPTED ")),
    f"BEGIN PGP {SIGN} BLOCK-----",
)
BLOCK = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----(?:[^-]|-(?!----))*(?:-----END [A-Z0-9 ]*PRIVATE KEY-----)?"
"""The pattern of a whole key of any kind, for those who would rather hide too much than too little."""

_HEADER = re.compile("|".join(HEADERS))
_BETWEEN = 300
"""What may stand between a key's lines, such as quotes, line numbers or a file's name."""
_WIDEST = 16_384
_LINE = re.compile(
    # An escape such as the `\n` of a JSON string is not part of the line that follows it.
    r"-----|(?:(?<![\\A-Za-z0-9+/])|(?<=\\[nr]))"
    r"(?:[A-Za-z0-9+/]{40,}=*|[A-Za-z0-9+/]{12,}=*(?=(?:\\[nr]|\W){1,20}?-----))"
)


def key_lines(text: str) -> Iterator[tuple[int, int]]:
    """Where the lines of keys stand. Code that only names a header has none."""
    for _, lines, _ in _keys(text):
        yield from lines


def open_key(text: str) -> int:
    """Where a key starts that more text could add to, or else the text's end."""
    return next((start for start, _, is_open in _keys(text) if is_open), len(text))


def _keys(text: str) -> Iterator[tuple[int, list[tuple[int, int]], bool]]:
    for header in _HEADER.finditer(text) if SIGN in text else ():
        lines, at, limit = [], header.end(), header.end() + _WIDEST
        while (
            (line := _LINE.search(text, at, limit)) and line.start() - at <= _BETWEEN and line[0] != "-----"
        ):
            lines.append(line.span())
            at = line.end()
        closed = line is not None and line.start() - at <= _BETWEEN
        yield header.start(), lines, not closed and len(text) < min(at + 2 * _BETWEEN, limit)
