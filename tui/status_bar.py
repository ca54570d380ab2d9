"""What is going on and under which terms, and the bar that shows it."""

from dataclasses import dataclass

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from greenroom.core import events as e
from greenroom.core.approval import Pending
from greenroom.tui.keys import hints, keymap_of
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.rows import brief, spread

_WRITING = {"reasoning": "Thinking", "prose": "Writing", "script": "Writing the script"}
_MODE_COLORS = {"plan": "secondary", "ask": "primary", "edits": "accent", "auto": "warning"}


@dataclass(slots=True)
class Status:
    """The entries keep this up to date. A source may set any field through its feed."""

    recorded: bool
    """A recording shows the model, mode and sandbox of its log. A live source reports those in force."""
    banner: str = ""
    hint: str = ""
    """Replaces the prompt's placeholder."""
    name: str = ""
    mode: str = ""
    sandbox: str = ""
    model: str = ""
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

    def clear(self) -> None:
        self.tokens, self.window, self.cost, self.activity = 0, None, None, ""
        self.cut_short = False

    def take(self, entry: e.Entry) -> None:
        match entry.event:
            case e.RunStarted(_, model, labels):
                if self.recorded:
                    self.model, self.mode = model, labels.get("mode", "")
                    self.sandbox = labels.get("sandbox", "")
                self.activity, self.since = "Thinking", entry.at
            case e.UserMessage():
                self.queued = 0
            case e.FinalResult() | e.RunStopped() as end:
                self.activity, self.cut_short = "", isinstance(end, e.RunStopped) and end.status != "waiting"
            case e.ReplyFinished(usage=usage, window=window):
                self.tokens, self.window = usage.input_tokens + usage.output_tokens, window
                self._spend(usage)
            case e.Compacted(usage=usage):
                self.tokens = 0
                self._spend(usage)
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
    DEFAULT_CSS = "StatusBar { height: 1; padding: 0 1; }"

    def __init__(self, status: Status) -> None:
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
        status, theme, width = self._status, theme_of(self.app), self.size.width
        muted, keys = theme.style("muted"), keymap_of(self.app)
        chips = Text()
        for words, color in ((status.banner, "accent"), (status.mode, _MODE_COLORS.get(status.mode))):
            if words:
                chips += Text.assemble(
                    (f" {brief(words)} ", theme.style(color, bold=True, reverse=True)), " "
                )
        loose = status.sandbox != "sandboxed"
        sandbox = Text(brief(status.sandbox), theme.style("warning") if loose else muted)
        share = status.tokens / status.window if status.window else 0
        context = f"{share:.0%} of context" if share else f"{status.tokens:,} tokens" if status.tokens else ""
        cost = "" if status.cost is None else f"${status.cost:.{3 if status.cost < 0.1 else 2}f}"
        until = Text(f"until {brief(status.until, 24)}" if status.until else "", muted)
        used = [Text(context, theme.style("warning") if share >= 0.8 else muted), Text(cost, muted)]
        right = [(keys.label("palette"), "commands"), (keys.label("keys"), "keys")]
        # What gives way first on a narrow screen: the hints, and then the provider's name.
        short = status.model.rpartition("/")[2]
        for model, count in ((status.model, 2), (status.model, 1), (short, 1), (brief(short, 16), 0)):
            parts = [sandbox, Text(brief(model)), *used, until]
            left = chips + Text.assemble((" · ", muted)).join(part for part in parts if part)
            foot = hints(theme, *right[len(right) - count :])
            if left.cell_len + foot.cell_len + 2 <= width:
                break
        return spread(left, foot, width)
