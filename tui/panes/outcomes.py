"""How a script or a command ended, in the words that every pane uses."""

from greenroom.core.events import CallFinished, ScriptFinished


def script_state(end: ScriptFinished) -> str:
    return {"error": "failed", "cancelled": "stopped"}.get(end.status, "done")


def command_outcome(call: CallFinished) -> tuple[str, str]:
    """Words, and the name of their colour."""
    if call.error and call.error.message.startswith("Outcome unknown"):
        return "outcome unknown", "warning"
    if call.error:
        return ("stopped", "muted") if call.error.message.startswith("Stopped") else ("failed", "error")
    result = call.result if isinstance(call.result, dict) else {"exit_code": 0}
    if result.get("timed_out"):
        return "timed out", "error"
    return exit_outcome(result.get("exit_code"), unknown="in background")


def exit_outcome(code: int | None, unknown: str) -> tuple[str, str]:
    if code is None:
        return unknown, "muted"
    return f"exit {code}", "error" if code else "success"
