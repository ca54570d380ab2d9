"""A Python regular expression, checked and compiled for grep.

`re` itself has no time limit. So its parser only reads the pattern, and `translation` writes it anew for the
`regex` module and for prefilters.
"""

import re
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from greenroom.core.python_private import RegexNode, parse_regex
from greenroom.core.workspace.search.translation import (
    FIRST_PLACEHOLDER,
    REPEAT_SUFFIXES,
    RegexTranslator,
    escape_character,
)

if TYPE_CHECKING:
    import regex

_ESCAPING_ADVICE = r"Pass plain text through re.escape, or write a brace as \{."
_MAX_SIZE = 50_000
"""In characters and sets. `regex` takes memory for a copy of each for every repeat that must match."""
_WIDE_RANGE_SIZE = 50
"""What a range beyond ASCII counts for, since the other cases of its letters may be listed beside it."""
_SHORTEST_WORD = 4

_PROPERTY = r"\\[pP](?:\{[\w ^=&.:-]+\}|[A-Z])|\\x\{[0-9a-fA-F]{1,5}\}|\\h"
_POSIX = r"\[:\^?(?:alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):\]"
_OUTSIDE_SETS = re.compile(rf"({_PROPERTY})|\\.|\(\?<(?=\w)|(\[\^?\]?(?:\\.|{_POSIX}|[^\]])*+)", re.DOTALL)
_INSIDE_SET = re.compile(rf"({_PROPERTY}|(?!^){_POSIX})|\\.", re.DOTALL)
_SPELLINGS = {"(?<": "(?P<", r"\z": r"\Z"}


class GrepPattern:
    """A grep's pattern, in the forms that the engines take. Raises `ValueError` if it cannot be searched for."""

    def __init__(self, pattern: str, case_insensitive: bool) -> None:
        import regex

        self._extra_classes: list[str] = []
        flags = re.IGNORECASE if case_insensitive else re.NOFLAG
        # That `[[` and `[a&&b]` may change their meaning one day would be printed over the screen.
        warnings.filterwarnings("ignore", "Possible (nested )?set", FutureWarning)
        try:
            self.nodes, self.flags = parse_regex(_OUTSIDE_SETS.sub(self._rewrite_for_re, pattern), flags)
            if _size(self.nodes) > _MAX_SIZE:
                raise ValueError(f"The pattern is too large: x{{9}} repeats x nine times. {_ESCAPING_ADVICE}")
            translator = RegexTranslator("ascii", self._extra_classes)
            self.for_ascii = self._compile(translator)
            self.mentions_carriage_return = translator.saw_carriage_return
            self.required = self._required()
        except (re.error, regex.error, RecursionError, OverflowError) as error:
            reason = getattr(error, "msg", error)  # Its position may be that in a rewritten pattern.
            raise ValueError(
                f"The pattern is not a regular expression: {reason}. {_ESCAPING_ADVICE}"
            ) from None

    @cached_property
    def for_any_text(self) -> "regex.Pattern[str]":
        return self._compile(RegexTranslator("any text", self._extra_classes))

    def for_prefilter(self, nodes: Iterable[RegexNode], flags: int) -> str:
        """A prefilter's pattern, which matches on every line on which these nodes do."""
        translator = RegexTranslator("prefilter", self._extra_classes)
        return f"(?m:{translator.translate(_from_first_word(nodes), flags)})"

    def _compile(self, translator: RegexTranslator) -> "regex.Pattern[str]":
        import regex

        return regex.compile(f"(?V1m-f){translator.translate(self.nodes, self.flags)}", cache_pattern=False)

    def _required(self) -> list[str]:
        """Patterns for prefilters, each of which matches wherever this one does.

        A prefilter has no lookarounds. One that every match must pass becomes a pattern of its own.
        """
        lookarounds = [value[1] for kind, value in self.nodes if kind == "ASSERT"]
        return [self.for_prefilter(part, self.flags) for part in (*lookarounds, self.nodes)]

    def _rewrite_for_re(self, token: re.Match[str]) -> str:
        """Replace syntax that `re` lacks, with its own spelling or with a placeholder."""
        if extension := token[1]:
            if extension.startswith(r"\x"):
                return escape_character(int(extension[3:-1], 16))
            if extension == r"\h":
                extension = r"\p{Blank}"
            self._extra_classes.append(extension)
            return chr(FIRST_PLACEHOLDER + len(self._extra_classes) - 1)
        if token[0].startswith("["):
            return _INSIDE_SET.sub(self._rewrite_for_re, token[0])
        return _SPELLINGS.get(token[0], token[0])


def bodies(node: RegexNode) -> list[list[RegexNode]]:
    """The patterns directly inside a group, a repeat or an alternation."""
    kind, value = node
    if kind == "BRANCH":
        return list(value)
    if kind == "GROUPREF_EXISTS":
        return list(value[1:])
    if kind == "ATOMIC_GROUP":
        return [value]
    if kind in ("SUBPATTERN", "ASSERT", "ASSERT_NOT", *REPEAT_SUFFIXES):
        return [value[-1]]
    return []


def _size(nodes: Iterable[RegexNode]) -> int:
    total = 0
    for node in nodes:
        kind, value = node
        inner = sum(map(_size, bodies(node)))
        if kind in REPEAT_SUFFIXES:
            total += 1 + max(inner, 1) * (value[0] + 1)
        elif kind == "IN":
            total += _size(value)
        elif kind == "RANGE" and value[1] > 0x7F:
            total += 1 + min(value[1] - value[0], _WIDE_RANGE_SIZE)
        else:
            total += 1 + inner
    return total


def _from_first_word(nodes: Iterable[RegexNode]) -> list[RegexNode]:
    """The nodes without any repeats before a first word. A prefilter is quickest when it can look for the word."""
    kept = [(kind, value) for kind, value in nodes if kind != "AT" or "END" in value]
    start = next((index for index, (kind, _) in enumerate(kept) if kind not in REPEAT_SUFFIXES), 0)
    word = [kind for kind, _ in kept[start : start + _SHORTEST_WORD] if kind == "LITERAL"]
    if len(word) == _SHORTEST_WORD:
        return kept[start:]
    return kept
