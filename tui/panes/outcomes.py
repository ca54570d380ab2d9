"""How a script or a command ended, in the words that every pane uses."""

from greenroom.core.events import CallFinished, ScriptFinished
from greenroom.tui.widgets.rows import brief

STATES = {
    "writing": ("●", "secondary"),
    "running": ("●", "secondary"),
    "waiting": ("◆", "warning"),
    "done": ("✓", "success"),
    "failed": ("✗", "error"),
    "stopped": ("■", "muted"),
}
"""The sign and the colour of each state of a script."""
LIVE = ("writing", "running", "waiting")
IN_BACKGROUND = "in background"


def script_state(end: ScriptFinished) -> str:
    return {"error": "failed", "cancelled": "stopped"}.get(end.status, "done")


def cause(traceback: str) -> str:
    return brief(traceback.strip().rpartition("\n")[2])


def command_outcome(call: CallFinished) -> tuple[str, str]:
    """Words, and the name of their colour."""
    if call.cut_off == "unknown":
        return "outcome unknown", "warning"
    if call.error:
        return ("stopped", "muted") if call.cut_off else ("failed", "error")
    result = call.result if isinstance(call.result, dict) else {"exit_code": 0}
    if result.get("timed_out"):
        return "timed out", "error"
    return exit_outcome(result.get("exit_code"), unknown=IN_BACKGROUND)


def exit_outcome(code: int | None, unknown: str) -> tuple[str, str]:
    if code is None:
        return unknown, "muted"
    return f"exit {code}", "error" if code else "success"
