"""Terminal output as plain text."""

import re

_ESCAPE = re.compile(
    r"""\x1b(?:
        \[ [0-?]* [ -/]* (?:[@-~]|\Z)                # colour, cursor, clearing
      | [\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)?     # titles, links and other strings
      | [ -/]* [0-~]
    )""",
    re.VERBOSE,
)
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def escapes_in(text: str) -> list[str]:
    return _ESCAPE.findall(text)


def without_escapes(text: str) -> str:
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def plain_text(text: str) -> str:
    """The text without escape sequences, and with only the last state of each redrawn line. NULs stay."""
    text = without_escapes(text)
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
