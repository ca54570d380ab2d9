"""Git's wildcard patterns as regular expressions, for ignore files and for `glob` alike.

The libraries for this read braces in ignore files as alternatives, which git does not, or try one pattern at
a time. Plain expressions can be joined into one.
"""

import re

_TOKEN = re.compile(r"\*+|\?|\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\r\n",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_NOTHING = "(?!)"


def translate(pattern: str, *, lenient: bool = False) -> str:
    """An expression for whole paths, to be compiled with `DOTALL`.

    With `lenient`, brackets also match themselves, since web frameworks name folders `[slug]`.
    """
    segments: list[list[str]] = [[]]
    for token in _TOKEN.findall(re.sub(r"(?<![^/])(\*\*+/)+", "**/", pattern)):
        if token in ("/", "\\/"):
            segments.append([])
        else:
            segments[-1].append(token)
    parts = []
    for number, segment in enumerate(segments, 1):
        is_last = number == len(segments)
        if len(segment) == 1 and segment[0].startswith("**"):
            parts.append(".+" if is_last else "(?:.*/)?")
        else:
            parts.append(_segment(segment, lenient))
            if not is_last:
                parts.append("/")
    return "".join(parts)


def is_literal(pattern: str) -> bool:
    return not any(special in pattern for special in "*?[\\")


def _segment(segment: list[str], lenient: bool) -> str:
    """The expression for the tokens of one name in a path."""
    runs = [""]  # What stands between the stars.
    for token in segment:
        if token[0] == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "[^/]"
        elif token[0] == "[" and len(token) > 1:
            expression = _bracket_set(token)
            if lenient:
                expression = f"(?:{re.escape(token)}|{expression})"
            runs[-1] += expression
        elif token in ("[", "\\") and not lenient:
            runs[-1] += _NOTHING
        else:
            runs[-1] += re.escape(token[-1])
    if len(runs) == 1:
        return runs[0]
    first, *middle, last = runs
    # The earliest place of a run between two stars is always right, so nothing need be tried twice.
    return first + "".join(f"(?>[^/]*?{run})" for run in middle) + f"[^/]*{last}"


def _bracket_set(token: str) -> str:
    """The expression for a token such as `[a-z]` or `[![:digit:]]`."""
    inside = token[1:-1]
    members = ""
    if inside.startswith(("!", "^")):
        inside = inside[1:]
        members = "^"
    for named, low, high in _MEMBER.findall(inside):
        if named and named not in _CLASSES:
            return _NOTHING
        if named:
            members += _CLASSES[named]
            continue
        members += re.escape(low[-1])
        if high and high[-1] >= low[-1]:
            members += f"-{re.escape(high[-1])}"
    return f"(?!/)[{members}]"
