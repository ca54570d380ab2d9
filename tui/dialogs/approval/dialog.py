"""The approval dialog's screen: it turns keys into a decision, and forwards those meant for the prompt."""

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
from greenroom.tui.dialogs.approval.keys import CLICK_ACTION, Step, key_rows, pressed_key
from greenroom.tui.dialogs.approval.panel import ApprovalPanel
from greenroom.tui.dialogs.approval.views import ApprovalField
from greenroom.tui.keys import keymap_of
from greenroom.tui.terminal.editor import edit_text
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import theme_of

_SCROLLS = {"up": "move(-1)", "down": "move(1)", "pageup": "page(-1)", "pagedown": "page(1)"}
_EDGES = {"home": "edge(False)", "end": "edge(True)"}
_FILE_STEPS = {"left": -1, "right": 1}
_HUNK_STEPS = {"shift+up": -1, "shift+down": 1}


@dataclass
class _PendingKey:
    """A letter that is a choice unless another follows it at once."""

    event: events.Key
    action: str
    choices_before: Choices
    timer: Timer = field(init=False)


class ApprovalDialog(ModalScreen[Decision | None]):
    """A modal screen that asks for an approval. Its result is the decision, or None if it is put aside.

    `mask` keeps secrets off the screen when the user has edited a file's true text.
    To reopen one that was put aside, pass its `choices`. Without `staged_text` it is only watched, as in
    a replay: it decides nothing, and forwards every key that does not scroll it.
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
        self._staged_text = staged_text
        self._mask = mask
        if choices is None or choices.request.id != request.id:
            choices = Choices(request)
        self._panel = ApprovalPanel(choices)
        self._guard = guard.TypingGuard(last_key_at)
        self._pending_key: _PendingKey | None = None
        self._ready_timer: Timer | None = None
        self._forwarded_text = ""
        self._clicked_action = ""
        if staged_text:
            self._panel.message = Text()

    @property
    def choices(self) -> Choices:
        return self._panel.choices

    @property
    def ready(self) -> bool:
        """Whether a key would now be taken as a choice."""
        return self._panel.message is None

    @property
    def key_pending(self) -> bool:
        """Whether a letter was pressed, and waits to see if it is the start of a word."""
        return self._pending_key is not None

    def compose(self) -> ComposeResult:
        yield self._panel

    def on_mount(self) -> None:
        if self._staged_text:
            self.call_after_refresh(self._start_guard)

    def on_resize(self) -> None:
        self._panel.draw()

    def on_text_area_changed(self, message: Message) -> None:
        message.stop()
        self._panel.draw()

    def show_decision(self, decision: Decision) -> None:
        """Show which keys gave a recorded decision."""
        choices = Choices.of(self.request, decision)
        key = pressed_key(choices, decision)
        key = key._replace(label=visible(key.label, one_line=True))
        self._panel.message = key_rows([key], self.size.width, self.app, strong=True)[0]
        self._set_choices(choices)

    # Telling choices from typing.

    def _start_guard(self) -> None:
        self._guard.shown(time.monotonic())
        self._update_readiness()

    def _update_readiness(self) -> None:
        """Show the deciding keys if they work now. If not, say why, and check again soon."""
        now = time.monotonic()
        if self._ready_timer:
            self._ready_timer.stop()
        if now >= self._guard.ready_at:
            self._panel.show_message(None)
            self._forwarded_text = ""
        else:
            delay = min(self._guard.ready_at - now, guard.GRACE) + 0.005
            self._ready_timer = self.set_timer(delay, self._update_readiness)
            message = Text("Pause typing to choose." if self._guard.is_typing(now) else "…")
            if self._forwarded_text:
                echo = visible(self._forwarded_text[-24:], one_line=True)
                message.append(f"  Your draft gets: {echo}", theme_of(self.app).style("muted"))
            self._panel.show_message(message)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if not self._panel.field.display:
            self._forward_to_prompt(event)

    async def on_click(self, event: events.Click) -> None:
        action = event.style.meta.get(CLICK_ACTION, "")
        # The first of two quick clicks may have put another button under the pointer.
        is_stray = event.chain > 1 and action != self._clicked_action
        self._clicked_action = action
        if action and self._staged_text and self.ready and not is_stray:
            self._cancel_pending_key()
            await self.run_action(action)

    async def on_key(self, event: events.Key) -> None:
        panel = self._panel
        key = event.key
        if panel.field.display and key != "escape":
            return
        event.stop()
        event.prevent_default()
        if key in _SCROLLS:
            await self._confirm_pending_key()
            await panel.scroll_target.run_action(_SCROLLS[key])
        elif self._staged_text is None:
            self.app.post_message(self.Typed(event))
        elif key == "escape":
            self._cancel_pending_key()
            if panel.step == "review":
                self.action_deny()
            else:
                self.action_step("review")
        elif event.time < self._guard.ready_at and (event.is_printable or self._guard.is_typing(event.time)):
            self._forward_to_prompt(event)
        elif event.is_printable or key == "backspace":
            await self._handle_letter(event)
        elif key != "enter":
            await self._confirm_pending_key()
            if key in _EDGES:
                await panel.scroll_target.run_action(_EDGES[key])
            elif key in _FILE_STEPS:
                panel.diff.action_file(_FILE_STEPS[key])
            elif key in _HUNK_STEPS:
                panel.diff.step_hunk(_HUNK_STEPS[key])
            elif key in ("tab", "shift+tab"):
                panel.switch_scroll_target()

    async def _handle_letter(self, event: events.Key) -> None:
        names = (keymap_of(self.app).action("Approval", event.key), event.character)
        action = next((key.action for key in self._panel.offered_keys() if key.name in names), "")
        if self._pending_key and self._pending_key.action == action == "approve":
            await self._confirm_pending_key()  # An impatient second press. No word starts with two.
        elif self._pending_key or not action:
            self._forward_to_prompt(event)
        else:
            self._pending_key = _PendingKey(event, action, self.choices)
            self._pending_key.timer = self.set_timer(self._guard.hold, self._confirm_pending_key)
            self._panel.mark_pressed(action)
            if action.startswith("toggle_") and action not in ("toggle_split", "toggle_keys"):
                self._pending_key.action = ""  # It can be taken back, so it need not wait.
                await self.run_action(action)

    async def _confirm_pending_key(self) -> None:
        """No other letter followed, so the pending one was a choice."""
        pending = self._pending_key
        if pending is None:
            return
        self._pending_key = None
        pending.timer.stop()
        self._panel.mark_pressed("")
        if pending.action:
            await self.run_action(pending.action)

    def _cancel_pending_key(self) -> events.Key | None:
        """Undo what the pending letter did, and return it."""
        pending = self._pending_key
        if pending is None:
            return None
        self._pending_key = None
        pending.timer.stop()
        self._panel.choices = pending.choices_before
        self._panel.mark_pressed("")
        return pending.event

    def _forward_to_prompt(self, event: events.Key | events.Paste) -> None:
        """The user is typing, so a pending letter was the start of a word, and goes first."""
        first_letter = self._cancel_pending_key()
        if first_letter is not None:
            self._forward(first_letter)
        self._forward(event)
        self._guard.typed(event.time)
        if self._staged_text:
            self._update_readiness()

    def _forward(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Paste):
            self._forwarded_text += event.text
        elif event.key == "enter":
            return
        elif event.is_printable:
            self._forwarded_text += event.character or ""
        elif event.key == "backspace":
            self._forwarded_text = self._forwarded_text[:-1]
        self.app.post_message(self.Typed(event))

    # The choices.

    def _set_choices(self, choices: Choices) -> None:
        self._panel.choices = choices
        self._panel.draw()

    def _close(self, decision: Decision | None) -> None:
        if self.is_current:
            self.dismiss(decision)

    def action_approve(self) -> None:
        self._close(self.choices.approve())

    def action_always(self, scope: Literal["session", "project"]) -> None:
        self._close(self.choices.approve(scope))

    def action_deny(self) -> None:
        self._close(self.choices.deny())

    def action_send_back(self) -> None:
        self._close(self.choices.send_back())

    def action_put_aside(self) -> None:
        self._close(None)

    def action_toggle_file(self) -> None:
        self._set_choices(self.choices.toggle_file(self.request.files[self._panel.diff.current]))

    def action_toggle_hunk(self) -> None:
        diff = self._panel.diff
        self._set_choices(self.choices.toggle_hunk(self.request.files[diff.current], diff.hunk))
        diff.show_cursor()

    def action_comment(self) -> None:
        diff = self._panel.diff
        diff.snap_to_code()
        if diff.place:
            self._panel.go_to_step("comment", self.choices.comment_at(diff.place))
            self.call_after_refresh(diff.show_cursor)

    def action_line(self, step: int) -> None:
        """Move the comment that is being written to another line. One that is unchanged stays where it was."""
        diff = self._panel.diff
        field = self._panel.field
        is_unchanged = diff.place is not None and field.value == self.choices.comment_at(diff.place)
        diff.step_line(step)
        if is_unchanged and diff.place:
            field.start(self.choices.comment_at(diff.place))

    def on_approval_field_moved(self, message: ApprovalField.Moved) -> None:
        message.stop()
        if self._panel.step == "comment":
            self.action_line(message.step)

    def action_toggle_call(self) -> None:
        self._set_choices(self.choices.toggle_call())

    def action_toggle_reach(self, reach: Reach) -> None:
        self._set_choices(self.choices.toggle_reach(reach))

    def action_toggle_split(self) -> None:
        self._panel.diff.action_toggle_split()

    def action_toggle_keys(self) -> None:
        self.action_step("review" if self._panel.step == "keys" else "keys")

    def action_next_file(self) -> None:
        self._panel.diff.go_to((self._panel.diff.current + 1) % len(self.request.files))

    def action_next_hunk(self) -> None:
        self._panel.diff.step_hunk(1)

    def action_switch_part(self) -> None:
        self._panel.switch_scroll_target()

    def action_scroll_on(self) -> None:
        self._panel.scroll_target.action_page(1)

    def action_new_line(self) -> None:
        self._panel.field.insert("\n")

    def action_step(self, step: Step) -> None:
        self._panel.go_to_step(step)

    def on_approval_field_entered(self, message: Message) -> None:
        message.stop()
        self.action_enter()

    def action_enter(self) -> None:
        text = self._panel.field.value
        if self._panel.step == "reason":
            self._close(self.choices.deny(text.strip()))
        elif self._panel.step == "comment" and (place := self._panel.diff.place):
            self._panel.choices = self.choices.with_comment(place, text.strip())
            self._panel.go_to_step("review")
        elif self._panel.step == "command" and text.strip():
            self._panel.choices = self.choices.with_command(text)
            self._panel.go_to_step("review")

    async def action_edit_file(self) -> None:
        assert self._staged_text
        path = self.request.files[self._panel.diff.current].path
        try:
            staged = await self._staged_text(path)
            text = edit_text(self.app, self.choices.edits.get(path, staged), name=path)
        except (GreenroomError, OSError, ValueError) as error:
            self.notify(visible(str(error)), severity="error", markup=False)
            return
        self._panel.choices = await asyncio.to_thread(self.choices.with_edit, path, staged, text, self._mask)
        self._panel.diff.show(self.choices.files())
        self._start_guard()
