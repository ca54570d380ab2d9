"""Cutting whole lines out of a text, and numbering them."""

import re
from collections.abc import Iterable
from itertools import pairwise

from greenroom.core.text.content import split_lines

_BLOCK = 1 << 16
_NUMBER = re.compile(r"(?=[ \d]{6}\t) +(\d+)\t")


def count_lines(text: str, ending: str = "\n") -> int:
    count = text.count(ending)
    if text and not text.endswith(ending):
        count += 1
    return count


def skip_lines(text: str, start: int, count: int, ending: str = "\n") -> int:
    """The position `count` lines on from `start`, found without splitting a large text."""
    while start < len(text):
        in_block = text.count(ending, start, start + _BLOCK)
        if in_block >= count:
            break
        start += _BLOCK
        count -= in_block
    if start >= len(text):
        return len(text)
    for _ in range(count):
        start = text.index(ending, start) + 1
    return start


def numbered(text: str, first: int) -> str:
    """The text with a number before each line, as `cat -n` gives it."""
    return "\n".join([f"{number:>6}\t{line}" for number, line in enumerate(split_lines(text), first)])


def is_numbered(text: str) -> bool:
    """Whether the text is what `numbered` gives, even with some lines added or taken out since."""
    if "\t" not in text[:_BLOCK]:
        return False
    lines = split_lines(text[:_BLOCK])[:50]
    numbers = [int(found[1]) for found in map(_NUMBER.match, lines) if found]
    steps = sum(after == before + 1 for before, after in pairwise(numbers))
    return len(numbers) >= len(lines) / 2 and steps >= len(numbers) // 2


def merged(ranges: Iterable[range]) -> list[range]:
    """The ranges of line numbers in order, with those that overlap or touch made one."""
    result: list[range] = []
    for lines in sorted(ranges, key=lambda lines: lines.start):
        if result and lines.start <= result[-1].stop:
            result[-1] = range(result[-1].start, max(result[-1].stop, lines.stop))
        else:
            result.append(lines)
    return result
