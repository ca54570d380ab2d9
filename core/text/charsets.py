"""Asking chardet which encoding some bytes are in. It is imported only when there is something to ask."""

import codecs
import io
import re
from itertools import filterfalse
from typing import Any, Literal, NamedTuple

WESTERN = "cp1252"
"""A few accents or signs fit dozens of encodings equally well, and this one is by far the most common."""

_OPTIONS: dict[str, Any] = {
    "prefer_superset": True,
    "compat_names": False,
    "empty_input_encoding": WESTERN,
}
_SURE, _LIKELY, _NOISE = 0.2, 0.1, 0.015
"""Levels of chardet's confidence, which is low for any short text."""
_DECLARED = 0.95
"""The confidence that chardet gives to a declaration."""
_ENOUGH_DISTINCT_BYTES = 3
_FEW_BYTES = 64
"""Less than this cannot tell a rare encoding from the common one that it resembles."""
_HEAD = 4096
_ENOUGH_WORDS = 2000
_ASCII = bytes(range(0x80))
_SEPARATORS_AS_SPACES = bytes.maketrans(_ASCII[:0x30], b" " * 0x30)
_NON_LATIN_WORD = re.compile(r"[^\W\0-\u036f]{4}|[\u3040-\ud7af]{2}")
_MARKUP_START = re.compile(rb"\s*<(?!\?php)")
_DECLARATION = re.compile(rb"coding[\s:=]|charset", re.IGNORECASE)


class Encoding(NamedTuple):
    """A codec, and how it came to be chosen."""

    codec: str = "utf-8"
    basis: Literal["evident", "detected", "guessed", "named"] = "evident"
    """UTF-8 and byte order marks are evident. A guess has too little to go on for new text to be written by it."""


def detect(data: bytes) -> Encoding:
    """The encoding of text that has bytes beyond ASCII and is not UTF-8."""
    head = data[:_HEAD]
    if not _MARKUP_START.match(head):
        # In a program, such a tag is about the page that the program makes.
        head = head.replace(b"<meta", b"")
    declared = declared_in(head)
    if declared and "\ufffd" not in data.decode(declared, "replace"):
        return Encoding(declared, "detected")
    words = _words_beyond_ascii(data)
    codec, confidence = ask(words, common_only=len(words) < _FEW_BYTES)
    if codec is None or codec.startswith("utf"):
        return Encoding(WESTERN, "guessed")
    if len(set(words) - set(_ASCII)) >= _ENOUGH_DISTINCT_BYTES and confidence >= _LIKELY:
        return Encoding(codec, "detected" if confidence >= _SURE else "guessed")
    if confidence >= _NOISE and _NON_LATIN_WORD.search(words.decode(codec, "ignore")):
        return Encoding(codec, "guessed")
    return Encoding(WESTERN, "guessed")


def ask(data: bytes, *, common_only: bool = False) -> tuple[str | None, float]:
    """chardet's codec for the bytes, or None if they are not text, and its confidence."""
    import chardet

    era = chardet.EncodingEra
    eras = era.MODERN_WEB | era.LEGACY_ISO | era.DOS if common_only else era.ALL
    result = chardet.detect(data, encoding_era=eras, **_OPTIONS)
    # Python's codec of that name reads a backslash as a yen sign. cp932 covers the same files.
    if result["encoding"] == "shift_jis_2004":
        return "cp932", result["confidence"]
    return result["encoding"], result["confidence"]


def candidates(data: bytes) -> list[str]:
    """Every codec that could have written the bytes, the likeliest first."""
    import chardet

    results = chardet.detect_all(
        _words_beyond_ascii(data), ignore_threshold=True, exclude_encodings=["shift_jis_2004"], **_OPTIONS
    )
    return [result["encoding"] for result in results if result["encoding"]]


def declared_in(data: bytes) -> str | None:
    """The codec other than UTF-8 that a file declares, as Python, XML, HTML and CSS files can."""
    head = data[:_HEAD].decode("ascii", "ignore").encode()
    if not _DECLARATION.search(head):
        return None
    codec, confidence = ask(head)
    if confidence != _DECLARED or codec == "utf-8":
        return None
    return codec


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


def _words_beyond_ascii(data: bytes) -> bytes:
    """What tells encodings apart. chardet scores only 16 KB, and takes each repetition for more evidence."""
    words: dict[bytes, None] = {}
    for line in filterfalse(bytes.isascii, io.BytesIO(data)):
        for word in filterfalse(bytes.isascii, line.translate(_SEPARATORS_AS_SPACES).split()):
            if len(word) > 1:
                words[word + b" "] = None
        if len(words) > _ENOUGH_WORDS:
            break
    return b"".join(words)
