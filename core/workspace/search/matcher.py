"""Finding the lines that match a regular expression.

The `regex` module decides, since it has a time limit. Most text holds no match, and prefilters rule that out many
times faster: first whole files, then blocks of lines.
"""

import time
from collections.abc import Callable, Iterator

from greenroom.core.text.prefilter import prefilter_for_all
from greenroom.core.text.strings import cut_mark
from greenroom.core.workspace.search.before_masking import required_before_masking
from greenroom.core.workspace.search.pattern import GrepPattern

_SECONDS_PER_FILE = 2.0
_SECONDS_IN_ALL = 30.0
_LONGEST_LINE = 400
_SPARED_OVERRUN = 100
_BLOCK_SIZE = 2048
_NEEDLESS_BLOCKS_ALLOWED = 200


class Matcher:
    """One grep's pattern, with its prefilters and what is left of its time."""

    def __init__(self, pattern: str, case_insensitive: bool) -> None:
        self.pattern = GrepPattern(pattern, case_insensitive)
        self.may_match = prefilter_for_all(self.pattern.required)
        required = required_before_masking(self.pattern)
        self.may_match_once_masked = prefilter_for_all(required)
        """The prefilter for text whose shapes are not yet masked. Whatever the secrets are, it loses no match."""
        self._seconds_left = _SECONDS_IN_ALL
        self._needless_blocks_left = _NEEDLESS_BLOCKS_ALLOWED if required else 0

    @property
    def is_selective(self) -> bool:
        """Whether most blocks that passed `may_match_once_masked` so far have been worth masking."""
        return self._needless_blocks_left > 0

    def lines(
        self, path: str, data: bytes, mask: Callable[[bytes], bytes] | None = None
    ) -> Iterator[tuple[int, str]]:
        """The number and the text of each line that matches.

        If the data is not fully masked, `mask` finishes that for each block before it is searched.
        """
        began = time.monotonic()
        deadline = began + min(_SECONDS_PER_FILE * (1 + len(data) / 1e6), self._seconds_left)
        try:
            for number, block in self._candidate_blocks(data, mask):
                yield from self._in_block(block.decode(), number, deadline)
        except TimeoutError:
            raise TimeoutError(
                f"The pattern took too long on {path}. Simplify it: avoid a repeat inside a repeat, as in "
                "(a+)+, and a leading .* or several of them. Or search fewer files."
            ) from None
        self._seconds_left -= time.monotonic() - began

    def _candidate_blocks(
        self, data: bytes, mask: Callable[[bytes], bytes] | None
    ) -> Iterator[tuple[int, bytes]]:
        if mask is None:
            yield from _blocks_that_pass(self.may_match, data)
            return
        for number, block in _blocks_that_pass(self.may_match_once_masked, data):
            masked = mask(block)
            if self.may_match(masked):
                self._needless_blocks_left += 1
                yield number, masked
            else:
                self._needless_blocks_left -= 1

    def _in_block(self, text: str, number: int, deadline: float) -> Iterator[tuple[int, str]]:
        compiled = self.pattern.for_ascii if text.isascii() else self.pattern.for_any_text
        search = compiled.search
        position = 0
        while position < len(text):
            found = search(text, position, concurrent=True, timeout=max(deadline - time.monotonic(), 1e-6))
            if found is None:
                return
            start = text.rfind("\n", 0, found.start()) + 1
            if start == len(text):  # No line follows the last line break.
                return
            end = text.find("\n", found.start())
            if end < 0:
                end = len(text)
            number += text.count("\n", position, start)
            yield number, cut_around(text[start:end], found.start() - start)
            number += 1
            position = end + 1


def _blocks_that_pass(prefilter: Callable[[bytes], bool], data: bytes) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its first."""
    size = len(data)
    number = 1
    counted_to = start = 0
    while start < size:
        end = data.find(b"\n", start + _BLOCK_SIZE) + 1
        if not end:
            end = size
        block = data[start:end]
        if prefilter(block):
            number += data.count(b"\n", counted_to, start)
            counted_to = start
            yield number, block
        start = end


def cut_around(line: str, position: int) -> str:
    """The line, or if it is long, the part around the position with marks for the rest."""
    if len(line) <= _LONGEST_LINE + _SPARED_OVERRUN:
        return line
    start = max(0, min(position - _LONGEST_LINE // 4, len(line) - _LONGEST_LINE))
    end = start + _LONGEST_LINE
    shown = line[start:end]
    if start:
        shown = cut_mark(start) + shown
    if end < len(line):
        shown += cut_mark(len(line) - end)
    return shown
