"""Reads what an app has on its screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.segment import Segment
from textual import screen
from textual._compositor import LayoutUpdate
from textual.app import App


@contextmanager
def unpaced() -> Iterator[None]:
    """Textual draws at most 60 frames a second, which without a terminal is only waiting."""
    usual, screen.UPDATE_PERIOD = screen.UPDATE_PERIOD, 0.002  # type: ignore[misc]
    try:
        yield
    finally:
        screen.UPDATE_PERIOD = usual  # type: ignore[misc]


def screen_rows(app: App[Any]) -> list[list[Segment]]:
    """As `App.export_screenshot` does it. Textual has no public way to the segments themselves."""
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    assert isinstance(update, LayoutUpdate)
    return [[segment for strip in row for segment in strip] for row in update.strips]
