"""A Python regular expression, written anew for the engines that search with it.

`re` itself has no time limit, and each other engine reads the same text differently: braces, sets, `\\w`, case.
So `re`'s parser reads the pattern, and its tree is spelled out in terms that leave no doubt. Nothing that is
spelled out can match a line break, so a search of many lines finds what a search of each would.
"""

import importlib
import re
import string
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import regex

NO_ENDINGS = (
    r"grep sees lines without their endings, so \r never matches that of a CRLF. To see endings, use read_file "
    "with 'raw': True, or `git ls-files --eol`."
)
_PLAIN = r"Pass plain text through re.escape, or write a brace as \{."
_LARGEST = 50_000
"""In characters and sets. `regex` takes memory for a copy of each for every repeat that must match."""
_WIDE_RANGE = 50
"""What a range beyond ASCII counts for, since the other cases of its letters may be listed beside it."""
_LONGEST_SIEVED_REPEAT = 200

_PROPERTY = r"\\[pP](?:\{[\w ^=&.:-]+\}|[A-Z])|\\x\{[0-9a-fA-F]{1,5}\}|\\h"
_POSIX = r"\[:\^?(?:alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):\]"
_OUTSIDE_SETS = re.compile(rf"({_PROPERTY})|\\.|\(\?<(?=\w)|(\[\^?\]?(?:\\.|{_POSIX}|[^\]])*+)", re.DOTALL)
_INSIDE_SET = re.compile(rf"({_PROPERTY}|(?!^){_POSIX})|\\.", re.DOTALL)
_SPELLINGS = {"(?<": "(?P<", r"\z": r"\Z"}
_STAND_IN = 0xD800
"""While `re` parses, surrogates stand for the classes that it lacks. No file's text holds one."""

_CATEGORIES = {"DIGIT": r"\p{Nd}", "SPACE": r"\s\x1c-\x1f", "WORD": r"\p{L}\p{N}_"}
_ASCII_CATEGORIES = {"DIGIT": "0-9", "SPACE": r"\t-\r ", "WORD": "0-9A-Za-z_"}
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_parser = importlib.import_module("re._parser")

Item = tuple[Any, Any]
Target = Literal["any text", "ascii", "sieve"]
"""`regex` on any text; `regex` on ASCII, where its own quick `\\b` is right; the sieve, which may match more."""


