"""The workbench. This is wiring only: a source on one side, the screen and its commands on the other."""

import asyncio
import io
import logging
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import events
from textual.dom import DOMNode
from textual.geometry import Size
from textual.message import Message

from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.service.options import SessionOptions
from greenroom.core.settings import Settings, load_settings
from greenroom.tui import memory
from greenroom.tui.appearance import looks_of
from greenroom.tui.import_order import packages_first
from greenroom.tui.keys import pressed
from greenroom.tui.main_screen import MainScreen
from greenroom.tui.messages import Wanted
from greenroom.tui.panes.layout import ORDER
from greenroom.tui.prompt.prompt import Prompt
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.sources.source import Feed, Level, Source
from greenroom.tui.terminal import interpreter_pauses as pauses
from greenroom.tui.terminal.input_parser import InputParser
from greenroom.tui.terminal.stray_output import silence, stray_output_hidden, stray_output_shown
from greenroom.tui.terminal.type_ahead import Hold, TypeAhead, Typed
from greenroom.tui.text.visible import visible
from greenroom.tui.textual_private import read_input_with
from greenroom.tui.theming import Theme, ThemedApp
from greenroom.tui.widgets.pane import Pane

if TYPE_CHECKING:
    from greenroom.tui.commands.viewing import Viewing

_SECOND_PRESS = 2.0
_SMALLEST = Size(20, 6)
"""A smaller terminal shows a part of a screen of this size. Textual fails on a widget with no room for text."""


