"""Every use that Greenroom makes of Textual's private API.

None of these has a public equivalent. tests/tui/test_textual_private.py names the one that an upgrade of
Textual has moved, and fails if another module of the package uses a private name.
"""

import codecs
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from rich.segment import Segment
from rich.text import Text
from textual import screen
from textual._compositor import LayoutUpdate
from textual._keyboard_protocol import FUNCTIONAL_KEYS
from textual._styles_cache import StylesCache
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers import linux_driver
from textual.geometry import Size
from textual.keys import _character_to_key as character_to_key
from textual.strip import Strip
from textual.widget import Widget

__all__ = [
    "FUNCTIONAL_KEYS",
    "PlainTracebackApp",
    "XTermParser",
    "bound_action",
    "character_to_key",
    "clear_arrangement_cache",
    "free_closed_widgets",
    "read_input_with",
    "screen_rows",
    "screen_strips",
    "set_virtual_size",
    "unpaced",
    "write_to_terminal",
]


class PlainTracebackApp(App[None]):
    """An app that reports a crash with Python's own traceback.

    Textual's report prints local variables, which may hold API keys.
    """

    def _fatal_error(self) -> None:
        self.panic(Text(traceback.format_exc()))


def free_closed_widgets() -> None:
    """Stop Textual from keeping the drawn lines of the last thousand widgets, closed ones included.

    `get_inner_outer` is written as a cached class method but not declared as one, so each widget's
    `StylesCache` becomes a key of that cache.
    """
    method = vars(StylesCache)["get_inner_outer"]
    if not isinstance(method, classmethod):
        StylesCache.get_inner_outer = classmethod(method)  # type: ignore[assignment]


def write_to_terminal(app: App[Any], sequence: str) -> None:
    """Send an escape sequence through the app's driver, so that it cannot land in the middle of a frame."""
    if app._driver is not None:
        app._driver.write(sequence)


def read_input_with(parser: Callable[[bool], object]) -> None:
    """Have Textual's driver read the terminal through this parser. The driver has no option for any of this."""
    replacements = {
        "XTermParser": parser,
        # With Textual's strict decoder, one byte that is not UTF-8 ends the app.
        "getincrementaldecoder": lambda name: partial(codecs.getincrementaldecoder(name), errors="replace"),
        # The driver asks for the sum of three kitty flags. Text can come as plain text, so two are dropped.
        # The flag that is added makes a shortcut name its key on the US layout.
        "KITTY_REPORT_ALL_KEYS": 0,
        "KITTY_REPORT_ASSOCIATED_TEXT": linux_driver.KITTY_REPORT_ALTERNATE_KEYS,
    }
    for name, replacement in replacements.items():
        setattr(linux_driver, name, replacement)


def bound_action(widget: Widget, key: str) -> str | None:
    """The action that a widget's own bindings give a key, whether or not the widget has the focus."""
    bindings = widget._bindings.key_to_bindings.get(key)
    if not bindings:
        return None
    return bindings[0].action


def set_virtual_size(widget: Widget, size: Size) -> None:
    """Set a widget's scrollable size, and update its scroll bars.

    Assigning `virtual_size` would lay out and repaint the whole screen, on every frame of a stream.
    """
    widget.set_reactive(Widget.virtual_size, size)
    widget._scroll_update(size)


def clear_arrangement_cache(widget: Widget) -> None:
    """Make a widget ask its layout again. Textual reuses the answer while the size and the children stay."""
    widget._clear_arrangement_cache()


def screen_strips(app: App[Any]) -> list[Strip]:
    """The lines of the top screen alone, without the screens that show through it."""
    return app.screen._compositor.render_strips()


def screen_rows(app: App[Any]) -> list[list[Segment]]:
    """All that the terminal shows, as styled segments. `App.export_screenshot` gives it only as SVG."""
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    assert isinstance(update, LayoutUpdate)
    return [[segment for strip in row for segment in strip] for row in update.strips]


@contextmanager
def unpaced() -> Iterator[None]:
    """Lift Textual's limit of 60 frames a second, which without a terminal is only waiting."""
    usual = screen.UPDATE_PERIOD
    screen.UPDATE_PERIOD = 0.002  # type: ignore[misc]
    try:
        yield
    finally:
        screen.UPDATE_PERIOD = usual  # type: ignore[misc]
