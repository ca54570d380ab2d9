"""How a script or a command ended, in the words that every pane uses."""

from greenroom.core.events import CallFinished, ScriptFinished
from greenroom.tui.widgets.rows import brief

STATES = {
    "writing": ("●", "secondary"),
    "running": ("●", "secondary"),
    "waiting": ("◆", "warning"),
    "done": ("✓", "success"),
    "failed": ("✗", "error"),
    "declined": ("◇", "warning"),
    "stopped": ("■", "muted"),
}
"""The sign and the colour of each state of a script."""
LIVE = ("writing", "running", "waiting")
"""The states of a script that has not ended."""
IN_BACKGROUND = "in background"


def script_state(end: ScriptFinished) -> str:
    """The key in `STATES` of a script that has ended."""
    if end.declined:
        return "declined"
    return {"error": "failed", "cancelled": "stopped"}.get(end.status, "done")


def cause(traceback: str) -> str:
    """The last line of a traceback, which names the error."""
    return brief(traceback.strip().rpartition("\n")[2])


def command_outcome(call: CallFinished) -> tuple[str, str]:
    """How a command ended, in a few words, and the theme's key for their colour."""
    if call.cut_off == "unknown":
        return "outcome unknown", "warning"
    if call.error and call.cut_off:
        return "stopped", "muted"
    if call.error:
        return "failed", "error"
    result = call.result
    if not isinstance(result, dict):
        return exit_outcome(0, unknown=IN_BACKGROUND)
    if result.get("timed_out"):
        return "timed out", "error"
    return exit_outcome(result.get("exit_code"), unknown=IN_BACKGROUND)


def exit_outcome(code: int | None, unknown: str) -> tuple[str, str]:
    """As `command_outcome`, for an exit code. `unknown` is what to say if there is none."""
    if code is None:
        return unknown, "muted"
    if code == 0:
        return "exit 0", "success"
    return f"exit {code}", "error"
