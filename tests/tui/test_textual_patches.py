"""Fails by name when an upgrade of Textual moves something that tui/textual_patches.py relies on."""

import inspect

import pytest
from textual.drivers.linux_driver import LinuxDriver

from greenroom.tui.textual_private import FUNCTIONAL_KEYS, XTermParser, character_to_key


@pytest.mark.parametrize(
    ("method", "use"),
    [
        ("run_input_thread", "XTermParser(self._debug)"),
        ("run_input_thread", "parser.feed"),
        ("run_input_thread", "parser.tick"),
        ("run_input_thread", 'getincrementaldecoder("utf-8")()'),
        ("start_application_mode", "| KITTY_REPORT_ALL_KEYS"),
        ("start_application_mode", "| KITTY_REPORT_ASSOCIATED_TEXT"),
    ],
)
def test_the_driver_still_uses_what_is_replaced(method, use):
    source = inspect.getsource(getattr(LinuxDriver, method))
    assert use in source, f"LinuxDriver.{method} no longer has `{use}`. Update tui/textual_patches.py."


def test_the_borrowed_names_still_mean_the_same():
    found = FUNCTIONAL_KEYS.get("13u"), character_to_key("/"), [key.key for key in XTermParser().feed("a")]
    assert found == ("enter", "slash", ["a"]), (
        "Textual's key names have changed. Update tui/textual_patches.py."
    )
