"""Takes the user's keys for an approval, and hands on those that were meant for the prompt."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.message import Message
from textual.screen import ModalScreen
from textual.timer import Timer

from greenroom.core.approval import ApprovalRequest, Decision, Reach
from greenroom.core.errors import GreenroomError
from greenroom.tui.dialogs.approval import guard
from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.dialogs.approval.keys import Step, key_rows, pressed_key
from greenroom.tui.dialogs.approval.sheet import Sheet
from greenroom.tui.keys import keymap_of
from greenroom.tui.terminal.editor import edit_text
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import theme_of

_SCROLLS = {"up": "move(-1)", "down": "move(1)", "pageup": "page(-1)", "pagedown": "page(1)"}
_EDGES = {"home": "edge(False)", "end": "edge(True)"}
_FILE_STEPS = {"left": -1, "right": 1}


@dataclass
class _Held:
    """A letter that is a choice unless another follows it at once."""

    event: events.Key
    action: str
    before: Choices
    timer: Timer = field(init=False)


class ApprovalDialog(ModalScreen[Decision | None]):
    """Dismisses with the user's decision, or with None when they put it aside.

    `mask` keeps secrets off the screen when the user has edited a file's true text.
    To reopen one that was put aside, pass its `choices`. Without `staged_text` it is only watched, as in
    a replay: it decides nothing, and hands on every key that does not scroll it.
    """

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    ApprovalDialog { align: center middle; background: $background 65%; }
    """

    class Typed(Message):
        """A key or a paste that belongs to the draft. It is never Enter."""

        def __init__(self, event: events.Key | events.Paste) -> None:
            super().__init__()
            self.event = event

    def __init__(
        self,
        request: ApprovalRequest,
        *,
        staged_text: Callable[[str], Awaitable[str]] | None,
        last_key_at: float = float("-inf"),
        choices: Choices | None = None,
        mask: Callable[[str], str] = str,
    ) -> None:
        super().__init__()
        self.request = request
        self._staged_text, self._mask = staged_text, mask
        self._sheet = Sheet(choices if choices and choices.request.id == request.id else Choices(request))
        self._guard = guard.TypingGuard(last_key_at)
        self._held: _Held | None = None
        self._wait: Timer | None = None
        self._typed = ""
        if staged_text:
            self._sheet.message = Text()

    @property
    def choices(self) -> Choices:
        return self._sheet.choices

    @property
    def ready(self) -> bool:
        """Whether a key would now be taken as a choice."""
        return self._sheet.message is None

    def compose(self) -> ComposeResult:
        yield self._sheet

    def on_mount(self) -> None:
        if self._staged_text:
            self.call_after_refresh(self._appeared)

    def on_resize(self) -> None:
        self._sheet.draw()

    def on_text_area_changed(self, message: Message) -> None:
        message.stop()
        self._sheet.draw()

    def show_decision(self, decision: Decision) -> None:
        """Show which keys gave a recorded decision."""
        choices = Choices.of(self.request, decision)
        key = pressed_key(choices, decision)
        key = key._replace(label=visible(key.label, one_line=True))
        self._sheet.message = key_rows([key], self.size.width, self.app, strong=True)[0]
        self._choose(choices)

    # Telling choices from typing.

    def _appeared(self) -> None:
        self._guard.shown(time.monotonic())
        self._await_pause()

    def _await_pause(self) -> None:
        """The deciding keys show only while they work."""
        now, muted = time.monotonic(), theme_of(self.app).style("muted")
        if self._wait:
            self._wait.stop()
        if now >= self._guard.ready_at:
            self._sheet.message, self._typed = None, ""
        else:
            self._wait = self.set_timer(
                min(self._guard.ready_at - now, guard.GRACE) + 0.005, self._await_pause
            )
            words = "Pause typing to choose." if self._guard.is_typing(now) else "…"
            echo = f"  Your draft gets: {visible(self._typed[-24:], one_line=True)}" if self._typed else ""
            self._sheet.message = Text.assemble(words, (echo, muted))
        self._sheet.draw()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if not self._sheet.field.display:
            self._hand_on(event)

    async def on_key(self, event: events.Key) -> None:
        sheet, key = self._sheet, event.key
        if sheet.field.display and key != "escape":
            return
        event.stop()
        event.prevent_default()
        if key in _SCROLLS:
            await self._release()
            await sheet.scrolled.run_action(_SCROLLS[key])
        elif self._staged_text is None:
            self.app.post_message(self.Typed(event))
        elif key == "escape":
            self._take_back()
            await self.run_action("deny" if sheet.step == "review" else "step('review')")
        elif event.time < self._guard.ready_at and (event.is_printable or self._guard.is_typing(event.time)):
            self._hand_on(event)
        elif event.is_printable or key == "backspace":
            await self._letter(event)
        elif key != "enter":
            await self._release()
            if key in _EDGES:
                await sheet.scrolled.run_action(_EDGES[key])
            elif key in _FILE_STEPS:
                sheet.diff.action_file(_FILE_STEPS[key])
            elif key in ("tab", "shift+tab"):
                sheet.scroll_other()

    async def _letter(self, event: events.Key) -> None:
        names = (keymap_of(self.app).action("Approval", event.key), event.character)
        action = next((key.action for key in self._sheet.offered() if key.name in names), "")
        if self._held and self._held.action == action == "approve":
            await self._release()  # An impatient second press. No word starts with two.
        elif self._held or not action:
            self._hand_on(event)
        else:
            self._held = _Held(event, action, self.choices)
            self._held.timer = self.set_timer(self._guard.hold, self._release)
            self._sheet.mark_pressed(action)
            if action.startswith("toggle_") and action not in ("toggle_split", "toggle_keys"):
                self._held.action = ""  # It can be taken back, so it need not wait.
                await self.run_action(action)

    async def _release(self) -> None:
        if held := self._held:
            self._held = None
            held.timer.stop()
            self._sheet.mark_pressed("")
            if held.action:
                await self.run_action(held.action)

    def _take_back(self) -> events.Key | None:
        held, self._held = self._held, None
        if held is None:
            return None
        held.timer.stop()
        self._sheet.choices = held.before
        self._sheet.mark_pressed("")
        return held.event

    def _hand_on(self, event: events.Key | events.Paste) -> None:
        for each in (self._take_back(), event):
            if isinstance(each, events.Paste):
                self._typed += each.text
            elif each is None or each.key == "enter":
                continue
            elif each.is_printable:
                self._typed += each.character or ""
            elif each.key == "backspace":
                self._typed = self._typed[:-1]
            self.app.post_message(self.Typed(each))
        self._guard.typed(event.time)
        if self._staged_text:
            self._await_pause()

    # The choices.

    def _choose(self, choices: Choices) -> None:
        self._sheet.choices = choices
        self._sheet.draw()

    def _close(self, decision: Decision | None) -> None:
        if self.is_current:
            self.dismiss(decision)

    def action_approve(self) -> None:
        self._close(self.choices.approve())

    def action_always(self, scope: Literal["session", "project"]) -> None:
        self._close(self.choices.approve(scope))

    def action_deny(self) -> None:
        self._close(self.request.deny())

    def action_put_aside(self) -> None:
        self._close(None)

    def action_toggle_file(self) -> None:
        self._choose(self.choices.toggle_file(self.request.files[self._sheet.diff.current]))

    def action_toggle_call(self) -> None:
        self._choose(self.choices.toggle_call())

    def action_toggle_reach(self, reach: Reach) -> None:
        self._choose(self.choices.toggle_reach(reach))

    def action_toggle_split(self) -> None:
        self._sheet.diff.action_toggle_split()

    def action_toggle_keys(self) -> None:
        self.action_step("review" if self._sheet.step == "keys" else "keys")

    def action_step(self, step: Step) -> None:
        self._sheet.go(step)

    def on_approval_field_entered(self, message: Message) -> None:
        message.stop()
        text = self._sheet.field.value
        if self._sheet.step == "reason":
            self._close(self.request.deny(text.strip()))
        elif self._sheet.step == "command" and text.strip():
            self._sheet.choices = self.choices.with_command(text)
            self._sheet.go("review")

    async def action_edit_file(self) -> None:
        assert self._staged_text
        path = self.request.files[self._sheet.diff.current].path
        try:
            staged = await self._staged_text(path)
            text = edit_text(self.app, self.choices.edits.get(path, staged), name=path)
        except (GreenroomError, OSError, ValueError) as error:
            self.notify(visible(str(error)), severity="error", markup=False)
            return
        self._sheet.choices = await asyncio.to_thread(self.choices.with_edit, path, staged, text, self._mask)
        self._sheet.diff.show(self.choices.files())
        self._appeared()
