"""The Bash pane: the commands of a session, each with its output."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from greenroom.core import events as e
from greenroom.core.text.strings import counted
from greenroom.tui.panes.command_output import NOT_KEPT, CommandOutputRows
from greenroom.tui.panes.outcomes import IN_BACKGROUND, command_outcome, exit_outcome
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import (
    BLANK,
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
"""How many rows the pane keeps."""
_MAX_BACKLOG = 256_000
"""Characters that may wait to be drawn. Of more, the oldest would scroll away unseen."""


class _Command(NamedTuple):
    """What the heading of a command shows."""

    text: str
    outcome: str = "running"
    color: str = "secondary"
    duration: float = 0.0
    error: str = ""
    job: int | None = None
    """The job that the command was, or that it left running."""
    job_end: tuple[str, str] | None = None
    ports: e.Notice | None = None
    """The latest news of the job's ports, while it has any."""

    @property
    def is_job(self) -> bool:
        return self.job is not None and self.outcome in ("running", IN_BACKGROUND)

    def status(self, theme: Theme) -> Text:
        """The right end of the heading."""
        if self.is_job:
            words, color = self.job_end or ("running", "secondary")
            return Text.assemble((f"job {self.job} · {words}", theme.style(color)))
        details = ""
        if self.duration:
            details += f" · {seconds(self.duration)}"
        if self.job is not None:
            details += f" · job {self.job} {'ended' if self.job_end else 'running'}"
        return Text.assemble((self.outcome, theme.style(self.color)), (details, theme.style("muted")))

    def finished(self, call: e.CallFinished) -> "_Command":
        outcome, color = command_outcome(call)
        error = ""
        if call.error and outcome == "failed":
            error = call.error.message
        return self._replace(outcome=outcome, color=color, duration=call.duration, error=error)


@dataclass
class _Scrollback:
    """The output that the pane keeps, by call id. Only the painter thread changes it."""

    outputs: dict[str, CommandOutputRows] = field(default_factory=dict)
    scrolled_out: int = 0
    """How many of the oldest commands have scrolled out of it, for good."""


