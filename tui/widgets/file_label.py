"""The one-row summary of a changed file that panes and dialogs show."""

from rich.text import Text

from greenroom.core.approval import FileChange
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.lines import wrap_points

LETTERS = {"added": ("A", "diff.added"), "modified": ("M", "accent"), "deleted": ("D", "diff.removed")}
"""The letter and the colour of each kind of change."""
_RENAMED = ("R", "secondary")


def file_label(file: FileChange, theme: Theme, width: int, *, left_out: bool = False) -> Text:
    """A file's kind and path, with its counts at the right edge. A long path loses its start."""
    letter, color = LETTERS[file.kind]
    if file.moved_from:
        letter, color = _RENAMED
    counts = line_counts(file.added, file.removed, theme)
    if left_out:
        counts = Text.assemble(("left out  ", theme.style("warning")), counts)
    elif file.warning:
        counts = Text.assemble(("! warning  ", theme.style("warning")), counts)
    path_width = max(2, width - counts.cell_len - 3)
    path = _end_of(visible(file.path, one_line=True), path_width)
    if left_out:
        name = Text(path, theme.style("muted", strike=True))
    else:
        name = Text(path)
        name.stylize(theme.style("muted", bold=False), 0, path.rfind("/") + 1)
    padding = " " * (path_width - name.cell_len + 1)
    return Text.assemble((letter, theme.style(color)), " ", name, padding, counts)


def line_counts(added: int, removed: int, theme: Theme) -> Text:
    """The numbers of added and removed lines. A count of zero is muted."""
    return Text.assemble(
        (f"+{added:,}", theme.style("diff.added" if added else "muted")),
        (f" −{removed:,}", theme.style("diff.removed" if removed else "muted")),
    )


def _end_of(path: str, width: int) -> str:
    """As much of a path's end as fits. That is the first row of the reversed path, when it is wrapped."""
    points = wrap_points(path[::-1], width - 1)
    if len(points) == 1:
        return path
    return "…" + path[-points[1] :]
