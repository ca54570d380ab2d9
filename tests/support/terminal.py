"""Drives a program in a real pseudo-terminal, and reads its screen as a user would."""

import os
import sys
import time

import pexpect
import pyte

GREENROOM = [sys.executable, "-P", "-c", "from greenroom.tui.cli import main; main()"]

KEYS = {
    "enter": "\r",
    "tab": "\t",
    "shift+tab": "\x1b[Z",
    "escape": "\x1b",
    "backspace": "\x7f",
    "space": " ",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "pageup": "\x1b[5~",
    "pagedown": "\x1b[6~",
    "f1": "\x1bOP",
    "f2": "\x1bOQ",
    "f3": "\x1bOR",
    "f4": "\x1bOS",
    "f5": "\x1b[15~",
    "f6": "\x1b[17~",
    "f7": "\x1b[18~",
    **{f"ctrl+{letter}": chr(ord(letter) - 96) for letter in "abcdefghijklmnopqrstuvwxyz"},
}


class _Screen(pyte.Screen):
    def report_device_status(self, *args, **kwargs):
        """pyte fails on the private forms of this query, and no answer is needed."""


class Terminal:
    """`with Terminal([*GREENROOM, "--model", ...], cwd=project) as terminal: terminal.wait_for("Ask")`"""

    def __init__(self, command, *, cwd=None, env=None, size=(120, 40)):
        environment = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})}
        for name in ("COLUMNS", "LINES", "TMUX"):
            environment.pop(name, None)
        self.screen = _Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.raw = bytearray()
        """Every byte that the program has written."""
        self._drawn = 0
        program, *arguments = map(str, command)
        self.child = pexpect.spawn(
            program, arguments, cwd=cwd, env=environment, dimensions=size[::-1], echo=False
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.child.close(force=True)

    def read(self, timeout=0.05):
        """Take what has arrived, without drawing it. False if nothing came."""
        try:
            self.raw += self.child.read_nonblocking(1 << 16, timeout)
        except pexpect.TIMEOUT:
            return False
        except pexpect.EOF:
            time.sleep(timeout)
            return False
        return True

    @property
    def text(self):
        self._stream.feed(bytes(self.raw[self._drawn :]))
        self._drawn = len(self.raw)
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows)

    def type(self, text):
        self.child.send(text.encode())

    def press(self, *keys):
        for key in keys:
            self.type(KEYS.get(key, key))
            if key == "escape":
                self.pause(0.3)  # A key straight after Esc would be read as Alt with that key.

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(min(left, 0.05))

    def wait_until(self, condition, what, timeout=60):
        end = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < end, f"Waited in vain for {what}. The screen:\n{self.text}"
            assert self.read() or self.child.isalive() or condition(), f"Ended before {what}:\n{self.text}"

    def wait_for(self, *texts, timeout=60):
        self.wait_until(lambda: all(text in self.text for text in texts), repr(texts), timeout)

    def wait_gone(self, text, timeout=60):
        self.wait_until(lambda: text not in self.text, f"{text!r} to go", timeout)

    def wait_exit(self, timeout=60):
        self.wait_until(lambda: not self.child.isalive(), "the end", timeout)
        while self.read(0):
            pass
        return self.child.exitstatus
