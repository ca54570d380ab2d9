"""Keeping a command's output within bounds: both ends of it for the result, and a live feed for the log."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.terminal_output import plain_text, without_escapes
from greenroom.core.workspace.shell.decoding import OutputDecoder
from greenroom.core.workspace.shell.saved_output import SavedOutputs, SavedStream

_KIB = 1024
_INTERVAL = 1 / 30
_FLOOD_INTERVAL = 0.1
_QUIET_SECONDS = 0.025
_BUDGET_BYTES = 512 * _KIB
"""What a live feed may emit at once. That budget refills at `_REFILL_BYTES` bytes a second."""
_REFILL_BYTES = 4 * _KIB
_RESERVE_BYTES = 256 * _KIB
"""The part of the budget that is kept for showing the tail of a flood."""
_GLIMPSE_BYTES = 2 * _KIB
_END_BYTES = 64 * _KIB
_OVERRUN = 0.1
"""Output that passes a limit by no more than this share of it is left whole."""
_LONGEST_DROPPED_PIECE = 1000
"""A cut moves to the nearest end of a line, unless that would drop more characters than this."""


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
        dropped = self._dropped
        chunks = list(self._chunks)
        excess = self.size - limit
        if excess > 0:
            stream, data = chunks[0]
            chunks[0] = (stream, data[excess:])
            dropped += excess
        self._chunks.clear()
        self.size = 0
        self._dropped = 0
        return dropped, chunks

    def _trim(self, limit: int) -> None:
        while self._chunks and self.size - len(self._chunks[0][1]) >= limit:
            size = len(self._chunks.popleft()[1])
            self.size -= size
            self._dropped += size


class StreamText(NamedTuple):
    """What a stream printed since it was last read, as masked plain text."""

    text: str
    truncated: bool
    before_tail: str
    """The text as it would be if no `tail` had been asked for."""


class StreamCapture:
    """Stdout or stderr for a tool's result: both ends of it within `limit` bytes, or its last `tail` lines."""

    def __init__(self, secrets: Secrets, outputs: SavedOutputs, limit: int, tail: int | None = None) -> None:
        self._outputs = outputs
        self._saved = SavedStream(secrets)
        self._tail_lines = tail
        self._head = bytearray()
        self._head_limit = limit // 2
        self._end_limit = limit - self._head_limit
        self._end_with_overrun = self._end_limit + int(limit * _OVERRUN)
        self._end = _Tail(self._end_with_overrun)
        self._unread_bytes = 0
        self._lines_printed = 0
        self._lines_read = 0
        self._decoder = OutputDecoder()
        self._masker = secrets.stream()

    def take_codecs(self) -> set[str]:
        """The codecs other than UTF-8 in which text was made since the last call."""
        codecs = self._decoder.other_codecs
        self._decoder.other_codecs = set()
        return codecs

    def add(self, data: bytes) -> None:
        self._saved.add(data)
        self._unread_bytes += len(data)
        self._lines_printed += data.count(b"\n")
        room = self._head_limit - len(self._head)
        self._head += data[:room]
        if len(data) > room:
            self._end.add(0, data[room:])

    def take(self) -> Callable[[bool], StreamText]:
        """Empty the capture at once, and leave the slow part, making text of it, to the returned function."""
        head = bytes(self._head)
        self._head = bytearray()
        limit = self._end_limit
        if self._unread_bytes <= self._head_limit + self._end_with_overrun:
            limit = self._end_with_overrun
        self._unread_bytes = 0
        dropped, chunks = self._end.take(limit)
        lines_printed = self._lines_printed

        def make_text(final: bool) -> StreamText:
            """`final` says that the stream has ended."""
            self._saved.has_ended = final
            end = b"".join(data for _, data in chunks)
            if dropped:
                return self._with_middle_cut(head, end, lines_printed, final)
            return self._whole(head + end, final)

        return make_text

    def _whole(self, data: bytes, final: bool) -> StreamText:
        text = self._text(data, final)
        first = self._lines_read + 1
        self._lines_read += text.count("\n")
        if shorter := self._only_tail(text, first):
            return StreamText(shorter, True, text)
        return StreamText(text, False, text)

    def _with_middle_cut(self, head: bytes, end: bytes, lines_printed: int, final: bool) -> StreamText:
        start_text = self._text(head, final=False)
        self._decoder.gap()
        self._masker.gap()
        end_text = self._text(end, final)
        first = self._lines_read + 1
        self._lines_read = lines_printed

        # The lines on both sides of the gap count as cut, also where a part of them is shown.
        first_cut = first + start_text.count("\n")
        last_cut = max(first_cut, lines_printed - end_text.count("\n") + 1)
        whole_lines, newline, piece = start_text.rpartition("\n")
        if newline and len(piece) <= _LONGEST_DROPPED_PIECE:
            start_text = whole_lines
        piece, _, later_lines = end_text.partition("\n")
        if later_lines and len(piece) <= _LONGEST_DROPPED_PIECE:
            end_text = later_lines
        text = f"{start_text}\n{self._cut_notice(first_cut, last_cut)}{end_text}"
        if self._tail_lines is None:
            return StreamText(text, True, text)
        shown = _last_lines(end_text, self._tail_lines)
        last_cut = max(last_cut, lines_printed - shown.count("\n"))
        return StreamText(self._cut_notice(first, last_cut) + shown, True, text)

    def _only_tail(self, text: str, first: int) -> str:
        """The last lines of a text that starts at line `first`, or nothing if it need not be cut."""
        if self._tail_lines is None:
            return ""
        allowed = self._tail_lines + int(self._tail_lines * _OVERRUN)
        if _last_lines(text, allowed) == text:
            return ""
        shown = _last_lines(text, self._tail_lines)
        last_cut = first + text.count("\n") - shown.count("\n") - 1
        return self._cut_notice(first, last_cut) + shown

    def _cut_notice(self, first: int, last: int) -> str:
        """A line that names the lines that were cut, and the call that reads them."""
        cut = f"lines {first}-{last} cut"
        if first == last:
            cut = f"line {first} cut"
        if not self._saved.is_whole and self._saved.line_count < last:
            if self._saved.line_count < first:
                return f"[… {cut}, and too long to keep …]\n"
            last = self._saved.line_count
            cut += f", and kept up to {last}"
        self._outputs.keep(self._saved)
        # Single quotes need no escapes when the result is shown as JSON.
        arguments = {"id": self._saved.id, "offset": first, "limit": last - first + 1}
        return f"[… {cut}: call_tool('read_output', {arguments}) …]\n"

    def _text(self, data: bytes, final: bool) -> str:
        text = self._masker.feed(plain_text(self._decoder.decode(data, final)))
        if final:
            text += self._masker.finish()
        return text


