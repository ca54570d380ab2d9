"""The base of the places where several lines are typed."""

import re

from textual.geometry import Offset
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from greenroom.tui.text.visible import visible


class TextBox(TextArea):
    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False  # A blinking cursor would wake an idle screen twice a second.

    def shown(self, text: str) -> str:
        """What stands in the box for text that is put into it. Nothing in that may drive the terminal."""
        return visible(text)

    def edit(self, edit: Edit) -> EditResult:
        edit.text = self.shown(re.sub(r"\r\n?", "\n", edit.text))  # Terminals paste line ends as CR.
        return super().edit(edit)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """Textual's undo asks for this before it has moved the cursor off the lines that it removed."""
        if self.cursor_location[0] >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)
