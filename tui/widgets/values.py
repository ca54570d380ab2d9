"""Shows a JSON value as rows: a string as wrapped text, and a list or a dict as a tree that folds."""

import json
from collections.abc import Hashable, Iterable, Iterator, Set
from typing import Any

from rich.text import Text

from greenroom.core.text.strings import both_ends, counted
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.rows import Row, brief, paragraph, spread

Place = tuple[Hashable, ...]
"""The keys and indexes that lead to a node of the tree."""

_OPEN_DEPTH = 2
_LONGEST_TEXT = 200_000
_PAGE = 1000
_INDENTED = json.JSONEncoder(indent=2, ensure_ascii=False, default=str)


def value_rows(value: Any, width: int, theme: Theme, toggled: Set[Hashable], place: Place = ()) -> list[Row]:
    """The rows of a value. `toggled` holds the places that the user has folded or unfolded.

    A row that can fold has its place as its target.
    """
    if isinstance(value, str):
        return paragraph(both_ends(value.rstrip("\n"), _LONGEST_TEXT), width)
    if not _is_branch(value):
        return [Row(_inline(value, theme, width))]
    return list(_Tree(width, theme, toggled).children(value, place, 0))


class _Tree:
    def __init__(self, width: int, theme: Theme, toggled: Set[Hashable]) -> None:
        self.width = width
        self.theme = theme
        self.toggled = toggled

    def children(self, value: Any, place: Place, depth: int) -> Iterator[Row]:
        """The rows of a list's or a dict's items, a page at a time."""
        indent = "  " * min(depth, self.width // 6)
        color = "muted"
        if isinstance(value, dict):
            color = "syntax.function"
        for count, (key, child) in enumerate(_items(value)):
            if count > 0 and count % _PAGE == 0:
                more = (*place, "more", count)
                if more not in self.toggled:
                    yield Row(Text(f"{indent}▸ {len(value) - count:,} more", self.theme.style("muted")), more)
                    return
            label = Text(f"{brief(str(key), 60)}: ", self.theme.style(color))
            yield from self._node(label, child, (*place, key), depth, indent)

    def _node(self, label: Text, value: Any, place: Place, depth: int, indent: str) -> Iterator[Row]:
        muted = self.theme.style("muted")
        room = self.width - len(indent) - 2 - label.cell_len
        short = _inline(value, self.theme, room)
        can_fold = _is_branch(value) or isinstance(value, str)
        many_lines = isinstance(value, str) and "\n" in value.rstrip("\n")
        fits = short.cell_len <= room and not many_lines
        if fits or not can_fold:
            yield Row(Text.assemble(indent, "  ", label, short))
            return
        if not self._is_open(place, depth):
            head = Text.assemble(indent, ("▸ ", muted), label)
            yield Row(spread(head + short, Text(), self.width), place)
            return
        head = Text.assemble(indent, ("▾ ", muted), label)
        if isinstance(value, str):
            yield Row(head, place)
            text = both_ends(value.rstrip("\n"), _LONGEST_TEXT)
            yield from paragraph(text, self.width, mark=f"{indent}    ", target=place)
        else:
            size = counted(len(value), "key" if isinstance(value, dict) else "item")
            yield Row(head + Text(size, muted), place)
            yield from self.children(value, place, depth + 1)

    def _is_open(self, place: Place, depth: int) -> bool:
        """The first levels start unfolded, except for the items of a nested list."""
        in_nested_list = depth > 0 and isinstance(place[-1], int)
        starts_open = depth < _OPEN_DEPTH and not in_nested_list
        if place in self.toggled:
            return not starts_open
        return starts_open


def _items(value: Any) -> Iterable[tuple[Hashable, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value)


def _is_branch(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) and bool(value)


def _inline(value: Any, theme: Theme, room: int) -> Text:
    """The value on one line. It is given up once it is longer than the room."""
    if isinstance(value, str) and value:
        return Text.assemble((brief(value, max(room, 0) + 1), theme.style("syntax.string")))
    if not _is_branch(value):
        return Text.assemble((json.dumps(value, default=str), theme.style("syntax.number")))
    muted = theme.style("muted")
    is_dict = isinstance(value, dict)
    opening, closing = "{}" if is_dict else "[]"
    text = Text.assemble((opening, muted))
    for count, (key, child) in enumerate(_items(value)):
        if count > 0:
            text.append(", ", muted)
        if is_dict:
            text.append(f"{brief(str(key), 60)}: ", muted)
        if len(text) > room:
            break
        text += _inline(child, theme, room - len(text))
    return text.append(closing, muted)


def as_text(value: Any) -> str:
    """A string as it is, and any other value as indented JSON."""
    if isinstance(value, str):
        return value
    return indented(value)


def indented(value: Any, limit: int | None = None) -> str:
    """A value as indented JSON. That is slow, so with a `limit` it stops once the text is longer than that."""
    parts = []
    length = 0
    for part in _INDENTED.iterencode(value):
        parts.append(part)
        length += len(part)
        if limit is not None and length > limit:
            break
    return "".join(parts)
