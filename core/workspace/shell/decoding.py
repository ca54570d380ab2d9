"""A command's output as text. It is mostly UTF-8, but a command can print any file.

"Wide" text is UTF-16 or UTF-32, and all other text is "narrow". Nothing marks the end of a wide file in the
output, and ASCII that is read as UTF-16 turns into Chinese characters, in which no secret would be masked. So
what is in doubt is read as narrow.
"""

import codecs
import re
from itertools import pairwise

from greenroom.core.text.content import (
    ISO_2022_SHIFT,
    MARKS,
    MOSTLY_UTF8,
    SNIFFED,
    Content,
    decode,
    utf8_share,
)

_MARK = re.compile(rb"(?<![^\n\0])(?:\xff\xfe|\xfe\xff|\0\0\xfe\xff)")
"""A wide byte order mark where a file may start: after a line, or after another wide file."""
_LINE_FEED = rb"\n(?![\0N0])"
"""In UTF-16, those bytes after it would make it a wide line feed, or the common characters U+4E0A and U+300A."""
_END_OF_ASCII_LINE = re.compile(rb"[\t\r -~]{8}" + _LINE_FEED)
_END_OF_LINE = re.compile(_LINE_FEED + rb"|\Z")
_ASCII_RUN = re.compile(rb"\A[ -/1-~]{6}|[ -/1-~]{10}")
"""Without the digit 0, which is every other byte of Japanese kana in UTF-16."""
_MOST_HELD = 4096
_CONTINUATIONS = bytes(range(0x80, 0xC0))


class OutputDecoder:
    """Decodes one stream in chunks. Lines that are UTF-8 stay so, whatever stands around them."""

    def __init__(self) -> None:
        self.other_codecs: set[str] = set()
        """The codecs other than UTF-8 that it has used."""
        self._wide: str | None = None
        """The codec of the wide file that is being printed."""
        self._held = b""
        """The end of the last chunk, which cannot be decoded without the next."""
        self._after_gap = False

    def decode(self, data: bytes, final: bool = False) -> str:
        data = self._held + data
        self._held = b""
        if self._after_gap and data:
            self._after_gap = False
            data = self._from_whole_character(data)
        marks = [mark.start() for mark in _MARK.finditer(data)] if b"\xfe" in data else []
        parts = []
        for start, end in pairwise([0, *marks, len(data)]):
            rest = data[start:end]
            is_whole = final or end < len(data)
            if _MARK.match(rest):
                self._wide = None
            while rest:
                if self._wide:
                    text, rest = self._read_wide(rest, self._wide, is_whole)
                else:
                    text, rest = self._read_narrow(rest, is_whole)
                parts.append(text)
        return "".join(parts)

    def gap(self) -> None:
        """Bytes were dropped here."""
        self._held = b""
        self._after_gap = True

    def _from_whole_character(self, data: bytes) -> bytes:
        if self._wide:
            return data[max(0, data.find("\n".encode(self._wide))) :]
        return data.lstrip(_CONTINUATIONS)

    def _read_wide(self, data: bytes, codec: str, final: bool) -> tuple[str, bytes]:
        """The wide text at the start of the data, and the bytes after it."""
        unit = len("\n".encode(codec))
        end, has_ended = _wide_extent(data, unit)
        if not (has_ended or final or len(data) - end > _MOST_HELD):
            text = self._convert(data[:end], codec, final=False)
            self._held += data[end:]
            return text, b""
        # A last line without a line ending need hold no NUL.
        last_line = _END_OF_LINE.split(data[end:], maxsplit=1)[0]
        if len(last_line) % unit == 0 and not _is_narrow(last_line):
            end += len(last_line)
        self._wide = None
        return self._convert(data[:end], codec, final=True), data[end:]

    def _read_narrow(self, data: bytes, final: bool) -> tuple[str, bytes]:
        """The narrow text at the start of the data, and the bytes after it."""
        if wide := _find_wide(data):
            start, sample = wide
            self._wide = sample.codec
            return self._convert_lines(data[:start], final=True), data[start + len(sample.mark) :]
        return self._convert_lines(data, final), b""

    def _convert_lines(self, data: bytes, final: bool) -> str:
        if _is_valid_utf8(data) or b"\0" in data:
            return self._convert(data, "utf-8", final)
        lines = data.splitlines(keepends=True)
        content = decode(b"".join(line for line in lines if not _is_valid_utf8(line)))
        if content is None or (content.guessed and utf8_share(data) >= MOSTLY_UTF8):
            return self._convert(data, "utf-8", final)
        parts = []
        for number, line in enumerate(lines, 1):
            codec = "utf-8" if _is_valid_utf8(line) else content.codec
            parts.append(self._convert(line, codec, final or number < len(lines)))
        return "".join(parts)

    def _convert(self, data: bytes, codec: str, final: bool) -> str:
        """Unless the data is final, an unfinished last character is held for the next chunk."""
        decoder = codecs.getincrementaldecoder(codec)(errors="replace")
        text = decoder.decode(data, final)
        if not final:
            self._held = decoder.getstate()[0]
        if text and codec != "utf-8":
            self.other_codecs.add(codec)
        return text


def _find_wide(data: bytes) -> tuple[int, Content] | None:
    """Where wide text starts, and a sample of it. Without a byte order mark, that is on the line of the first NUL."""
    start = 0
    sample = next(filter(data.startswith, MARKS), b"")
    if not sample:
        first_nul = data.find(b"\0")
        if first_nul < 0 or not (b"\0\n" in data or b"\n\0" in data):
            return None
        start = data.rfind(b"\n", 0, first_nul) + 1
        if _is_narrow(data[start:first_nul]):
            start = max(start, first_nul - 1)
        sample = data[start : start + SNIFFED]
        length, _ = _wide_extent(sample, 2)
        sample = sample[: length // 4 * 4]
    content = decode(sample)
    if content and content.codec.startswith(("utf-16", "utf-32")):
        return start, content
    return None


def _wide_extent(data: bytes, unit: int) -> tuple[int, bool]:
    """The length up to the last character with a NUL, and whether other output is seen to follow that."""
    other = _END_OF_ASCII_LINE.search(data)
    end = data.rfind(b"\0", 0, other.start() if other else None) + 1
    return end + -end % unit, other is not None


def _is_narrow(line: bytes) -> bool:
    return _is_valid_utf8(line) or _ASCII_RUN.search(line) is not None


def _is_valid_utf8(data: bytes) -> bool:
    """The last character may be unfinished."""
    try:
        codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return False
    return ISO_2022_SHIFT not in data
