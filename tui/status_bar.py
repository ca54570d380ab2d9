"""The session's state as the screen shows it, and the bar at the screen's foot."""

from dataclasses import dataclass

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from greenroom.core import events as e
from greenroom.core.approval import Pending
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.service.updates import ActivityKind, Plan, SessionActivity, SessionStatus
from greenroom.tui.keys import button, hints, keymap_of
from greenroom.tui.theming import Theme, theme_of
from greenroom.tui.widgets.rows import brief, spread

_ACTIVITIES: dict[ActivityKind, str] = {
    "run": "Thinking",
    "resume": "Carrying on",
    "command": "Running",
    "compact": "Compacting",
    "draft": "Drafting the message",
    "commit": "Committing",
    "stop": "Stopping",
}
_WRITING = {"reasoning": "Thinking", "prose": "Writing", "script": "Writing the script"}
_MODE_COLORS = {"plan": "secondary", "ask": "primary", "edits": "accent", "auto": "warning"}


@dataclass(slots=True)
class ShownStatus:
    """What the status bar and the prompt's border show, from the log's entries and the controller's status."""

    recorded: bool
    """A recording shows the model, mode and sandbox of its log. A live source reports those in force."""
    banner: str = ""
    name: str = ""
    branch: str = ""
    mode: str = ""
    sandbox: str = ""
    model: str = ""
    effort: Effort = "default"
    until: str = ""
    tokens: int = 0
    window: int | None = None
    cost: float | None = None
    activity: str = ""
    """Empty while nothing runs."""
    since: float = 0.0
    queued: int = 0
    """Messages that wait for the model's next turn."""
    cut_short: bool = False
    """Whether the last run was stopped, or failed."""
    pending: Pending | None = None
    """Set only by a source that can take the answer."""
    plan: Plan | None = None
    _reported_activity: SessionActivity | None = None

    def clear(self) -> None:
        """Forget what came from the entries."""
        self.tokens = 0
        self.window = None
        self.cost = None
        self.activity = ""
        self.cut_short = False

    def take_status(self, status: SessionStatus) -> None:
        self.name = status.name
        self.mode = status.mode
        self.model = status.model
        self.effort = status.effort
        self.sandbox = status.sandbox
        self.until = status.until
        self.cost = status.cost
        self.queued = status.queued
        self.pending = status.pending
        self.plan = status.plan
        if status.activity is None:
            self.activity = ""
        elif status.activity != self._reported_activity:  # Until it changes, the entries know more.
            self.activity = _ACTIVITIES[status.activity.kind]
            self.since = status.activity.since
        self._reported_activity = status.activity

    def take(self, entry: e.Entry) -> None:
        match entry.event:
            case e.RunStarted(_, model, labels):
                if self.recorded:
                    self.model = model
                    self.mode = labels.get("mode", "")
                    self.sandbox = labels.get("sandbox", "")
                self.activity = "Thinking"
                self.since = entry.at
            case e.FinalResult() | e.RunStopped("waiting"):
                self.activity = ""
                self.cut_short = False
            case e.RunStopped():
                self.activity = ""
                self.cut_short = True
            case e.ReplyFinished(usage=usage, window=window):
                self.tokens = usage.input_tokens + usage.output_tokens
                self.window = window
                self._spend(usage)
            case e.Compacted(usage=usage):
                self.tokens = 0
                self._spend(usage)
            case e.CallRunning(call_id) | e.CallFinished(call_id) if e.by_user(call_id):
                if self.activity == _ACTIVITIES["command"] and isinstance(entry.event, e.CallRunning):
                    self.activity = _activity(entry.event)  # Beside a run, the run's activity is shown.
            case event if self.activity:
                self.activity = _activity(event) or self.activity

    def _spend(self, usage: e.Usage) -> None:
        if usage.cost is not None:
            self.cost = (self.cost or 0) + usage.cost


def _activity(event: e.Event) -> str:
    match event:
        case e.TurnStarted():
            return "Thinking"
        case e.ReplyChunk(kind):
            return _WRITING[kind]
        case e.ModelRetry(attempt=attempt):
            return f"Waiting to try again (attempt {attempt})"
        case e.CallRunning(_, tool, arguments):
            return f"Running {brief(str(arguments.get('command', tool)), 40)}"
        case e.ScriptStarted() | e.CallFinished() | e.ApprovalDecided():
            return "Running the script"
    return ""


class StatusBar(Widget):
    """One line with the mode, branch, sandbox, model, effort, context and cost, and the keys for help."""

    DEFAULT_CSS = "StatusBar { height: 1; padding: 0 1; }"

    def __init__(self, status: ShownStatus) -> None:
        super().__init__()
        self._status = status
        self._drawn = Text()

    def draw(self) -> None:
        if self._text() != self._drawn:
            self.refresh()

    def render_line(self, y: int) -> Strip:
        self._drawn = self._text()
        return Strip(self._drawn.render(self.app.console)).apply_style(self.rich_style)

    def _text(self) -> Text:
        status = self._status
        theme = theme_of(self.app)
        keys = keymap_of(self.app)
        muted = theme.style("muted")
        mode = _chip(status.mode, _MODE_COLORS.get(status.mode), theme)
        mode.stylize(button(keys.label("mode")))
        chips = _chip(status.banner, "accent", theme) + mode
        sandbox = Text(
            brief(status.sandbox), muted if status.sandbox == "sandboxed" else theme.style("warning")
        )
        details = [_context_used(status, theme), Text(_dollars(status.cost), muted)]
        if status.until:
            details.append(Text(f"until {brief(status.until, 24)}", muted))
        palette_hint = (keys.label("palette"), "commands")
        keys_hint = (keys.label("keys"), "keys")
        effort = Text()
        if status.effort != "default":
            effort = Text.assemble((f" ({status.effort})", muted))
        short_model = status.model.rpartition("/")[2]
        # What gives way first on a narrow screen: the hints, the provider's name, and then long names' ends.
        for model, branch_length, key_hints in (
            (status.model, 40, [palette_hint, keys_hint]),
            (status.model, 40, [keys_hint]),
            (short_model, 24, [keys_hint]),
            (brief(short_model, 16), 12, []),
        ):
            branch = Text(brief(status.branch, branch_length), theme.style("secondary"))
            parts = [branch, sandbox, Text(brief(model)) + effort, *details]
            left = chips + Text.assemble((" · ", muted)).join(part for part in parts if part)
            right = hints(theme, *key_hints)
            if left.cell_len + right.cell_len + 2 <= self.size.width:
                break
        return spread(left, right, self.size.width)


def _chip(words: str, color: str | None, theme: Theme) -> Text:
    if not words:
        return Text()
    return Text.assemble((f" {brief(words)} ", theme.style(color, bold=True, reverse=True)), " ")


def _context_used(status: ShownStatus, theme: Theme) -> Text:
    if not status.tokens:
        return Text()
    if not status.window:
        return Text(f"{status.tokens:,} tokens", theme.style("muted"))
    share = status.tokens / status.window
    return Text(f"{share:.0%} of context", theme.style("warning" if share >= 0.8 else "muted"))


def _dollars(cost: float | None) -> str:
    if cost is None:
        return ""
    if cost < 0.1:
        return f"${cost:.3f}"
    return f"${cost:.2f}"
