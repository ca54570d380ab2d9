"""Secrets that are too short or too ordinary to mask everywhere, and are masked only after their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from greenroom.core.secrets.shapes import LONGEST, Found

_BETWEEN = r"""\\?["']?(?:[ \t]{0,40}(?:=>|[=:>])[ \t]{0,40}|[ \t])"""
_QUOTE = r"""(?:\\?["'])?"""
_END_OF_A_NAME = re.compile(r"""[\w.-]{0,60}["']?[ \t=:]{0,40}["']?""")


class BesideNames:
    """Finds `DB_PASSWORD=shop` and `"DB_PASSWORD": "shop"`, but not `import shop`."""

    def __init__(self, secrets: Iterable[tuple[str, str]]) -> None:
        self._values = defaultdict[str, list[str]](list)
        for name, value in sorted(secrets, key=lambda secret: len(secret[1]), reverse=True):
            self._values[name].append(value)
        self._openings = {name: re.compile(re.escape(name) + _BETWEEN) for name in self._values}

    def signs(self) -> list[str]:
        """Patterns, of which one matches in any text in which `find` finds something."""
        return [
            f"{opening.pattern}{_QUOTE}(?:{'|'.join(map(re.escape, self._values[name]))})"
            for name, opening in self._openings.items()
        ]

    def find(self, text: str) -> Iterator[Found]:
        for name, start in self._places(text, 0):
            for value in self._values[name]:
                end = start + len(value)
                if text.startswith(value, start) and not re.match(r"\w", text[end : end + 1]):
                    yield Found(start, end, name)
                    break

    def unfinished_from(self, text: str) -> int:
        """Where an end starts that is, or could become, such a value, or else the text's length."""
        starts = (
            start
            for name, start in self._places(text, max(0, len(text) - LONGEST))
            if any(value.startswith(text[start:]) for value in self._values[name])
        )
        return min(starts, default=len(text))

    def leftover(self, text: str) -> int:
        """How much of the text's start could be such a value, whose name has been cut."""
        opening = _END_OF_A_NAME.match(text)
        reach = opening.end() if opening else 0
        ends = (
            at + len(value)
            for values in self._values.values()
            for value in values
            if (at := text.find(value, 0, reach + len(value))) >= 0
        )
        return max(ends, default=0)

    def _places(self, text: str, since: int) -> Iterator[tuple[str, int]]:
        """Where a value could start: after each name, and after a quote that follows."""
        for name, opening in self._openings.items():
            for match in opening.finditer(text, since):
                yield name, match.end()
                for quote in ('"', "'", '\\"'):
                    if text.startswith(quote, match.end()):
                        yield name, match.end() + len(quote)
