"""A file's bytes as text, and new text as bytes of the same encoding."""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

from greenroom.core.text import charsets
from greenroom.core.text.charsets import Encoding

SNIFFED = 8000
"""As for git, a NUL among this many first bytes makes a file binary, unless it is UTF-16 or UTF-32."""
ISO_2022_SHIFT = b"\x1b$"
"""ISO-2022 uses only ASCII's bytes, so it passes for UTF-8 but for this."""
MOSTLY_UTF8 = 0.8
_PARTLY_UTF8 = 0.1
"""Much of an Asian or Cyrillic text can be valid UTF-8 by chance, but hardly any of a Western one."""
_POSSIBLE_FIRST_BYTE = re.compile(rb"(?<![0-9A-Za-z])[\x81-\xbf]\Z")
"""What Windows-1252 reads as a sign before a word. Accented letters, and signs inside words, are believed."""

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
MARKS = tuple(_MARKS)
# A script cannot hold the surrogates that Python gives for stray bytes, so private-use characters stand in.
_STAND_INS = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_STRAYS = {stand_in: surrogate for surrogate, stand_in in _STAND_INS.items()}
NAME_IT = "Call read_file with the right 'encoding', check that the text reads well, and try again."


class Content(NamedTuple):
    """The text of a file, with all that is needed to write it the same way again."""

    text: str
    """Without the byte order mark. Line endings are as in the file."""
    encoding: Encoding = Encoding()
    mark: bytes = b""
    strays: bool = False
    """Whether some bytes are not valid in the codec."""
    exact: bool = True
    """Whether encoding the text gives the file's very bytes."""

    @property
    def codec(self) -> str:
        return self.encoding.codec

    @property
    def guessed(self) -> bool:
        return self.encoding.basis == "guessed"

    @property
    def lines(self) -> str:
        """The text with every line ending as `\\n`."""
        return plain_lines(self.text)

    def encode(self, text: str) -> bytes:
        """The bytes of other text, written the way that this file is. Where that is in doubt, it raises."""
        if not self.exact:
            raise ValueError(
                f"Nothing was changed: the file reads as {self.codec}, but writing it back so would alter "
                "bytes outside the edit. Change it with bash, or convert it with iconv first."
            )
        if self.guessed or not self.codec.startswith("utf"):
            self._check_added(sorted(set(text) - set(self.text)))
        elif self.encoding == Encoding() and not self.mark:
            self._check_declaration(text)
        try:
            return self._bytes(text)
        except UnicodeEncodeError as error:
            raise self._cannot_hold(text[error.start]) from None

    def may_split_character(self, position: int) -> bool:
        """Whether the character here could be the second byte of a Japanese or Chinese one, guessed wrongly."""
        if not self.guessed or self.codec != charsets.WESTERN or self.text[position] < "@":
            return False
        if not _POSSIBLE_FIRST_BYTE.search(self._bytes(self.text[max(0, position - 2) : position])):
            return False
        data = self._bytes(self.text)
        return any("\ufffd" not in data.decode(codec, "replace") for codec in ("cp932", "big5"))

    def _bytes(self, text: str) -> bytes:
        if self.strays:
            return self.mark + text.translate(_STRAYS).encode(self.codec, "surrogateescape")
        return self.mark + text.encode(self.codec)

    def _check_added(self, added: list[str]) -> None:
        """Refuse new characters whose bytes are in doubt. Those that the file holds already are safe."""
        for character in added:
            written = _encoded(character, self.codec)
            if self.guessed and written != character.encode("ascii", "ignore"):
                raise ValueError(
                    f"Nothing was changed: the file is not valid UTF-8, and reading it as {self.codec} is only "
                    f"a guess, so {character!r} could be written wrongly. {NAME_IT}"
                )
            if written is None:
                raise self._cannot_hold(character)
        foreign = [character for character in added if not character.isascii()]
        if self.encoding.basis != "detected" or not foreign:
            return
        held = "".join(set(self.text))
        for rival in charsets.candidates(self._bytes(self.text)):
            if _encoded(held, rival) != _encoded(held, self.codec):
                continue
            for character in foreign:
                if _encoded(character, rival) not in (None, _encoded(character, self.codec)):
                    raise ValueError(
                        f"Nothing was changed: the file reads the same as {self.codec} and as {rival}, which "
                        f"write {character!r} differently. {NAME_IT}"
                    )

    def _check_declaration(self, text: str) -> None:
        """Refuse to add UTF-8 to a plain ASCII file that declares another encoding."""
        if not self.text or not self.text.isascii() or text.isascii():
            return
        if codec := charsets.declared_in(text.encode("ascii", "ignore")):
            raise ValueError(
                f"Nothing was changed: the file is plain ASCII so far, and seems to declare {codec}. Call "
                f"read_file with {codec!r} or 'utf-8' as 'encoding' to say which to write, and try again."
            )

    def _cannot_hold(self, character: str) -> ValueError:
        return ValueError(
            f"The file is written as {self.codec}, which cannot hold {character!r}. "
            "Use an escape sequence, or convert the file with iconv first."
        )


