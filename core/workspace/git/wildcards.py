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
    for left, segment in enumerate(segments, 1 - len(segments)):
        if len(segment) == 1 and segment[0].startswith("**"):
            parts.append("(?:.*/)?" if left else ".+")
        else:
            parts.append(_segment(segment, lenient))
            if left:
                parts.append("/")
    return "".join(parts)


def is_literal(pattern: str) -> bool:
    return not any(special in pattern for special in "*?[\\")


def _segment(segment: list[str], lenient: bool) -> str:
    runs = [""]
    for token in segment:
        if token[0] == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "[^/]"
        elif token[0] == "[" and len(token) > 1:
            runs[-1] += f"(?:{re.escape(token)}|{_set(token)})" if lenient else _set(token)
        elif token in ("[", "\\") and not lenient:
            runs[-1] += _NOTHING
        else:
            runs[-1] += re.escape(token[-1])
    first, *rest = runs
    # The earliest place of a run between two stars is always right, so nothing need be tried twice.
    return (
        first + "".join(f"(?>[^/]*?{run})" for run in rest[:-1]) + "".join(f"[^/]*{run}" for run in rest[-1:])
    )


def _set(token: str) -> str:
    negated = token[1] in "!^"
    members = ""
    for named, low, high in _MEMBER.findall(token[1 + negated : -1]):
        if named and named not in _CLASSES:
            return _NOTHING
        if named:
            members += _CLASSES[named]
        else:
            members += re.escape(low[-1]) + (
                f"-{re.escape(high[-1])}" if high and high[-1] >= low[-1] else ""
            )
    return f"(?!/)[^{members}]" if negated else f"(?!/)[{members}]"
