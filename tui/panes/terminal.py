"""A command's output as a terminal would leave it: colours kept, progress bars redrawn, the rest dropped."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import Any, NamedTuple

from rich.ansi import AnsiDecoder
from rich.style import Style
from rich.text import Text

from greenroom.tui.text.visible import visible

COLUMNS = 2000
"""A longer line goes on in the next, so that output with no line ends can be trimmed like any other."""

_CONTROL = re.compile(
    r"""(  \x1b \[ [0-?]* [ -/]* [@-~]                 # a control sequence
         | \x1b [\]P_^X] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )   # a string, such as a title
         | \x1b [ -/]* [0-~]
         | [\r\n\b\t\x07] )""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]?|[\]P_^X][^\x07\x1b\n]{0,2048}\x1b?|[ -/])?\Z")
_NOT_PLAIN = re.compile(r"[^ -~\n]")
_PLAIN = Style.null()


class Styled(NamedTuple):
    plain: str
    runs: tuple[Any, ...]
    """Styles, each followed by the column at which it ends. Flat, since thousands of lines are kept."""

    def copy(self) -> Text:
        """As a `Text`, which is much larger, and so is made only for a line in sight."""
        text, at = Text(self.plain), 0
        for style, end in zip(self.runs[::2], self.runs[1::2], strict=True):
            text.stylize(style, at, end)
            at = end
        return text


Line = str | Styled


def styled(line: Line) -> Text:
    return Text(line) if isinstance(line, str) else line.copy()


class Terminal:
    def __init__(self) -> None:
        self.lines: list[Line] = [""]
        self.trimmed = False
        self._row = self._column = 0
        self._style = _PLAIN
        self._held = ""

    def write(self, text: str) -> None:
        text, self._held = self._held + text, ""
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - 2100)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        if self._append_plain(text):
            return
        for index, part in enumerate(_CONTROL.split(text)):
            if index % 2:
                self._control(part)
            elif part:
                self._print(visible(part))

    def interrupt(self, note: str) -> None:
        """Mark a gap in the output, after which the state before it means nothing."""
        self._held, self._style = "", _PLAIN
        if not self.lines[-1]:
            self.lines.pop()
        self.lines += [Styled(note, (Style(dim=True, italic=True), len(note))), ""]
        self._row, self._column = len(self.lines) - 1, 0

    def keep_last(self, count: int) -> None:
        extra = len(self.lines) - max(count, 1)
        if extra > 0:
            del self.lines[:extra]
            self._row = max(0, self._row - extra)
            self.trimmed = True

    def _append_plain(self, text: str) -> bool:
        """The quick way through a flood."""
        last = self.lines[-1]
        at_end = self._row == len(self.lines) - 1 and isinstance(last, str) and self._column == len(last)
        if not at_end or self._style or _NOT_PLAIN.search(text):
            return False
        lines = f"{last}{text}".split("\n")
        if max(map(len, lines)) > COLUMNS:
            return False
        self.lines[-1:] = lines
        self._row, self._column = len(self.lines) - 1, len(lines[-1])
        return True

    def _print(self, text: str) -> None:
        at = 0
        while at < len(text):
            if self._column >= COLUMNS:
                self._control("\n")
            piece = text[at : at + COLUMNS - self._column]
            self._replace(self._column, self._column + len(piece), piece, self._style)
            self._column += len(piece)
            at += len(piece)

    def _replace(self, start: int, end: int, text: str, style: Style) -> None:
        line = self.lines[self._row]
        if isinstance(line, str) and not style:
            self.lines[self._row] = line[:start].ljust(start) + text + line[end:]
            return
        old, runs = (line, (_PLAIN, len(line)) if line else ()) if isinstance(line, str) else line
        new = old[:start].ljust(start) + text + old[end:]
        if start >= len(old):
            before, after = runs + (_PLAIN, start) * (start > len(old)), ()
        else:
            first, last = bisect_left(runs[1::2], start), bisect_right(runs[1::2], end)
            before, after = (*runs[: 2 * first + 1], start) if start else (), runs[2 * last :]
        if text:
            before = (*(before[:-2] if before and before[-2] == style else before), style, start + len(text))
        self.lines[self._row] = Styled(new, before + after) if new else ""

    def _control(self, code: str) -> None:
        if code == "\n":
            self._row, self._column = self._row + 1, 0
            if self._row == len(self.lines):
                self.lines.append("")
        elif code == "\r":
            self._column = 0
        elif code == "\b":
            self._column = max(0, self._column - 1)
        elif code == "\t":
            self._column += 8 - self._column % 8
        elif code.startswith("\x1b["):
            if code.endswith("m"):
                self._style = _restyle(self._style, code)
            elif re.fullmatch(r"\d{0,5}", code[2:-1]):
                self._move(code[-1], int(code[2:-1] or 0))

    def _move(self, action: str, number: int) -> None:
        steps = max(number, 1)
        if action in "AF":
            self._row = max(0, self._row - steps)
        elif action in "BE":
            self._row = min(len(self.lines) - 1, self._row + steps)
        elif action in "CDG":
            column = {"C": self._column + steps, "D": self._column - steps, "G": steps - 1}[action]
            self._column = min(max(0, column), COLUMNS)
        elif action == "K" and number == 1:
            self._replace(0, self._column, " " * self._column, _PLAIN)
        elif action == "K":
            self._replace(0 if number else self._column, COLUMNS, "", _PLAIN)
        elif action == "J" and number == 0:
            self._replace(self._column, COLUMNS, "", _PLAIN)
            del self.lines[self._row + 1 :]
        if action in "EF":
            self._column = 0


@lru_cache(maxsize=1024)
def _restyle(style: Style, code: str) -> Style:
    decoder = AnsiDecoder()
    decoder.style = style
    decoder.decode_line(code)
    return decoder.style
