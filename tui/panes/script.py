"""The script pane: a turn's script as it is written, and then with the line that runs marked."""

import ast
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.geometry import Size

from greenroom.core import events as e
from greenroom.tui.messages import CallsRequested
from greenroom.tui.panes.outcomes import LIVE, STATES, cause, script_state
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import (
    Memo,
    Painter,
    Row,
    code_rows,
    drawn,
    paragraph,
    plain,
    prefixed,
    spread,
)

_LONGEST_REPEATED = 40
"""An answer up to this long is left in the script that gave it."""


@dataclass
class Script:
    """One turn's script, and how far it has run."""

    seq: int
    """The seq of the turn's first entry."""
    turn: int
    code: str = ""
    state: str = "writing"
    line: int | None = None
    """The line that runs, waits or failed."""
    error: str = ""
    calls: Counter[int] = field(default_factory=Counter)
    """How many calls each line has made."""
    failures: Counter[int] = field(default_factory=Counter)
    end: int | None = None
    """The seq of its last entry."""
    answer: str = ""
    """The text with which it ended the run."""

    @property
    def live(self) -> bool:
        return self.state in LIVE


class _ScrollKey(NamedTuple):
    """What decides where the pane scrolls to. It scrolls only when this changes."""

    seq: int
    rows_written: int
    line: int | None
    size: Size


class ScriptPane(Pane):
    """Shows the latest script, or an earlier one that the user stepped back to."""

    TITLE = "Script"
    EMPTY = "The model's script appears here."
    GROUP = "Script and observation"
    HINTS = (("earlier_turn", "earlier"), ("open", "calls"), ("variables", "variables"), ("zoom", "zoom"))

    def __init__(self) -> None:
        super().__init__()
        self.chosen: int | None = None
        """The seq of the turn that the user stepped back to. With None, the latest is shown."""
        self._code: Memo[tuple[str, int]] = Memo(_code_rows)
        self._scrolled_for: _ScrollKey | None = None

    def clear(self) -> None:
        self.scripts: list[Script] = []
        self.variables: dict[str, str] = {}
        self._turn_seq = 0
        self._turn_number = 0

    @property
    def script(self) -> Script | None:
        """The script that is shown."""
        if not self.scripts:
            return None
        chosen = (script for script in reversed(self.scripts) if self.chosen in (None, script.seq))
        return next(chosen, self.scripts[-1])

    def detail(self) -> str:
        if not (script := self.script):
            return ""
        detail = f"turn {script.turn}"
        if script is not self.scripts[-1]:
            detail += " (earlier)"
        if script.state != "done":
            detail += f" · {script.state}"
        return detail

    def take(self, entry: e.Entry) -> None:
        live = self.scripts[-1] if self.scripts and self.scripts[-1].live else None
        match entry.event:
            case e.TurnStarted(turn):
                self._turn_seq = entry.seq
                self._turn_number = turn
            case e.ReplyChunk("script", text):
                self._current().code += text
            case e.ScriptStarted(code=code):
                script = self._current()
                script.code = code
                script.state = "running"
            case e.FinalResult(str(answer)) if live is None and self.scripts:
                if self.scripts[-1].seq == self._turn_seq:
                    self.scripts[-1].answer = answer
            case _ if live is None:
                return
            case e.ModelRetry() | e.ModelTold(about="reply") | e.FinalResult() if live.state == "writing":
                self.scripts.pop()
            case e.CallStarted(line=int(line)):  # The user's own command has no line.
                live.line = line
                live.calls[line] += 1
            case e.CallFinished(declined=True):
                live.calls -= Counter([live.line or 0])  # It was never made.
            case e.CallFinished(error=e.Failure()) if live.state == "running":
                live.failures[live.line or 0] += 1
            case e.ApprovalRequested(request):
                live.state = "waiting"
                live.line = request.line
            case e.CallWaiting():
                live.state = "waiting"
            case e.ApprovalDecided():
                live.state = "running"
            case e.CallFinished(call_id) if live.state == "waiting" and not e.by_user(call_id):
                live.state = "running"
            case e.ScriptFinished() as end:
                live.state = script_state(end)
                live.end = entry.seq
                live.error = end.error
                if live.state != "stopped":
                    live.line = end.line
                    self.variables = end.variables
            case e.RunStopped("cancelled" | "failed"):
                live.state = "stopped"
                live.end = entry.seq
            case _:
                return
        self.changed()

    def _current(self) -> Script:
        """The script of the present turn, which is added if it has none yet."""
        if not self.scripts or self.scripts[-1].seq != self._turn_seq:
            self.scripts.append(Script(self._turn_seq, self._turn_number))
        return self.scripts[-1]

    def painter(self) -> Painter:
        if not (script := self.script):
            return lambda width, theme: []
        snapshot = replace(script, calls=script.calls.copy(), failures=script.failures.copy())
        if self.has_focus:
            snapshot.answer = ""
        return partial(self._rows, snapshot)

    def watch_has_focus(self, focused: bool) -> None:
        super().watch_has_focus(focused)
        if self.script and self.script.answer:
            self.changed()

    def _rows(self, script: Script, width: int, theme: Theme) -> list[Row]:
        code, folded = _with_answer_folded(script.code.rstrip("\n"), script.answer)
        digits = max(2, len(str(code.count("\n") + 1)))
        gutter = " " * (digits + 2)
        margin = max(4, len(f" ×{max(script.calls.values(), default=0)}"))
        lines = self._code.rows([(code, margin)], width - len(gutter), theme)
        rows: list[Row] = []
        for number, group in groupby(lines, key=lambda row: row.target):
            assert isinstance(number, int)
            if number in folded:
                continue
            sign, style, fill = _line_marking(script, number, theme)
            label = Text(f"{sign}{number:>{digits}} ", style)
            count = _call_count(script, number, theme)
            for row in group:
                row = prefixed(row, label)
                rows.append(row._replace(text=spread(drawn(row), count, width, fill), end=len(plain(row))))
                label, count = Text(gutter, style), Text()
            if number == script.line and script.state == "failed":
                rows += paragraph(
                    cause(script.error), width, theme.style("error"), mark=gutter, target=number
                )
        return rows

    def painted(self) -> None:
        """Keep the line of interest in sight, unless the user is reading this very script."""
        if not (script := self.script):
            return
        writing = script.state == "writing"
        key = _ScrollKey(script.seq, len(self.rows) if writing else 0, script.line, self.size)
        previous = self._scrolled_for
        self._scrolled_for = key
        being_read = self.has_focus and previous is not None and previous.seq == script.seq
        if key == previous or being_read:
            return
        if writing:
            self.go_to(len(self.rows), margin=3)
        else:
            marked = (index for index, row in enumerate(self.rows) if row.target == script.line)
            self.go_to(next(marked, 0), margin=3)

    def choose(self, seq: int | None) -> None:
        """Show a turn's script. Choosing the latest makes the pane follow new ones again."""
        if self.scripts and seq == self.scripts[-1].seq:
            seq = None
        self.chosen = seq
        self.changed()

    def neighbour(self, step: int) -> Script | None:
        """The script that many places after the one that is shown, if there is one."""
        index = next((at for at, script in enumerate(self.scripts) if script is self.script), 0) + step
        if 0 <= index < len(self.scripts):
            return self.scripts[index]
        return None

    def open(self, target: Hashable) -> None:
        script = self.script
        if script and isinstance(target, int) and target in script.calls:
            self.post_message(CallsRequested(target))
        else:
            self.post_message(CallsRequested(None))

    def copied(self) -> str:
        return self.script.code if self.script else ""


