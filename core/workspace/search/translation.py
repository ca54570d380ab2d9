"""Writing a parsed Python regular expression in the syntax of the engines that search with it.

Each engine reads the same text differently: braces, sets, `\\w`, case. So the nodes are spelled out in terms that
leave no doubt. Nothing that is spelled out can match a line break, so a search of many lines finds what a search
of each would.
"""

import re
import string
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal

from greenroom.core.python_private import RegexNode

LINE_ENDINGS_NOTE = (
    r"grep sees lines without their endings, so \r never matches that of a CRLF. To see endings, use read_file "
    "with 'raw': True, or `git ls-files --eol`."
)
FIRST_PLACEHOLDER = 0xD800
"""While `re` parses, surrogates stand for the classes that it lacks. No file's text holds one."""
REPEAT_SUFFIXES = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}

_LONGEST_PREFILTER_REPEAT = 200
_CATEGORIES = {"DIGIT": r"\p{Nd}", "SPACE": r"\s\x1c-\x1f", "WORD": r"\p{L}\p{N}_"}
_ASCII_CATEGORIES = {"DIGIT": "0-9", "SPACE": r"\t-\r ", "WORD": "0-9A-Za-z_"}
_LOOKAROUNDS = {("ASSERT", 1): "=", ("ASSERT", -1): "<=", ("ASSERT_NOT", 1): "!", ("ASSERT_NOT", -1): "<!"}

Target = Literal["any text", "ascii", "prefilter"]
"""`regex` on any text; `regex` on ASCII, where its own quick `\\b` is right; a prefilter, which may match more."""


class RegexTranslator:
    """Spells out the nodes of one pattern for one target."""

    def __init__(self, target: Target, extra_classes: Sequence[str]) -> None:
        """`extra_classes` are what the placeholders stand for, in order."""
        self.saw_carriage_return = False
        self._target = target
        self._extra_classes = extra_classes

    def translate(self, nodes: Iterable[RegexNode], flags: int) -> str:
        """Raises `ValueError` if the nodes ask for a line break."""
        return "".join([self._node(kind, value, flags) for kind, value in nodes])

    def _node(self, kind: str, value: Any, flags: int) -> str:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self._set([("LITERAL", value)], flags, negated=kind == "NOT_LITERAL")
            case "IN" if value[0][0] == "NEGATE":
                return self._set(value[1:], flags, negated=True)
            case "IN":
                return self._set(value, flags, negated=False)
            case "ANY":
                return "."
            case "AT":
                return self._anchor(value, flags)
            case "BRANCH":
                return "(?:" + "|".join([self.translate(body, flags) for body in value]) + ")"
        if self._target == "prefilter":
            return self._approximate(kind, value, flags)
        return self._exact(kind, value, flags)

    def _exact(self, kind: str, value: Any, flags: int) -> str:
        match kind:
            case "SUBPATTERN":
                number, added, removed, body = value
                inner = self.translate(body, flags_in_group(flags, added, removed))
                if number:
                    return f"({inner})"
                return f"(?:{inner})"
            case "ATOMIC_GROUP":
                return f"(?>{self.translate(value, flags)})"
            case "ASSERT" | "ASSERT_NOT":
                direction, body = value
                return f"(?{_LOOKAROUNDS[kind, direction]}{self.translate(body, flags)})"
            case "FAILURE":
                return "(?!)"
            case "GROUPREF" if flags & re.IGNORECASE:
                return rf"(?i:\g<{value}>)"
            case "GROUPREF":
                return rf"(?:\g<{value}>)"
            case "GROUPREF_EXISTS":
                group, if_matched, otherwise = value
                return f"(?({group}){self.translate(if_matched, flags)}|{self.translate(otherwise, flags)})"
        least, most, body = value
        return _repeat(self.translate(body, flags), least, most) + REPEAT_SUFFIXES[kind]

    def _approximate(self, kind: str, value: Any, flags: int) -> str:
        """What matches at least as much, for an engine with no lookarounds and no backreferences."""
        match kind:
            case "SUBPATTERN":
                _, added, removed, body = value
                return f"(?:{self.translate(body, flags_in_group(flags, added, removed))})"
            case "ATOMIC_GROUP":
                return f"(?:{self.translate(value, flags)})"
            case "ASSERT" | "ASSERT_NOT" | "FAILURE":
                return ""
            case "GROUPREF":
                return ".*"
            case "GROUPREF_EXISTS":
                return self._node("BRANCH", value[1:], flags)
        least, most, body = value
        if most is not None and most > _LONGEST_PREFILTER_REPEAT:
            most = None
        return _repeat(self.translate(body, flags), least, most)

    def _set(self, members: list[RegexNode], flags: int, *, negated: bool) -> str:
        """One character. Both engines can nest sets, and take one from another."""
        if not negated:
            self._check_line_endings(members)
        characters = categories = extra = ""
        for kind, value in members:
            if kind == "CATEGORY":
                category = self._category(value.rpartition("_")[2], flags)
                if "_NOT_" in value:
                    category = f"[^{category}]"
                categories += category
            elif kind == "RANGE":
                characters += "-".join(map(escape_character, value))
            elif 0 <= value - FIRST_PLACEHOLDER < len(self._extra_classes):
                extra += self._extra_classes[value - FIRST_PLACEHOLDER]
            else:
                characters += escape_character(value)
        if extra and self._target == "prefilter":
            return "."
        if characters and flags & re.IGNORECASE:
            characters += _other_cases(characters, flags & re.ASCII)
        everything = characters + categories + extra
        if negated:
            spelled = rf"[^{everything}\n]"
        elif extra or any(map(_holds_line_break, members)):
            spelled = rf"[{everything}--\n]"
        else:
            spelled = f"[{everything}]"
        if extra and flags & re.IGNORECASE:
            return f"(?i:{spelled})"
        return spelled

    def _check_line_endings(self, members: list[RegexNode]) -> None:
        if ("LITERAL", ord("\r")) in members:
            self.saw_carriage_return = True
        if ("LITERAL", ord("\n")) in members:
            advice = "Search for one line, then read around it."
            if self.saw_carriage_return:
                advice = LINE_ENDINGS_NOTE
            raise ValueError(f"grep matches one line at a time. {advice}")

    def _anchor(self, name: str, flags: int) -> str:
        if "END" in name:
            return "$"
        if self._target == "prefilter":
            return ""  # `^` and `\b` slow it down many times.
        if "BEGINNING" in name:
            return "^"
        if self._target == "ascii":
            boundary = r"\b"
            no_boundary = r"\B"
        else:
            word = f"[{self._category('WORD', flags)}]"
            boundary = f"(?:(?<!{word})(?={word})|(?<={word})(?!{word}))"
            no_boundary = f"(?:(?<!{word})(?!{word})|(?<={word})(?={word}))"
        if name == "AT_BOUNDARY":
            return boundary
        if re.search(r"\B", ""):  # It matches an empty line from Python 3.14 on.
            return no_boundary
        return f"{no_boundary}(?!^$)"

    def _category(self, name: str, flags: int) -> str:
        """What stands for `\\d`, `\\s` or `\\w` inside a set."""
        if flags & re.ASCII:
            return _ASCII_CATEGORIES[name]
        if name == "WORD" and self._target == "ascii":
            return r"\w"
        return _CATEGORIES[name]


