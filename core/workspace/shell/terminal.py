"""The pseudo-terminal of a command that the user typed, and joining it to the user's real terminal."""

import contextlib
import os
import re
import select
import termios
import threading
import tty
from collections.abc import Callable

_KEPT_BYTES = 1 << 16
_POLL_SECONDS = 0.05
_SCREEN_SWITCH = re.compile(rb"\x1b\[\?(?:1049|1047|47)([hl])")
_UNFINISHED = re.compile(rb"(\r|\x1b(\[(\?\d{0,4})?)?)\Z")
"""An ending that the next output may turn into a line's end or a switch of screens."""


class CommandTerminal:
    """Lets a command have the user's terminal, from the moment that it reads keys until it ends.

    `on_wanted` is called at that moment, in the command's thread. It must see to it that `attach` is called.
    """

    def __init__(self, on_wanted: Callable[["CommandTerminal"], None]) -> None:
        self._on_wanted = on_wanted
        self._was_wanted = False
        self._lock = threading.Lock()
        self._master: int | None = None
        self._screen: int | None = None
        self._unshown = b""
        self._transcript = _Transcript()

    def attach(self, keyboard: int, screen: int) -> None:
        """Pass keys and output between the command and these descriptors. Blocks until the command has ended.

        The output is not masked here: only the user sees it.
        """
        modes = termios.tcgetattr(keyboard)
        tty.setraw(keyboard)  # This also drops keys that were meant for something else.
        try:
            with self._lock:
                self._screen = screen
                self._show(self._unshown)
            self._pass_keys(keyboard)
        finally:
            with self._lock:
                self._screen = None
            with contextlib.suppress(termios.error):
                termios.tcsetattr(keyboard, termios.TCSAFLUSH, modes)

    # The command's thread calls these.

    def open(self, master: int) -> None:
        self._master = master

    def wanted(self) -> None:
        if not self._was_wanted:
            self._was_wanted = True
            self._on_wanted(self)

    def take_output(self, data: bytes) -> bytes:
        """Show this to the user if they are attached. Returns the part of it that belongs in a transcript."""
        with self._lock:
            if self._screen is None:
                self._unshown = (self._unshown + data)[-_KEPT_BYTES:]
            else:
                self._show(data)
        return self._transcript.feed(data)

    def close(self) -> None:
        """Give the user's terminal back. The descriptor given to `open` is not used after this."""
        with self._lock:
            self._master = None

    def _show(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            while data and self._screen is not None:
                data = data[os.write(self._screen, data) :]

    def _pass_keys(self, keyboard: int) -> None:
        keys = b""
        while True:
            with self._lock:
                if self._master is None:
                    return
                # The system signals the command only if the size is another.
                termios.tcsetwinsize(self._master, termios.tcgetwinsize(keyboard))
                with contextlib.suppress(OSError):  # It takes no more just now, or is ending.
                    keys = keys[os.write(self._master, keys) :]
            if select.select([keyboard], [], [], _POLL_SECONDS)[0]:
                typed = os.read(keyboard, _KEPT_BYTES)
                if not typed:
                    raise OSError("the terminal has closed")
                keys += typed


class _Transcript:
    """A terminal's output as a pipe would have it: with plain newlines, and without full-screen drawing.

    What an editor draws is a file in scattered pieces, in which no secret could be recognised.
    """

    def __init__(self) -> None:
        self._held = b""
        self._full_screen = False

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        self._held = b""
        if unfinished := _UNFINISHED.search(data[-8:]):
            self._held = unfinished[0]
            data = data.removesuffix(self._held)
        kept = b""
        start = 0
        for switch in _SCREEN_SWITCH.finditer(data):
            if not self._full_screen:
                kept += data[start : switch.start()]
            self._full_screen = switch[1] == b"h"
            start = switch.end()
        if not self._full_screen:
            kept += data[start:]
        return kept.replace(b"\r\n", b"\n")
