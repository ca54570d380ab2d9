"""Finding the lines that match a regular expression.

The `regex` module decides, since it has Python's syntax and a time limit. Most files hold no match, and
a sieve rules those out many times faster.
"""

import re
import time
from collections.abc import Iterator

from greenroom.core.sieve import Sieve, sieve
from greenroom.core.text import cut_mark

_SECONDS_A_FILE = 2.0
_SECONDS_IN_ALL = 30.0
_WIDEST = 400
_BLOCK = 2048
_ESCAPE = r"\\[wWdDsSt]|\\[^\w<>\s\x80-\U0010ffff]"
_TOKEN = re.compile(
    r"(?P<opener>\(\?(?:<?[=!]|:|P<\w+>)|\((?![?*]))|(?P<reference>\\[1-9](?!\d)|\(\?P=\w+\))"
    rf"|{_ESCAPE}|\\b|\{{\d+(?:,\d*)?\}}|\[\^?+(?:{_ESCAPE}|(?!&&|--|~~)[^\\\[\]])++\]|[^\\\[({{]",
    re.DOTALL,
)
"""A group's start, a backreference, or what means the same to both engines."""
_SLOW_ASSERTION = re.compile(r"(?:\\b|\^)(?![*+?{])|(\\.|\[(?:\\.|[^\]])*\])")
_SLOW_START = re.compile(r"^(?:(?:\\[wdsS]|\.|\[[\w^-]+\])[*+]\??)+(?=\w{4})")
"""A repeat before a word. The fast engine is quickest when it can look for the word."""
_SEES_OTHER_LINES = re.compile(r"\[\^|\\[ADWZzGK]|\(\?(?![:P]|i\))|[*+?}]\+")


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
        flags = "(?mi)" if case_insensitive or pattern.startswith("(?i)") else "(?m)"
        needs = _needs(pattern.removeprefix("(?i)"))
        # `^` and `\b` slow the fast engine down many times, and a sieve may let too much through.
        loose = (_SLOW_ASSERTION.sub(lambda token: token[1] or "", need) for need in needs)
        sieves = [quick for need in loose if (quick := sieve(flags + _SLOW_START.sub("", need)))]
        self.may_match: Sieve = sieves[0] if len(sieves) == 1 else lambda data: all(s(data) for s in sieves)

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


def _needs(pattern: str) -> list[str]:
    """Patterns for the fast engine, each of which matches wherever this one does.

    It has no lookarounds, so they are left out. One that every match must pass becomes a pattern of its own.
    """
    texts, openers, looks, at = [""], [], [], 0
    branches = False
    while at < len(pattern):
        if not (token := _TOKEN.match(pattern, at)):
            return []
        at = token.end()
        if token["opener"]:
            texts.append("")
            openers.append(token[0])
        elif token[0] == ")" and openers:
            opener, inner = openers.pop(), texts.pop()
            if opener.endswith("=") and not openers and not pattern.startswith(tuple("*?{"), at):
                looks.append(inner)
            texts[-1] += "(?:)" if opener.endswith(("=", "!")) else f"(?:{inner})"
        elif token[0] == "|" and not openers:
            texts[0] += "|"
            branches = True
        else:
            texts[-1] += "(?:.*)" if token["reference"] else token[0]
    return [texts[0]] if branches else [*looks, texts[0]]


def _window(line: str, match: int) -> str:
    if len(line) <= _WIDEST:
        return line
    first = max(0, min(match - _WIDEST // 4, len(line) - _WIDEST))
    return f"{_cut(first)}{line[first : first + _WIDEST]}{_cut(len(line) - first - _WIDEST)}"


def _cut(count: int) -> str:
    return cut_mark(count) if count else ""
