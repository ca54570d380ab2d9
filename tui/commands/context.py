"""What every command may use of the workbench."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from textual.screen import Screen

from greenroom.tui.dialogs.picker import Picker, TextQuestion
from greenroom.tui.dialogs.viewer import DiffViewer, Viewer
from greenroom.tui.main_screen import MainScreen
from greenroom.tui.sources.feed import Feed
from greenroom.tui.sources.source import Source
from greenroom.tui.terminal.type_ahead import TypeAhead
from greenroom.tui.theming import ThemedApp

T = TypeVar("T")


@dataclass(frozen=True)
class CommandContext:
    """The parts of the workbench that commands work with. A command runs in a worker, so it may wait."""

    app: ThemedApp
    screen: MainScreen
    source: Source
    feed: Feed
    type_ahead: TypeAhead
    instant_actions: Mapping[str, Callable[[], None]]
    """The actions that wait for nothing, such as going to a pane, by name."""

    async def ask(self, dialog: Screen[T | None]) -> T | None:
        """Show a dialog, and wait for its answer. Keys typed before it appears cannot give consent."""
        harmless = isinstance(dialog, Picker | TextQuestion | Viewer | DiffViewer)
        self.type_ahead.opening(dialog, asks_consent=not harmless)
        return await self.app.push_screen_wait(dialog)
