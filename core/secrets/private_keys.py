"""Finding private keys by their PEM header, wherever they stand: in a key file, a string, a diff or a search."""

import re
from collections.abc import Iterator
from typing import NamedTuple

NAME = "PRIVATE_KEY"
"""The name in the mask of a key's line."""
SIGN = "PRIVATE KEY"
"""A text without this holds no private key."""
HEADERS = (
    *(f"BEGIN {kind}{SIGN}-----" for kind in ("", "RSA ", "EC ", "DSA ", "OPENSSH ", "ENCRYPTED ")),
    f"BEGIN PGP {SIGN} BLOCK-----",
)
BLOCK = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----(?:[^-]|-(?!----))*(?:-----END [A-Z0-9 ]*PRIVATE KEY-----)?"
"""The pattern of a whole key of any kind, for those who would rather hide too much than too little."""

_HEADER = re.compile("|".join(HEADERS))
_LONGEST_GAP = 300
"""How many characters may stand between a key's lines, such as quotes, line numbers or a file's name."""
_LONGEST_KEY = 16_384
_LINE = re.compile(
    # An escape such as the `\n` of a JSON string is not part of the line that follows it.
    r"-----|(?:(?<![\\A-Za-z0-9+/])|(?<=\\[nr]))"
    r"(?:[A-Za-z0-9+/]{40,}=*|[A-Za-z0-9+/]{12,}=*(?=(?:\\[nr]|\W){1,20}?-----))"
)


class _Key(NamedTuple):
    """One private key in a text."""

    start: int
    lines: list[tuple[int, int]]
    may_continue: bool


def key_lines(text: str) -> Iterator[tuple[int, int]]:
    """Where the lines of keys stand. Code that only names a header has none."""
    for key in _keys(text):
        yield from key.lines


def unfinished_from(text: str) -> int:
    """Where a key starts that more text could add to. Without one, the text's length."""
    return next((key.start for key in _keys(text) if key.may_continue), len(text))


def _keys(text: str) -> Iterator[_Key]:
    if SIGN in text:
        for header in _HEADER.finditer(text):
            yield _key_after(header)


def _key_after(header: re.Match[str]) -> _Key:
    text = header.string
    limit = header.end() + _LONGEST_KEY
    lines: list[tuple[int, int]] = []
    end = header.end()
    for line in _LINE.finditer(text, end, limit):
        if line.start() - end > _LONGEST_GAP:
            break
        if line[0] == "-----":
            return _Key(header.start(), lines, may_continue=False)
        lines.append(line.span())
        end = line.end()
    return _Key(header.start(), lines, may_continue=len(text) < min(end + 2 * _LONGEST_GAP, limit))