def flags_in_group(flags: int, added: int, removed: int) -> int:
    """The flags inside a group such as `(?i:…)`."""
    if added & re.UNICODE:
        flags &= ~re.ASCII
    return flags & ~removed | added


def escape_character(code: int) -> str:
    if code < 0x80 and chr(code).isalnum():
        return chr(code)
    if code < 0x10000:
        return f"\\u{code:04x}"
    return f"\\U{code:08x}"


def _repeat(body: str, least: int, most: int | None) -> str:
    if most is None:
        return f"(?:{body}){{{least},}}"
    return f"(?:{body}){{{least},{most}}}"


def _holds_line_break(member: RegexNode) -> bool:
    kind, value = member
    if kind == "CATEGORY":
        return value in ("CATEGORY_SPACE", "CATEGORY_NOT_WORD", "CATEGORY_NOT_DIGIT")
    return bool(kind == "RANGE" and value[0] <= ord("\n") <= value[1])


def _other_cases(characters: str, ascii_flag: int) -> str:
    """What `re` takes for the same letters, such as the Turkish dotless i for an i."""
    letters = string.ascii_letters + "\u0130\u0131\u017f\u212a"
    goes_beyond_ascii = re.search(r"\\(?!u00[0-7])", characters)
    if goes_beyond_ascii:
        letters = _cased_letters()
    in_any_case = set(re.findall(f"[{characters}]", letters, re.IGNORECASE | ascii_flag))
    as_written = set(re.findall(f"[{characters}]", letters))
    return "".join(escape_character(ord(letter)) for letter in sorted(in_any_case - as_written))


@cache
def _cased_letters() -> str:
    return "".join(letter for letter in map(chr, range(0x20000)) if letter.lower() != letter.upper())
