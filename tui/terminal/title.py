"""The title of the terminal's window or tab."""

from typing import Any

from textual.app import App

from greenroom.core.text.strings import shortened
from greenroom.tui.text.visible import visible
from greenroom.tui.textual_private import write_to_terminal

_SAVE = "\x1b[22;2t"
_RESTORE = "\x1b[23;2t"
_LONGEST_NAME = 60


class TerminalTitle:
    """Names the folder and its branch in the title, and gives back the title that was there before."""

    def __init__(self, app: App[Any], folder: str) -> None:
        self._app = app
        self._folder = shortened(folder, _LONGEST_NAME)
        self._shown = ""

    def show(self, branch: str) -> None:
        title = f"{self._folder} · Greenroom"
        if branch:
            title = f"{self._folder} ({shortened(branch, _LONGEST_NAME)}) · Greenroom"
        if not self._shown:
            write_to_terminal(self._app, _SAVE)
        if title != self._shown:
            self._shown = title
            self.write_again()

    def write_again(self) -> None:
        """A program that had the terminal may have set a title of its own."""
        if self._shown:
            write_to_terminal(self._app, f"\x1b]2;{visible(self._shown, one_line=True)}\a")

    def restore(self) -> None:
        """A terminal that saves no titles is left with an empty one, and then shows its default."""
        if self._shown:
            write_to_terminal(self._app, f"\x1b]2;\a{_RESTORE}")
            self._shown = ""
