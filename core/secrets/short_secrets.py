"""Finding the secrets that are too short or too ordinary to mask everywhere, where they follow their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from greenroom.core.secrets.shapes import LONGEST, SecretSpan

_ASSIGNS = r"""\\?["']?(?:[ \t]{0,40}(?:=>|[=:>])[ \t]{0,40}|[ \t])"""
_QUOTE = r"""(?:\\?["'])?"""
_END_OF_A_NAME = re.compile(r"""[\w.-]{0,60}["']?[ \t=:]{0,40}["']?""")


class ShortSecrets:
    """A set of short secrets with their names.

    It finds `DB_PASSWORD=shop` and `"DB_PASSWORD": "shop"`, but not `import shop`.
    """

    def __init__(self, secrets: Iterable[tuple[str, str]]) -> None:
        self._values = defaultdict[str, list[str]](list)
        for name, value in sorted(secrets, key=lambda secret: len(secret[1]), reverse=True):
            self._values[name].append(value)
        self._name_patterns = {name: re.compile(re.escape(name) + _ASSIGNS) for name in self._values}

    def signs(self) -> list[str]:
        """Patterns, of which one matches in any text in which `find` finds something."""
        return [
            f"{pattern.pattern}{_QUOTE}(?:{'|'.join(map(re.escape, self._values[name]))})"
            for name, pattern in self._name_patterns.items()
        ]

    def find(self, text: str) -> Iterator[SecretSpan]:
        for name, start in self._value_starts(text, 0):
            for value in self._values[name]:
                end = start + len(value)
                if text.startswith(value, start) and not re.match(r"\w", text[end : end + 1]):
                    yield SecretSpan(start, end, name)
                    break

    def unfinished_from(self, text: str) -> int:
        """Where the tail starts that is, or could become, such a value. Without one, the text's length."""
        starts = (
            start
            for name, start in self._value_starts(text, max(0, len(text) - LONGEST))
            if any(value.startswith(text[start:]) for value in self._values[name])
        )
        return min(starts, default=len(text))

    def cut_secret_length(self, text: str) -> int:
        """How much of the text's start could be such a value, whose name was cut off with the text before."""
        reach = 0
        if rest_of_name := _END_OF_A_NAME.match(text):
            reach = rest_of_name.end()
        length = 0
        for values in self._values.values():
            for value in values:
                start = text.find(value, 0, reach + len(value))
                if start >= 0:
                    length = max(length, start + len(value))
        return length

    def _value_starts(self, text: str, since: int) -> Iterator[tuple[str, int]]:
        """Where a value could start: after each name, and after a quote that follows."""
        for name, pattern in self._name_patterns.items():
            for match in pattern.finditer(text, since):
                yield name, match.end()
                for quote in ('"', "'", '\\"'):
                    if text.startswith(quote, match.end()):
                        yield name, match.end() + len(quote)
