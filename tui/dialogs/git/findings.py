"""The dialog that lists a review's findings."""

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.containers import VerticalScroll
from textual.widgets import Static

from greenroom.core.text.strings import counted
from greenroom.tui.dialogs.frame import Dialog, room_on
from greenroom.tui.messages import EditorRequested
from greenroom.tui.text.findings import Finding
from greenroom.tui.widgets.choices import MOST_ROWS, MOVES, Choice, ChoiceList
from greenroom.tui.widgets.highlight import shown

_COLORS = {"high": "error", "medium": "warning", "low": "muted"}
_TEXT_ROWS = 8


class FindingsDialog(Dialog[None]):
    """The findings, above the whole text of the current one. It stays open while the editor shows one."""

    DEFAULT_CSS = """
    FindingsDialog VerticalScroll { padding: 0 2; border-top: solid $border-blurred; scrollbar-size: 1 1; }
    """

    def __init__(self, findings: Sequence[Finding], *, can_open: bool) -> None:
        self._findings = findings
        self._can_open = can_open
        self._list = ChoiceList()
        self._text = Static()
        self._text_area = VerticalScroll(self._text, can_focus=False)
        keys = [("↑ ↓", "finding"), ("Esc", "close")]
        if can_open:
            keys.insert(0, ("Enter", "open at its line"))
        super().__init__(f"Review · {counted(len(findings), 'finding')}", keys, self._list, self._text_area)

    def on_mount(self) -> None:
        self._list.show(
            [
                Choice(each, f"{each.path}:{each.line}", each.text, each.rank, _COLORS[each.rank])
                for each in self._findings
            ]
        )
        self._show_current()

    def on_resize(self) -> None:
        free_rows = room_on(self.size).height - 2
        text_rows = min(_TEXT_ROWS, free_rows // 2)
        self._text_area.styles.height = text_rows
        self._list.styles.height = max(1, min(len(self._findings), MOST_ROWS, free_rows - text_rows))

    def on_key(self, event: events.Key) -> None:
        if event.key in MOVES:
            self._list.step(event.key)
            self._show_current()
        elif event.key == "enter":
            self._open_current()
        else:
            return
        event.stop()
        event.prevent_default()

    def on_choice_list_clicked(self) -> None:
        self._show_current()
        self._open_current()

    def _show_current(self) -> None:
        self._text.update(Text(shown(self._findings[self._list.cursor].text)))
        self._text_area.scroll_home(animate=False)

    def _open_current(self) -> None:
        if self._can_open:
            finding = self._findings[self._list.cursor]
            self.post_message(EditorRequested(finding.path, finding.line))
