"""Replacing secrets with masks that name them, in a whole text or in a stream."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from greenroom.core.secrets import diffs, private_keys, shapes
from greenroom.core.secrets.beside_names import BesideNames
from greenroom.core.secrets.shapes import Found
from greenroom.core.text.prefilter import Sieve, literal, sieve_for_any

Secret = tuple[str, str]
"""A name and a value."""

MASK = re.compile(r"\[masked:\w+\]", re.IGNORECASE)
"""In any case, since a script may have changed that of a whole text."""
PUNCTUATION = "[:]"
"""What stands around and between the words of a mask."""
SHORTEST_DECLARED = 4

_FEW = 24
"""Beyond so many values, one pass that rules them all out is quicker than a search for each."""
_LONG = 4096
"""Beyond so many characters, likewise."""
_CONTEXT = 512
"""How much a stream remembers of what it has passed on: enough for the name before a value."""
_ANY_SHAPE = re.compile(shapes.SIGNS)
_END_OF_A_SHAPE = re.compile(
    r"[^\s/@]{1,200}(?=@)|(?=[\w.-]*?(?:[A-Za-z]\d|\d[A-Za-z]))[\w.-]{8,2000}(?![\w.-])"
)


def mask_for(name: str) -> str:
    return "[masked:" + re.sub(r"\W", "_", name, flags=re.ASCII) + "]"


def names_by_value(secrets: Iterable[Secret]) -> dict[str, str]:
    """A value that has several names goes under the first. One that is too short to mask is left out."""
    names: dict[str, str] = {}
    for name, given in secrets:
        if len(value := given.strip()) >= SHORTEST_DECLARED:
            names.setdefault(value, name)
    return names


def masker(secrets: Iterable[Secret] = (), *, by_shape: bool = True) -> Callable[[str], str]:
    """A function that masks these secrets, for use where there is no workspace."""
    return Masks(names_by_value(secrets), by_shape=by_shape).mask


class Masks:
    """What is masked at one moment. It never changes, so any thread may use it."""

    def __init__(
        self,
        everywhere: Mapping[str, str],
        beside_names: Collection[Secret] = frozenset(),
        placeholders: Collection[str] = frozenset(),
        by_shape: bool = True,
    ) -> None:
        """`everywhere` gives each value's name. `placeholders` are not masked for their shape."""
        self.everywhere, self.beside_names, self.placeholders = everywhere, beside_names, placeholders
        self._by_shape = by_shape
        self._values = sorted(everywhere, key=len, reverse=True)
        self._beside = BesideNames(beside_names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Masks, (self.everywhere, self.beside_names, self.placeholders, self._by_shape)

    def signs_without_shapes(self) -> list[str]:
        """Patterns for `core.sieve`. A text in which none matches holds no secret but those of `shapes`."""
        return [private_keys.SIGN, diffs.SIGN, *map(literal, self._values), *self._beside.signs()]

    @cached_property
    def may_hold_any(self) -> Sieve:
        """A quick test of UTF-8. What fails it holds no secret."""
        return sieve_for_any([shapes.SIGNS, *self.signs_without_shapes()])

    def find(self, text: str) -> list[Found]:
        """Where the secrets stand, in order, with those that overlap joined."""
        if len(text) > _LONG and not self.may_hold_any(text.encode(errors="replace")):
            return []
        found = [*self._known_values(text), *self._beside.find(text)]
        if self._by_shape:
            found += self._shapes(text)
        if not found:
            return found
        joined: list[Found] = []
        for secret in sorted(_outside_masks(text, found), key=lambda secret: secret.start):
            if joined and secret.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(secret.end, joined[-1].end))
            else:
                joined.append(secret)
        return joined

    def mask(self, text: str) -> str:
        found = self.find(text)
        return _masked(text, found, 0, len(text)) if found else text

    def unfinished_from(self, text: str) -> int:
        """Where the part starts that more text could turn into a secret, or into a longer one."""
        cut = min(private_keys.open_key(text), self._beside.unfinished_from(text))
        if self._by_shape:
            cut = min(cut, shapes.unfinished_from(text))
            if diffs.open_section(text) is not None:
                cut = min(cut, text.rfind("\n") + 1)
        for value in (*self._values, *private_keys.HEADERS):
            start = text.find(value[0], max(0, len(text) - len(value) + 1), cut)
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1, cut)
            if start >= 0:
                cut = start
        return cut

    def leftover(self, text: str) -> int:
        """How much of the text's start could be the end of a secret."""
        sizes = [size for v in self._values for size in range(1, len(v)) if text.startswith(v[-size:])]
        if shape := _END_OF_A_SHAPE.match(text[: shapes.LONGEST]):
            sizes.append(shape.end())
        return _clear_of(self.find(text), max([self._beside.leftover(text), *sizes]))

    def _known_values(self, text: str) -> list[Found]:
        found: list[Found] = []
        if len(self._values) > _FEW and not self.may_hold_any(text.encode(errors="replace")):
            return found
        for value in self._values:
            start = text.find(value)
            while start >= 0:
                found.append(Found(start, start + len(value), self.everywhere[value]))
                start = text.find(value, start + 1)
        return found

    def _shapes(self, text: str) -> list[Found]:
        keys = [Found(start, end, private_keys.NAME) for start, end in private_keys.key_lines(text)]
        others = list(diffs.find(text))
        for at, block in self._suspect_blocks(text):
            others += [Found(at + start, at + end, name) for start, end, name in shapes.find(block)]
        return keys + [found for found in others if text[found.start : found.end] not in self.placeholders]

    def _suspect_blocks(self, text: str) -> Iterator[tuple[int, str]]:
        """Runs of whole lines that may hold a shape, each after its position. No shape spans two lines."""
        if len(text) <= _LONG:
            if _ANY_SHAPE.search(text):
                yield 0, text
            return
        start = 0
        while start < len(text):
            end = text.find("\n", start + _LONG) + 1 or len(text)
            if self.may_hold_any(text[start:end].encode(errors="replace")):
                yield start, text[start:end]
            start = end


