"""Finding the values of a workspace's keys, tokens and passwords, and keeping its masks up to date."""

import math
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from greenroom.core.secrets.credentials import secrets_in
from greenroom.core.secrets.env_files import EnvFiles
from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.masks import (
    MASK,
    SHORTEST_FOUND,
    SHORTEST_GIVEN,
    MaskedStream,
    Masks,
    Secret,
    masks_for,
)
from greenroom.core.workspace.policy import Policy

_RECHECK_SECONDS = 0.01
"""One result may hold thousands of strings, and they need only one look at the disk."""


class Secrets:
    """The secrets of one workspace. A value stays masked after the file that held it has changed."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._files = EnvFiles(policy.root)
        self._known = Masks({})
        self._shortest = SHORTEST_FOUND
        self._searched = False
        self._fresh_until = -math.inf
        self._lock = threading.RLock()

    def mask(self, text: str) -> str:
        """The text with each secret replaced by a mask that names it."""
        return text if len(text) < self._shortest else self.current().mask(text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The parts that `mask` would replace, in order."""
        return [(start, end) for start, end, _ in self.current().spans(text)]

    def holds_mask(self, text: str) -> bool:
        """Whether writing the text would put a mask where a secret belongs."""
        return MASK.search(text) is not None

    def stream(self) -> MaskedStream:
        return MaskedStream(self.current)

    def add(self, value: str, name: str = "secret") -> None:
        """Mask one more value that seems to be a secret."""
        self._learn([(name, value)], SHORTEST_FOUND)

    def declare(self, secrets: Iterable[Secret]) -> None:
        """Mask from now on the values that an agent or its other tools hold as secrets, short ones too."""
        self._learn(secrets, SHORTEST_GIVEN)

    def watch(self, path: Path) -> None:
        """Take in a secret file, however deep it lies, before the next masking. Other files are ignored."""
        if is_secret_file(path):
            with self._lock:
                self._files.watch(path)
                self._fresh_until = -math.inf

    def refresh(self, *, search: bool = True) -> None:
        """Look at the disk now. With `search`, also look for new secret files below the root."""
        with self._lock:
            search = search or not self._searched
            variables = list(os.environ.items()) if search else []
            variables += self._files.news(search=search)
            found = [
                (name, part)
                for name, value in variables
                if len(value) >= SHORTEST_FOUND
                for part in secrets_in(name, value)
            ]
            self._learn([*found, *(("secret", value) for value in self._policy.secrets)], SHORTEST_FOUND)
            self._searched, self._fresh_until = True, time.monotonic() + _RECHECK_SECONDS

    def current(self) -> Masks:
        """The same object until another secret is found."""
        if time.monotonic() > self._fresh_until:
            self.refresh(search=False)
        return self._known

    def _learn(self, secrets: Iterable[Secret], shortest: int) -> None:
        with self._lock:
            masks, known = masks_for(secrets, shortest), self._known.by_value
            if not masks.keys() <= known.keys():
                self._known = Masks({**masks, **known})
                self._shortest = min(self._shortest, *map(len, masks))
