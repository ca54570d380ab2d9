"""The dialog that shows what a commit will hold, with its message to edit."""

from typing import ClassVar, Literal, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from greenroom.core.errors import GreenroomError
from greenroom.core.service.git.requests import CommitPlan
from greenroom.core.text.strings import counted
from greenroom.tui.dialogs.frame import Dialog
from greenroom.tui.terminal.editor import edit_text
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.highlight import shown
from greenroom.tui.widgets.rows import brief
from greenroom.tui.widgets.text_box import TextBox
from greenroom.tui.widgets.toast import toast

CommitStep = Literal["commit", "draft", "close"]


class CommitAnswer(NamedTuple):
    """What the user wants next, and the state in which they left the dialog."""

    step: CommitStep
    message: str
    left_out: frozenset[str]


class CommitDialog(Dialog[CommitAnswer]):
    """The message above the diff. Enter only starts a new line, so typing cannot commit."""

    DEFAULT_CSS = """
    CommitDialog {
        & VerticalScroll {
            height: auto;
            max-height: 30vh;
            padding: 0 1;
            border-bottom: solid $border-blurred;
            scrollbar-size: 1 1;
        }
        & Static { color: $warning; }
        & TextBox, & TextBox:focus {
            height: 6;
            max-height: 30vh;
            padding: 0 1;
            border: none;
            border-bottom: solid $border-blurred;
            background: $background;
            scrollbar-size: 1 1;
        }
    }
    """
    AUTO_FOCUS = "TextBox"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "commit", "Commit", priority=True),
        Binding("ctrl+r", "answer('draft')", "Draft again", priority=True),
        Binding("ctrl+g", "edit", "Write in $EDITOR", priority=True),
        Binding("x", "leave_out", "Leave out"),
    ]

    def __init__(self, plan: CommitPlan, message: str, left_out: frozenset[str], remark: str = "") -> None:
        self._plan = plan
        self._first_message = message
        self._left_out = left_out
        self._field = TextBox()
        self._field.placeholder = "The commit's message"
        self._view = DiffView(plan.files)
        self._remark = VerticalScroll(Static(Text(shown(remark))))
        self._remark.display = bool(remark)
        super().__init__("", [], self._remark, self._field, self._view, large=True)

    def on_mount(self) -> None:
        self._field.insert(self._first_message)
        self._field.move_cursor((0, len(self._field.document[0])))
        self._remark.anchor()  # A hook says last why it failed.
        self._show_choice()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_diff_view_changed)

    def on_diff_view_changed(self) -> None:
        self.fit(self._view, self._remark.outer_size.height + self._field.outer_size.height)

    def on_descendant_focus(self) -> None:
        self.draw_keys()

    def draw_keys(self) -> None:
        keys = [("Tab", "files"), ("Ctrl+R", "redraft"), ("Ctrl+G", "editor")]
        if self.focused is self._remark:
            keys = [("↑ ↓", "scroll"), ("Tab", "message")]
        elif self.focused is self._view:
            keys = [("← →", "file"), ("Shift+Tab", "message")]
            if not self._plan.staged:
                keys.insert(0, ("x", "leave out"))
        self._keys = [("Ctrl+S", "commit"), *keys, ("Esc", "close")]
        super().draw_keys()

    def _show_choice(self) -> None:
        plan = self._plan
        files = [file for file in plan.files if file.path not in self._left_out]
        what = counted(len(files), "staged file" if plan.staged else "file")
        parts = [f"Commit {what} to {brief(plan.branch, 30) or 'a detached HEAD'}"]
        if self._left_out:
            parts.append(f"{len(self._left_out):,} left out")
        parts.append(f"+{sum(file.added for file in files):,} −{sum(file.removed for file in files):,}")
        self.box.border_title = Text(" · ".join(parts))
        self._view.mark_left_out(self._left_out)

    def action_leave_out(self) -> None:
        if self._plan.staged:
            toast(self.app, "These files are staged. `!git restore --staged PATH` takes one out.")
        else:
            self._left_out ^= {self._view.files[self._view.current].path}
            self._show_choice()

    def action_edit(self) -> None:
        try:
            edited = edit_text(self.app, self._field.text, name="COMMIT_EDITMSG")
        except GreenroomError as error:
            toast(self.app, str(error), "warning")
        else:
            self._field.replace(edited.rstrip(), (0, 0), self._field.document.end)

    def action_commit(self) -> None:
        if self._field.text.strip():
            self.action_answer("commit")
        else:
            toast(self.app, "A commit needs a message.", "warning")

    def action_close(self) -> None:
        self.action_answer("close")

    def action_answer(self, step: CommitStep) -> None:
        self.finish(CommitAnswer(step, self._field.text, self._left_out))
