"""The base class of the fields that take several lines of text."""

import re

from textual.dom import DOMNode
from textual.geometry import Offset
from textual.types import WatchCallbackType
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from greenroom.tui.text.visible import visible


class TextBox(TextArea):
    """A text area in which no typed or pasted character can drive the terminal."""

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False  # A blinking cursor would wake an idle screen twice a second.

    def watch(
        self, obj: DOMNode, attribute_name: str, callback: WatchCallbackType, init: bool = True
    ) -> None:
        """Follow the app's theme through a signal, which can be left.

        A `TextArea` watches the theme. Textual has no way to end a watch, so the app would keep every closed
        box, and all that it has drawn, until the theme next changes.
        """
        if obj is self.app and attribute_name == "theme":
            self.app.theme_changed_signal.subscribe(self, lambda _: self.call_next(callback))
        else:
            super().watch(obj, attribute_name, callback, init)

    def on_unmount(self) -> None:
        self.app.theme_changed_signal.unsubscribe(self)

    def shown(self, text: str) -> str:
        """The form in which inserted text is kept in the box: hidden characters are spelt out."""
        return visible(text)

    def edit(self, edit: Edit) -> EditResult:
        edit.text = self.shown(re.sub(r"\r\n?", "\n", edit.text))  # Terminals paste line ends as CR.
        return super().edit(edit)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """Textual's undo asks for this before it has moved the cursor off the lines that it removed."""
        if self.cursor_location[0] >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)
