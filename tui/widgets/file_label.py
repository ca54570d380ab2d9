"""A changed file in one row, as the panes and the dialogs show it."""

from rich.text import Text

from greenroom.core.approval import FileChange
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.lines import wrap_points

LETTERS = {"added": ("A", "diff.added"), "modified": ("M", "accent"), "deleted": ("D", "diff.removed")}


def file_label(file: FileChange, theme: Theme, width: int, *, left_out: bool = False) -> Text:
    """A file's kind and path, with its counts at the right edge. A long path loses its start."""
    letter, color = ("R", "secondary") if file.moved_from else LETTERS[file.kind]
    tail = line_counts(file.added, file.removed, theme)
    if left_out or file.warning:
        tail = Text.assemble(("left out  " if left_out else "! warning  ", theme.style("warning")), tail)
    path, room = visible(file.path, one_line=True), max(2, width - tail.cell_len - 3)
    if len(points := wrap_points(path[::-1], room - 1)) > 1:
        path = "…" + path[-points[1] :]
    name = Text(path, theme.style("muted", strike=True) if left_out else "")
    if not left_out:
        name.stylize(theme.style("muted", bold=False), 0, path.rfind("/") + 1)
    return Text.assemble((letter, theme.style(color)), " ", name, " " * (room - name.cell_len + 1), tail)


def line_counts(added: int, removed: int, theme: Theme) -> Text:
    return Text.assemble(
        (f"+{added:,}", theme.style("diff.added" if added else "muted")),
        (f" −{removed:,}", theme.style("diff.removed" if removed else "muted")),
    )
