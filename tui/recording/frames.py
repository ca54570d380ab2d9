"""Reads what an app has on its screen."""

from typing import Any

from rich.segment import Segment
from textual._compositor import LayoutUpdate
from textual.app import App


def screen_rows(app: App[Any]) -> list[list[Segment]]:
    """As `App.export_screenshot` does it. Textual has no public way to the segments themselves."""
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    assert isinstance(update, LayoutUpdate)
    return [[segment for strip in row for segment in strip] for row in update.strips]