def _last_lines(text: str, count: int) -> str:
    body = text.removesuffix("\n")
    lines = body.rsplit("\n", min(count, len(body)))
    return "\n".join(lines[-count:]) + text[len(body) :]


class LiveOutput:
    """Merges output into few events. A flood is shown as its start, glimpses of its tail, and its end."""

    def __init__(self, secrets: Secrets, emit: Callable[[str, int], None]) -> None:
        self._secrets = secrets
        self._emit = emit
        self._uncut: list[tuple[int, bytes]] = []
        self._tail = _Tail(_END_BYTES)
        self._decoders = [OutputDecoder(), OutputDecoder()]
        self._maskers = [secrets.stream(), secrets.stream()]
        self._budget = float(_BUDGET_BYTES)
        self._output_at = time.monotonic()
        self._refilled_at = self._output_at
        self._emitted_at = self._output_at - _INTERVAL

    def add(self, stream: int, data: bytes) -> None:
        self._output_at = time.monotonic()
        self._refill(self._output_at)
        room = int(self._budget) - _RESERVE_BYTES
        if not self._tail.size and room > 0:
            self._uncut.append((stream, data[:room]))
            self._budget -= min(room, len(data))
            data = data[room:]
        if data:
            self._tail.add(stream, data)

    def tick(self) -> float | None:
        """Emit what is due. Returns the seconds until the next tick, or None if nothing is waiting."""
        if not (self._uncut or self._tail.size):
            return None
        now = time.monotonic()
        self._refill(now)
        flooding = self._tail.size > _GLIMPSE_BYTES and now - self._output_at < _QUIET_SECONDS
        interval = _INTERVAL
        if flooding and not self._uncut:
            interval = _FLOOD_INTERVAL
        if now - self._emitted_at < interval or self._budget < 0:
            return _INTERVAL / 2
        self._emitted_at = now
        if self._uncut:
            self._flush_uncut()
            return _INTERVAL
        limit = _GLIMPSE_BYTES
        if not flooding:
            limit = max(_GLIMPSE_BYTES, min(_END_BYTES, int(self._budget)))
        self._flush_tail(limit)
        return None

    def flush(self, *, final: bool) -> None:
        self._flush_uncut()
        self._flush_tail(_END_BYTES)
        if final:
            text = ""
            for decoder, masker in zip(self._decoders, self._maskers, strict=True):
                text += masker.feed(decoder.decode(b"", True))
                text += masker.finish()
            self._send(text, 0)

    def _refill(self, now: float) -> None:
        self._budget = min(_BUDGET_BYTES, self._budget + (now - self._refilled_at) * _REFILL_BYTES)
        self._refilled_at = now

    def _flush_uncut(self) -> None:
        chunks = self._uncut
        self._uncut = []
        self._send(self._masked(chunks), 0)

    def _flush_tail(self, limit: int) -> None:
        skipped, chunks = self._tail.take(limit)
        self._budget -= sum(len(data) for _, data in chunks)
        if skipped:
            for decoder, masker in zip(self._decoders, self._maskers, strict=True):
                decoder.gap()
                masker.gap()
        text = self._masked(chunks)
        if skipped:
            # The first line has lost its beginning, perhaps in the middle of an escape sequence.
            start = text.find("\n", 0, min(len(text) - 1, _GLIMPSE_BYTES // 2)) + 1
            skipped += len(text[:start].encode())
            text = text[start:]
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
        text = ""
        for stream, run in runs:
            text += self._maskers[stream].feed(self._decoders[stream].decode(bytes(run)))
        # Colour inside a secret, as a search puts there, would hide it from the masker but not from the eye.
        if "\x1b" in text:
            bare = without_escapes(text)
            masked = self._secrets.mask(bare)
            if masked != bare:
                return masked
        return text

    def _send(self, text: str, skipped: int) -> None:
        if text or skipped:
            self._emit(text, skipped)
