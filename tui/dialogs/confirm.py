"""The dialog that asks for confirmation."""

import time
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from greenroom.core.approval import FileChange
from greenroom.tui.dialogs.approval.guard import PAUSE
from greenroom.tui.dialogs.frame import Dialog
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.highlight import shown


class Confirm(Dialog[bool]):
    """A yes-or-no question, with a warning and a diff if there are any. `y` dismisses it with True.

    Without a `verb` there is nothing to agree to, and it only informs.
    """

    DEFAULT_CSS = """
    Confirm VerticalScroll { height: auto; max-height: 80vh; padding: 1 2; scrollbar-size: 1 1; }
    Confirm.-large VerticalScroll { max-height: 35vh; padding: 0 1; border-bottom: solid $border-blurred; }
    Confirm .warning { color: $warning; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "agree", "Yes"), Binding("n", "close", "No")]

    def __init__(
        self,
        heading: str,
        text: str,
        *,
        verb: str = "",
        warning: str = "",
        files: Sequence[FileChange] = (),
        more_keys: Sequence[tuple[str, str]] = (),
    ) -> None:
        self._verb = verb
        self._typed_at = float("-inf")
        words = VerticalScroll(Static(Text(shown(text))), can_focus=not files)
        if warning:
            words.compose_add_child(Static(Text(shown(warning)), classes="warning"))
        keys = []
        if verb:
            keys.append(("y", verb))
        keys += more_keys
        if len(files) > 1:
            keys.append(("← →", "file"))
        keys.append(("Esc", "cancel" if verb else "close"))
        self._text_area = words
        body: list[Widget] = [words]
        if files:
            body.append(DiffView(files))
        super().__init__(heading, keys, *body, large=bool(files))

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_diff_view_changed)

    def on_diff_view_changed(self) -> None:
        for view in self.query(DiffView):
            self.fit(view, self._text_area.outer_size.height)

    def on_key(self, event: events.Key) -> None:
        """The dialog may open while the user types a message, and the `y` of "try" must not agree."""
        if event.is_printable and event.key != "y":
            self._typed_at = time.monotonic()

    def action_agree(self) -> None:
        if self._verb and time.monotonic() - self._typed_at > PAUSE:
            self.finish(True)
