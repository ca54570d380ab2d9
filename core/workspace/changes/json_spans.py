"""Where the values of a JSON text stand, so that one can be rewritten and all else left as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")


class JsonSpan(NamedTuple):
    """A value, and its place in a text that is valid JSON."""

    value: Any
    start: int
    end: int

    def literal(self, text: str) -> str:
        return text[self.start : self.end]


def whole(text: str) -> JsonSpan:
    """The outermost value. A text that is not JSON raises `ValueError`."""
    return JsonSpan(json.loads(text), len(text) - len(text.lstrip()), len(text.rstrip()))


def items(text: str, container: JsonSpan) -> Iterator[JsonSpan]:
    """The items of an array, or in turn the keys and values of an object."""
    position = container.start + 1
    while True:
        punctuation = _PUNCTUATION.match(text, position)
        assert punctuation
        start = punctuation.end()
        if start == container.end - 1:
            return
        value, position = _DECODER.raw_decode(text, start)
        yield JsonSpan(value, start, position)


def members(text: str, container: JsonSpan) -> dict[str, JsonSpan]:
    """The values of an object, by their keys."""
    parts = list(items(text, container))
    return {key.value: value for key, value in zip(parts[::2], parts[1::2], strict=True)}


def margin(text: str, container: JsonSpan) -> str:
    """The white space before the first item of an array or an object."""
    inside = text[container.start + 1 : container.end]
    return inside[: len(inside) - len(inside.lstrip())]


def array_like(text: str, array: JsonSpan, literals: Sequence[str], comma: str) -> str:
    """An array of these literals, laid out as `array` is, which has items. `comma` is for one on a single line."""
    if not literals:
        return "[]"
    old = list(items(text, array))
    opening = margin(text, array)
    gaps = [text[left.end : right.start] for left, right in pairwise(old)]
    if not gaps:
        gaps = [f",{opening}" if opening else comma]
    parts = ["[", opening, literals[0]]
    for index, literal in enumerate(literals[1:]):
        parts += [gaps[min(index, len(gaps) - 1)], literal]
    return "".join([*parts, text[old[-1].end : array.end]])
