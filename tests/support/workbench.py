"""The workbench without a terminal, on a list of events or the live engine, and snapshots of its screen."""

import asyncio
import os
import time
from contextlib import asynccontextmanager
from difflib import unified_diff
from pathlib import Path
from unittest.mock import patch

from rich.cells import cell_len
from textual import events

from greenroom.core.events import Entry
from greenroom.tui.app import Workbench
from greenroom.tui.sources.source import Source
from greenroom.tui.textual_private import character_to_key, screen_strips, unpaced

PATIENCE = 40
SNAPSHOTS = Path(__file__).parent.parent / "tui" / "snapshots"


class Listed(Source):
    """Shows the events that it is given, over the files that it is given, on a clock that stands still."""

    def __init__(self, first=(), files=None):
        self.log = []
        self.files = files or {}
        self._first = first

    def start(self, feed):
        self.feed = feed
        self.add(*self._first)

    def add(self, *more):
        for event in more:
            self.log.append(Entry(len(self.log) + 1, 0.0, event))
            self.feed.add(self.log[-1])

    def now(self):
        return 3.0

    async def entries(self, *kinds, after=0, before=None):
        return [entry for entry in self.log[after : before and before - 1] if isinstance(entry.event, kinds)]

    async def children(self, folder):
        prefix = f"{folder}/" if folder else ""
        below = (path.removeprefix(prefix).partition("/") for path in self.files if path.startswith(prefix))
        return [*{(name, bool(slash)) for name, slash, _ in below}]

    async def preview(self, path):
        return self.files.get(path)


class Driver:
    def __init__(self, app, pilot):
        self.app = app
        self.main_screen = app.main_screen
        self.pilot = pilot

    async def press(self, *keys):
        """Each key waits until what the one before it started has been drawn."""
        for key in keys:
            self.send(key)
            await self.settled()

    async def type(self, text):
        """One burst of keys. A newline is Enter."""
        for character in text:
            self.send("enter" if character == "\n" else character)
        await self.settled()

    def where(self, text):
        """The column and the row at which a text first shows."""
        for y, line in enumerate(self.text.split("\n")):
            if text in line:
                return cell_len(line[: line.index(text)]), y
        raise AssertionError(f"{text!r} is not on the screen:\n{self.text}")

    async def drag(self, start, *path):
        """Press the left button at one cell, move through the others, and let go."""
        steps = [(events.MouseDown, start), *((events.MouseMove, cell) for cell in path)]
        for kind, (x, y) in [*steps, (events.MouseUp, steps[-1][1])]:
            self.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))
            await self.settled()

    async def click(self, text):
        await self.drag(self.where(text))

    async def settled(self):
        try:
            await asyncio.wait_for(self.app.settled(), PATIENCE)
        except TimeoutError:
            raise AssertionError(f"The screen never came to rest:\n{self.text}") from None

    def send(self, key):
        self.app.post_message(
            events.Key(character_to_key(key), key) if len(key) == 1 else events.Key(key, None)
        )

    async def waits_for(self, condition, what="it"):
        end = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < end, f"Waited in vain for {what}. The screen:\n{self.text}"
            await asyncio.sleep(0.01)

    async def until(self, condition, what="it"):
        await self.waits_for(condition, what)
        await self.settled()

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts), repr(texts))

    @property
    def dialog(self):
        assert self.app.screen is not self.main_screen, f"No dialog is open. The screen:\n{self.text}"
        return self.app.screen.query_one(".box, Pane")

    def strips(self):
        return screen_strips(self.app)

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips())

    def text_of(self, widget):
        region = widget.region
        rows = self.strips()[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text.rstrip() for strip in rows)

    def style_of(self, text):
        """That of the first segment on the screen that holds the text."""
        return next(part.style for strip in self.strips() for part in strip if text in part.text)

    def snapshot(self, name, widget=None):
        """Compare with the stored text. `UPDATE_SNAPSHOTS=1` stores it instead."""
        file, text = SNAPSHOTS / f"{name}.txt", (self.text_of(widget) if widget else self.text) + "\n"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            SNAPSHOTS.mkdir(exist_ok=True)
            file.write_text(text, encoding="utf-8")
        stored = file.read_text(encoding="utf-8")
        assert text == stored, "".join(
            unified_diff(stored.splitlines(True), text.splitlines(True), name, "now")
        )


@asynccontextmanager
async def workbench(source, size=(120, 40)):
    app = Workbench(source)
    with unpaced(), patch("greenroom.tui.terminal.type_ahead._LONGEST_WAIT", PATIENCE):
        async with app.run_test(size=size, notifications=True) as pilot:
            await app.settled()
            yield Driver(app, pilot)
