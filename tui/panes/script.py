"""The script of a turn: filling as it is written, then marked with the line that runs."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial

from rich.text import Text

from greenroom.core import events as e
from greenroom.tui.messages import CallsRequested
from greenroom.tui.panes.outcomes import LIVE, STATES, cause, script_state
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import Joint, Memo, Painter, Row, drawn, paragraph, plain, spread, wrapped


@dataclass
class Script:
    seq: int
    """That of the turn's first entry."""
    turn: int
    code: str = ""
    state: str = "writing"
    line: int | None = None
    """The line that runs, waits or failed."""
    error: str = ""
    calls: Counter[int] = field(default_factory=Counter)
    failures: Counter[int] = field(default_factory=Counter)
    end: int | None = None
    """The seq of its last entry."""

    @property
    def live(self) -> bool:
        return self.state in LIVE


class ScriptPane(Pane):
    TITLE = "Script"
    EMPTY = "The model's script appears here as it is written."
    GROUP = "Script and observation"
    HINTS = (("earlier_turn", "earlier"), ("open", "calls"), ("variables", "variables"), ("zoom", "zoom"))

    def __init__(self) -> None:
        super().__init__()
        self.chosen: int | None = None
        """The seq of the turn that the user stepped back to. With None, the latest is shown."""
        self._code: Memo[tuple[str, int]] = Memo(_code_rows)
        self._tracked: tuple[object, ...] = ()

    def clear(self) -> None:
        self.scripts: list[Script] = []
        self.variables: dict[str, str] = {}
        self._turn = (0, 0)

    @property
    def script(self) -> Script | None:
        chosen = (script for script in reversed(self.scripts) if self.chosen in (None, script.seq))
        return next(chosen, self.scripts[-1] if self.scripts else None)

    def detail(self) -> str:
        if not (script := self.script):
            return ""
        place = "" if script is self.scripts[-1] else " (earlier)"
        return f"turn {script.turn}{place}" + ("" if script.state == "done" else f" · {script.state}")

    def take(self, entry: e.Entry) -> None:
        live = self.scripts[-1] if self.scripts and self.scripts[-1].live else None
        match entry.event:
            case e.TurnStarted(turn):
                self._turn = entry.seq, turn
            case e.ReplyChunk("script", text):
                self._current().code += text
            case e.ScriptStarted(code=code):
                script = self._current()
                script.code, script.state = code, "running"
            case _ if live is None:
                return
            case e.ModelRetry() | e.ModelTold(about="reply") | e.FinalResult() if live.state == "writing":
                self.scripts.pop()
            case e.CallStarted(line=int(line)):  # The user's own command has no line.
                live.line = line
                live.calls[line] += 1
            case e.CallFinished(error=e.Failure()) if live.state == "running":
                live.failures[live.line or 0] += 1
            case e.ApprovalRequested(request):
                live.state, live.line = "waiting", request.line
            case e.CallWaiting():
                live.state = "waiting"
            case e.ApprovalDecided():
                live.state = "running"
            case e.ScriptFinished() as end:
                live.state, live.end, live.error = script_state(end), entry.seq, end.error
                live.line = live.line if live.state == "stopped" else end.line
                self.variables = self.variables if live.state == "stopped" else end.variables
            case e.RunStopped("cancelled" | "failed"):
                live.state, live.end = "stopped", entry.seq
            case _:
                return
        self.changed()

    def _current(self) -> Script:
        if not self.scripts or self.scripts[-1].seq != self._turn[0]:
            self.scripts.append(Script(*self._turn))
        return self.scripts[-1]

    def painter(self) -> Painter:
        if not (script := self.script):
            return lambda width, theme: []
        return partial(
            self._rows, replace(script, calls=script.calls.copy(), failures=script.failures.copy())
        )

    def _rows(self, script: Script, width: int, theme: Theme) -> list[Row]:
        code = script.code.rstrip("\n")
        digits, muted = max(2, len(str(code.count("\n") + 1))), theme.style("muted")
        margin = max(4, len(f" ×{max(script.calls.values(), default=0)}"))
        sign, color = ("▶", "secondary") if script.state == "running" else STATES[script.state]
        code_rows = self._code.rows([(code, margin)], width - digits - 2, theme)
        rows: list[Row] = []
        for index, row in enumerate(code_rows):
            text, number = drawn(row), row.target
            assert isinstance(number, int)
            first = index == 0 or code_rows[index - 1].target != number
            marked = number == script.line
            label = f"{sign if marked else ' '}{number:>{digits}} " if first else " " * (digits + 2)
            left = Text.assemble((label, theme.style(color, bold=True) if marked else muted), text)
            tally = _tally(script, number, theme) if first else Text()
            fill = (
                theme.style(on="diff.removed_line" if script.state == "failed" else "panel") if marked else ""
            )
            joint = None if first else Joint(end_above=len(label) + len(plain(code_rows[index - 1])))
            rows.append(Row(spread(left, tally, width, fill), number, joint))
            last = index + 1 == len(code_rows) or code_rows[index + 1].target != number
            if marked and last and script.state == "failed":
                why = cause(script.error)
                rows += paragraph(why, width, theme.style("error"), mark=" " * (digits + 2), target=number)
        return rows

    def painted(self) -> None:
        """Keep the line of interest in sight, unless the user is reading this very script."""
        if not (script := self.script):
            return
        tracked = script.seq, script.state == "writing" and len(self.rows), script.line, self.size
        if tracked != self._tracked and not (self.has_focus and tracked[0] in self._tracked[:1]):
            marked = (index for index, row in enumerate(self.rows) if row.target == script.line)
            self.go_to(len(self.rows) if script.state == "writing" else next(marked, 0), margin=3)
        self._tracked = tracked

    def choose(self, seq: int | None) -> None:
        self.chosen = None if self.scripts and seq == self.scripts[-1].seq else seq
        self.changed()

    def neighbour(self, step: int) -> Script | None:
        index = next((at for at, script in enumerate(self.scripts) if script is self.script), 0) + step
        return self.scripts[index] if 0 <= index < len(self.scripts) else None

    def open(self, target: Hashable) -> None:
        script = self.script
        if script and isinstance(target, int) and target in script.calls:
            self.post_message(CallsRequested(target))
        else:
            self.post_message(CallsRequested(None))

    def copied(self) -> str:
        return self.script.code if self.script else ""


def _code_rows(part: tuple[str, int], width: int, theme: Theme) -> list[Row]:
    """A line's first row leaves a margin for its count of calls. The others hang below its indent."""
    rows, (code, margin) = [], part
    for number, line in enumerate(highlight(code, theme, language="python"), 1):
        first, *rest = wrapped(line, width - margin)
        rows.append(Row(first, number))
        if rest:
            indent = " " * min(len(line) - len(line.plain.lstrip()) + 2, max(0, width // 3))
            tail = line[len(line) - len(line.plain[len(first) :].lstrip()) :]
            rows += [Row(Text.assemble(indent, row), number) for row in wrapped(tail, width - len(indent))]
    return rows


def _tally(script: Script, number: int, theme: Theme) -> Text:
    calls, failures = script.calls[number], script.failures[number]
    if calls > 1:
        return Text(f"×{calls}", theme.style("error" if failures else "success"))
    if failures:
        return Text("✗", theme.style("error"))
    return Text("✓" if calls and number != script.line else "", theme.style("success"))
