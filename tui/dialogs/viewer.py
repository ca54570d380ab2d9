"""Dialogs that show something: rows, a value, a file or a diff."""

from collections.abc import Callable, Hashable, Sequence, Set
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from greenroom.core.approval import FileChange
from greenroom.core.text.strings import counted
from greenroom.tui.dialogs.frame import Dialog, room_on
from greenroom.tui.messages import ActionRequested, CopyRequested, SaveRequested
from greenroom.tui.text.git_patch import patch
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.highlight import highlight, shown
from greenroom.tui.widgets.lines import wrap_points
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import Joint, Painter, Row, brief
from greenroom.tui.widgets.values import as_text, value_rows

FoldingPainter = Callable[[int, Theme, Set[Hashable]], list[Row]]
"""Makes rows from a width, a theme, and the folds that the user has toggled."""

_HIGHLIGHTED_LINES = 5000


class _Page(Pane):
    """The pane inside a `Viewer`."""

    HINTS = (("stop", "close"), ("search", "search"), ("copy", "copy"), ("save", "save"))

    def __init__(self, heading: str, paint: FoldingPainter, text: Callable[[], str] | None) -> None:
        super().__init__()
        self._heading = brief(heading)
        self._paint_rows = paint
        self._text = text
        self._most_rows = 3
        self._has_folds = False
        self._toggled: frozenset[Hashable] = frozenset()

    def detail(self) -> str:
        return self._heading

    @property
    def has_cursor(self) -> bool:
        """With nothing to fold, the arrows scroll at once."""
        return self._has_folds

    def painted(self) -> None:
        self._has_folds = any(row.target for row in self.rows)
        self.fit()

    def fit(self) -> None:
        """Grow to hold the rows. It never shrinks under the cursor as they are folded."""
        width, height = room_on(self.screen.size)
        self._most_rows = max(self._most_rows, len(self.rows))
        self.styles.width = width
        self.styles.height = min(self._most_rows + 2, height)

    def painter(self) -> Painter:
        toggled = self._toggled
        return lambda width, theme: self._paint_rows(width, theme, toggled)

    def open(self, target: Hashable) -> None:
        self._toggled ^= {target}
        self.refold(target)

    def copied(self) -> str:
        return self._text() if self._text else super().copied()


class Viewer(ModalScreen[None]):
    """A dialog that shows rows in a pane, so that they scroll, fold, search and copy like any pane's."""

    DEFAULT_CSS = """
    Viewer { align: center middle; background: $background 65%; }
    Viewer > Pane { background: $background; border-title-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]

    def __init__(self, heading: str, paint: FoldingPainter, text: Callable[[], str] | None = None) -> None:
        super().__init__()
        self.page = _Page(heading, paint, text)

    def compose(self) -> ComposeResult:
        yield self.page

    def on_resize(self) -> None:
        self.page.fit()

    def action_close(self) -> None:
        if not self.page.end_search() and self.is_current:
            self.dismiss()

    def on_action_requested(self, message: ActionRequested) -> None:
        """The keys that zoom or hide a pane mean nothing here."""
        message.stop()
        if message.name == "leave":
            self.action_close()


def value_viewer(heading: str, value: Any) -> Viewer:
    """A viewer of a JSON value, as a tree that folds."""
    return Viewer(
        heading, lambda width, theme, folds: value_rows(value, width, theme, folds), lambda: as_text(value)
    )


class _FileRow(NamedTuple):
    """One row of a file's line. Most are never in sight, so it is styled only when drawn."""

    label: str
    style: Style
    line: Text | str
    start: int
    end: int

    @property
    def plain(self) -> str:
        return self.label + str(self.line)[self.start : self.end]

    def copy(self) -> Text:
        return Text.assemble((self.label, self.style), self.line[self.start : self.end])


def file_viewer(path: str, text: str) -> Viewer:
    """A viewer of a file, with line numbers and highlighting."""
    lines: list[Text | str] = []

    def paint(width: int, theme: Theme, folds: Set[Hashable]) -> list[Row]:
        if not lines:
            whole = text.removesuffix("\n").split("\n")
            lines.extend(highlight("\n".join(whole[:_HIGHLIGHTED_LINES]), theme, path=path))
            lines.extend(map(shown, whole[_HIGHLIGHTED_LINES:]))
        digits = len(str(len(lines)))
        muted = theme.style("muted")
        rows = []
        for number, line in enumerate(lines, 1):
            starts = wrap_points(str(line), width - digits - 2)
            for start, end in pairwise([*starts, len(line)]):
                label, joint = f"{number:>{digits}}  ", None
                if start > 0:
                    label, joint = " " * len(label), Joint()
                rows.append(Row(_FileRow(label, muted, line, start, end), joint=joint, start=len(label)))
        return rows

    return Viewer(path, paint, lambda: text)


class DiffViewer(Dialog[None]):
    """A dialog that shows the diffs of some files. It opens on the path `start_at`, if that is among them."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close", "Close"),
        Binding("c", "copy", "Copy"),
        Binding("s", "save", "Save"),
    ]

    def __init__(self, heading: str, files: Sequence[FileChange], start_at: str = "") -> None:
        self._view = DiffView(files)
        self._start_at = start_at
        added = sum(file.added for file in files)
        removed = sum(file.removed for file in files)
        count = counted(len({file.path for file in files}), "file")
        keys = [("← →", "file"), ("v", "side by side"), ("c", "copy"), ("s", "save"), ("Esc", "close")]
        super().__init__(f"{heading} · {count} · +{added:,} −{removed:,}", keys, self._view, large=True)

    def on_resize(self) -> None:
        self.call_after_refresh(self.fit, self._view)

    def on_diff_view_changed(self) -> None:
        self.fit(self._view)
        paths = [file.path for file in self._view.files]
        if self._start_at in paths:
            self.call_after_refresh(self._view.go_to, paths.index(self._start_at))
        self._start_at = ""

    def action_copy(self) -> None:
        self.post_message(CopyRequested(patch(self._view.files)))

    def action_save(self) -> None:
        self.post_message(SaveRequested(patch(self._view.files)))
