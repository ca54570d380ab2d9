"""The secrets of one workspace: learning their values, and keeping its masks up to date."""

import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from greenroom.core.secrets.files.discovery import SecretFiles
from greenroom.core.secrets.files.file_names import is_env_file, is_secret_file
from greenroom.core.secrets.files.formats import settings_in
from greenroom.core.secrets.mask_pattern import MASK
from greenroom.core.secrets.masks import SHORTEST_DECLARED, MaskedStream, Masks, Secret, names_by_value
from greenroom.core.secrets.shapes import is_token
from greenroom.core.secrets.value_kinds import is_distinctive, is_random, is_words
from greenroom.core.secrets.variable_names import kind_of_name
from greenroom.core.secrets.variables import secret_parts, secrets_in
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
        if len(text) < SHORTEST_DECLARED:
            return text
        return self.current().mask(text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The parts that `mask` would replace, in order, in a text that is about to be edited.

        The edit may take away what marks one as a secret, such as the URL around it. So their values are
        learned, except those that could be words in other files.
        """
        found = self.current().find(text)
        self._learn_unless_words((name, text[start:end]) for start, end, name in found)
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
        """A masker for text that comes in chunks."""
        return MaskedStream(self.current)

    def add(self, value: str, name: str = "secret") -> None:
        """Like `add_all`, for one value."""
        self.add_all([(name, value)])

    def add_all(self, secrets: Iterable[Secret]) -> None:
        """Mask from now on what seem to be secrets, except placeholders and short values."""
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

    def learn_file(self, name: str, text: str) -> None:
        """Take in the text of a secret file that is not on disk."""
        with self._lock:
            # In a diff, a removed line's sign would be taken for a part of its name.
            settings = [(key.lstrip("-"), value) for key, value in settings_in(name, text)]
            self._learn(settings, are_variables=is_env_file(name))

    def refresh(self, *, search: bool = True) -> None:
        """Look at the disk now. With `search`, also look for new secret files below the root."""
        with self._lock:
            search = search or not self._searched
            variables: list[Secret] = []
            settings: list[Secret] = []
            if search:
                variables += [item for item in os.environ.items() if item not in self._environment]
                self._environment.update(variables)
            for file in self._files.changed(search=search):
                if file.is_template:
                    self._learn_placeholders(file.settings)
                elif file.is_env_file:
                    variables += file.settings
                else:
                    settings += file.settings
            if variables:
                self._learn(variables, are_variables=True)
            if settings:
                self._learn(settings, are_variables=False)
            self.declare(("secret", value) for value in self._policy.secrets if is_distinctive(value))
            self._searched = True
            self._fresh_until = time.monotonic() + _RECHECK_SECONDS

    def current(self) -> Masks:
        """The masks as of now. It is the same object until another secret is found."""
        if time.monotonic() > self._fresh_until:
            self.refresh(search=False)
        return self._masks

    def _learn_placeholders(self, settings: Iterable[Secret]) -> None:
        """Take a template's values as placeholders. A real key that has strayed into it stays a secret."""
        parts = (part for name, value in settings for part in secrets_in(name, value))
        self._extend(placeholders=[part for part in parts if not _is_generated(part)])

    def _learn(self, settings: Iterable[Secret], *, are_variables: bool) -> None:
        """Mask the secret parts of these values: everywhere if that is safe, or else after their names."""
        everywhere: list[Secret] = []
        short_secrets: list[Secret] = []
        is_project_name = self._project_name_test()
        for name, value in settings:
            for part_name, part in secret_parts(name, value, is_variable=are_variables):
                if part in self._masks.placeholders:
                    continue
                may_be_code = kind_of_name(part_name) == "doubtful" and is_words(part)
                if is_distinctive(part) and not may_be_code and not is_project_name(part):
                    everywhere.append((name, part))
                else:
                    short_secrets.append((part_name, part))
        self._extend(everywhere, short_secrets)

    def _learn_unless_words(self, secrets: Iterable[Secret]) -> None:
        """Mask everywhere the values that were found in a text, if they cannot be words of the project."""
        with self._lock:
            is_project_name = self._project_name_test()
            unknown = [(name, value) for name, value in secrets if value not in self._masks.everywhere]
            self.add_all(
                [
                    (name, value)
                    for name, value in unknown
                    if not is_words(value) and not is_project_name(value)
                ]
            )

    def _project_name_test(self) -> Callable[[str], bool]:
        """A test for the name of the project, a package, a folder or a file. It reads them at first need."""

        @cache
        def names() -> set[str]:
            return set(map(_normalized, self._files.project_names()))

        return lambda value: not _is_generated(value) and _normalized(value) in names()

    def _extend(
        self,
        everywhere: Iterable[Secret] = (),
        short_secrets: Sequence[Secret] = (),
        placeholders: Sequence[str] = (),
    ) -> None:
        names = names_by_value(everywhere)
        with self._lock:
            old = self._masks
            has_new = (
                any(value not in old.everywhere for value in names)
                or any(secret not in old.short_secrets for secret in short_secrets)
                or any(value not in old.placeholders for value in placeholders)
            )
            if has_new:
                self._masks = Masks(
                    {**names, **old.everywhere},
                    {*old.short_secrets, *short_secrets},
                    {*old.placeholders, *placeholders},
                )


def _is_generated(value: str) -> bool:
    return is_random(value) or is_token(value)


def _normalized(word: str) -> str:
    """One spelling for `my-shop`, `my_shop` and `MyShop`."""
    return re.sub(r"[-_]", "", word).lower()
