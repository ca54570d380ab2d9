"""A short message in a corner of the screen."""

from typing import Any, Literal

from textual.app import App
from textual.notifications import SeverityLevel

from greenroom.tui.text.visible import visible

Level = Literal["info", "warning", "error"]

_SEVERITIES: dict[Level, SeverityLevel] = {"info": "information", "warning": "warning", "error": "error"}


def toast(app: App[Any], text: str, level: Level = "info") -> None:
    """Show plain text for as long as it takes to read."""
    seconds = min(20, 3 + len(text) / 20)
    app.notify(visible(text), severity=_SEVERITIES[level], timeout=seconds, markup=False)
