"""A small terminal emulator for commands' output: it keeps colours, redraws progress bars, and drops the rest."""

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


class StyledLine(NamedTuple):
    """A line of output that has colours, in less memory than a `Text`."""

    plain: str
    runs: tuple[Any, ...]
    """Styles, each followed by the column at which it ends. Flat, since thousands of lines are kept."""

    def copy(self) -> Text:
        """As a `Text`, which is much larger, and so is made only for a line on screen."""
        text = Text(self.plain)
        offset = 0
        for style, end in zip(self.runs[::2], self.runs[1::2], strict=True):
            text.stylize(style, offset, end)
            offset = end
        return text


OutputLine = str | StyledLine


def styled(line: OutputLine) -> Text:
    if isinstance(line, str):
        return Text(line)
    return line.copy()


class Terminal:
    """The lines that a terminal would show after the output that was written to it."""

    def __init__(self) -> None:
        self.lines: list[OutputLine] = [""]
        self.trimmed = False
        """Whether lines have been dropped from the start."""
        self._row = self._column = 0
        self._style = _PLAIN
        self._unfinished_sequence = ""

    def write(self, text: str) -> None:
        text = self._unfinished_sequence + text
        self._unfinished_sequence = ""
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 2100))
        if unfinished:
            self._unfinished_sequence = unfinished[0]
            text = text[: unfinished.start()]
        if self._append_plain(text):
            return
        # Splitting leaves the control sequences at the odd indexes.
        for index, part in enumerate(_CONTROL.split(text)):
            if index % 2:
                self._control(part)
            elif part:
                self._print(visible(part))

    def interrupt(self, note: str) -> None:
        """Mark a gap in the output, after which the state before it means nothing."""
        self._unfinished_sequence = ""
        self._style = _PLAIN
        if not self.lines[-1]:
            self.lines.pop()
        self.lines += [StyledLine(note, (Style(dim=True, italic=True), len(note))), ""]
        self._row, self._column = len(self.lines) - 1, 0

    def keep_last(self, count: int) -> None:
        extra = len(self.lines) - max(count, 1)
        if extra > 0:
            del self.lines[:extra]
            self._row = max(0, self._row - extra)
            self.trimmed = True

    def _append_plain(self, text: str) -> bool:
        """A fast path for plain text at the end of the output. Returns whether it applied."""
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
        offset = 0
        while offset < len(text):
            if self._column >= COLUMNS:
                self._control("\n")
            piece = text[offset : offset + COLUMNS - self._column]
            self._overwrite(self._column, self._column + len(piece), piece, self._style)
            self._column += len(piece)
            offset += len(piece)

    def _overwrite(self, start: int, end: int, text: str, style: Style) -> None:
        """Overwrite the columns from `start` to `end` of the cursor's line."""
        line = self.lines[self._row]
        if isinstance(line, str):
            if not style:
                self.lines[self._row] = line[:start].ljust(start) + text + line[end:]
                return
            line = StyledLine(line, (_PLAIN, len(line)) if line else ())
        plain = line.plain[:start].ljust(start) + text + line.plain[end:]
        if not plain:
            self.lines[self._row] = ""
            return
        before, after = _runs_around(line, start, end)
        if text:
            if before and before[-2] == style:
                before = before[:-2]  # The new run takes in the one before it.
            before += (style, start + len(text))
        self.lines[self._row] = StyledLine(plain, before + after)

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
                self._move_or_erase(code[-1], int(code[2:-1] or 0))

    def _move_or_erase(self, action: str, number: int) -> None:
        """Carry out `ESC [ number action`: A to G move the cursor, K erases in the line, and J erases below."""
        steps = max(number, 1)
        if action in "AF":
            self._row = max(0, self._row - steps)
        elif action in "BE":
            self._row = min(len(self.lines) - 1, self._row + steps)
        elif action in "CDG":
            column = {"C": self._column + steps, "D": self._column - steps, "G": steps - 1}[action]
            self._column = min(max(0, column), COLUMNS)
        elif action == "K" and number == 0:
            self._overwrite(self._column, COLUMNS, "", _PLAIN)
        elif action == "K" and number == 1:
            self._overwrite(0, self._column, " " * self._column, _PLAIN)
        elif action == "K":
            self._overwrite(0, COLUMNS, "", _PLAIN)
        elif action == "J" and number == 0:
            self._overwrite(self._column, COLUMNS, "", _PLAIN)
            del self.lines[self._row + 1 :]
        if action in "EF":
            self._column = 0


def _runs_around(line: StyledLine, start: int, end: int) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The runs of style before column `start`, and those after column `end`."""
    if start > len(line.plain):
        return (*line.runs, _PLAIN, start), ()
    if start == len(line.plain):
        return line.runs, ()
    ends = line.runs[1::2]
    after = line.runs[2 * bisect_right(ends, end) :]
    if start == 0:
        return (), after
    cut_run = bisect_left(ends, start)
    return (*line.runs[: 2 * cut_run + 1], start), after


@lru_cache(maxsize=1024)
def _restyle(style: Style, code: str) -> Style:
    decoder = AnsiDecoder()
    decoder.style = style
    decoder.decode_line(code)
    return decoder.style
