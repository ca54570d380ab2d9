"""Reads a key that is reported in the kitty keyboard protocol.

The form is `ESC [ code:shifted:base ; modifiers:event ; text u`, where all but the code may be missing.
See https://sw.kovidgoyal.net/kitty/keyboard-protocol/.
"""

import sys

from textual.events import Key

from greenroom.tui.textual_private import FUNCTIONAL_KEYS, character_to_key

_MODIFIERS = {"alt": 2, "ctrl": 4, "hyper": 16, "meta": 32, "shift": 1, "super": 8}
"""In the order in which Textual names them."""
_CAPS_LOCK = 64
_RELEASE = 3
_MAX_DIGITS = 7
_XTERM_OTHER_KEY = 27
_PRIVATE_USE = range(57344, 63744)
_LOCK_KEYS = range(57358, 57361)
_MODIFIER_KEYS = range(57441, 57455)
_KEYPAD = dict(enumerate("0123456789./*-+", start=57399)) | {57415: "=", 57416: ","}
_SAME_WITH_SHIFT = ("backspace", "delete", "escape")
_US_LETTERS = {
    **dict(zip("йцукенгшщзфыівапролдячсмить", "qwertyuiopassdfghjklzxcvbnm", strict=True)),
    **dict(zip("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm", strict=True)),
    **dict(zip("קראטוןםפשדגכעיחלךזסבהנמצ", "ertyuiopasdfghjklzxcvbnm", strict=True)),
}
"""By Russian, Ukrainian, Greek and Hebrew letter, for a terminal that does not report the base key."""


def kitty_keys(parameters: str, final: str) -> list[Key]:
    """The keys for one sequence: one for each character of its text, and none if it means nothing here."""
    fields = [[_number(part) for part in field.split(":")] for field in parameters.split(";")]
    codes, state, text_codes = [*fields, [], []][:3]
    if final == "~" and codes == [_XTERM_OTHER_KEY]:  # xterm's form, which tmux uses too: 27;modifiers;code~
        codes = text_codes
        text_codes = []
        final = "u"
    code, shifted, base = [*codes, 0, 0, 0][:3]
    modifiers, event = [*state, 0, 0][:2]
    if event == _RELEASE or code in _LOCK_KEYS or code in _MODIFIER_KEYS:
        return []
    bits = max(modifiers - 1, 0)
    held = [name for name, bit in _MODIFIERS.items() if bits & bit]
    name = FUNCTIONAL_KEYS.get(f"{code or 1}{final}")
    if name and code not in _KEYPAD:
        return [_functional_key(name, held)]
    if final != "u":
        return []
    # Alt and Ctrl+Alt make text on some layouts, and the terminal then reports it.
    is_shortcut = "super" in held or ("ctrl" in held and "alt" not in held)
    text = "".join(map(_character, text_codes))
    if text and not is_shortcut:
        return [_text_key(character) for character in text]
    if code in _PRIVATE_USE and code not in _KEYPAD:
        return []
    character = _KEYPAD.get(code) or _character(code)
    if not character:
        return []
    if held not in ([], ["shift"]):
        return [_shortcut_key(character, _character(base), held)]
    shift = "shift" in held
    caps_lock = bool(bits & _CAPS_LOCK)
    if shift != caps_lock:
        return [_text_key(each) for each in _character(shifted) or character.upper()]
    return [_text_key(character)]


def _functional_key(name: str, held: list[str]) -> Key:
    if held == ["shift"] and name in _SAME_WITH_SHIFT:
        return Key(name, None)
    return Key("+".join([*held, name]), None)


def _shortcut_key(character: str, base: str, held: list[str]) -> Key:
    """A non-Latin letter is named by its key on the US layout. A Latin layout, such as Dvorak, keeps its own."""
    if not character.isascii():
        character = base or _US_LETTERS.get(character.lower(), character)
    return Key("+".join([*held, character_to_key(character).lower()]), None)


def _text_key(character: str) -> Key:
    return Key(character_to_key(character), character)


def _number(digits: str) -> int:
    """0 for a field that is missing or too long."""
    if 0 < len(digits) <= _MAX_DIGITS:
        return int(digits)
    return 0


def _character(code: int) -> str:
    """The character of a code point. Empty for a control code, or a number that is no character."""
    if code < 0x20 or 0x7F <= code < 0xA0 or 0xD800 <= code < 0xE000 or code > sys.maxunicode:
        return ""
    return chr(code)
