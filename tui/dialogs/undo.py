"""The dialog that shows what an undo would take back, and lets the user leave files out."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from greenroom.core.events import Rewound
from greenroom.core.text.strings import counted, first_few
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.text.undo import MOST_NAMED, OBSERVED
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.rows import brief


class UndoDialog(Confirm):
    """The confirmation of an undo. After `y`, `left_out` holds the files that must stay as they are."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("x", "leave_out", "Leave out", priority=True)]

    def __init__(self, heading: str, plan: Rewound) -> None:
        self.left_out: set[str] = set()
        observed = set(plan.observed)
        what = "The conversation"
        more_keys = []
        if plan.files:
            what = f"{counted(len(plan.files), 'file')} and the conversation"
            more_keys.append(("x", "leave out"))
        lines = [f"{what} will go back to before this message. /redo reverses that."]
        lines.append(f"› {brief(plan.message, 300)}")
        if observed:
            lines.append(f"{OBSERVED}: {first_few(plan.observed, MOST_NAMED)}")
        if plan.folders:
            lines.append(f"Folders: {first_few([each.path or '.' for each in plan.folders], MOST_NAMED)}")
        warnings = [f"Stops the job: {brief(command)}" for command in plan.jobs]
        warnings += [f"Not taken back: {each}" for each in plan.irreversible]
        super().__init__(
            heading,
            "\n".join(lines),
            verb="take it back",
            warning="\n".join(warnings),
            files=sorted(plan.files, key=lambda file: file.path in observed),
            more_keys=more_keys,
        )

    def action_leave_out(self) -> None:
        for view in self.query(DiffView):
            self.left_out ^= {view.files[view.current].path}
            view.mark_left_out(self.left_out)