class Pattern:
    def __init__(self, pattern: str, case_insensitive: bool) -> None:
        import regex

        self.names_return = False
        self._classes: list[str] = []
        # That `[[` and `[a&&b]` may change their meaning one day would be printed over the screen.
        warnings.filterwarnings("ignore", "Possible (nested )?set", FutureWarning)
        try:
            self._tree = _parser.parse(_OUTSIDE_SETS.sub(self._known_to_re, pattern), re.I * case_insensitive)
            self._flags = self._tree.state.flags
            if _size(self._tree) > _LARGEST:
                raise ValueError(f"The pattern is too large: x{{9}} repeats x nine times. {_PLAIN}")
            self.for_ascii = self._compiled("ascii")
            self.needs = self._needs()
        except (re.error, regex.error, RecursionError, OverflowError) as error:
            reason = getattr(error, "msg", error)  # Its position may be that in a rewritten pattern.
            raise ValueError(f"The pattern is not a regular expression: {reason}. {_PLAIN}") from None

    @cached_property
    def for_any_text(self) -> "regex.Pattern[str]":
        return self._compiled("any text")

    def needs_without(self, characters: str) -> list[str]:
        """Patterns for the sieve, each of which matches a part of every match that has none of the characters.

        Those with the most plain text come first.
        """
        import regex

        def avoids_them(item: Item) -> bool:
            spelled = (self._spell([atom], self._flags, "sieve") for atom in _atoms([item]))
            return not any(regex.search(f"(?V1){atom}", characters) for atom in spelled)

        runs = [list(run) for avoids, run in groupby(self._tree, avoids_them) if avoids]
        runs.sort(key=lambda run: sum(code.name == "LITERAL" for code, _ in _atoms(run)), reverse=True)
        return [f"(?m){self._spell(_from_word(run), self._flags, 'sieve')}" for run in runs]

    def _compiled(self, target: Target) -> "regex.Pattern[str]":
        import regex

        return regex.compile(f"(?V1m-f){self._spell(self._tree, self._flags, target)}", cache_pattern=False)

    def _needs(self) -> list[str]:
        """Patterns for the sieve, each of which matches wherever this one does.

        It has no lookarounds. One that every match must pass becomes a pattern of its own.
        """
        looks = [value[1] for code, value in self._tree if code.name == "ASSERT"]
        return [f"(?m){self._spell(_from_word(part), self._flags, 'sieve')}" for part in (*looks, self._tree)]

    def _known_to_re(self, token: re.Match[str]) -> str:
        if token[1]:
            if token[1].startswith(r"\x"):
                return _character(int(token[1][3:-1], 16))
            self._classes.append(r"\p{Blank}" if token[1] == r"\h" else token[1])
            return chr(_STAND_IN + len(self._classes) - 1)
        if token[0].startswith("["):
            return _INSIDE_SET.sub(self._known_to_re, token[0])
        return _SPELLINGS.get(token[0], token[0])

    def _spell(self, items: Iterable[Item], flags: int, target: Target) -> str:
        return "".join([self._item(code.name, value, flags, target) for code, value in items])

    def _item(self, kind: str, value: Any, flags: int, target: Target) -> str:
        def inner(items: Iterable[Item] | None) -> str:
            return self._spell(items or (), flags, target)

        exact = target != "sieve"
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self._set([(_parser.LITERAL, value)], kind != "LITERAL", flags, target)
            case "IN":
                negated = value[0][0].name == "NEGATE"
                return self._set(value[negated:], negated, flags, target)
            case "ANY":
                return "."
            case "AT":
                return _anchor(value.name, flags, target)
            case "BRANCH":
                return f"(?:{'|'.join(map(inner, value[1]))})"
            case "SUBPATTERN":
                number, added, removed, body = value
                flags = (flags & ~re.ASCII if added & re.UNICODE else flags) & ~removed | added
                return f"({'' if number and exact else '?:'}{inner(body)})"
            case "ATOMIC_GROUP":
                return f"(?{'>' if exact else ':'}{inner(value)})"
            case "ASSERT" | "ASSERT_NOT":
                opener = f"(?{'<' * (value[0] < 0)}{'=' if kind == 'ASSERT' else '!'}"
                return f"{opener}{inner(value[1])})" if exact else ""
            case "FAILURE":
                return "(?!)" if exact else ""
            case "GROUPREF":
                return rf"(?{'i' * bool(flags & re.I)}:\g<{value}>)" if exact else ".*"
            case "GROUPREF_EXISTS":
                return f"(?{f'({value[0]})' if exact else ':'}{inner(value[1])}|{inner(value[2])})"
        least, most, body = value
        endless = most == _parser.MAXREPEAT or (not exact and most > _LONGEST_SIEVED_REPEAT)
        return f"(?:{inner(body)}){{{least},{'' if endless else most}}}{_REPEATS[kind] * exact}"

    def _set(self, items: list[Item], negated: bool, flags: int, target: Target) -> str:
        """One character. Both engines can nest sets, and take one from another."""
        characters, classes, foreign = "", "", ""
        for code, value in items:
            if code.name == "CATEGORY":
                members = _members(value.name.rpartition("_")[2], flags, target)
                classes += f"[^{members}]" if "_NOT_" in value.name else members
            elif code.name == "RANGE":
                characters += "-".join(map(_character, value))
            elif 0 <= value - _STAND_IN < len(self._classes):
                foreign += self._classes[value - _STAND_IN]
            else:
                characters += _character(value)
        if not negated and (_parser.LITERAL, ord("\r")) in items:
            self.names_return = True
        if not negated and (_parser.LITERAL, ord("\n")) in items:
            advice = NO_ENDINGS if self.names_return else "Search for one line, then read around it."
            raise ValueError(f"grep matches one line at a time. {advice}")
        if characters and flags & re.IGNORECASE:
            characters += _other_cases(characters, flags & re.ASCII)
        if foreign and target == "sieve":
            return "."
        every = characters + classes + foreign
        if not (negated or foreign or any(map(_holds_line_break, items))):
            return f"[{every}]"
        spelled = rf"[^{every}\n]" if negated else rf"[{every}--\n]"
        return f"(?i:{spelled})" if foreign and flags & re.IGNORECASE else spelled


