"""Commands and their output, one block a command."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from greenroom.core import events as e
from greenroom.core.text.strings import counted
from greenroom.tui.panes.outcomes import IN_BACKGROUND, command_outcome, exit_outcome
from greenroom.tui.panes.terminal import Line, Terminal, styled
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.lines import wrap_points, wrapped_row
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import (
    BLANK,
    Joint,
    Memo,
    Painter,
    Row,
    brief,
    drawn,
    paragraph,
    seconds,
    spread,
)

SCROLLBACK = 10_000
"""Rows."""
_BACKLOG = 256_000
"""Characters that may wait to be drawn. Of more, the oldest would scroll away unseen."""
_PIECE = 8192
"""Output is taken in this many characters at a time, since Python keeps the memory of its largest moment."""


class _Head(NamedTuple):
    command: str
    outcome: str = "running"
    color: str = "secondary"
    duration: float = 0.0
    error: str = ""
    job: int | None = None
    """The job that the command was, or that it left running."""
    job_end: tuple[str, str] | None = None

    @property
    def is_job(self) -> bool:
        return self.job is not None and self.outcome in ("running", IN_BACKGROUND)

    def ending(self, theme: Theme) -> Text:
        if self.is_job:
            words, color = self.job_end or ("running", "secondary")
            return Text.assemble((f"job {self.job} · {words}", theme.style(color)))
        after = [seconds(self.duration)] if self.duration else []
        if self.job is not None:
            after.append(f"job {self.job} {'ended' if self.job_end else 'running'}")
        rest = "".join(f" · {words}" for words in after)
        return Text.assemble((self.outcome, theme.style(self.color)), (rest, theme.style("muted")))


@dataclass
class _Output:
    """Only the painter touches this."""

    terminal: Terminal = field(default_factory=Terminal)
    rows: list[Row] = field(default_factory=list)
    width: int = 0
    """That of the rows, or 0 when they are out of date."""
    wrapped: dict[int, tuple[Line, list[Row]]] = field(default_factory=dict)

    def write(self, progress: e.CallProgress) -> None:
        if progress.skipped:
            self.terminal.interrupt(f"… {progress.skipped:,} bytes not shown …")
        for start in range(0, len(progress.text), _PIECE):
            self.terminal.write(progress.text[start : start + _PIECE])
            self.terminal.keep_last(SCROLLBACK + 1)
        self.width = 0

    def paint(self, width: int, room: int) -> list[Row]:
        if self.width == width and len(self.rows) <= room:
            return self.rows
        known, self.wrapped = self.wrapped, {}
        lines = self.terminal.lines
        rows: list[Row] = []
        kept = 0 if lines[-1] else 1
        for line in reversed(lines[: len(lines) - kept]):
            if len(rows) >= room:
                break
            kept += 1
            text = line if isinstance(line, str) else line.plain
            if (len(text) if text.isascii() else cell_len(text)) <= width:
                rows.append(Row(line))
            else:
                # The line is kept beside its rows, so that its id stays its own.
                key = hash((id(line), width))
                self.wrapped[key] = known.get(key) or (line, _wrap(line, width))
                rows += reversed(self.wrapped[key][1])
        self.terminal.keep_last(kept)
        self.rows, self.width = rows[:room][::-1], width
        return self.rows


@dataclass
class _Scrollback:
    """Only the painter changes this."""

    outputs: dict[str, _Output] = field(default_factory=dict)
    gone: int = 0
    """How many of the oldest commands have scrolled out of it, for good."""


class BashPane(Pane):
    TITLE = "Bash"
    EMPTY = "Commands and their output appear here."
    GROUP = "Bash"
    FOLLOWS = True
    HINTS = (
        *(("earlier_command", "earlier"), ("open", "fold"), ("search", "search")),
        *(("jobs", "jobs"), ("copy", "copy"), ("zoom", "zoom"), ("leave", "prompt")),
    )

    def __init__(self) -> None:
        super().__init__()
        self._folded: set[Hashable] = set()
        self._wanted: str | None = None
        self._titles = Memo(_head_rows)

    def clear(self) -> None:
        self.jobs: dict[int, str] = {}
        """The call that left each job that still runs."""
        self._heads: dict[str, _Head] = {}
        self._scrollback = _Scrollback()
        self._backlog: deque[e.CallProgress] = deque()
        self._backlog_size = 0
        self._dropped: dict[str, int] = {}
        self._last_tool = ""

    @property
    def used(self) -> bool:
        return bool(self._heads)

    def detail(self) -> str:
        jobs = [counted(len(self.jobs), "job") + " running"] if self.jobs else []
        if last := next(reversed(self._heads.values()), None):
            return " · ".join([brief(last.command, 32), *[last.outcome] * (not last.is_job), *jobs])
        return ""

    def take(self, entry: e.Entry) -> None:
        heads = self._heads
        match entry.event:
            case e.CallStarted(call_id, tool):
                self._last_tool = tool
                return
            case e.CallRunning(call_id, "bash", arguments):
                heads[call_id] = _Head(str(arguments.get("command", "")))
            case e.CallProgress(call_id) as progress:
                if call_id not in heads:
                    heads[call_id] = _Head(self._last_tool)
                self._queue(progress)
            case e.CallFinished(call_id, error=error, duration=duration) as call if call_id in heads:
                if heads[call_id].outcome == "running":
                    outcome, color = command_outcome(call)
                    why = error.message if error and outcome == "failed" else ""
                    heads[call_id] = heads[call_id]._replace(
                        outcome=outcome, color=color, duration=duration, error=why
                    )
            case e.JobStarted(job_id, call_id, command):
                self.jobs[job_id] = call_id
                heads[call_id] = heads.get(call_id, _Head(command))._replace(job=job_id)
            case e.JobEnded(job_id, call_id, code) if call_id in heads:
                self.jobs.pop(job_id, None)
                heads[call_id] = heads[call_id]._replace(job_end=exit_outcome(code, unknown="ended"))
            case e.ScriptFinished() | e.RunStopped("cancelled" | "failed") if heads:
                call_id, last = next(reversed(heads.items()))
                if last.outcome != "running" or last.is_job:
                    return
                heads[call_id] = _Head(last.command, "stopped", "muted")
            case _:
                return
        self.changed()

    def _queue(self, progress: e.CallProgress) -> None:
        self._backlog.append(progress)
        self._backlog_size += len(progress.text)
        while self._backlog_size - len(self._backlog[0].text) > _BACKLOG:
            old = self._backlog.popleft()
            self._backlog_size -= len(old.text)
            self._dropped[old.call_id] = self._dropped.get(old.call_id, 0) + len(old.text) + old.skipped

    def painter(self) -> Painter:
        kept, folded = self._scrollback, frozenset(self._folded)
        newest_first = dict(islice(reversed(self._heads.items()), len(self._heads) - kept.gone))
        backlog = [e.CallProgress(call_id, "", size) for call_id, size in self._dropped.items()]
        backlog += self._backlog
        self._backlog, self._backlog_size, self._dropped = deque(), 0, {}

        def paint(width: int, theme: Theme) -> list[Row]:
            outputs = kept.outputs
            for progress in backlog:
                if progress.call_id in newest_first:
                    outputs.setdefault(progress.call_id, _Output()).write(progress)
            blocks, room = [], SCROLLBACK
            parts = ((call_id, head, call_id in folded) for call_id, head in newest_first.items())
            titles = self._titles.each(parts, width, theme)
            for call_id, head in newest_first.items():
                if room <= 0:
                    outputs.pop(call_id, None)
                    kept.gone += 1
                    continue
                rows = list(next(titles))
                if output := outputs.get(call_id):
                    body = output.paint(width, room)
                    if output.terminal.trimmed and call_id not in folded:
                        rows.append(Row(Text("… earlier output is not kept …", theme.style("muted"))))
                    rows += [] if call_id in folded else body
                if head.error:
                    rows += paragraph(head.error, width, theme.style("error"))
                blocks.append([BLANK, *rows])
                room -= len(rows) + 1
            return [row for block in reversed(blocks) for row in block][1:]

        return paint

    def open(self, target: Hashable) -> None:
        self._folded ^= {target}
        self.following = False
        self.changed()

    def show_command(self, call_id: str) -> None:
        self._wanted = call_id
        self.changed()

    def painted(self) -> None:
        if self._wanted:
            self._jump(next((at for at, row in enumerate(self.rows) if row.target == self._wanted), 0))
            self._wanted = None

    def action_earlier_command(self) -> None:
        self._jump(max((at for at in self._starts() if at < self.cursor), default=0))

    def action_later_command(self) -> None:
        self._jump(min((at for at in self._starts() if at > self.cursor), default=len(self.rows)))

    def _starts(self) -> list[int]:
        rows = self.rows
        return [at for at, row in enumerate(rows) if row.target and not (at and rows[at - 1].target)]

    def _jump(self, index: int) -> None:
        self.scroll_to(y=index, animate=False, force=True)
        self.go_to(index)


def _head_rows(part: tuple[str, _Head, bool], width: int, theme: Theme) -> list[Row]:
    call_id, head, folded = part
    right = head.ending(theme)
    mark = Text("▸ " if folded else "$ ", theme.style("primary", bold=True))
    lines = paragraph(head.command[:1000].strip(), width - len(right) - 1, "bold", mark=mark)
    if len(lines) > 3:
        lines[2:] = [Row("  …")]
    return [
        Row(
            spread(drawn(line), Text() if index else right, width, theme.style(on="panel")),
            call_id,
        )
        for index, line in enumerate(lines)
    ]


def _wrap(line: Line, width: int) -> list[Row]:
    text = styled(line)
    text.rstrip()
    points = wrap_points(text.plain, width)
    return [Row(wrapped_row(text, points, row), joint=Joint() if row else None) for row in range(len(points))]
