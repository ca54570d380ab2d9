"""Asking chardet which encoding some bytes are in. It is imported only when there is something to ask."""

import codecs
import re
from itertools import islice
from typing import Literal, NamedTuple

_WESTERN = "cp1252"
_DECLARED = 0.95
"""chardet's confidence in what the structure of the bytes, or a declaration in them, shows."""
_ENOUGH_CLUES = 8
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_MOST_EVIDENCE = 64 * 1024
_TELLING_LINE = re.compile(rb"[\x80-\xff]|coding|charset")
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20)])
_DECLARATION = re.compile(r"coding[\s:=]|charset", re.IGNORECASE)


class Encoding(NamedTuple):
    """A codec, and how it came to be chosen."""

    codec: str = "utf-8"
    basis: Literal["evident", "detected", "guessed", "named"] = "evident"
    """UTF-8 and byte order marks are evident. A guess has too little to go on for new text to be written by it."""


def detect(data: bytes) -> Encoding | None:
    """The encoding of bytes that are not UTF-8, or None if they are not text."""
    from chardet import MINIMUM_THRESHOLD

    if not (scores := ranking(data)):
        return None
    codec, best = next(iter(scores.items()))
    clues = len(list(islice(_BEYOND_ASCII.finditer(data), _ENOUGH_CLUES)))
    if best >= _DECLARED or (best >= MINIMUM_THRESHOLD and clues == _ENOUGH_CLUES):
        return Encoding(codec, "detected")
    # A few accents fit dozens of encodings about as well, of which this one is by far the most common.
    if _WESTERN in scores and (clues == 1 or scores[_WESTERN] >= best / 2):
        return Encoding(_WESTERN, "guessed")
    # A wrong guess must leave at least the ASCII in the file legible, which EBCDIC would not.
    codec = next((name for name in scores if b"a%".decode(name, "replace") == "a%"), _WESTERN)
    return Encoding(codec, "guessed")


def ranking(data: bytes) -> dict[str, float]:
    """chardet's confidence in each codec that could have written the bytes, the likeliest first."""
    import chardet

    results = chardet.detect_all(
        _evidence(data),
        ignore_threshold=True,
        prefer_superset=True,
        compat_names=False,
        # Python's codec for it reads a backslash as a yen sign. cp932 covers the same files.
        exclude_encodings=["shift_jis_2004"],
    )
    return {name: result["confidence"] for result in results if (name := result["encoding"])}


def declared_in(text: str) -> str | None:
    """The codec other than UTF-8 that the text declares, as Python, XML, HTML and CSS files can."""
    head = text[:4096]
    if not _DECLARATION.search(head):
        return None
    import chardet

    codec = chardet.detect(head.encode("ascii", "ignore"), compat_names=False)["encoding"]
    if codec in ("ascii", "utf-8"):
        return None
    return "cp932" if codec == "shift_jis_2004" else codec


def named(name: str) -> Encoding:
    """The encoding that a user or a model asks for. Python's other codecs, such as punycode, are refused."""
    from chardet.registry import lookup_encoding

    try:
        codec = codecs.lookup(name).name
    except (LookupError, ValueError):
        codec = None
    if codec is None or lookup_encoding(codec) is None:
        raise ValueError(f"{name!r} is not a known encoding. Give one such as 'cp1252', 'cp932' or 'utf-8'.")
    if codec in ("utf-16", "utf-32"):
        codec += "-le"
    return Encoding(codec.removesuffix("-sig"), "named")


def _evidence(data: bytes) -> bytes:
    """The lines that tell encodings apart. chardet scores only the first 16 KB, which may all be plain code."""
    if b"\0" in data[:_MOST_EVIDENCE] or data.isascii():
        return data
    lines = bytearray()
    end = 0
    while len(lines) < _MOST_EVIDENCE and (found := _TELLING_LINE.search(data, end)):
        start = max(data.rfind(b"\n", 0, found.start()) + 1, found.start() - 200, end)
        end = data.find(b"\n", found.start()) + 1 or len(data)
        lines += data[start:end]
    # A log's colour codes would make chardet call it binary.
    return bytes(lines.translate(None, _CONTROLS))