class MaskedStream:
    """Masks text that comes in chunks. It holds back only an end that could be the start of a secret."""

    def __init__(self, known: Callable[[], Masks]) -> None:
        self._known = known
        self._passed = self._held = ""
        self._after_gap = False

    def feed(self, chunk: str) -> str:
        masks = self._known()
        if self._after_gap and chunk:
            chunk, self._after_gap = chunk[masks.leftover(chunk) :], False
        text, start = self._passed + self._held + chunk, len(self._passed)
        found = masks.find(text)
        cut = max(start, _clear_of(found, masks.unfinished_from(text)))
        section = diffs.open_section(text[:cut])
        self._passed = text[max(0, cut - _CONTEXT) if section is None else section : cut]
        self._held = text[cut:]
        return _masked(text, found, start, cut)

    def gap(self) -> None:
        """Text was dropped here. What could be the pieces of a secret on either side is dropped with it."""
        self._passed = self._held = ""
        self._after_gap = True

    def finish(self) -> str:
        text, start = self._passed + self._held, len(self._passed)
        self._passed = self._held = ""
        return _masked(text, self._known().find(text), start, len(text)) if start < len(text) else ""


def _masked(text: str, found: list[Found], start: int, end: int) -> str:
    """The part of the text from `start` to `end`, masked."""
    parts, done = [], start
    for secret in found:
        if done < secret.end <= end:
            parts += [text[done : secret.start], mask_for(secret.name)]
            done = secret.end
    return "".join([*parts, text[done:end]])


def _clear_of(found: list[Found], cut: int) -> int:
    """The cut, or the start of the secret that it would fall in."""
    return next((secret.start for secret in found if secret.start < cut < secret.end), cut)


def _outside_masks(text: str, found: list[Found]) -> list[Found]:
    """Text may be masked twice, and a value such as "password" may be part of its own mask."""
    if "[masked:" not in text:
        return found
    masks = [mask.span() for mask in MASK.finditer(text)]

    def is_inside(secret: Found) -> bool:
        before = bisect_right(masks, secret.start, key=lambda mask: mask[0])
        if not before or secret.end > masks[before - 1][1]:
            return False
        # Anyone could write a mask around a secret, so only a part of the secret's own name is passed over.
        return text[secret.start : secret.end] in mask_for(secret.name)

    return [secret for secret in found if not is_inside(secret)]
