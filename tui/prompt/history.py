"""The messages sent in this workspace, kept beside its sessions."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from greenroom.core.folders import make_private, project_folder, replace_file

KEPT = 1000


class PromptHistory:
    """`load` and `save` touch the disk. History is a convenience, so a disk that refuses stops nothing."""

    def __init__(self, root: Path, mask: Callable[[str], str] = str) -> None:
        self._root, self._mask = root, mask
        self.messages: list[str] = []
        self._place: int | None = None
        self._draft = ""

    def add(self, text: str) -> bool:
        """Whether it is new, and so should be saved."""
        self._place = None
        if not text.strip() or self.messages[-1:] == [text]:
            return False
        self.messages.append(text)
        return True

    def step(self, by: int, shown: str) -> str | None:
        """The message before or after the one shown. Past the latest comes the draft that was set aside."""
        count = len(self.messages)
        if self._place is None or shown != self.messages[self._place]:
            self._place = None
        place = (count if self._place is None else self._place) + by
        if not 0 <= place <= count:
            return None
        if self._place is None:
            self._draft = shown
        self._place = None if place == count else place
        return self._draft if place == count else self.messages[place]

    def load(self) -> list[str]:
        messages = []
        with suppress(OSError):
            lines = self._file().read_bytes().splitlines(keepends=True)
            if len(lines) > 2 * KEPT:
                replace_file(self._file(), b"".join(lines[-KEPT:]))
            for line in lines[-KEPT:]:
                with suppress(ValueError):
                    messages.append(str(json.loads(line)))
        return messages

    def restore(self, earlier: list[str]) -> None:
        self.messages[:0] = earlier
        self._place = None

    def save(self, text: str) -> None:
        with suppress(OSError):
            make_private(self._file().parent)
            with open(self._file(), "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(json.dumps(self._mask(text)) + "\n")

    def _file(self) -> Path:
        return project_folder(self._root) / "history.jsonl"
