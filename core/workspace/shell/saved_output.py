"""The whole output of commands whose result was cut, and the `read_output` tool that reads it."""

import asyncio
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from greenroom.core.folders import data_folder, make_private
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.terminal_output import plain_text
from greenroom.core.tools.function import tool
from greenroom.core.tools.tool import Tool
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.shell.decoding import OutputDecoder

LARGEST_SAVED = 32 * MIB
MOST_SAVED = 16
_SHARE_OF_FREE_DISK = 0.1


class SavedStream:
    """One stream of a command from its start, as far as there is room. Any thread may use it.

    What does not fit in memory goes to a file without a name, which no command can open and no crash leaves behind.
    """

    def __init__(self, secrets: Secrets) -> None:
        self.id = os.urandom(4).hex()
        self.is_whole = True
        self.has_ended = False
        self.line_count = 0
        """How many whole lines it holds."""
        self._secrets = secrets
        self._size = 0
        self._room = LARGEST_SAVED
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(MIB, buffering=0, dir=str(data_folder()))  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> None:
        with self._lock:
            if not self.is_whole:
                return
            try:
                if self._size <= MIB < self._size + len(data):
                    free = shutil.disk_usage(make_private(data_folder())).free
                    self._room = max(MIB, min(self._room, int(free * _SHARE_OF_FREE_DISK)))
                self._file.seek(self._size)
                written = self._file.write(data[: self._room - self._size])
            except OSError:
                written = 0
            self._size += written
            self.line_count += data.count(b"\n", 0, written)
            self.is_whole = written == len(data)

    def lines(self) -> Iterator[str]:
        """Its lines, as masked plain text. They start at the first, since what stands before a secret marks it."""
        decoder = OutputDecoder()
        masker = self._secrets.stream()
        unfinished = ""
        for block in self._blocks():
            text = unfinished + masker.feed(plain_text(decoder.decode(block)))
            *whole, unfinished = text.split("\n")
            yield from (f"{line}\n" for line in whole)
        # Without the stream's true end, the last line may stop in the middle of a secret.
        if self.is_whole and self.has_ended:
            unfinished += masker.feed(plain_text(decoder.decode(b"", final=True))) + masker.finish()
            *whole, unfinished = unfinished.split("\n")
            yield from (f"{line}\n" for line in whole)
            if unfinished:
                yield unfinished

    def _blocks(self) -> Iterator[bytes]:
        """Blocks that end with a line where they can, so that no escape sequence is split."""
        position = 0
        while True:
            with self._lock:
                self._file.seek(position)
                block = self._file.read(min(MIB, self._size - position))
            if not block:
                return
            if b"\n" in block:
                block = block[: block.rindex(b"\n") + 1]
            position += len(block)
            yield block


class SavedOutputs:
    """A workspace's latest streams that were cut, by id. They last until the workspace closes."""

    def __init__(self, page_chars: int) -> None:
        self._page_chars = page_chars
        self._streams: dict[str, SavedStream] = {}
        self._lock = threading.Lock()

    def keep(self, stream: SavedStream) -> None:
        with self._lock:
            self._streams.pop(stream.id, None)
            self._streams[stream.id] = stream
            if len(self._streams) > MOST_SAVED:
                del self._streams[next(iter(self._streams))]

    def clear(self) -> None:
        with self._lock:
            self._streams.clear()

    def tool(self) -> Tool:
        """It takes no room in the prompt, since each cut shows how to call it."""
        return tool(
            self.read_output,
            returns='{"content", "next"?}',
            effects="none",
            idempotent=True,
            listed=False,
            timed=False,
        )

    async def read_output(
        self, id: str, offset: int = 1, limit: int | None = None, column: int = 1
    ) -> dict[str, Any]:
        """Read lines that were cut from a command's output. `next` holds the arguments for what did not fit."""
        for name, value in (("offset", offset), ("limit", limit), ("column", column)):
            if value is not None and value < 1:
                raise ValueError(f"{name} must be at least 1.")
        stream = self._streams.get(id)
        if stream is None:
            raise LookupError(
                f"There is no output {id!r}. Only the last {MOST_SAVED} that were cut are kept, "
                "until Greenroom ends."
            )
        return await asyncio.to_thread(self._page, stream, offset, limit, column)

    def _page(self, stream: SavedStream, offset: int, limit: int | None, column: int) -> dict[str, Any]:
        parts: list[str] = []
        room = self._page_chars
        number = 0
        for number, line in enumerate(stream.lines(), 1):
            if number < offset:
                continue
            line = line[column - 1 :]
            if len(line) > room:
                following: dict[str, Any] = {"id": stream.id, "offset": number}
                if limit is not None:
                    following["limit"] = limit - len(parts)
                if not parts:
                    parts.append(line[:room])
                    following["column"] = column + room
                return {"content": "".join(parts), "next": following}
            parts.append(line)
            room -= len(line)
            column = 1
            if len(parts) == limit:
                return {"content": "".join(parts)}
        if not stream.is_whole:
            parts.append(f"[… the output after line {number:,} was too long to keep …]\n")
        elif not parts:
            raise ValueError(f"The output ends at line {number:,}.")
        return {"content": "".join(parts)}
