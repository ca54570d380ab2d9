"""Turns what the terminal sends into events."""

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
    """Reads pastes and key sequences, and leaves the rest, such as the mouse, to Textual's parser.

    That one gives up on a sequence after 32 characters, and types it out. It does the same with what follows an
    escape code inside a paste, so that a line end there would be Enter.
    """

    def __init__(self, debug: bool = False) -> None:
        self._textual = XTermParser(debug)
        self._held = ""
        """The start of a sequence, or what may be the start of a paste's end."""
        self._held_at = 0.0
        self._paste: list[str] | None = None

    def feed(self, data: str) -> Iterator[Message]:
        """Empty data ends the input."""
        if not data:
            yield from self._textual.feed("")
        data, self._held, self._held_at = self._held + data, "", time.monotonic()
        while data:
            if self._paste is not None:
                text, ended, data = data.partition(_PASTE_END)
                yield from self._add_to_paste(self._paste, text, bool(ended))
                continue
            found = _SEQUENCE.search(data)
            if plain := data[: found.start() if found else None]:
                yield from self._textual.feed(plain)
            if not found:
                return
            yield from self._read(found)
            data = data[found.end() :]

    def tick(self) -> Iterator[Message]:
        """Called between reads. An escape that nothing follows is the Esc key."""
        if self._held and self._paste is None and time.monotonic() - self._held_at >= constants.ESCAPE_DELAY:
            held, self._held = self._held, ""
            if held == _ESCAPE:
                yield events.Key("escape", _ESCAPE)
            else:
                yield from self._textual.feed(held)
        yield from self._textual.tick()

    def _read(self, found: re.Match[str]) -> Iterator[Message]:
        sequence = found[0]
        if found["unfinished"] is not None:
            self._held = sequence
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
            text, self._held = text[: -len(_PASTE_END)], text[-len(_PASTE_END) :]
        parts.append(text)
        if ended:
            self._paste = None
            yield events.Paste("".join(parts).replace("\0", ""))
