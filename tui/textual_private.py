"""What the terminal's input needs of Textual's private API. test_textual_patches.py says if any of it moves."""

import codecs
from collections.abc import Callable
from functools import partial

from textual._keyboard_protocol import FUNCTIONAL_KEYS
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.keys import _character_to_key as character_to_key

__all__ = ["FUNCTIONAL_KEYS", "XTermParser", "character_to_key", "read_input_with"]


def read_input_with(parser: Callable[[bool], object]) -> None:
    """Have Textual's driver read the terminal through this parser. The driver has no option for any of this."""
    replacements = {
        "XTermParser": parser,
        # With Textual's strict decoder, one byte that is not UTF-8 ends the app.
        "getincrementaldecoder": lambda name: partial(codecs.getincrementaldecoder(name), errors="replace"),
        # The driver asks for the sum of three kitty flags. Text can come as plain text, so two are dropped.
        # The flag that is added makes a shortcut name its key on the US layout.
        "KITTY_REPORT_ALL_KEYS": 0,
        "KITTY_REPORT_ASSOCIATED_TEXT": linux_driver.KITTY_REPORT_ALTERNATE_KEYS,
    }
    for name, replacement in replacements.items():
        setattr(linux_driver, name, replacement)
