"""Replacing known secrets, and private keys, with masks that name them."""

import re
from collections.abc import Mapping
from functools import cached_property

from greenroom.core.workspace import private_keys
from greenroom.core.workspace.sieve import Sieve, sieve_for_any

MASK = re.compile(r"\[masked:\w+\]")
_FEW = 24
"""Beyond so many values, one pass that rules them all out is quicker than a search for each."""


def mask_for(name: str) -> str:
    return "[masked:" + re.sub(r"\W", "_", name, flags=re.ASCII) + "]"


class Masks:
    """The masks at one moment. It never changes, so any thread may use it."""

    def __init__(self, by_value: Mapping[str, str]) -> None:
        self.by_value = by_value
        self._values = sorted(by_value, key=len, reverse=True)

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
                found.append((start, start + len(value), self.by_value[value]))
                start = text.find(value, start + 1)
        found += [(*line, mask_for(private_keys.NAME)) for line in private_keys.key_lines(text)]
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
