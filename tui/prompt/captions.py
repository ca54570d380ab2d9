"""The words in and around the prompt, which say what the session is doing and what a message would do."""

from rich.text import Text

from greenroom.core.approval import ApprovalRequest
from greenroom.core.question import Question
from greenroom.core.text.strings import counted
from greenroom.tui.keys import Keymap, hints
from greenroom.tui.status_bar import ShownStatus
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.rows import brief

SPINS_A_SECOND = 8
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def what_waits(status: ShownStatus) -> str:
    """The name of what has a dialog that the user can open, or nothing."""
    if isinstance(status.pending, ApprovalRequest):
        return "Approval"
    if Question.of(status.pending):
        return "Question"
    if status.plan:
        return "Plan"
    return ""


def prompt_title(status: ShownStatus, now: float, theme: Theme, keys: Keymap) -> Text:
    """What the prompt's top border shows."""
    title = Text()
    if status.activity:
        title.append(f"{_SPINNER[int(now * SPINS_A_SECOND) % len(_SPINNER)]} ", theme.style("secondary"))
        title.append(status.activity, theme.style("foreground"))
        details = f" · {max(0, now - status.since):.0f} s"
        if status.queued:
            details += f" · {counted(status.queued, 'message')} queued"
        title.append(f"{details}  ", theme.style("muted"))
        if not status.recorded:
            title += hints(theme, (keys.label("stop"), "stops"))
        title.rstrip()
    elif waiting := what_waits(status):
        title.append(f"◆ {waiting} waiting  ", theme.style("warning", bold=True))
        title += hints(theme, (keys.label("review"), "opens it"))
    elif status.pending:
        title.append(f"◆ Waiting for {brief(status.pending.tool)}", theme.style("warning"))
    return title


def prompt_placeholder(status: ShownStatus, hint: str) -> str:
    """What the empty prompt shows. `hint` is the source's, for when nothing more needs saying."""
    if status.recorded:
        return hint
    if status.activity:
        return "Type to steer: the model reads it at its next turn"
    if isinstance(status.pending, ApprovalRequest):
        return "A new message drops the waiting script and its edits"
    if Question.of(status.pending):
        return "A new message drops the question, with its script and edits"
    if status.cut_short and not status.pending:
        return "Say what to do instead, or /continue"
    return hint
