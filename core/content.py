"""A file's bytes as text, in a way that can always be reversed."""

import codecs
from typing import NamedTuple

SNIFFED = 8000
"""As for git, a NUL among this many first bytes makes a file binary."""

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
MARKS = tuple(mark for mark, _ in _MARKS)
# A script cannot hold the surrogates that Python gives for stray bytes, so private-use characters stand in.
_STAND_INS = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_STRAYS = {stand_in: surrogate for surrogate, stand_in in _STAND_INS.items()}


class Content(NamedTuple):
    text: str
    """Without the byte order mark. Line endings are as in the file."""
    codec: str = "utf-8"
    mark: bytes = b""
    strays: bool = False
    """Whether some bytes are not valid in the codec."""

    @property
    def lines(self) -> str:
        """The text with every line ending as `\\n`."""
        return plain_lines(self.text)

    def encode(self, text: str) -> bytes:
        """The bytes of other text, written the way that this file is."""
        try:
            if self.strays:
                return self.mark + text.translate(_STRAYS).encode(self.codec, "surrogateescape")
            return self.mark + text.encode(self.codec)
        except UnicodeEncodeError as error:
            raise ValueError(
                f"The file is written as {self.codec}, which cannot hold {text[error.start]!r}. "
                "Use an escape sequence, or convert the file with iconv first."
            ) from None


def decode(data: bytes) -> Content | None:
    """The text of a file, or None if it is binary.

    The codec is never guessed from the language: short Western files came out as Urdu or Polish that way.
    """
    mark, codec = next(pair for pair in (*_MARKS, (b"", "utf-8")) if data.startswith(pair[0]))
    body = data[len(mark) :]
    if codec == "utf-8" and b"\0" in body[:SNIFFED]:
        return None
    try:
        return Content(body.decode(codec), codec, mark)
    except UnicodeDecodeError:
        if codec != "utf-8":
            return None
    if not mark and body.decode(errors="ignore").isascii():
        codec = "cp1252"
    return Content(body.decode(codec, "surrogateescape").translate(_STAND_INS), codec, mark, strays=True)


def plain_lines(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def sole_ending(text: str) -> str:
    """The line ending of text that has just one kind, or else nothing."""
    if "\r" not in text:
        return "\n" if "\n" in text else ""
    if "\n" not in text:
        return "\r"
    return "\r\n" if text.count("\r\n") == text.count("\n") else ""


def split_lines(text: str) -> list[str]:
    """Lines as editors and compilers count them. `str.splitlines` also breaks at form feeds and the like."""
    lines = text.split("\n")
    return lines if lines[-1] else lines[:-1]
