"""Finding the values of keys, tokens and passwords, and masking them in text."""

import os
import re
import threading
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path, PurePath

from greenroom.core.credentials import secrets_in
from greenroom.core.workspace import private_keys
from greenroom.core.workspace.env_files import KEY, EnvFiles, is_env_file, is_key_file
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.sieve import Sieve, sieve_for_any

_SHORTEST = 12
_RECHECK_SECONDS = 0.01
"""One result may hold thousands of strings, and they need only one look at the disk."""

_MASK = re.compile(r"\[masked:\w+\]")
_FEW = 24
"""Beyond so many values, one pass that rules them all out is quicker than a search for each."""


def is_secret_file(path: str | PurePath) -> bool:
    """Whether the name is that of a `.env` file or a key file. Templates such as `.env.example` are not."""
    name = str(path).rpartition("/")[2]
    return is_env_file(name) or is_key_file(name)


def _mask_for(name: str) -> str:
    return "[masked:" + re.sub(r"\W", "_", name, flags=re.ASCII) + "]"


class _Known:
    """The masks at one moment. It never changes, so any thread may use it."""

    def __init__(self, masks: Mapping[str, str]) -> None:
        self.masks = masks
        self._values = sorted(masks, key=len, reverse=True)

    @cached_property
    def _holds_any(self) -> Sieve:
        return sieve_for_any(self._values)

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Where the secrets stand, in order, with those that overlap joined."""
        found = []
        suspect = len(self._values) <= _FEW or self._holds_any(text.encode(errors="replace"))
        for value in self._values if suspect else ():
            start = text.find(value)
            while start >= 0:
                found.append((start, start + len(value), self.masks[value]))
                start = text.find(value, start + 1)
        found += [(*line, _mask_for(KEY)) for line in private_keys.key_lines(text)]
        joined: list[tuple[int, int, str]] = []
        for start, end, mask in sorted(found, key=lambda span: span[0]):
            if joined and start < joined[-1][1]:
                joined[-1] = (joined[-1][0], max(end, joined[-1][1]), joined[-1][2])
            else:
                joined.append((start, end, mask))
        return joined

    def mask(self, text: str) -> str:
        parts, done = [], 0
        for start, end, mask in self.spans(text):
            parts += [text[done:start], mask]
            done = end
        return "".join([*parts, text[done:]]) if parts else text

    def undecided_from(self, text: str) -> int:
        """Where the part starts that more text could turn into a secret, or into a longer one."""
        cut = private_keys.open_key(text)
        for value in (*self._values, *private_keys.HEADERS):
            start = text.find(value[0], max(0, len(text) - len(value) + 1), cut)
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1, cut)
            cut = cut if start < 0 else start
        return next((start for start, end, _ in self.spans(text) if start < cut < end), cut)

    def leftover(self, text: str) -> int:
        """How much of the text's start could be the end of a secret."""
        sizes = (size for v in self._values for size in range(1, len(v)) if text.startswith(v[-size:]))
        size = max(sizes, default=0)
        return next((start for start, end, _ in self.spans(text) if start < size < end), size)


class Secrets:
    """The secrets of one workspace. A value stays masked after the file that held it has changed."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._files = EnvFiles(policy.root)
        self._known = _Known({})
        self._checked: float | None = None
        self._lock = threading.RLock()

    def mask(self, text: str) -> str:
        """The text with each secret replaced by a mask that names it."""
        return text if len(text) < _SHORTEST else self._current().mask(text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The parts that `mask` would replace, in order."""
        return [(start, end) for start, end, _ in self._current().spans(text)]

    def holds_mask(self, text: str) -> bool:
        """Whether writing the text would put a mask where a secret belongs."""
        return _MASK.search(text) is not None

    def values(self) -> tuple[str, ...]:
        """What is masked now, beside private keys that are known by their armour. It only ever grows."""
        return tuple(self._current().masks)

    def stream(self) -> "MaskedStream":
        return MaskedStream(self)

    def add(self, value: str, name: str = "secret") -> None:
        """Mask one more value, such as a key from the keyring."""
        self._learn([(name, value.strip())])

    def watch(self, path: Path) -> None:
        """Take in a secret file, however deep it lies. Other files are ignored."""
        if is_secret_file(path):
            with self._lock:
                self._files.watch(path)
                self.refresh(search=False)

    def refresh(self, *, search: bool = True) -> None:
        """Look at the disk now. With `search`, also look for new secret files below the root."""
        with self._lock:
            first = self._checked is None
            variables = list(os.environ.items()) if first or search else []
            variables += self._files.news(search=first or search)
            self._learn(
                (name, part)
                for name, value in variables
                if len(value) >= _SHORTEST
                for part in secrets_in(name, value)
            )
            self._learn(("secret", value.strip()) for value in self._policy.secrets)
            self._checked = time.monotonic()

    def _learn(self, secrets: Iterable[tuple[str, str]]) -> None:
        with self._lock:
            new: dict[str, str] = {}
            for name, value in secrets:
                if len(value) >= _SHORTEST and value not in self._known.masks:
                    new.setdefault(value, _mask_for(name))
            if new:
                self._known = _Known({**self._known.masks, **new})

    def _current(self) -> _Known:
        if self._checked is None or time.monotonic() - self._checked > _RECHECK_SECONDS:
            self.refresh(search=False)
        return self._known


class MaskedStream:
    """Masks text that comes in chunks. It holds back only an end that could be the start of a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = ""
        self._after_gap = False

    def feed(self, chunk: str) -> str:
        known = self._secrets._current()
        text = self._held + chunk
        if self._after_gap and text:
            text, self._after_gap = text[known.leftover(text) :], False
        cut = known.undecided_from(text)
        self._held = text[cut:]
        return known.mask(text[:cut])

    def gap(self) -> None:
        """Text was dropped here. What could be the pieces of a secret on either side is dropped with it."""
        self._held, self._after_gap = "", True

    def finish(self) -> str:
        held, self._held = self._held, ""
        return self._secrets.mask(held)