def _with_answer_folded(code: str, answer: str) -> tuple[str, range]:
    """The code without the answer that it spells out, and the numbers of the lines that this leaves empty."""
    if len(answer) <= _LONGEST_REPEATED:
        return code, range(0)
    try:
        nodes = ast.walk(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError):
        return code, range(0)
    for node in nodes:
        if isinstance(node, ast.Constant) and str(node.value).strip() == answer.strip():
            last = node.end_lineno or node.lineno
            lines = code.encode().splitlines()  # The nodes count their columns in bytes.
            line = lines[node.lineno - 1][: node.col_offset] + '"…"'.encode()
            line += lines[last - 1][node.end_col_offset :]
            lines[node.lineno - 1 : last] = [line + b"\n" * (last - node.lineno)]
            return b"\n".join(lines).decode(), range(node.lineno + 1, last + 1)
    return code, range(0)


def _code_rows(part: tuple[str, int], width: int, theme: Theme) -> list[Row]:
    """The code, highlighted and wrapped.

    A line's first row leaves a margin for its count of calls. The others hang below its indent.
    """
    code, margin = part
    rows = []
    for number, line in enumerate(highlight(code, theme, language="python"), 1):
        rows += [row._replace(target=number) for row in code_rows(line, width, width - margin)]
    return rows


def _line_marking(script: Script, number: int, theme: Theme) -> tuple[str, Style, Style | str]:
    """The sign before a line's number, the style of both, and the line's background."""
    if number != script.line:
        return " ", theme.style("muted"), ""
    if script.state == "running":
        return "▶", theme.style("secondary", bold=True), theme.style(on="panel")
    sign, color = STATES[script.state]
    background = "diff.removed_line" if script.state == "failed" else "panel"
    return sign, theme.style(color, bold=True), theme.style(on=background)


def _call_count(script: Script, number: int, theme: Theme) -> Text:
    """What the margin says about a line's calls: their count, or how the only one ended."""
    calls = script.calls[number]
    failures = script.failures[number]
    if calls > 1:
        return Text(f"×{calls}", theme.style("error" if failures else "success"))
    if failures:
        return Text("✗", theme.style("error"))
    if calls and number != script.line:
        return Text("✓", theme.style("success"))
    return Text()
