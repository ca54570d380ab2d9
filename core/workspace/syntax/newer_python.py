"""Rewriting what Python 3.12 to 3.15 added, so that the compiler of 3.11 can judge the rest of a file."""

import re
from functools import partial

from greenroom.core.workspace.syntax.grammars import captured, parse

_FORMATTED = '(string (string_start) @start (#match? @start "[fFtT]")) @it'
_OLD_FIELD = re.compile(rb"\{[^'\"\\\n#!{]*\}")
_BRACKETS = r"(?P<brackets>\[(?:#.*|'[^'\n]*'|\"[^\"\n]*\"|[^\[\]]|(?&brackets))*+\])"
_REWRITES = {
    # Type parameters, and aliases.
    rf"(^[ \t]*(?:async +def|def|class) +\w+) *{_BRACKETS}(?= *[(:])": r"\1",
    rf"(^[ \t]*|[:;] *)type +(\w+) *{_BRACKETS}?(?= *=(?!=))": r"\1\2",
    # Several exceptions without parentheses.
    r"(^[ \t]*except\b *\*? *)((?:(?! as )[^:#\n])*,(?:(?! as )[^:#\n])*):": r"\1(\2):",
    r"(^[ \t]*)lazy +(?=import |from )": r"\1",
    # Unpacking in a comprehension. Without its stars, a `{**a for …}` is a set's.
    r"([\[({]\s*)\*\*?(?=(?:[^\[\](){},]|(?P<pair>[\[({](?:[^\[\](){}]|(?&pair))*+[\])}]))+?\sfor\s)": r"\1",
}


def as_older(text: str) -> str:
    """The text in the syntax of Python 3.11. Every line keeps its number."""
    import regex

    def rewritten(found: "regex.Match[str]", template: str) -> str:
        new = found.expand(template)
        return new + " \\\n" * (found[0].count("\n") - new.count("\n"))

    text = _without_new_strings(text.encode()).decode()
    for pattern, template in _REWRITES.items():
        text = regex.sub(pattern, partial(rewritten, template=template), text, flags=regex.MULTILINE)
    return text


def _without_new_strings(source: bytes) -> bytes:
    """Template strings, and f-strings whose fields hold what they once could not, become blank strings."""
    parts = []
    done = 0
    for node in captured("python", parse("python", source), _FORMATTED):
        if node.start_byte < done or node.has_error:
            continue
        prefix = node.children[0]
        is_template = b"t" in source[prefix.start_byte : prefix.end_byte].lower()
        fields = [part for part in node.children if part.type == "interpolation"]
        all_old = all(_OLD_FIELD.fullmatch(source, field.start_byte, field.end_byte) for field in fields)
        if is_template or not all_old:
            lines = source.count(b"\n", node.start_byte, node.end_byte)
            parts += [source[done : node.start_byte], b'""" ' + b"\n" * lines + b'"""']
            done = node.end_byte
    return b"".join([*parts, source[done:]])
