"""Finding the lines that match a regular expression.

The `regex` module decides, since it has Python's syntax and a time limit. Most files hold no match, and
ripgrep's own engine, which comes with pydantic, rules those out many times faster.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator

_SECONDS_A_FILE = 2.0
_WIDEST = 400
_ESCAPE = r"\\[wWdDsSt]|\\[^\w<>\s\x80-\U0010ffff]"
_COMMON_SYNTAX = re.compile(
    rf"(?:\(\?i\))?(?:{_ESCAPE}|\\b|\(\?:|\((?![?*])|\{{\d+(?:,\d*)?\}}"
    rf"|\[\^?+(?:{_ESCAPE}|(?!&&|--|~~)[^\\\[\]])++\]|[^\\\[({{])*+",
    re.DOTALL,
)
"""What means the same to both engines."""
_SEES_OTHER_LINES = re.compile(r"\[\^|\\[ADWZzGK]|\(\?(?![:P]|i\))|[*+?}]\+")

Sieve = Callable[[bytes], bool]


def sieve(pattern: str) -> Sieve | None:
    """A test of whether UTF-8 text holds a match, if the pattern suits the fast engine."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema, core_schema.CoreConfig(cache_strings=False)).isinstance_python
    except SchemaError:
        return None


def sieve_for_any(values: Iterable[str]) -> Sieve:
    spelled = ("".join(f"\\x{{{ord(character):x}}}" for character in value) for value in values)
    either = "|".join(spelled)
    return (sieve(either) or (lambda _: True)) if either else (lambda _: False)


class Matcher:
    def __init__(self, pattern: str, case_insensitive: bool) -> None:
        import regex

        if "\n" in pattern or re.search(r"(?<!\\)\\n", re.sub(r"\\\\|\[\^[^\]]*\]", "", pattern)):
            raise ValueError("grep matches one line at a time. Search for one line, then read around it.")
        try:
            self._search = regex.compile(
                pattern, regex.MULTILINE | regex.IGNORECASE * case_insensitive
            ).search
        except (regex.error, RecursionError, OverflowError) as error:
            raise ValueError(
                f"The pattern is not a regular expression: {error}. Pass plain text through re.escape."
            ) from None
        self._by_line = bool(_SEES_OTHER_LINES.search(pattern))
        flags = "(?mi)" if case_insensitive else "(?m)"
        quick = sieve(flags + pattern) if _COMMON_SYNTAX.fullmatch(pattern) else None
        self.may_match: Sieve = quick or (lambda _: True)

    def lines(self, path: str, text: str) -> Iterator[tuple[int, str]]:
        """The number and the text of each line that matches."""
        deadline = time.monotonic() + _SECONDS_A_FILE * (1 + len(text) / 1e6)

        def search(subject: str, start: int) -> tuple[int, int] | None:
            left = max(deadline - time.monotonic(), 1e-6)
            found = self._search(subject, start, concurrent=True, timeout=left)
            return found.span() if found else None

        number, counted, position = 1, 0, 0
        try:
            while position < len(text):
                span = (position, len(text) + 1) if self._by_line else search(text, position)
                if span is None or (span[0] == len(text) and text.endswith("\n")):
                    return
                start = text.rfind("\n", 0, span[0]) + 1
                end = text.find("\n", span[0])
                end = len(text) if end < 0 else end
                position = end + 1
                if span[1] > end:
                    if (span := search(text[start:end], 0)) is None:
                        continue
                    span = start + span[0], start + span[1]
                number, counted = number + text.count("\n", counted, start), start
                yield number, _window(text, start, end, span[0])
        except TimeoutError:
            raise TimeoutError(
                f"The pattern took too long on {path}. Simplify it: avoid a repeat inside a repeat, as in "
                "(a+)+, and a leading .* or several of them."
            ) from None


def _window(text: str, start: int, end: int, match: int) -> str:
    if end - start <= _WIDEST:
        return text[start:end]
    first = max(start, min(match - _WIDEST // 4, end - _WIDEST))
    last = first + _WIDEST
    return f"{_cut(first - start)}{text[first:last]}{_cut(end - last)}"


def _cut(count: int) -> str:
    return f"[… {count:,} characters cut …]" if count else ""
