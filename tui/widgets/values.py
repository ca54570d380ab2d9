"""A JSON value as rows: text as text, and structures as a tree that folds."""

import json
from collections.abc import Hashable, Iterator, Set
from typing import Any

from rich.text import Text

from greenroom.core.text.strings import both_ends, counted
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.rows import Row, brief, paragraph, spread

Place = tuple[Hashable, ...]

_OPEN_DEPTH = 2
_LONGEST_TEXT = 200_000
_PAGE = 1000
_INDENTED = json.JSONEncoder(indent=2, ensure_ascii=False, default=str)


def value_rows(value: Any, width: int, theme: Theme, toggled: Set[Hashable], place: Place = ()) -> list[Row]:
    """A branch's target is its place. `toggled` holds the places that the user folded or unfolded."""
    if isinstance(value, str):
        return paragraph(both_ends(value.rstrip("\n"), _LONGEST_TEXT), width)
    if not _is_branch(value):
        return [Row(_inline(value, theme, width))]
    return list(_Tree(width, theme, toggled).children(value, place, 0))


class _Tree:
    def __init__(self, width: int, theme: Theme, toggled: Set[Hashable]) -> None:
        self.width, self.theme, self.toggled = width, theme, toggled

    def children(self, value: Any, place: Place, depth: int) -> Iterator[Row]:
        indent = "  " * min(depth, self.width // 6)
        for count, (key, child) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
            if count and count % _PAGE == 0 and (more := (*place, "more", count)) not in self.toggled:
                yield Row(Text(f"{indent}▸ {len(value) - count:,} more", self.theme.style("muted")), more)
                return
            color = "syntax.function" if isinstance(value, dict) else "muted"
            label = Text(f"{brief(str(key), 60)}: ", self.theme.style(color))
            yield from self._node(label, child, (*place, key), depth, indent)

    def _node(self, label: Text, value: Any, place: Place, depth: int, indent: str) -> Iterator[Row]:
        muted, room = self.theme.style("muted"), self.width - len(indent) - 2 - label.cell_len
        short = _inline(value, self.theme, room)
        many_lines = isinstance(value, str) and "\n" in value.rstrip("\n")
        if not (_is_branch(value) or isinstance(value, str)) or (short.cell_len <= room and not many_lines):
            yield Row(Text.assemble(indent, "  ", label, short))
            return
        is_open = (depth < _OPEN_DEPTH - (isinstance(place[-1], int) and depth > 0)) != (
            place in self.toggled
        )
        head = Text.assemble(indent, ("▾ " if is_open else "▸ ", muted), label)
        if not is_open:
            yield Row(spread(head + short, Text(), self.width), place)
        elif isinstance(value, str):
            yield Row(head, place)
            text = both_ends(value.rstrip("\n"), _LONGEST_TEXT)
            yield from paragraph(text, self.width, mark=f"{indent}    ", target=place)
        else:
            size = counted(len(value), "key" if isinstance(value, dict) else "item")
            yield Row(head + Text(size, muted), place)
            yield from self.children(value, place, depth + 1)


def _is_branch(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) and bool(value)


def _inline(value: Any, theme: Theme, room: int) -> Text:
    """The value on one line. It is given up once it is longer than the room."""
    if isinstance(value, str) and value:
        return Text.assemble((brief(value, max(room, 0) + 1), theme.style("syntax.string")))
    if not _is_branch(value):
        return Text.assemble((json.dumps(value, default=str), theme.style("syntax.number")))
    muted, keyed = theme.style("muted"), isinstance(value, dict)
    text = Text.assemble(("{" if keyed else "[", muted))
    for count, key in enumerate(value):
        text.append((", " if count else "") + (f"{brief(str(key), 60)}: " if keyed else ""), muted)
        if len(text) > room:
            break
        text += _inline(value[key] if keyed else key, theme, room - len(text))
    return text.append("}" if keyed else "]", muted)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else indented(value)


def indented(value: Any, limit: int | None = None) -> str:
    """Indenting is slow. With a `limit` it is given up once the text is longer than that."""
    parts, length = [], 0
    for part in _INDENTED.iterencode(value):
        parts.append(part)
        length += len(part)
        if limit is not None and length > limit:
            break
    return "".join(parts)
