"""The workbench's Textual app. It is wiring only: a source on one side, the screen and its commands on the other."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from textual import events, on
from textual.dom import DOMNode
from textual.geometry import Size

from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.settings import Settings, load_settings
from greenroom.tui import messages
from greenroom.tui.appearance import appearance_of
from greenroom.tui.keys import clicked_key, pressed
from greenroom.tui.main_screen import MainScreen
from greenroom.tui.prompt.prompt import Prompt
from greenroom.tui.prompt.slash_commands import KEYS_WAIT_FOR
from greenroom.tui.sources.feed import Feed
from greenroom.tui.sources.source import Source
from greenroom.tui.terminal import interpreter_pauses
from greenroom.tui.terminal.input_parser import InputParser
from greenroom.tui.terminal.stray_output import silence, stray_output_shown
from greenroom.tui.terminal.type_ahead import InputEvent, KeyHold, TypeAhead
from greenroom.tui.textual_private import read_input_with, write_to_terminal
from greenroom.tui.theming import Theme, ThemedApp
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.toast import toast

if TYPE_CHECKING:
    from greenroom.tui.commands.dispatch import CommandDispatcher
    from greenroom.tui.dialogs.approval import ApprovalDialog

_SECOND_PRESS = 2.0
_LONGEST_DRAWING = 0.15
_SMALLEST = Size(20, 6)
"""A smaller terminal shows a part of a screen of this size. Textual fails on a widget with no room for text."""


class Workbench(ThemedApp, inherit_bindings=False):
    """Shows what a source feeds it, and routes each key and request to its handler."""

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
        read_input_with(InputParser)
        self.source = source
        super().__init__(self._read_settings())
        self.animation_level = "none"
        self.demo_wanted = False
        self.type_ahead = TypeAhead(self, self._deliver)
        self._interrupted_at = float("-inf")
        self._painted = asyncio.Event()

    def _read_settings(self) -> Theme | None:
        try:
            self._settings = load_settings(self.source.root)
        except ConfigurationError:
            self._settings = Settings()  # The engine reads them too, and says what is wrong.
        self.keymap, theme, self._settings_problems = appearance_of(self._settings)
        return theme

    def get_default_screen(self) -> MainScreen:
        self.feed = Feed()
        self.main_screen = MainScreen(self.source)
        self._instant_actions: dict[str, Callable[[], None]] = {
            **self.main_screen.actions(),
            "interrupt": self._interrupt,
            "quit": self.exit,
        }
        # This is no worker, since Textual cancels those on exit, and saving a draft needs the source.
        self._commands = asyncio.create_task(self._load())
        return self.main_screen

    @property
    def prompt(self) -> Prompt:
        return self.main_screen.prompt

    @property
    def busy(self) -> bool:
        return self.type_ahead.busy or not self.feed.empty

    # Launch and exit.

    def on_mount(self) -> None:
        if self.source.draft:
            self.prompt.set_draft(self.source.draft)
        self.run_worker(self.type_ahead.run())
        self.call_after_refresh(self._after_first_paint)

    async def _after_first_paint(self) -> None:
        await self.main_screen.mount_panes()
        self.run_worker(self._after_whole_screen())

    async def _after_whole_screen(self) -> None:
        """Loading the engine takes the interpreter, so the panes are drawn first, unless the disk is slow."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._drawn(), _LONGEST_DRAWING)
        if not self.is_headless:
            interpreter_pauses.freeze_loaded_objects()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._hang_up)
        self._painted.set()
        self.run_worker(self._show_updates())
        self.run_worker(self._launch())

    async def _load(self) -> "CommandDispatcher":
        """Import the rest of the program on one thread, and only then start the source."""
        await self._painted.wait()
        await asyncio.to_thread(import_module, "greenroom.tui.preload")
        from greenroom.tui.commands.context import CommandContext
        from greenroom.tui.commands.dispatch import CommandDispatcher

        if not self.is_headless:
            interpreter_pauses.freeze_loaded_objects()
        self.source.start(self.feed)
        return CommandDispatcher(
            CommandContext(
                self, self.main_screen, self.source, self.feed, self.type_ahead, self._instant_actions
            )
        )

    async def _launch(self) -> None:
        for problem in self._settings_problems:
            toast(self, problem, "warning")
        if self.source.live:
            self.post_message(messages.Launched())
            await self.prompt.sent.load()
        await asyncio.shield(self._commands)

    async def _show_updates(self) -> None:
        async for batch in self.feed.batches(paced=not self.is_headless):
            self.main_screen.show(batch)
            if not self.is_headless:
                interpreter_pauses.collect_if_due(self.type_ahead.last_typed_at)

    def _hang_up(self) -> None:
        """The terminal is gone. Writing to it would fail before the session and its jobs are closed."""
        assert sys.__stderr__
        silence(sys.__stderr__.fileno(), 1)
        self.exit()

    async def on_unmount(self) -> None:
        self._painted.set()
        await asyncio.wait([self._commands])
        if self.source.live:
            self.prompt.sent.add(self.prompt.draft)
            await self.prompt.sent.saved()
        await self.source.aclose()

    async def settled(self) -> None:
        """Return once all that has been fed is drawn."""
        await asyncio.shield(self._commands)
        await self._drawn()

    async def _drawn(self) -> None:
        calm_frames = 0
        while calm_frames < 2:
            parts = [part for screen in self.screen_stack for part in screen.walk_children(with_self=True)]
            if any(_is_busy(part) for part in (self, *parts)):
                calm_frames = 0
                await asyncio.sleep(0.002)  # A loop that never rests would starve the painters' threads.
            else:
                calm_frames += 1
                drawn = asyncio.get_running_loop().create_future()
                if self.screen.call_after_refresh(drawn.set_result, None):
                    await asyncio.wait([drawn], timeout=1)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        with super().suspend(), stray_output_shown():
            yield

    # Keys.

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, InputEvent) and not event.is_forwarded:
            self.type_ahead.put(event)
        elif isinstance(event, events.Resize):
            size = Size(max(event.size.width, _SMALLEST.width), max(event.size.height, _SMALLEST.height))
            await super().on_event(events.Resize(size, size, pixel_size=event.pixel_size))
        else:
            await super().on_event(event)

    async def _deliver(self, event: InputEvent) -> None:
        if isinstance(event, events.AppFocus | events.AppBlur):
            await super().on_event(event)
            return
        if self.screen is self.main_screen and self.focused is None:
            self.main_screen.visit(None)  # Keys typed during launch come before Textual has placed the focus.
        if isinstance(event, events.Key) and self._take_global_key(event):
            return
        self.type_ahead.last_typed_at = time.monotonic()
        is_escape = isinstance(event, events.Key) and event.key == "escape"
        if self.type_ahead.is_unseen(event) and not is_escape:
            await self.prompt.take(event, may_send=False)
        else:
            await super().on_event(event)

    def _take_global_key(self, event: events.Key) -> bool:
        """The keys that work anywhere go before a widget's own. In a dialog only quitting does."""
        name = self.keymap.action("Anywhere", event.key)
        if name not in ("quit", "interrupt") and self.screen is not self.main_screen:
            return False
        if name in ("next_pane", "previous_pane") and self.focused is self.prompt and self.prompt.wants_tab:
            return False
        if name:
            self.start(name)
            return True
        if isinstance(self.focused, Pane) and self.focused.searching:
            return False
        return self.source_key(event)

    def source_key(self, event: events.Key) -> bool:
        """Act on a key if it is one of the source's own."""
        for binding in self.source.bindings:
            if pressed(event) in binding.keys:
                binding.callback()
                return True
        return False

    def on_click(self, event: events.Click) -> None:
        if event.button == 1 and (key := clicked_key(event)):
            self.type_ahead.put(key)

    async def on_approval_dialog_typed(self, message: "ApprovalDialog.Typed") -> None:
        await self.prompt.take(message.event, may_send=False)

    def _interrupt(self) -> None:
        if self.screen is self.main_screen and self.prompt.text and not self.prompt.read_only:
            self.prompt.sent.add(self.prompt.draft)
            self.prompt.set_draft("")
        elif time.monotonic() - self._interrupted_at < _SECOND_PRESS or not self.source.live:
            self.exit()
        elif self.main_screen.status.activity:
            self.post_message(messages.StopRequested())
        else:
            self._interrupted_at = time.monotonic()
            self.notify(f"{self.keymap.label('interrupt')} again quits.", timeout=_SECOND_PRESS, markup=False)

    # Requests.

    def start(self, name: str) -> None:
        """Carry out a key's action: at once if it waits for nothing, and else in a worker."""
        if name in self._instant_actions:
            self._instant_actions[name]()
        else:
            self.run_worker(self._carry_out(name, self.type_ahead.new_hold(keys_wait=name in KEYS_WAIT_FOR)))

    def on_action_requested(self, message: messages.ActionRequested) -> None:
        self.start(message.name)

    @on(messages.CommandRequest)
    def start_request(self, request: messages.CommandRequest) -> None:
        self.run_worker(self._carry_out(request, self.type_ahead.new_hold(keys_wait=request.keys_wait)))

    async def _carry_out(self, request: str | messages.CommandRequest, hold: KeyHold) -> None:
        try:
            with self.type_ahead.holding(hold):
                commands = await asyncio.shield(self._commands)
                if isinstance(request, str):
                    await commands.run(request)
                else:
                    await commands.handle(request)
        except GreenroomError as error:
            toast(self, str(error), "warning")
        except Exception as error:  # The session is safe in its log, so a fault need not end the workbench.
            self.feed.note(f"Unexpected {type(error).__name__}: {error}", "error")

    def on_attention_needed(self, message: messages.AttentionNeeded) -> None:
        if self._settings.bell:
            self.bell()
        if self._settings.notifications and not self.app_focus:
            write_to_terminal(self, f"\x1b]9;Greenroom: {message.news}\a")

    def on_settings_changed(self) -> None:
        if theme := self._read_settings():
            self.use_theme(theme)

    def on_demo_requested(self) -> None:
        self.demo_wanted = True
        self.exit()


def _is_busy(part: DOMNode) -> bool:
    return part.message_queue_size > 0 or getattr(part, "busy", False)
