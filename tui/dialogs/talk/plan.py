"""The dialog at the end of a plan: go ahead in a chosen mode, edit the plan, or keep planning."""

from collections.abc import Callable

from textual import events

from greenroom.core.errors import GreenroomError
from greenroom.core.service.options import Mode
from greenroom.tui.dialogs.talk.numbered import NumberedDialog, Typing
from greenroom.tui.terminal.editor import edit_text
from greenroom.tui.widgets.rows import Painter
from greenroom.tui.widgets.toast import toast

_OPTIONS = {
    "ask": "Go ahead in ask mode: ask before edits and commands",
    "edits": "Go ahead in edits mode: apply edits, and ask before commands",
    "auto": "Go ahead in auto mode: apply edits, and run sandboxed commands",
    "editor": "Edit the plan in $EDITOR",
    "plan": "Keep planning",
}
_MODES: tuple[Mode, ...] = ("ask", "edits", "auto")


class PlanDialog(NumberedDialog[Mode]):
    """Shows a plan. Its result is the mode to go ahead in, or None to keep planning.

    Not every answer in plan mode is one to act on, so typing closes the dialog and goes to the prompt.
    `painter_of` draws Markdown.
    """

    def __init__(self, text: str, painter_of: Callable[[str], Painter], *, last_key_at: float | None) -> None:
        super().__init__("Go ahead with this plan?", list(_OPTIONS.values()), last_key_at=last_key_at)
        self.text = text
        """The plan, with the user's edits."""
        self._painter_of = painter_of

    def show_decision(self, mode: str) -> None:
        """Show the mode that a recording went on in."""
        if mode in _OPTIONS:
            self.highlight(list(_OPTIONS).index(mode) + 1)

    def text_painter(self) -> Painter:
        return self._painter_of(self.text)

    def offered_keys(self) -> list[tuple[str, str]]:
        return [*self.option_keys(), ("Esc", "or typing keeps planning")]

    def take_typing(self, event: Typing) -> None:
        if isinstance(event, events.Paste) or event.is_printable:
            self.forward_to_prompt(event)
            self.finish(None)

    def choose(self, number: int) -> None:
        if number <= len(_MODES):
            self.finish(_MODES[number - 1])
        elif list(_OPTIONS)[number - 1] == "editor":
            self._edit()
        else:
            self.finish(None)

    def _edit(self) -> None:
        try:
            edited = edit_text(self.app, self.text, name="plan.md")
        except GreenroomError as error:
            toast(self.app, str(error), "warning")
        else:
            if edited.strip():
                self.text = edited
            else:
                toast(self.app, "An empty plan cannot be carried out, so it stays as it was.", "warning")
        self.highlight(None)
        self.repaint_text()
        self.start_guard()
