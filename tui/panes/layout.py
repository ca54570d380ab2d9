"""Lays out the panes for the size of the terminal, and knows which are hidden or zoomed."""

from collections.abc import Set

from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from greenroom.tui.textual_private import clear_arrangement_cache
from greenroom.tui.widgets.pane import Pane

ORDER = ("conversation", "script", "observation", "bash", "files")

_WIDE = Size(100, 24)
_ROOM_FOR_TWO = 14


def arrange(size: Size, shown: Set[str], front: str, bash_used: bool) -> dict[str, Region]:
    """Where each pane goes. A small terminal has the conversation above one other pane, the `front` one."""
    whole = Region(0, 0, *size)
    if size.width < _WIDE.width or size.height < _WIDE.height:
        stack = [name for name in dict.fromkeys(("conversation", front)) if name in shown]
        if len(stack) < 2 or size.height < _ROOM_FOR_TWO:
            return dict.fromkeys(stack[-1:] or sorted(shown, key=ORDER.index)[:1], whole)
        return dict(zip(stack, whole.split_horizontal(size.height * 11 // 20), strict=True))
    places = {}
    if "files" in shown:
        alone = len(shown) == 1
        places["files"], whole = whole.split_vertical(size.width if alone else min(36, size.width // 6 + 3))
    side = [name for name in ("script", "observation") if name in shown]
    if "bash" in shown:
        height = size.height * 3 // 10 if bash_used else 3
        whole, places["bash"] = whole.split_horizontal(-height if side or "conversation" in shown else 0)
    if "conversation" in shown:
        places["conversation"], whole = whole.split_vertical(whole.width * 3 // 7 if side else whole.width)
    parts = whole.split_horizontal(whole.height * 5 // 8) if len(side) == 2 else (whole,)
    return places | dict(zip(side, parts, strict=False))


class _DeckLayout(Layout):
    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        assert isinstance(parent, PaneLayout)
        return [
            WidgetPlacement(region, NULL_OFFSET, NULL_SPACING, parent.panes[name])
            for name, region in parent.places(size).items()
            if parent.panes[name] in children
        ]


class PaneLayout(Widget):
    DEFAULT_CSS = "PaneLayout { height: 1fr; }"

    def __init__(self, panes: dict[str, Pane]) -> None:
        super().__init__(*panes.values())
        self.panes = panes
        self._hidden: set[str] = set()
        self._zoomed: str | None = None
        self._active = "conversation"
        self._visited: str | None = None
        self._bash_used = False
        self._layout = _DeckLayout()

    @property
    def layout(self) -> Layout:
        return self._layout

    def places(self, size: Size) -> dict[str, Region]:
        shown = {self._zoomed} if self._zoomed else set(ORDER) - self._hidden
        roomy = size.height >= _ROOM_FOR_TWO
        visited = None if roomy and self._visited == "conversation" else self._visited
        return arrange(size, shown, visited or (self._active if roomy else "conversation"), self._bash_used)

    def _rearrange(self) -> None:
        clear_arrangement_cache(self)
        self.refresh(layout=True)

    def _update(self, before: dict[str, Region]) -> None:
        if self.places(self.size) != before:
            self._rearrange()

    def activity(self, name: str, bash_used: bool) -> None:
        """The work has moved to this pane."""
        if (name, bash_used) != (self._active, self._bash_used):
            before = self.places(self.size)
            self._active = self._active if name in self._hidden else name
            self._bash_used = bash_used
            self._update(before)

    def visit(self, name: str | None) -> None:
        """Give a pane the keys, and show it if it is hidden. With None the user has left the panes."""
        before = self.places(self.size)
        self._visited = name
        self._zoomed = name if self._zoomed else None
        if name:
            self._hidden.discard(name)
            self.screen.set_focus(self.panes[name], scroll_visible=False)
        self._update(before)

    def neighbour(self, step: int) -> str | None:
        """The next pane in a ring that has the prompt, as None, in it."""
        ring = [None, *(name for name in ORDER if name not in self._hidden)]
        return ring[(ring.index(self._visited) + step) % len(ring)]

    def zoom(self) -> None:
        self._zoomed = None if self._zoomed else self._visited
        self._rearrange()

    def hide(self) -> str | None:
        """Hide the visited pane, unless it is the last, and name it."""
        if not (name := self._visited) or len(self._hidden) == len(ORDER) - 1:
            return None
        self._hidden.add(name)
        self._visited = self._zoomed = None
        self._rearrange()
        return name
