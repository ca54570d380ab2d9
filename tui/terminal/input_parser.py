"""Parses the terminal's input into Textual's key, paste and mouse events."""

import re
import time
from collections.abc import Iterator

from textual import constants, events
from textual.message import Message

from greenroom.tui.terminal.kitty_keys import kitty_keys
from greenroom.tui.textual_private import XTermParser

_ESCAPE = "\x1b"
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_ALT_ENTER = "\x1b\r"
_SEQUENCE = re.compile(
    r"""\x1b(?:
        \[ (?P<parameters>[0-9:;]*+) (?P<final>[u~ABCDEFHPQS])
        | \r
        | (?=\x1b)
        | (?P<unfinished> (?:\[[0-9:;]*+)? \Z )
    )""",
    re.VERBOSE,
)


class InputParser:
    """A parser of pastes and key sequences, which leaves the rest, such as the mouse, to Textual's parser.

    Textual's gives up on a sequence after 32 characters, and types it out. It does the same with what follows
    an escape code inside a paste, so that a line end there would be Enter.
    """

    def __init__(self, debug: bool = False) -> None:
        self._fallback = XTermParser(debug)
        self._pending = ""
        """The start of a sequence, or what may be the start of a paste's end."""
        self._pending_since = 0.0
        self._paste: list[str] | None = None

    def feed(self, data: str) -> Iterator[Message]:
        """Empty data ends the input."""
        if not data:
            yield from self._fallback.feed("")
        data = self._pending + data
        self._pending = ""
        self._pending_since = time.monotonic()
        while data:
            if self._paste is not None:
                text, ended, data = data.partition(_PASTE_END)
                yield from self._add_to_paste(self._paste, text, bool(ended))
                continue
            found = _SEQUENCE.search(data)
            if found is None:
                yield from self._fallback.feed(data)
                return
            if found.start() > 0:
                yield from self._fallback.feed(data[: found.start()])
            yield from self._read_sequence(found)
            data = data[found.end() :]

    def tick(self) -> Iterator[Message]:
        """Called between reads. An escape that nothing follows is the Esc key."""
        if (
            self._pending
            and self._paste is None
            and time.monotonic() - self._pending_since >= constants.ESCAPE_DELAY
        ):
            pending = self._pending
            self._pending = ""
            if pending == _ESCAPE:
                yield events.Key("escape", _ESCAPE)
            else:
                yield from self._fallback.feed(pending)
        yield from self._fallback.tick()

    def _read_sequence(self, found: re.Match[str]) -> Iterator[Message]:
        sequence = found[0]
        if found["unfinished"] is not None:
            self._pending = sequence
        elif sequence == _PASTE_START:
            self._paste = []
        elif sequence == _ALT_ENTER:
            yield events.Key("alt+enter", None)
        elif sequence == _ESCAPE:
            yield events.Key("escape", _ESCAPE)
        else:
            yield from kitty_keys(found["parameters"], found["final"])

    def _add_to_paste(self, parts: list[str], text: str, ended: bool) -> Iterator[Message]:
        if not ended:
            # The marker that ends the paste may be split between two reads.
            self._pending = text[-len(_PASTE_END) :]
            text = text[: -len(_PASTE_END)]
        parts.append(text)
        if ended:
            self._paste = None
            yield events.Paste("".join(parts).replace("\0", ""))
