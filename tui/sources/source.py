"""Where the workbench gets what it shows: the live engine, or a recording."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from greenroom.core.errors import GreenroomError
from greenroom.core.events import Entry, Event
from greenroom.core.pictures.picture import Picture
from greenroom.tui.sources.feed import Feed


class SourceKey(NamedTuple):
    """A key of the source's own, such as a recording's pause."""

    keys: tuple[str, ...]
    help: str
    callback: Callable[[], object]


class Source:
    """The base of all sources, with nothing to show. Its methods run on the screen's loop, and must not block."""

    root: Path = Path()
    bindings: Sequence[SourceKey] = ()
    live = False
    """Whether it takes messages and decisions."""
    banner = ""
    """A label at the start of the status bar."""
    hint = "Ask, @file, /command, !shell"
    """What the empty prompt shows."""
    draft = ""
    """Fills the prompt at the start, without being sent."""
    starts_empty = False
    """Whether it is known, before anything is loaded, that a new session begins."""

    def start(self, feed: Feed) -> None:
        """Begin to write to the feed. This is called once the screen is drawn and all is imported."""

    def now(self) -> float:
        """The time on the clock of the entries."""
        return time.time()

    def mask(self, text: str) -> str:
        """The text without the secrets that are known. Any thread may call this."""
        return text

    async def entries(self, *kinds: type[Event], after: int = 0, before: int | None = None) -> list[Entry]:
        """Read from the log what the panes do not hold, such as a call's result."""
        return []

    async def show_earlier(self) -> None:
        """Reset the feed to a longer part of the log. Asked only after a reset that had a `start`."""

    async def children(self, folder: str) -> list[tuple[str, bool]]:
        """The names in a folder, each with whether it is a folder. Files that the entries name are added."""
        return []

    async def find_files(self, query: str, limit: int) -> Sequence[str]:
        """The paths that best match what follows an `@`."""
        return []

    async def preview(self, path: str) -> str | None:
        """A file's text, or None where the files are not at hand."""
        return None

    async def load_picture(self, source: Path | bytes, name: str) -> Picture:
        """A file or bytes as a picture for the draft. Raises a `GreenroomError` that says why not."""
        raise GreenroomError("A recording takes no pictures.")

    async def aclose(self) -> None:
        """Stop writing to the feed, and release everything."""
