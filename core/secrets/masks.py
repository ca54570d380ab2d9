"""Replacing known secrets, and private keys, with masks that name them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from greenroom.core.secrets import private_keys
from greenroom.core.sieve import Sieve, sieve_for_any

Secret = tuple[str, str]
"""A name and a value."""

MASK = re.compile(r"\[masked:\w+\]")
SHORTEST_FOUND = 12
"""A shorter value that only looks like a secret, by its name or its place, is more likely a word."""
SHORTEST_GIVEN = 4
"""For a value that was declared a secret."""
_FEW = 24
"""Beyond so many values, one pass that rules them all out is quicker than a search for each."""


def mask_for(name: str) -> str:
    return "[masked:" + re.sub(r"\W", "_", name, flags=re.ASCII) + "]"


def masks_for(secrets: Iterable[Secret], shortest: int = SHORTEST_GIVEN) -> dict[str, str]:
    """Each value's mask. A value that has several names goes under the first."""
    masks: dict[str, str] = {}
    for name, given in secrets:
        if len(value := given.strip()) >= shortest and value not in masks:
            masks[value] = mask_for(name)
    return masks


def masker(secrets: Iterable[Secret]) -> Callable[[str], str]:
    """A function that masks just these."""
    masks = masks_for(secrets)
    return Masks(masks, keys=False).mask if masks else lambda text: text


class Masks:
    """The masks at one moment. It never changes, so any thread may use it."""

    def __init__(self, by_value: Mapping[str, str], *, keys: bool = True) -> None:
        """With `keys`, it also masks any private key that it knows by its armour."""
        self.by_value, self._keys = by_value, keys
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
        if found and "[masked:" in text:
            found = self._outside_masks(text, found)
        if self._keys:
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

    def _outside_masks(self, text: str, found: list[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
        """Text may be masked twice, and a value such as "password" may be part of its own mask."""
        own = {*self.by_value.values()}
        masks = [mask.span() for mask in MASK.finditer(text) if mask[0] in own]

        def is_inside(start: int, end: int) -> bool:
            before = bisect_right(masks, start, key=lambda mask: mask[0])
            return before > 0 and end <= masks[before - 1][1]

        return [span for span in found if not is_inside(*span[:2])]


class MaskedStream:
    """Masks text that comes in chunks. It holds back only an end that could be the start of a secret."""

    def __init__(self, known: Callable[[], Masks]) -> None:
        self._known = known
        self._held = ""
        self._after_gap = False

    def feed(self, chunk: str) -> str:
        known = self._known()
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
        return self._known().mask(held) if held else held
