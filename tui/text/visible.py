"""Makes text safe to show: nothing in it can drive the terminal, hide, or reorder what is around it."""

import re

import click

_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029"
_DIRECTION = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_INVISIBLE = r"\xad\u180e\u200b\u2060-\u2065\u206a-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f"
_SURROGATES = r"\ud800-\udfff"
# Emoji and several scripts need joiners. After an ASCII character one can only be hiding.
_STRAY_JOINER = r"(?<![^\x00-\x7f])[\u200c\u200d]"
_HIDDEN = re.compile(f"[{_CONTROLS}{_DIRECTION}{_INVISIBLE}{_SURROGATES}]|{_STRAY_JOINER}")

STAND_IN = re.compile(r"[␀-␟␡]|<U\+[0-9A-F]{4,5}>")
"""Matches what `visible` puts in a character's place."""


def visible(text: str, *, one_line: bool = False) -> str:
    """Spell out hidden characters: escape as `␛`, a right-to-left override as `<U+202E>`.

    Newlines and tabs stay, unless the text must keep to `one_line`, as a path or a title must.
    """
    if text.isascii() and text.isprintable():
        return text
    text = _HIDDEN.sub(_stand_in, text)
    if one_line:
        return text.replace("\n", "␊").replace("\t", "␉")
    return text


def say(text: str = "", *, err: bool = False) -> None:
    """Print a line on the command line, with its hidden characters spelt out."""
    click.echo(visible(text), err=err)


def _stand_in(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x20:
        return chr(0x2400 + code)
    if code == 0x7F:
        return "␡"
    return f"<U+{code:04X}>"
