"""The messages sent in this workspace, kept in a file beside its sessions."""

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import aiofiles

from greenroom.core.folders import make_private, project_folder, replace_file

KEPT = 1000


class PromptHistory:
    """Earlier messages, and the user's place among them. It is a convenience, so a failing disk stops nothing.

    `mask` takes the secrets out of a message before it is written. It is called in a thread, and may wait.
    """

    def __init__(self, root: Path, mask: Callable[[str], str] = str) -> None:
        self.messages: list[str] = []
        self._root = root
        self._mask = mask
        self._place: int | None = None
        self._draft = ""
        self._file_lock = asyncio.Lock()
        self._saving: set[asyncio.Task[None]] = set()

    def add(self, text: str) -> None:
        """Keep a message, unless it is blank or repeats the last one. It is saved in the background."""
        self._place = None
        if not text.strip() or self.messages[-1:] == [text]:
            return
        self.messages.append(text)
        task = asyncio.create_task(self._save(text))
        self._saving.add(task)
        task.add_done_callback(self._saving.discard)

    async def saved(self) -> None:
        """Wait until all that was added is in the file."""
        await asyncio.gather(*self._saving)

    def step(self, by: int, shown: str) -> str | None:
        """The message before or after the one shown. Past the latest comes the draft that was set aside."""
        count = len(self.messages)
        if self._place is not None and shown != self.messages[self._place]:
            self._place = None  # The user has edited the message, so it is the draft now.
        start = count if self._place is None else self._place
        place = start + by
        if not 0 <= place <= count:
            return None
        if self._place is None:
            self._draft = shown
        if place == count:
            self._place = None
            return self._draft
        self._place = place
        return self.messages[place]

    async def load(self) -> None:
        """Put the messages of earlier launches in front, and shorten a file that has grown long."""
        lines: list[bytes] = []
        with suppress(OSError):
            async with self._file_lock:
                async with aiofiles.open(self._path(), "rb") as file:
                    lines = (await file.read()).splitlines(keepends=True)
                if len(lines) > 2 * KEPT:
                    await asyncio.to_thread(replace_file, self._path(), b"".join(lines[-KEPT:]))
        earlier = []
        for line in lines[-KEPT:]:
            with suppress(ValueError):
                earlier.append(str(json.loads(line)))
        self.messages[:0] = earlier
        self._place = None

    async def _save(self, text: str) -> None:
        async with self._file_lock:
            line = json.dumps(await asyncio.to_thread(self._mask, text)) + "\n"
            with suppress(OSError):
                async with aiofiles.open(self._path(), "a", opener=_open_privately) as file:
                    await file.write(line)

    def _path(self) -> Path:
        return project_folder(self._root) / "history.jsonl"


def _open_privately(path: str, flags: int) -> int:
    make_private(Path(path).parent)
    return os.open(path, flags, 0o600)