def _parts(item: Item) -> list[Iterable[Item]]:
    """The patterns directly inside a group, a repeat or an alternation."""
    code, value = item
    if code.name == "BRANCH":
        return list(value[1])
    members = value if isinstance(value, tuple) else [value]
    return [member for member in members if isinstance(member, _parser.SubPattern)]


def _atoms(items: Iterable[Item]) -> Iterator[Item]:
    """The items, at any depth, that take characters themselves."""
    for item in items:
        if item[0].name in ("LITERAL", "NOT_LITERAL", "IN", "ANY", "GROUPREF"):
            yield item
        for part in _parts(item):
            yield from _atoms(part)


def _size(items: Iterable[Item]) -> int:
    total = 0
    for code, value in items:
        size = 1 + sum(map(_size, _parts((code, value))))
        if code.name in _REPEATS:
            size = 1 + (size - 1 or 1) * (value[0] + 1)
        elif code.name == "IN":
            size = _size(value)
        elif code.name == "RANGE" and value[1] > 0x7F:
            size = min(value[1] - value[0], _WIDE_RANGE) + 1
        total += size
    return total


def _holds_line_break(item: Item) -> bool:
    code, value = item
    if code.name == "CATEGORY":
        return value.name in ("CATEGORY_SPACE", "CATEGORY_NOT_WORD", "CATEGORY_NOT_DIGIT")
    return bool(code.name == "RANGE" and value[0] <= ord("\n") <= value[1])


def _from_word(items: Iterable[Item]) -> list[Item]:
    """Without the repeats before a first word. The sieve is quickest when it can look for the word."""
    kept = [item for item in items if item[0].name != "AT" or "END" in item[1].name]
    start = next((at for at, (code, _) in enumerate(kept) if code.name not in _REPEATS), 0)
    return kept[start:] if [code.name for code, _ in kept[start : start + 4]] == ["LITERAL"] * 4 else kept


def _anchor(name: str, flags: int, target: Target) -> str:
    if "END" in name:
        return "$"
    if target == "sieve":
        return ""  # `^` and `\b` slow it down many times.
    if "BEGINNING" in name:
        return "^"
    word = f"[{_members('WORD', flags, target)}]"
    if name == "AT_BOUNDARY":
        return r"\b" if target == "ascii" else f"(?:(?<!{word})(?={word})|(?<={word})(?!{word}))"
    inside = r"\B" if target == "ascii" else f"(?:(?<!{word})(?!{word})|(?<={word})(?={word}))"
    return inside if re.search(r"\B", "") else f"{inside}(?!^$)"  # That changed in Python 3.14.


def _members(category: str, flags: int, target: Target) -> str:
    if flags & re.ASCII:
        return _ASCII_CATEGORIES[category]
    return r"\w" if category == "WORD" and target == "ascii" else _CATEGORIES[category]


def _character(code: int) -> str:
    return (
        chr(code)
        if code < 0x80 and chr(code).isalnum()
        else f"\\u{code:04x}"
        if code < 0x10000
        else f"\\U{code:08x}"
    )


def _other_cases(characters: str, ascii_only: int) -> str:
    """What `re` takes for the same letters, such as the Turkish dotless i for an i."""
    beyond_ascii = re.search(r"\\(?!u00[0-7])", characters)
    letters = _cased() if beyond_ascii else string.ascii_letters + "\u0130\u0131\u017f\u212a"
    found = set(re.findall(f"[{characters}]", letters, re.IGNORECASE | ascii_only))
    return "".join(
        map(_character, sorted(map(ord, found.difference(re.findall(f"[{characters}]", letters)))))
    )


@cache
def _cased() -> str:
    return "".join(letter for letter in map(chr, range(0x20000)) if letter.lower() != letter.upper())
