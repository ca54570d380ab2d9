"""Replacing secrets with masks that name them, in a whole text or in a stream."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from greenroom.core.secrets import diffs, private_keys, shapes
from greenroom.core.secrets.mask_pattern import MASK
from greenroom.core.secrets.shapes import SecretSpan
from greenroom.core.secrets.short_secrets import ShortSecrets
from greenroom.core.text.prefilter import Prefilter, literal, prefilter_for_any

Secret = tuple[str, str]
"""A name and a value."""

PUNCTUATION = "[:]"
"""What stands around and between the words of a mask."""
SHORTEST_DECLARED = 4
"""The length from which a value that the user has declared a secret is masked."""

_FEW_VALUES = 24
"""Beyond so many values, one pass that rules them all out is quicker than a search for each."""
_LONG_TEXT = 4096
"""Beyond so many characters, likewise."""
_CONTEXT = 512
"""How much a stream remembers of what it has passed on: enough for the name before a value."""
_ANY_SHAPE = re.compile(shapes.SIGNS)
_END_OF_A_SHAPE = re.compile(
    r"[^\s/@]{1,200}(?=@)|(?=[\w.-]*?(?:[A-Za-z]\d|\d[A-Za-z]))[\w.-]{8,2000}(?![\w.-])"
)


def mask_for(name: str) -> str:
    """The text that is shown in place of a secret of this name."""
    return "[masked:" + re.sub(r"\W", "_", name, flags=re.ASCII) + "]"


def names_by_value(secrets: Iterable[Secret]) -> dict[str, str]:
    """The first name of each value. A value that is too short to mask is left out."""
    names: dict[str, str] = {}
    for name, given in secrets:
        value = given.strip()
        if len(value) >= SHORTEST_DECLARED:
            names.setdefault(value, name)
    return names


def masker(secrets: Iterable[Secret] = (), *, by_shape: bool = True) -> Callable[[str], str]:
    """A function that masks these secrets, for use where there is no workspace."""
    return Masks(names_by_value(secrets), by_shape=by_shape).mask


class Masks:
    """The secrets that are known at one moment, and the means to mask them in a text.

    It never changes, so any thread may use it.
    """

    def __init__(
        self,
        everywhere: Mapping[str, str],
        short_secrets: Collection[Secret] = frozenset(),
        placeholders: Collection[str] = frozenset(),
        by_shape: bool = True,
    ) -> None:
        """`everywhere` has the name of each value that is masked wherever it stands. `short_secrets` are masked
        only after their names. `placeholders` are not masked for their shape."""
        self.everywhere = everywhere
        self.short_secrets = short_secrets
        self.placeholders = placeholders
        self._by_shape = by_shape
        self._values = sorted(everywhere, key=len, reverse=True)
        self._short = ShortSecrets(short_secrets)

    def __reduce__(self) -> tuple[Any, ...]:
        return Masks, (self.everywhere, self.short_secrets, self.placeholders, self._by_shape)

    def signs_without_shapes(self) -> list[str]:
        """Patterns for a `Prefilter`. A text in which none matches holds no secret but those of `shapes`."""
        return [private_keys.SIGN, diffs.SIGN, *map(literal, self._values), *self._short.signs()]

    @cached_property
    def may_hold_any(self) -> Prefilter:
        """A quick test of UTF-8. What fails it holds no secret."""
        return prefilter_for_any([shapes.SIGNS, *self.signs_without_shapes()])

    def find(self, text: str) -> list[SecretSpan]:
        """Where the secrets stand, in order, with those that overlap joined."""
        if len(text) > _LONG_TEXT and not self.may_hold_any(text.encode(errors="replace")):
            return []
        found = [*self._known_values(text), *self._short.find(text)]
        if self._by_shape:
            found += self._shapes(text)
        if not found:
            return found
        joined: list[SecretSpan] = []
        for secret in sorted(_outside_masks(text, found), key=lambda secret: secret.start):
            if joined and secret.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(secret.end, joined[-1].end))
            else:
                joined.append(secret)
        return joined

    def mask(self, text: str) -> str:
        """The text with each secret replaced by its mask."""
        found = self.find(text)
        if not found:
            return text
        return _masked(text, found, 0, len(text))

    def unfinished_from(self, text: str) -> int:
        """Where the part starts that more text could turn into a secret, or into a longer one."""
        cut = min(private_keys.unfinished_from(text), self._short.unfinished_from(text))
        if self._by_shape:
            cut = min(cut, shapes.unfinished_from(text))
            if diffs.unfinished_diff_start(text) is not None:
                cut = min(cut, text.rfind("\n") + 1)
        for value in (*self._values, *private_keys.HEADERS):
            start = text.find(value[0], max(0, len(text) - len(value) + 1), cut)
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1, cut)
            if start >= 0:
                cut = start
        return cut

    def cut_secret_length(self, text: str) -> int:
        """How much of the text's start could be the end of a secret, when the text before it was dropped."""
        sizes = [self._short.cut_secret_length(text)]
        for value in self._values:
            sizes += [size for size in range(1, len(value)) if text.startswith(value[-size:])]
        if shape := _END_OF_A_SHAPE.match(text[: shapes.LONGEST]):
            sizes.append(shape.end())
        return _cut_outside_secrets(self.find(text), max(sizes))

    def _known_values(self, text: str) -> list[SecretSpan]:
        found: list[SecretSpan] = []
        if len(self._values) > _FEW_VALUES and not self.may_hold_any(text.encode(errors="replace")):
            return found
        for value in self._values:
            start = text.find(value)
            while start >= 0:
                found.append(SecretSpan(start, start + len(value), self.everywhere[value]))
                start = text.find(value, start + 1)
        return found

    def _shapes(self, text: str) -> list[SecretSpan]:
        keys = [SecretSpan(start, end, private_keys.NAME) for start, end in private_keys.key_lines(text)]
        others = list(diffs.find(text))
        for at, block in self._candidate_blocks(text):
            others += [SecretSpan(at + start, at + end, name) for start, end, name in shapes.find(block)]
        return keys + [found for found in others if text[found.start : found.end] not in self.placeholders]

    def _candidate_blocks(self, text: str) -> Iterator[tuple[int, str]]:
        """Runs of whole lines that may hold a shape, each after its position. No shape spans two lines."""
        if len(text) <= _LONG_TEXT:
            if _ANY_SHAPE.search(text):
                yield 0, text
            return
        start = 0
        while start < len(text):
            end = text.find("\n", start + _LONG_TEXT) + 1
            if end == 0:
                end = len(text)
            if self.may_hold_any(text[start:end].encode(errors="replace")):
                yield start, text[start:end]
            start = end


class MaskedStream:
    """Masks text that comes in chunks. It holds back only an end that could be the start of a secret."""

    def __init__(self, current_masks: Callable[[], Masks]) -> None:
        self._current_masks = current_masks
        self._passed = ""
        """The end of what was passed on, unmasked. It may hold the name of a value that is still to come."""
        self._held = ""
        self._after_gap = False

    def feed(self, chunk: str) -> str:
        """Take a chunk, and return the masked text that is now safe to show."""
        masks = self._current_masks()
        if self._after_gap and chunk:
            chunk = chunk[masks.cut_secret_length(chunk) :]
            self._after_gap = False
        text = self._passed + self._held + chunk
        start = len(self._passed)
        found = masks.find(text)
        cut = max(start, _cut_outside_secrets(found, masks.unfinished_from(text)))
        self._passed = _context_for_next_chunk(text[:cut])
        self._held = text[cut:]
        return _masked(text, found, start, cut)

    def gap(self) -> None:
        """Text was dropped here. What could be the pieces of a secret on either side is dropped with it."""
        self._passed = self._held = ""
        self._after_gap = True

    def finish(self) -> str:
        """The stream has ended. Return what was held back, masked."""
        text = self._passed + self._held
        start = len(self._passed)
        self._passed = self._held = ""
        if start == len(text):
            return ""
        return _masked(text, self._current_masks().find(text), start, len(text))


def _context_for_next_chunk(passed: str) -> str:
    """The end of the text that decides how what follows is masked: an unfinished diff, or the last lines."""
    diff_start = diffs.unfinished_diff_start(passed)
    if diff_start is not None:
        return passed[diff_start:]
    start = max(0, len(passed) - _CONTEXT)
    # Start with a whole line, unless it is very long: a diff's header with half a margin would be misread.
    line_start = passed.rfind("\n", 0, start) + 1
    if start - line_start <= _CONTEXT:
        return passed[line_start:]
    return passed[start:]


def _masked(text: str, found: list[SecretSpan], start: int, end: int) -> str:
    """The part of the text from `start` to `end`, masked."""
    parts = []
    done = start
    for secret in found:
        if done < secret.end <= end:
            parts += [text[done : secret.start], mask_for(secret.name)]
            done = secret.end
    return "".join([*parts, text[done:end]])


def _cut_outside_secrets(found: list[SecretSpan], cut: int) -> int:
    """The cut, or the start of the secret that it would fall in."""
    return next((secret.start for secret in found if secret.start < cut < secret.end), cut)


def _outside_masks(text: str, found: list[SecretSpan]) -> list[SecretSpan]:
    """The secrets that are not part of a mask.

    Text may be masked twice, and a value such as "password" may be part of its own mask.
    """
    if "[masked:" not in text:
        return found
    masks = [mask.span() for mask in MASK.finditer(text)]

    def is_inside(secret: SecretSpan) -> bool:
        before = bisect_right(masks, secret.start, key=lambda mask: mask[0])
        if not before or secret.end > masks[before - 1][1]:
            return False
        # Anyone could write a mask around a secret, so only a part of the secret's own name is passed over.
        return text[secret.start : secret.end] in mask_for(secret.name)

    return [secret for secret in found if not is_inside(secret)]
