"""Finding the lines that match a regular expression.

The `regex` module decides, since it has Python's syntax and a time limit. Most files hold no match, and
ripgrep's own engine, which comes with pydantic, rules those out many times faster.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator

_SECONDS_A_FILE = 2.0
_SECONDS_IN_ALL = 30.0
_WIDEST = 400
_BLOCK = 2048
_ESCAPE = r"\\[wWdDsSt]|\\[^\w<>\s\x80-\U0010ffff]"
_COMMON_SYNTAX = re.compile(
    rf"(?:\(\?i\))?(?:{_ESCAPE}|\\b|\(\?:|\((?![?*])|\{{\d+(?:,\d*)?\}}"
    rf"|\[\^?+(?:{_ESCAPE}|(?!&&|--|~~)[^\\\[\]])++\]|[^\\\[({{])*+",
    re.DOTALL,
)
"""What means the same to both engines."""
_SLOW_ASSERTION = re.compile(r"(?:\\b|\^)(?![*+?{])|(\\.|\[(?:\\.|[^\]])*\])")
_SEES_OTHER_LINES = re.compile(r"\[\^|\\[ADWZzGK]|\(\?(?![:P]|i\))|[*+?}]\+")

Sieve = Callable[[bytes], bool]


def sieve(pattern: str) -> Sieve | None:
    """A test for valid UTF-8 that holds a match, if the pattern suits the fast engine."""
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
        self._seconds_left = _SECONDS_IN_ALL
        self._by_line = bool(_SEES_OTHER_LINES.search(pattern))
        # `^` and `\b` slow the fast engine down many times, and a sieve may let too much through.
        loose = _SLOW_ASSERTION.sub(lambda token: token[1] or "", pattern)
        flags = "(?mi)" if case_insensitive else "(?m)"
        quick = sieve(flags + loose) if _COMMON_SYNTAX.fullmatch(pattern) else None
        self.may_match: Sieve = quick or (lambda _: True)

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

    def _in_block(self, text: str, number: int, deadline: float) -> Iterator[tuple[int, str]]:
        def search(subject: str, start: int = 0) -> int | None:
            left = max(deadline - time.monotonic(), 1e-6)
            found = self._search(subject, start, concurrent=True, timeout=left)
            return found.start() if found else None

        position = 0
        while position < len(text):
            # One search of the block skips to the next line that is worth a search of its own.
            at = position if self._by_line else search(text, position)
            if at is None or (start := text.rfind("\n", 0, at) + 1) == len(text):
                return
            number += text.count("\n", position, start)
            end = text.find("\n", at)
            line = text[start:end] if end >= 0 else text[start:]
            if (at := search(line)) is not None:
                yield number, _window(line, at)
            number, position = number + 1, start + len(line) + 1


def _window(line: str, match: int) -> str:
    if len(line) <= _WIDEST:
        return line
    first = max(0, min(match - _WIDEST // 4, len(line) - _WIDEST))
    return f"{_cut(first)}{line[first : first + _WIDEST]}{_cut(len(line) - first - _WIDEST)}"


def _cut(count: int) -> str:
    return f"[… {count:,} characters cut …]" if count else ""
