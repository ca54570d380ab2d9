"""A command's output as text. It is mostly UTF-8, but a command can print any file."""

import codecs
import re

from greenroom.core.text.content import ISO_2022_SHIFT, decode, is_utf8

_WIDE_MARK = re.compile(rb"(?<![^\n\0])(?=\xff\xfe|\xfe\xff)(?<!\A\0\0)|(?<![^\n])(?=\0\0\xfe\xff)")
"""Where a byte order mark of UTF-16 or UTF-32 starts a line, as after `echo name; cat file`."""
_CONTINUATIONS = bytes(range(0x80, 0xC0))


class OutputDecoder:
    """Decodes one stream in chunks. Lines that are UTF-8 stay so, whatever stands around them."""

    def __init__(self) -> None:
        self.other_codecs: set[str] = set()
        """The codecs other than UTF-8 that it has used."""
        self._wide: str | None = None
        """The UTF-16 or UTF-32 codec of the file that is being printed."""
        self._held = b""
        self._after_gap = False

    def decode(self, data: bytes, final: bool = False) -> str:
        data, self._held = self._held + data, b""
        if self._after_gap and data:
            data, self._after_gap = self._from_whole_character(data), False
        *parts, last = _WIDE_MARK.split(data) if b"\xfe" in data else [data]
        return "".join([*(self._part(part, True) for part in parts), self._part(last, final)])

    def gap(self) -> None:
        """Bytes were dropped here."""
        self._held, self._after_gap = b"", True

    def _from_whole_character(self, data: bytes) -> bytes:
        if self._wide:
            return data[max(0, data.find("\n".encode(self._wide))) :]
        return data.lstrip(_CONTINUATIONS)

    def _part(self, data: bytes, final: bool) -> str:
        marked = _WIDE_MARK.match(data)
        if marked or (not self._wide and (b"\n\0" in data or b"\0\n" in data)):
            start = data[:4] if marked else data[: len(data) // 4 * 4]
            content = decode(start) or decode(start[:2])
            if content and content.codec.startswith(("utf-16", "utf-32")):
                self._wide, data = content.codec, data[len(content.mark) :]
        if not self._wide:
            return self._narrow(data, final)
        newline = "\n".encode(self._wide)
        wide, ending, rest = data.rpartition(newline)
        if rest.endswith(b"\n") and b"\0" not in rest and _is_valid_utf8(rest):
            # The file has ended, and the command goes on.
            text = self._in(self._wide, wide + ending, True)
            self._wide = None
            return text + rest.decode()
        return self._in(self._wide, data, final)

    def _narrow(self, data: bytes, final: bool) -> str:
        if _is_valid_utf8(data):
            return self._in("utf-8", data, final)
        lines = data.splitlines(keepends=True)
        foreign = [not _is_valid_utf8(line) for line in lines]
        content = decode(b"".join(line for line, other in zip(lines, foreign, strict=True) if other))
        if content is None or b"\0" in data or (content.guessed and is_utf8(data)):
            return self._in("utf-8", data, final)
        return "".join(
            self._in(content.codec if other else "utf-8", line, final or number < len(lines))
            for number, (line, other) in enumerate(zip(lines, foreign, strict=True), 1)
        )

    def _in(self, codec: str, data: bytes, final: bool) -> str:
        """Unless the data is final, an unfinished last character is held for the next chunk."""
        decoder = codecs.getincrementaldecoder(codec)(errors="replace")
        text = decoder.decode(data, final)
        self._held = b"" if final else decoder.getstate()[0]
        if text and codec != "utf-8":
            self.other_codecs.add(codec)
        return text


def _is_valid_utf8(data: bytes) -> bool:
    """The last character may be unfinished."""
    try:
        codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return False
    return ISO_2022_SHIFT not in data