class Workbench(ThemedApp, inherit_bindings=False):
    CSS = """
    ToastRack { dock: top; align: right top; margin: 1 1 0 0; }
    Toast { width: auto; min-width: 24; max-width: 70; padding: 0 1; margin-top: 0; background: $background; }
    Toast.-information { border: round $primary; }
    Toast.-warning { border: round $warning; }
    Toast.-error { border: round $error; }
    """
    TITLE = "Greenroom"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, source: Source) -> None:
        packages_first()
        read_input_with(InputParser)
        self.source = source
        self._problems: list[str] = []
        super().__init__(self._read_settings())
        self.animation_level = "none"
        self.demo_wanted = False
        self.type_ahead = TypeAhead(self, self._deliver)
        self._trimmer = memory.Trimmer()
        self.last_typed_at = self._interrupted_at = float("-inf")
        self._commands: asyncio.Future[Viewing] | None = None

    def _read_settings(self) -> Theme | None:
        try:
            self._settings = load_settings(self.source.root)
        except ConfigurationError:
            self._settings = Settings()  # The engine reads them too, and says what is wrong.
        self.keymap, theme, problems = looks_of(self._settings)
        self._problems += problems
        return theme

    def read_settings(self) -> None:
        if theme := self._read_settings():
            self.use_theme(theme)

    def get_default_screen(self) -> MainScreen:
        self.feed, self.bench = Feed(), MainScreen(self.source)
        self._commands = asyncio.get_running_loop().create_future()
        return self.bench

    @property
    def prompt(self) -> Prompt:
        return self.bench.prompt

    @property
    def busy(self) -> bool:
        return self.type_ahead.busy or not self.feed.empty

    def on_mount(self) -> None:
        if self.source.draft:
            self.prompt.set_draft(self.source.draft)
        self.run_worker(self.type_ahead.run())
        self.call_after_refresh(self._start)

    async def _start(self) -> None:
        await self.bench.bring_panes()
        if not self.is_headless:
            pauses.spare_what_is_loaded()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._hang_up)
        self.source.start(self.feed)
        self.run_worker(self._show_updates())
        self.run_worker(self._load())

    def _hang_up(self) -> None:
        """The terminal is gone. Writing to it would fail before the session and its jobs are closed."""
        assert sys.__stderr__
        silence(sys.__stderr__.fileno(), 1)
        self.exit()

    async def _show_updates(self) -> None:
        async for batch in self.feed.batches(paced=not self.is_headless):
            self.bench.show(batch)
            if not self.is_headless:
                pauses.collect_if_due(self.last_typed_at)
                self._trimmer.worked()

    async def _load(self) -> None:
        assert self._commands
        commands = await asyncio.to_thread(_import_commands)
        self._commands.set_result(commands(self))
        for problem in self._problems:
            self.say(problem, "warning")
        if isinstance(self.source, LiveSource):
            self.prompt.sent.restore(await asyncio.to_thread(self.prompt.sent.load))
            self.start("begin")
            await asyncio.wait([self.source.begun])
        if not self.is_headless:
            pauses.spare_what_is_loaded()

    async def on_unmount(self) -> None:
        if self.source.live and self.prompt.sent.add(self.prompt.draft):
            self.prompt.sent.save(self.prompt.draft)
        await self.source.aclose()

    async def settled(self) -> None:
        """Return once all that has been fed is drawn."""
        assert self._commands
        await self._commands
        calm = 0
        while calm < 2:
            parts = [part for screen in self.screen_stack for part in screen.walk_children(with_self=True)]
            if any(_is_busy(part) for part in (self, *parts)):
                calm = 0
                await asyncio.sleep(0.002)  # A loop that never rests would starve the painters' threads.
            else:
                calm += 1
                drawn = asyncio.get_running_loop().create_future()
                if self.screen.call_after_refresh(drawn.set_result, None):
                    await asyncio.wait([drawn], timeout=1)

    # Keys and commands.

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Typed) and not event.is_forwarded:
            self.type_ahead.put(event)
        elif isinstance(event, events.Resize):
            size = Size(max(event.size.width, _SMALLEST.width), max(event.size.height, _SMALLEST.height))
            await super().on_event(events.Resize(size, size, pixel_size=event.pixel_size))
        else:
            await super().on_event(event)

    async def _deliver(self, event: Typed) -> None:
        if isinstance(event, events.AppFocus | events.AppBlur):
            await super().on_event(event)
            return
        if self.screen is self.bench and self.focused is None:
            self.bench.visit(None)  # Keys typed during launch come before Textual has placed the focus.
        if isinstance(event, events.Key) and self._take_key(event):
            return
        self.last_typed_at = time.monotonic()
        is_escape = isinstance(event, events.Key) and event.key == "escape"
        if self.type_ahead.is_unseen(event) and not is_escape:
            await self.prompt.take(event, may_send=False)
        else:
            await super().on_event(event)

    def _take_key(self, event: events.Key) -> bool:
        """The keys that work anywhere go before a widget's own. In a dialog only quitting does."""
        name, focused = self.keymap.action("Anywhere", event.key), self.focused
        if name not in ("quit", "interrupt") and self.screen is not self.bench:
            return False
        if name in ("next_pane", "previous_pane") and focused is self.prompt and self.prompt.wants_tab:
            return False
        if name:
            self.start(name)
        return bool(name) or (
            not (isinstance(focused, Pane) and focused.searching) and self.source_key(event)
        )

    def source_key(self, event: events.Key) -> bool:
        """Act on a key if it is one of the source's own."""
        own = next((each for each in self.source.bindings if pressed(event) in each.keys), None)
        if own:
            own.callback()
        return own is not None

    def on_wanted(self, message: Wanted) -> None:
        self.start(message.command, *message.arguments)

    async def on_approval_dialog_typed(self, message: Message) -> None:
        await self.prompt.take(message.event, may_send=False)  # type: ignore[attr-defined]

    def start(self, command: str, *arguments: object) -> None:
        """Carry out a command: at once if it is the screen's own, and else in a worker."""
        if not self._do_at_once(command, arguments):
            self.run_worker(self._reported(command, arguments, self.type_ahead.expect(command)))

    async def do(self, command: str, *arguments: object) -> None:
        assert self._commands
        if self._do_at_once(command, arguments):
            return
        self.type_ahead.go_on_with(command)
        if not (method := getattr(await self._commands, f"do_{command}", None)):
            raise GreenroomError("That cannot be done in a recording.")
        await method(*arguments)

    def _do_at_once(self, command: str, arguments: tuple[object, ...]) -> bool:
        method = getattr(self, f"do_{command}", None) or getattr(self.bench, f"do_{command}", None)
        if command in ORDER:
            self.bench.visit(command)
        elif method:
            method(*arguments)
        return command in ORDER or method is not None

    async def _reported(self, command: str, arguments: tuple[object, ...], hold: Hold) -> None:
        try:
            with self.type_ahead.holding(hold):
                await self.do(command, *arguments)
        except GreenroomError as error:
            self.say(str(error), "warning")
        except Exception as error:  # The session is safe in its log, so a fault need not end the workbench.
            self.feed.say(f"Unexpected {type(error).__name__}: {error}", "error", lasting=True)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which may hold keys."""
        self.panic(Text(traceback.format_exc()))

    def say(self, text: str, level: Level = "info") -> None:
        seconds = min(20, 3 + len(text) / 20)
        severity = "information" if level == "info" else level
        self.notify(visible(text), severity=severity, timeout=seconds, markup=False)

    do_say = say

    def do_ring(self, news: str) -> None:
        if self._settings.bell:
            self.bell()
        if self._settings.notifications and not self.app_focus and self._driver:
            self._driver.write(f"\x1b]9;Greenroom: {news}\a")

    def do_quit(self) -> None:
        self.exit()

    def do_interrupt(self) -> None:
        if self.screen is self.bench and self.prompt.text and not self.prompt.read_only:
            self.prompt.remember(self.prompt.draft)
            self.prompt.set_draft("")
        elif time.monotonic() - self._interrupted_at < _SECOND_PRESS or not self.source.live:
            self.exit()
        elif self.bench.status.activity:
            self.start("stop_run")
        else:
            self._interrupted_at = time.monotonic()
            self.notify(f"{self.keymap.label('interrupt')} again quits.", timeout=_SECOND_PRESS, markup=False)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        with super().suspend(), stray_output_shown():
            yield


def _is_busy(part: DOMNode) -> bool:
    return part.message_queue_size > 0 or getattr(part, "busy", False)


def _import_commands() -> Any:
    from greenroom.tui.commands.sessions import LiveCommands
    from greenroom.tui.commands.viewing import Viewing

    return lambda app: LiveCommands(app, app.source) if isinstance(app.source, LiveSource) else Viewing(app)


def run_workbench(options: SessionOptions, **looks: Any) -> int:
    """Open the workbench on the live engine, and return the exit status. `looks` go to `LiveSource`."""
    engine = LiveSource(options, **looks)
    pauses.tune()
    memory.use_one_heap()
    last_words = io.StringIO()
    logging.getLogger("greenroom").addHandler(logging.StreamHandler(last_words))
    with stray_output_hidden():
        app = Workbench(engine)
        app.run()
    print(last_words.getvalue(), end="")
    if app.demo_wanted:
        from greenroom.tui.demo import run_demo

        return run_demo()
    if engine.last_session and not looks:
        print(f"greenroom --resume {engine.last_session}  carries on this session.")
    return app.return_code or 0
