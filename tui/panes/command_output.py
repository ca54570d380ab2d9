"""One command's output as rows for the Bash pane."""

from rich.cells import cell_len

from greenroom.core.events import CallProgress
from greenroom.tui.panes.terminal import COLUMNS, OutputLine, Terminal, styled
from greenroom.tui.widgets.lines import wrap_points, wrapped_row
from greenroom.tui.widgets.rows import Joint, Row

NOT_KEPT = "… earlier output is not kept …"
_CHUNK = 8192
"""Output is taken in this many characters at a time, since Python keeps the memory of its largest moment."""


class CommandOutputRows:
    """A command's terminal, with its wrapped rows cached. Only the pane's painter thread changes it."""

    def __init__(self, max_lines: int) -> None:
        self.terminal = Terminal()
        self._max_lines = max_lines
        self._rows: list[Row] = []
        self._rows_width: int | None = None
        """None while the rows are out of date."""
        self._wrapped: dict[tuple[int, int], tuple[OutputLine, list[Row]]] = {}
        """By a line's id and a width. The line is kept beside its rows, so that its id is not reused."""

    def write(self, progress: CallProgress) -> None:
        if progress.skipped:
            self.terminal.interrupt(f"… {progress.skipped:,} bytes not shown …")
        for start in range(0, len(progress.text), _CHUNK):
            self.terminal.write(progress.text[start : start + _CHUNK])
            self.terminal.keep_last(self._max_lines + 1)
        self._rows_width = None

    def text(self) -> str:
        """The output without its colours, and without the breaks that the terminal made in very long lines."""
        parts = []
        if self.terminal.trimmed:
            parts.append(f"{NOT_KEPT}\n")
        for line in self.terminal.lines.copy():
            text = line if isinstance(line, str) else line.plain
            parts.append(text if len(text) == COLUMNS else f"{text}\n")
        return "".join(parts).rstrip("\n")

    def rows(self, width: int, max_rows: int) -> list[Row]:
        """The last rows of the output. The lines before them are dropped for good."""
        if self._rows_width == width and len(self._rows) <= max_rows:
            return self._rows
        previous = self._wrapped
        self._wrapped = {}
        lines = self.terminal.lines
        lines_kept = 0
        if not lines[-1]:  # The empty line that the cursor waits on is kept, but not shown.
            lines = lines[:-1]
            lines_kept = 1
        last_first: list[Row] = []
        for line in reversed(lines):
            if len(last_first) >= max_rows:
                break
            lines_kept += 1
            if _width_of(line) <= width:
                last_first.append(Row(line))
            else:
                key = (id(line), width)
                self._wrapped[key] = previous.get(key) or (line, _wrap(line, width))
                last_first += reversed(self._wrapped[key][1])
        self.terminal.keep_last(lines_kept)
        self._rows = last_first[:max_rows][::-1]
        self._rows_width = width
        return self._rows


def _width_of(line: OutputLine) -> int:
    text = line if isinstance(line, str) else line.plain
    if text.isascii():
        return len(text)
    return cell_len(text)


def _wrap(line: OutputLine, width: int) -> list[Row]:
    text = styled(line)
    text.rstrip()
    points = wrap_points(text.plain, width)
    rows = [Row(wrapped_row(text, points, 0))]
    rows += [Row(wrapped_row(text, points, part), joint=Joint()) for part in range(1, len(points))]
    return rows
