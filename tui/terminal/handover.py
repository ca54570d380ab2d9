"""Hands the terminal to an interactive `!command`."""

import sys
import termios
from collections.abc import Callable
from typing import Any

from textual.app import App

from greenroom.core.errors import GreenroomError
from greenroom.tui.text.visible import visible


def hand_over(app: App[Any], command: str, attach: Callable[[int, int], None]) -> None:
    """Suspend the app while `attach` has the descriptors of the keyboard and the screen."""
    keyboard, screen = sys.__stdin__, sys.__stderr__
    assert keyboard and screen
    failure = None
    # Textual resumes only if the block ends without an exception, so none may be raised in it.
    with app.suspend():
        try:
            print(f"\n$ {visible(command)}", file=screen, flush=True)
            attach(keyboard.fileno(), screen.fileno())
        except (OSError, termios.error) as error:
            failure = error
    if failure:
        raise GreenroomError(f"The command cannot have the terminal: {failure}")
