"""A command's output, twice over: both ends for the result, and a bounded live feed for the log."""

import time
from collections import deque
from collections.abc import Callable

from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.terminal_output import plain_text, without_escapes
from greenroom.core.workspace.shell.decoding import OutputDecoder

_KIB = 1024
_INTERVAL = 1 / 30
_FLOOD_INTERVAL = 0.1
_QUIET = 0.025
_CREDIT = 512 * _KIB
"""What a feed may emit at once. It earns that back at `_EARNED` bytes a second."""
_EARNED = 4 * _KIB
_RESERVE = 256 * _KIB
"""The part of the credit that is kept for showing the tail of a flood."""
_GLIMPSE = 2 * _KIB
_END = 64 * _KIB


class _Tail:
    """The last `limit` bytes of both streams, in order. It drops whole chunks without looking at them."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._dropped = 0
        self._chunks: deque[tuple[int, bytes]] = deque()

    def add(self, stream: int, data: bytes) -> None:
        self._chunks.append((stream, data))
        self.size += len(data)
        self._trim(self._limit)

    def take(self, limit: int) -> tuple[int, list[tuple[int, bytes]]]:
        """How many bytes were dropped, and the chunks after them."""
        self._trim(limit)
        dropped, chunks = self._dropped, list(self._chunks)
        if (excess := self.size - limit) > 0:
            dropped, chunks[0] = dropped + excess, (chunks[0][0], chunks[0][1][excess:])
        self._chunks.clear()
        self.size = self._dropped = 0
        return dropped, chunks

    def _trim(self, limit: int) -> None:
        while self._chunks and self.size - len(self._chunks[0][1]) >= limit:
            size = len(self._chunks.popleft()[1])
            self.size -= size
            self._dropped += size


class Capture:
    """Both ends of one stream, within `limit` bytes."""

    def __init__(self, secrets: Secrets, limit: int) -> None:
        self._head = bytearray()
        self._head_limit = limit // 2
        self._tail_limit = limit - self._head_limit
        self._tail = _Tail(self._tail_limit)
        self._decoder = OutputDecoder()
        self._masker = secrets.stream()

    def take_codecs(self) -> set[str]:
        """The codecs other than UTF-8 in which text was made since the last call."""
        codecs, self._decoder.other_codecs = self._decoder.other_codecs, set()
        return codecs

    def add(self, data: bytes) -> None:
        room = self._head_limit - len(self._head)
        self._head += data[:room]
        if len(data) > room:
            self._tail.add(0, data[room:])

    def take(self) -> Callable[[bool], tuple[str, bool]]:
        """Empty the capture at once, and leave the slow part, making text of it, to the returned function."""
        head, self._head = bytes(self._head), bytearray()
        dropped, chunks = self._tail.take(self._tail_limit)
        return lambda final: (self._text(head, dropped, b"".join(c for _, c in chunks), final), dropped > 0)

    def _text(self, head: bytes, dropped: int, tail: bytes, final: bool) -> str:
        text = ""
        if dropped:
            text = self._masker.feed(plain_text(self._decoder.decode(head)))
            text = f"{text.removesuffix(chr(10))}\n[… {dropped:,} bytes cut …]\n"
            self._decoder.gap()
            self._masker.gap()
            head = b""
        text += self._masker.feed(plain_text(self._decoder.decode(head + tail, final)))
        return text + self._masker.finish() if final else text


class LiveOutput:
    """Merges output into few events. A flood is shown as its start, glimpses of its tail, and its end."""

    def __init__(self, secrets: Secrets, emit: Callable[[str, int], None]) -> None:
        self._secrets = secrets
        self._emit = emit
        self._whole: list[tuple[int, bytes]] = []
        self._tail = _Tail(_END)
        self._decoders = [OutputDecoder(), OutputDecoder()]
        self._maskers = [secrets.stream(), secrets.stream()]
        self._credit = float(_CREDIT)
        self._heard = self._earned = time.monotonic()
        self._emitted = self._heard - _INTERVAL

    def add(self, stream: int, data: bytes) -> None:
        self._heard = now = time.monotonic()
        self._earn(now)
        if not self._tail.size and (room := int(self._credit) - _RESERVE) > 0:
            self._whole.append((stream, data[:room]))
            self._credit -= min(room, len(data))
            data = data[room:]
        if data:
            self._tail.add(stream, data)

    def tick(self) -> float | None:
        """Emit what is due. Returns the seconds until the next tick, or None if nothing is waiting."""
        if not (self._whole or self._tail.size):
            return None
        now = time.monotonic()
        self._earn(now)
        flooding = self._tail.size > _GLIMPSE and now - self._heard < _QUIET
        interval = _FLOOD_INTERVAL if flooding and not self._whole else _INTERVAL
        if now - self._emitted < interval or self._credit < 0:
            return _INTERVAL / 2
        self._emitted = now
        if self._whole:
            self._flush_whole()
            return _INTERVAL
        self._flush_tail(_GLIMPSE if flooding else max(_GLIMPSE, min(_END, int(self._credit))))
        return None

    def flush(self, *, final: bool) -> None:
        self._flush_whole()
        self._flush_tail(_END)
        if final:
            pairs = zip(self._decoders, self._maskers, strict=True)
            self._send("".join(m.feed(d.decode(b"", True)) + m.finish() for d, m in pairs), 0)

    def _earn(self, now: float) -> None:
        self._credit = min(_CREDIT, self._credit + (now - self._earned) * _EARNED)
        self._earned = now

    def _flush_whole(self) -> None:
        chunks, self._whole = self._whole, []
        self._send(self._masked(chunks), 0)

    def _flush_tail(self, limit: int) -> None:
        skipped, chunks = self._tail.take(limit)
        self._credit -= sum(len(data) for _, data in chunks)
        if skipped:
            for decoder, masker in zip(self._decoders, self._maskers, strict=True):
                decoder.gap()
                masker.gap()
        text = self._masked(chunks)
        if skipped and (start := text.find("\n", 0, min(len(text) - 1, _GLIMPSE // 2)) + 1):
            # The first line has lost its beginning, perhaps in the middle of an escape sequence.
            skipped, text = skipped + len(text[:start].encode()), text[start:]
        self._send(text, skipped)

    def _masked(self, chunks: list[tuple[int, bytes]]) -> str:
        if chunks:
            # The command may be showing a `.env` file that it has only just written.
            self._secrets.refresh(search=False)
        runs: list[tuple[int, bytearray]] = []
        for stream, data in chunks:
            if not runs or runs[-1][0] != stream:
                runs.append((stream, bytearray()))
            runs[-1][1].extend(data)
        text = "".join(self._maskers[s].feed(self._decoders[s].decode(bytes(data))) for s, data in runs)
        # Colour inside a secret, as a search puts there, would hide it from the masker but not from the eye.
        if "\x1b" in text and (masked := self._secrets.mask(bare := without_escapes(text))) != bare:
            return masked
        return text

    def _send(self, text: str, skipped: int) -> None:
        if text or skipped:
            self._emit(text, skipped)
