"""The secrets of one workspace: learning their values, and keeping its masks up to date."""

import math
import os
import re
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from greenroom.core.secrets.discovery import SecretFiles
from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.secrets.looks import is_distinctive, is_identifier, is_random
from greenroom.core.secrets.masks import MASK, SHORTEST_DECLARED, MaskedStream, Masks, Secret, names_by_value
from greenroom.core.secrets.names import claim_of
from greenroom.core.secrets.shapes import is_token
from greenroom.core.secrets.variables import named_parts
from greenroom.core.secrets.write_back import with_secrets_restored

_RECHECK_SECONDS = 0.01
"""One result may hold thousands of strings, and they need only one look at the disk."""


class SecretScope(Protocol):
    """What `Secrets` needs of a workspace's policy."""

    @property
    def root(self) -> Path: ...

    @property
    def secrets(self) -> Sequence[str]: ...


class Secrets:
    """The secrets of one workspace. A value stays masked after the file that held it has changed."""

    def __init__(self, policy: SecretScope) -> None:
        self._policy = policy
        self._files = SecretFiles(policy.root)
        self._masks = Masks({})
        self._environment: set[Secret] = set()
        self._searched = False
        self._fresh_until = -math.inf
        self._lock = threading.RLock()

    def mask(self, text: str) -> str:
        """The text with each secret replaced by a mask that names it."""
        return text if len(text) < SHORTEST_DECLARED else self.current().mask(text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The parts that `mask` would replace, in order, in a text that is about to be edited.

        Their values are learned, since the edit may take away what marks them, such as the URL around one.
        """
        masks = self.current()
        found = masks.find(text)
        values = ((name, text[start:end]) for start, end, name in found)
        self.add_all(secret for secret in values if secret not in masks.beside_names)
        return [(start, end) for start, end, _ in found]

    def holds_mask(self, text: str) -> bool:
        """Whether writing the text would put a mask where a secret belongs."""
        return MASK.search(text) is not None

    def restore(self, text: str, original: str) -> str:
        """New text for a file that holds `original`, with its secrets back in place of their masks.

        Raises `ValueError` if a mask would be left.
        """
        return with_secrets_restored(text, original, self.current())

    def stream(self) -> MaskedStream:
        return MaskedStream(self.current)

    def add(self, value: str, name: str = "secret") -> None:
        self.add_all([(name, value)])

    def add_all(self, secrets: Iterable[Secret]) -> None:
        """Mask from now on what seem to be secrets, except those that could be ordinary words."""
        placeholders = self.current().placeholders
        self.declare(
            (name, value) for name, value in secrets if is_distinctive(value) and value not in placeholders
        )

    def declare(self, secrets: Iterable[Secret]) -> None:
        """Mask from now on the values that an agent or its other tools hold as secrets, short ones too."""
        self._extend(everywhere=secrets)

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
            variables: list[Secret] = []
            if search:
                variables += [item for item in os.environ.items() if item not in self._environment]
                self._environment.update(variables)
            for reading in self._files.changed(search=search):
                if reading.is_template:
                    self._learn_placeholders(reading.settings)
                else:
                    variables += reading.settings
            self._learn(variables)
            self.declare(("secret", value) for value in self._policy.secrets if is_distinctive(value))
            self._searched, self._fresh_until = True, time.monotonic() + _RECHECK_SECONDS

    def current(self) -> Masks:
        """The same object until another secret is found."""
        if time.monotonic() > self._fresh_until:
            self.refresh(search=False)
        return self._masks

    def _learn_placeholders(self, settings: Iterable[Secret]) -> None:
        """A real key that has strayed into an example stays a secret."""
        parts = (part for name, value in settings for _, part in named_parts(name, value))
        self._extend(placeholders=[part for part in parts if not _is_generated(part)])

    def _learn(self, variables: Iterable[Secret]) -> None:
        everywhere, beside_names = [], []
        project_words: set[str] | None = None
        for name, value in variables:
            for label, part in named_parts(name, value):
                if part in self._masks.placeholders:
                    continue
                is_plain_word = claim_of(label) == "maybe" and is_identifier(part)
                distinctive = is_distinctive(part) and not is_plain_word
                if distinctive and not _is_generated(part):
                    project_words = project_words or set(map(_folded, self._files.project_names()))
                    distinctive = _folded(part) not in project_words
                if distinctive:
                    everywhere.append((name, part))
                else:
                    beside_names.append((label, part))
        self._extend(everywhere, beside_names)

    def _extend(
        self,
        everywhere: Iterable[Secret] = (),
        beside_names: Sequence[Secret] = (),
        placeholders: Sequence[str] = (),
    ) -> None:
        names = names_by_value(everywhere)
        with self._lock:
            old = self._masks
            is_news = (
                any(value not in old.everywhere for value in names)
                or any(secret not in old.beside_names for secret in beside_names)
                or any(value not in old.placeholders for value in placeholders)
            )
            if is_news:
                self._masks = Masks(
                    {**names, **old.everywhere},
                    {*old.beside_names, *beside_names},
                    {*old.placeholders, *placeholders},
                )


def _is_generated(value: str) -> bool:
    return is_random(value) or is_token(value)


def _folded(word: str) -> str:
    """One spelling for `my-shop`, `my_shop` and `MyShop`."""
    return re.sub(r"[-_]", "", word).lower()
