"""The help screen, which lists every key."""

from collections.abc import Hashable, Sequence, Set
from itertools import zip_longest

from rich.text import Text

from greenroom.tui.dialogs.viewer import Viewer
from greenroom.tui.keys import GROUPS, Keymap, key_label
from greenroom.tui.sources.source import SourceKey
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.rows import Row, spread

_COLUMN_WIDTH = 36


def keys_screen(keymap: Keymap, extra: Sequence[SourceKey]) -> Viewer:
    """`extra` holds a recording's own keys. Nothing can be sent or approved there, so those keys are left out."""
    groups = {}
    if extra:
        groups["Replay"] = [(key_label(key.keys[0]), key.help) for key in extra]
    for group, keys in GROUPS.items():
        groups[group] = [(keymap.label(name), key.help) for name, key in keys.items()]
    groups["Prompt"] += [("@", "Name a file"), ("/", "Commands"), ("!", "Run a shell command")]
    if extra:
        del groups["Prompt"], groups["Approval"]

    def paint(width: int, theme: Theme, folds: Set[Hashable]) -> list[Row]:
        count = max(1, min(3, width // _COLUMN_WIDTH))
        columns: list[list[Text]] = [[] for _ in range(count)]
        for group, keys in groups.items():
            key_width = max(len(key) for key, _ in keys) + 2
            lines = [
                Text.assemble((key.ljust(key_width), theme.style("primary")), what) for key, what in keys
            ]
            min(columns, key=len).extend([Text.assemble((group, "bold")), *lines, Text()])
        return [
            Row(Text.assemble(*(spread(cell, Text(" "), width // count) for cell in cells)))
            for cells in zip_longest(*columns, fillvalue=Text())
        ]

    return Viewer("Keys", paint)