class BashPane(Pane):
    """The pane that shows each command under a heading with its outcome, and follows new output."""

    TITLE = "Bash"
    EMPTY = "Commands' output appears here."
    GROUP = "Bash"
    FOLLOWS = True
    HINTS = (
        ("earlier_command", "earlier"),
        ("open", "fold"),
        ("search", "search"),
        ("jobs", "jobs"),
        ("copy", "copy"),
        ("zoom", "zoom"),
        ("leave", "prompt"),
    )

    def __init__(self) -> None:
        super().__init__()
        self._folded: set[Hashable] = set()
        self._jump_to: str | None = None
        self._headings = Memo(_heading_rows)

    def clear(self) -> None:
        self.jobs: dict[int, str] = {}
        """The call that left each job that still runs."""
        self._commands: dict[str, _Command] = {}
        self._scrollback = _Scrollback()
        self._backlog: deque[e.CallProgress] = deque()
        self._backlog_size = 0
        self._dropped: dict[str, int] = {}
        self._last_tool = ""

    def detail(self) -> str:
        if not self._commands:
            return ""
        last = next(reversed(self._commands.values()))
        command = brief(last.text, 32)
        ports = self._port_labels()
        parts = [*ports, command]
        if not last.is_job:
            parts.append(last.outcome)
        if self.jobs and not ports:
            parts.append(f"{counted(len(self.jobs), 'job')} running")
        if len(parts) > 1 and len(" · ".join([self.TITLE, *parts])) > self.outer_size.width - 6:
            parts = ports or parts[1:]  # The command has its heading below.
        return " · ".join(parts)

    def _port_labels(self) -> list[str]:
        """They lead the title, where they stay in sight as the output scrolls."""
        labels = []
        for call_id in self.jobs.values():
            notice = self._commands[call_id].ports
            if notice and notice.ports:
                labels += [f"localhost:{port}" for port in notice.ports.open]
                labels += [f"port {port} not open" for port in notice.ports.blocked]
        return labels

    def take(self, entry: e.Entry) -> None:
        commands = self._commands
        match entry.event:
            case e.CallStarted(call_id, tool):
                self._last_tool = tool
                return
            case e.CallRunning(call_id, "bash", arguments):
                commands[call_id] = _Command(str(arguments.get("command", "")))
            case e.CallProgress(call_id) as progress:
                if call_id not in commands:
                    commands[call_id] = _Command(self._last_tool)
                self._add_to_backlog(progress)
            case e.CallFinished(call_id) as call if call_id in commands:
                if commands[call_id].outcome == "running":
                    commands[call_id] = commands[call_id].finished(call)
            case e.JobStarted(job_id, call_id, command):
                self.jobs[job_id] = call_id
                commands[call_id] = commands.get(call_id, _Command(command))._replace(job=job_id)
            case e.JobEnded(job_id, call_id, code) if call_id in commands:
                self.jobs.pop(job_id, None)
                job_end = exit_outcome(code, unknown="ended")
                commands[call_id] = commands[call_id]._replace(job_end=job_end, ports=None)
            case e.Notice(ports=e.JobPorts(call_id) as ports) as notice if call_id in commands:
                has_ports = ports.open or ports.blocked
                commands[call_id] = commands[call_id]._replace(ports=notice if has_ports else None)
            case e.ScriptFinished() | e.RunStopped("cancelled" | "failed") if commands:
                # The user's own commands go on after a script has ended.
                call_id = next((each for each in reversed(commands) if not e.by_user(each)), "")
                last = commands.get(call_id)
                if last is None or last.outcome != "running" or last.is_job:
                    return
                commands[call_id] = _Command(last.text, "stopped", "muted")
            case _:
                return
        self.changed()

    def _add_to_backlog(self, progress: e.CallProgress) -> None:
        self._backlog.append(progress)
        self._backlog_size += len(progress.text)
        while self._backlog_size - len(self._backlog[0].text) > _MAX_BACKLOG:
            old = self._backlog.popleft()
            self._backlog_size -= len(old.text)
            self._dropped[old.call_id] = self._dropped.get(old.call_id, 0) + len(old.text) + old.skipped

    def painter(self) -> Painter:
        scrollback = self._scrollback
        folded = frozenset(self._folded)
        newest_first = dict(
            islice(reversed(self._commands.items()), len(self._commands) - scrollback.scrolled_out)
        )
        backlog = self._take_backlog()

        def paint(width: int, theme: Theme) -> list[Row]:
            outputs = scrollback.outputs
            for progress in backlog:
                if progress.call_id in newest_first:
                    outputs.setdefault(progress.call_id, CommandOutputRows(SCROLLBACK)).write(progress)
            parts = ((call_id, command, call_id in folded) for call_id, command in newest_first.items())
            headings = self._headings.each(parts, width, theme)
            blocks = []
            room = SCROLLBACK
            for call_id, command in newest_first.items():
                if room <= 0:
                    outputs.pop(call_id, None)
                    scrollback.scrolled_out += 1
                    continue
                rows = list(next(headings))
                if call_id in outputs:
                    # A folded command's rows are made too, since that is what trims its output.
                    body = _output_rows(outputs[call_id], width, room, theme)
                    if call_id not in folded:
                        rows += body
                if command.error:
                    rows += paragraph(command.error, width, theme.style("error"))
                if command.ports:
                    color = "warning" if command.ports.level == "warning" else "accent"
                    rows += paragraph(command.ports.text, width, theme.style(color))
                blocks.append([BLANK, *rows])
                room -= len(rows) + 1
            return [row for block in reversed(blocks) for row in block][1:]

        return paint

    def _take_backlog(self) -> list[e.CallProgress]:
        """The output that waits to be drawn, after a note for each command that had some dropped."""
        backlog = [e.CallProgress(call_id, "", size) for call_id, size in self._dropped.items()]
        backlog += self._backlog
        self._backlog.clear()
        self._backlog_size = 0
        self._dropped.clear()
        return backlog

    def open(self, target: Hashable) -> None:
        self._folded ^= {target}
        self.following = False
        self.changed()

    def output_of(self, call_id: str) -> str:
        """What is kept of a command's output, as plain text."""
        output = self._scrollback.outputs.get(call_id)
        return output.text() if output else ""

    def copied_part(self) -> str:
        """The output of the command that the cursor is in."""
        headings = (row.target for row in reversed(self.rows[: self.cursor + 1]) if row.target)
        return self.output_of(str(next(headings, "")))

    def show_command(self, call_id: str) -> None:
        self._jump_to = call_id
        self.changed()

    def painted(self) -> None:
        if self._jump_to:
            self._jump(next((index for index, row in enumerate(self.rows) if row.target == self._jump_to), 0))
            self._jump_to = None

    def action_earlier_command(self) -> None:
        self._jump(max((index for index in self._heading_starts() if index < self.cursor), default=0))

    def action_later_command(self) -> None:
        self._jump(
            min((index for index in self._heading_starts() if index > self.cursor), default=len(self.rows))
        )

    def _heading_starts(self) -> list[int]:
        """The index of the first row of each heading."""
        rows = self.rows
        return [
            index
            for index, row in enumerate(rows)
            if row.target and (index == 0 or not rows[index - 1].target)
        ]

    def _jump(self, index: int) -> None:
        self.scroll_to(y=index, animate=False, force=True)
        self.go_to(index)


def _heading_rows(part: tuple[str, _Command, bool], width: int, theme: Theme) -> list[Row]:
    call_id, command, folded = part
    right = command.status(theme)
    mark = Text("▸ " if folded else "$ ", theme.style("primary", bold=True))
    lines = paragraph(command.text[:1000].strip(), width - len(right) - 1, "bold", mark=mark)
    if len(lines) > 3:
        lines[2:] = [Row("  …")]
    rows = []
    for line in lines:
        rows.append(Row(spread(drawn(line), right, width, theme.style(on="panel")), call_id))
        right = Text()  # Only the first row has the status.
    return rows


def _output_rows(output: CommandOutputRows, width: int, max_rows: int, theme: Theme) -> list[Row]:
    rows = output.rows(width, max_rows)
    if output.terminal.trimmed:
        return [Row(Text(NOT_KEPT, theme.style("muted"))), *rows]
    return rows
