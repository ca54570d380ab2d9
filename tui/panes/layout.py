"""Where the panes go on the main screen."""

from collections.abc import Set

from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from greenroom.tui.textual_private import clear_arrangement_cache
from greenroom.tui.widgets.pane import Pane

ORDER = ("conversation", "script", "observation", "bash", "files")

_WIDE = Size(100, 24)
_MIN_HEIGHT_FOR_TWO = 14


def arrange(size: Size, shown: Set[str], front: str, bash_used: bool) -> dict[str, Region]:
    """Where each pane goes. A small terminal has the conversation above one other pane, the `front` one."""
    if size.width < _WIDE.width or size.height < _WIDE.height:
        return _arrange_small(size, shown, front)
    return _arrange_wide(size, shown, bash_used)


def _arrange_small(size: Size, shown: Set[str], front: str) -> dict[str, Region]:
    whole = Region(0, 0, *size)
    if front != "conversation" and {front, "conversation"} <= shown and size.height >= _MIN_HEIGHT_FOR_TWO:
        top, bottom = whole.split_horizontal(size.height * 11 // 20)
        return {"conversation": top, front: bottom}
    for name in (front, *ORDER):
        if name in shown:
            return {name: whole}
    return {}


def _arrange_wide(size: Size, shown: Set[str], bash_used: bool) -> dict[str, Region]:
    """Files at the left, Bash at the bottom, then the conversation, and the script above its observation.

    Each takes its part of what is left, or all of it if no later pane is shown.
    """
    regions = {}
    rest = Region(0, 0, *size)
    right_column = [name for name in ("script", "observation") if name in shown]
    if "files" in shown:
        width = rest.width
        if len(shown) > 1:
            width = min(36, size.width // 6 + 3)
        regions["files"], rest = rest.split_vertical(width)
    if "bash" in shown:
        if not right_column and "conversation" not in shown:
            height = rest.height
        elif bash_used:
            height = size.height * 3 // 10
        else:
            height = 3
        rest, regions["bash"] = rest.split_horizontal(rest.height - height)
    if "conversation" in shown:
        width = rest.width
        if right_column:
            width = rest.width * 3 // 7
        regions["conversation"], rest = rest.split_vertical(width)
    if len(right_column) == 2:
        regions["script"], regions["observation"] = rest.split_horizontal(rest.height * 5 // 8)
    elif right_column:
        regions[right_column[0]] = rest
    return regions


class _RegionLayout(Layout):
    """Gives Textual the regions that a `PaneLayout` chooses."""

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
    """The container of the panes. It places them for the terminal's size, and can hide or zoom one."""

    DEFAULT_CSS = "PaneLayout { height: 1fr; }"

    def __init__(self, panes: dict[str, Pane]) -> None:
        super().__init__(*panes.values())
        self.panes = panes
        self._hidden: set[str] = set()
        self._zoomed: str | None = None
        self._busy_pane = "conversation"
        """The pane in which the agent last worked."""
        self._focused_pane: str | None = None
        """The pane that has the focus."""
        self._bash_used = False
        self._layout = _RegionLayout()

    @property
    def layout(self) -> Layout:
        return self._layout

    def places(self, size: Size) -> dict[str, Region]:
        shown = set(ORDER) - self._hidden
        if self._zoomed:
            shown = {self._zoomed}
        return arrange(size, shown, self._front(size), self._bash_used)

    def _front(self, size: Size) -> str:
        """The pane that a small terminal shows below the conversation, or a very low one shows alone."""
        if size.height < _MIN_HEIGHT_FOR_TWO:
            return self._focused_pane or "conversation"
        if self._focused_pane and self._focused_pane != "conversation":
            return self._focused_pane
        return self._busy_pane

    def _rearrange(self) -> None:
        clear_arrangement_cache(self)
        self.refresh(layout=True)

    def _rearrange_if_changed(self, before: dict[str, Region]) -> None:
        if self.places(self.size) != before:
            self._rearrange()

    def activity(self, name: str, bash_used: bool) -> None:
        """Note that the agent's work has moved to this pane."""
        if (name, bash_used) != (self._busy_pane, self._bash_used):
            before = self.places(self.size)
            if name not in self._hidden:
                self._busy_pane = name
            self._bash_used = bash_used
            self._rearrange_if_changed(before)

    def visit(self, name: str | None) -> None:
        """Focus a pane, and show it if it is hidden. With None the user has left the panes."""
        before = self.places(self.size)
        self._focused_pane = name
        if self._zoomed:
            self._zoomed = name
        if name:
            self._hidden.discard(name)
            self.screen.set_focus(self.panes[name], scroll_visible=False)
        self._rearrange_if_changed(before)

    def neighbour(self, step: int) -> str | None:
        """The pane that Tab (1) or Shift+Tab (-1) goes to. None is the prompt."""
        ring = [None, *(name for name in ORDER if name not in self._hidden)]
        return ring[(ring.index(self._focused_pane) + step) % len(ring)]

    def zoom(self) -> None:
        """Let the focused pane fill the screen, or end that."""
        if self._zoomed:
            self._zoomed = None
        else:
            self._zoomed = self._focused_pane
        self._rearrange()

    def hide(self) -> str | None:
        """Hide the focused pane, unless it is the last. Returns its name."""
        name = self._focused_pane
        if not name or len(self._hidden) == len(ORDER) - 1:
            return None
        self._hidden.add(name)
        self._focused_pane = self._zoomed = None
        self._rearrange()
        return name