def decode(data: bytes, encoding: Encoding | None = None) -> Content | None:
    """The text of a file, or None if it is binary. A byte order mark wins over `encoding`."""
    mark = next(filter(data.startswith, MARKS), b"")
    body = data[len(mark) :]
    if mark:
        encoding = Encoding(_MARKS[mark])
    elif encoding is None and b"\0" not in data[:SNIFFED] and ISO_2022_SHIFT not in data:
        with suppress(UnicodeDecodeError):
            return Content(data.decode())
    encoding = encoding or _encoding_of(body)
    if encoding is None:
        return None
    try:
        content = Content(body.decode(encoding.codec), encoding, mark)
    except UnicodeDecodeError:
        if encoding.basis == "evident" and not mark:
            encoding = Encoding(encoding.codec, "guessed")
        try:
            text = body.decode(encoding.codec, "surrogateescape")
        except UnicodeDecodeError:
            return None
        content = Content(text.translate(_STAND_INS), encoding, mark, strays=True)
    if "\0" in content.text[:SNIFFED] and encoding.basis != "named":
        return None
    if content.codec.startswith("utf") and not content.strays:
        return content
    with suppress(UnicodeEncodeError):
        if content._bytes(content.text) == data:
            return content
    return content._replace(exact=False)


def utf8_share(data: bytes) -> float:
    """How many of the bytes beyond ASCII are valid UTF-8, from 0 to 1. chardet rules it out at the first stray."""
    ascii_bytes = len(data.decode("ascii", "ignore"))
    valid_bytes = len(data.decode(errors="ignore").encode())
    return (valid_bytes - ascii_bytes) / max(1, len(data) - ascii_bytes)


def _encoding_of(data: bytes) -> Encoding | None:
    """The encoding of bytes that are not plainly UTF-8, or None if they are binary."""
    if b"\0" in data[:SNIFFED]:
        codec, _ = charsets.ask(data[:SNIFFED])
        return Encoding(codec, "detected") if codec else None
    if data.isascii():
        codec, _ = charsets.ask(data)
        return Encoding(codec, "detected") if codec and codec.startswith("iso2022") else Encoding()
    share = utf8_share(data)
    if share >= MOSTLY_UTF8:
        return Encoding()
    found = charsets.detect(data)
    if found.codec == charsets.WESTERN and share >= _PARTLY_UTF8:
        return Encoding()
    return found


def _encoded(text: str, codec: str) -> bytes | None:
    """The text's bytes, or None if the codec lacks a character, or would write a look-alike in its place."""
    with suppress(UnicodeError):
        data = text.encode(codec)
        if data.decode(codec) == text:
            return data
    return None


def plain_lines(text: str) -> str:
    """The text with `\\n` for each CRLF, or for each CR if that is its only line ending."""
    if "\r" not in text:
        return text
    if "\n" in text:
        return text.replace("\r\n", "\n")
    return text.replace("\r", "\n")


def sole_ending(text: str) -> str:
    """The line ending of text that has just one kind, or else nothing."""
    if "\r" not in text:
        return "\n" if "\n" in text else ""
    if "\n" not in text:
        return "\r"
    if text.count("\r\n") == text.count("\n"):
        return "\r\n"
    return ""


def split_lines(text: str) -> list[str]:
    """Lines as editors and compilers count them. `str.splitlines` also breaks at form feeds and the like."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines
