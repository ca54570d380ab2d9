"""Finding the lines that match a regular expression.

The `regex` module decides, since it has a time limit. Most files hold no match, and a sieve rules those out
many times faster.
"""

import time
from collections.abc import Iterator

from greenroom.core.secrets import shapes
from greenroom.core.secrets.masks import PUNCTUATION, mask_for
from greenroom.core.text.prefilter import Sieve, sieve
from greenroom.core.text.strings import cut_mark
from greenroom.core.workspace.search.pattern import Pattern

_SECONDS_A_FILE = 2.0
_SECONDS_IN_ALL = 30.0
_WIDEST = 400
_BLOCK = 2048
_MOST_SIEVES = 4


class Matcher:
    def __init__(self, pattern: str, case_insensitive: bool) -> None:
        self.pattern = Pattern(pattern, case_insensitive)
        self._seconds_left = _SECONDS_IN_ALL
        self.may_match = _all_of([quick for need in self.pattern.needs if (quick := sieve(need))])

        self.may_match_once_masked = self._sieve_before_masking()
        """For text whose shapes are not yet masked. Whatever the secrets are, it loses no match."""

    def lines(self, path: str, data: bytes) -> Iterator[tuple[int, str]]:
        """The number and the text of each line that matches."""
        began = time.monotonic()
        deadline = began + min(_SECONDS_A_FILE * (1 + len(data) / 1e6), self._seconds_left)
        number, counted, start = 1, 0, 0
        try:
            while start < len(data):
                end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
                if self.may_match(block := data[start:end]):
                    number, counted = number + data.count(b"\n", counted, start), start
                    yield from self._in_block(block.decode(), number, deadline)
                start = end
        except TimeoutError:
            raise TimeoutError(
                f"The pattern took too long on {path}. Simplify it: avoid a repeat inside a repeat, as in "
                "(a+)+, and a leading .* or several of them. Or search fewer files."
            ) from None
        self._seconds_left -= time.monotonic() - began

    def _sieve_before_masking(self) -> Sieve:
        """A part of the pattern that can neither reach into a mask nor match inside one must match as it is."""
        masks = "".join(map(mask_for, shapes.NAMES)).encode()
        sieves = filter(None, map(sieve, self.pattern.needs_without(PUNCTUATION)[:_MOST_SIEVES]))
        return _all_of([quick for quick in sieves if not quick(masks)])

    def _in_block(self, text: str, number: int, deadline: float) -> Iterator[tuple[int, str]]:
        search = (self.pattern.for_ascii if text.isascii() else self.pattern.for_any_text).search
        position = 0
        while position < len(text):
            found = search(text, position, concurrent=True, timeout=max(deadline - time.monotonic(), 1e-6))
            if found is None or (start := text.rfind("\n", 0, at := found.start()) + 1) == len(text):
                return
            number += text.count("\n", position, start)
            end = text.find("\n", at)
            line = text[start:end] if end >= 0 else text[start:]
            yield number, _window(line, at - start)
            number, position = number + 1, start + len(line) + 1


def _all_of(sieves: list[Sieve]) -> Sieve:
    return sieves[0] if len(sieves) == 1 else lambda data: all(quick(data) for quick in sieves)


def _window(line: str, match: int) -> str:
    if len(line) <= _WIDEST:
        return line
    first = max(0, min(match - _WIDEST // 4, len(line) - _WIDEST))
    return f"{_cut(first)}{line[first : first + _WIDEST]}{_cut(len(line) - first - _WIDEST)}"


def _cut(count: int) -> str:
    return cut_mark(count) if count else ""
