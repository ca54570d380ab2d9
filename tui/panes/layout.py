"""The container of the panes, which gives them room as the work and the user ask for it."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual import events
from textual.geometry import NULL_OFFSET, NULL_SPACING, Offset, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from greenroom.core import events as e
from greenroom.tui.panes.arrangement import (
    LAYOUTS,
    ORDER,
    Divider,
    PaneSizes,
    PaneState,
    arrange,
    dividers_of,
    form_of,
    move_divider,
)
from greenroom.tui.panes.saved_layout import SavedLayout
from greenroom.tui.textual_private import clear_arrangement_cache
from greenroom.tui.widgets.pane import Pane


class WorkSeen:
    """Where the session's work has been, from its entries.

    A pane that has filled stays so through the run. Only an answer empties those that its run did not use.
    """

    def __init__(self) -> None:
        self.filled: set[str] = set()
        self.latest = "conversation"
        """The pane in which the work last showed."""
        self._used: set[str] = set()
        self._jobs: set[int] = set()

    def take(self, event: e.Event) -> None:
        match event:
            case e.ReplyChunk("script") | e.ScriptStarted():
                self._use("script", "observation")
            case e.CallRunning(call_id, "bash") if e.by_user(call_id):
                self.latest = "bash"
                self.filled.add("bash")
            case e.CallRunning(tool="bash"):
                self._use("bash")
            case e.ScriptFinished(status="observation") if self.latest == "script":
                self.latest = "observation"
            case e.JobStarted(job_id):
                self._jobs.add(job_id)
            case e.JobEnded(job_id):
                self._jobs.discard(job_id)
            case e.FinalResult():
                self.latest = "conversation"
                self.filled = self._used
                self._used = set()
                if self._jobs:
                    self.filled.add("bash")

    def _use(self, *names: str) -> None:
        self.latest = names[0]
        self._used.update(names)
        self.filled.update(names)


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
    """The container of the panes. It places them for the terminal's size, and can hide, zoom or resize one."""

    DEFAULT_CSS = "PaneLayout { height: 1fr; }"

    def __init__(self, panes: dict[str, Pane]) -> None:
        super().__init__(*panes.values())
        self.panes = panes
        self._saved = SavedLayout.load()
        self._hidden: set[str] = set()
        self._visited: set[str] = set()
        self._zoomed: str | None = None
        self._filled: frozenset[str] = frozenset()
        self._busy_pane = "conversation"
        """The pane in which the agent last worked."""
        self._focused_pane: str | None = None
        """The pane that has the focus."""
        self._dragged: tuple[Divider, int] | None = None
        """The divider that the mouse holds, and how far from it the pointer was when it took hold."""
        self._layout = _RegionLayout()

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def chosen(self) -> str:
        """The name of the layout in use."""
        return self._saved.layout

    def places(self, size: Size) -> dict[str, Region]:
        shown = set(ORDER) - self._hidden
        if self._zoomed:
            shown = {self._zoomed}
        working = self._busy_pane != "conversation"
        state = PaneState(self.chosen, shown, self._filled, self._visited, self._front(size), working)
        return arrange(size, state, self._sizes(size))

    def _sizes(self, size: Size) -> PaneSizes:
        return self._saved.sizes.setdefault(f"{self.chosen}.{form_of(size)}", PaneSizes())

    def _front(self, size: Size) -> str:
        """The pane that a small terminal shows below the conversation, or a very low one shows alone."""
        if form_of(size) == "low":
            return self._focused_pane or "conversation"
        if self._focused_pane and self._focused_pane != "conversation":
            return self._focused_pane
        if self.chosen == "watch" and self._busy_pane == "conversation":
            return "script"
        return self._busy_pane

    @contextmanager
    def _rearranging(self) -> Iterator[None]:
        """Lay the panes out again, if what is done within this moves any."""
        before = self.places(self.size)
        yield
        if self.places(self.size) != before:
            clear_arrangement_cache(self)
            self.refresh(layout=True)

    def follow_work(self, work: WorkSeen) -> None:
        if work.latest != self._busy_pane or work.filled != self._filled:
            with self._rearranging():
                self._busy_pane = work.latest
                self._filled = frozenset(work.filled)

    def reveal(self, name: str) -> None:
        """Give a pane room in any layout, without the focus."""
        with self._rearranging():
            self._visited.add(name)

    def put_away(self) -> None:
        """Take back the room that panes had only because the user asked to see them."""
        with self._rearranging():
            self._visited &= {self._focused_pane}

    def visit(self, name: str | None) -> None:
        """Focus a pane, and show it if it is hidden. With None the user has left the panes."""
        with self._rearranging():
            if self._focused_pane and not name:
                self._visited.clear()
            self._focused_pane = name
            if self._zoomed:
                self._zoomed = name
            if name:
                self._hidden.discard(name)
                self._visited.add(name)
                self.screen.set_focus(self.panes[name], scroll_visible=False)

    def neighbour(self, step: int) -> str | None:
        """The pane that Tab (1) or Shift+Tab (-1) goes to. None is the prompt."""
        ring = [None, *(name for name in ORDER if name not in self._hidden)]
        return ring[(ring.index(self._focused_pane) + step) % len(ring)]

    def zoom(self) -> None:
        """Let the focused pane fill the screen, or end that."""
        with self._rearranging():
            self._zoomed = None if self._zoomed else self._focused_pane

    def hide(self) -> str | None:
        """Hide the focused pane, unless it is the last. Returns its name."""
        name = self._focused_pane
        if not name or len(self._hidden) == len(ORDER) - 1:
            return None
        with self._rearranging():
            self._hidden.add(name)
            self._visited.clear()
            self._focused_pane = self._zoomed = None
        return name

    # The user's layout and sizes.

    def choose(self, layout: str) -> None:
        with self._rearranging():
            self._saved.layout = layout
            self._zoomed = None
        self.put_away()
        self._saved.save()

    def choose_next(self) -> None:
        names = list(LAYOUTS)
        self.choose(names[(names.index(self.chosen) + 1) % len(names)])

    def grow(self, cells: int, *, in_width: bool) -> None:
        """Make the focused pane larger, or with a negative number smaller."""
        places = self.places(self.size)
        name = self._focused_pane
        if name is None or name not in places:
            return
        for divider in dividers_of(name, places):
            if divider.upright == in_width:
                is_after = divider.after == name or places[divider.before].x != places[name].x
                with self._rearranging():
                    move_divider(divider, -cells if is_after else cells, places, self._sizes(self.size))
                self._saved.save()
                return

    def reset_sizes(self) -> None:
        with self._rearranging():
            sizes = self._sizes(self.size)
            sizes.widths.clear()
            sizes.heights.clear()
        self._saved.save()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Take hold of a divider, by the border on either side of it."""
        self._dragged = None
        point = event.screen_offset - self.region.offset
        places = self.places(self.size)
        for name, region in places.items():
            if region.contains_point(point) and event.button == 1:
                for divider in dividers_of(name, places):
                    if (distance := _distance(point, divider, places)) in (-1, 0):
                        self._dragged = divider, distance

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if not self._dragged:
            return
        divider, held_at = self._dragged
        places = self.places(self.size)
        if not event.button or not {divider.before, divider.after} <= places.keys():
            self.on_mouse_up()
            return
        if cells := _distance(event.screen_offset - self.region.offset, divider, places) - held_at:
            self.capture_mouse()  # Not before it has moved, since a click on a border is the pane's.
            with self._rearranging():
                move_divider(divider, cells, places, self._sizes(self.size))

    def on_mouse_up(self) -> None:
        self._dragged = None
        if self.app.mouse_captured is self:
            self.release_mouse()
            self._saved.save()


def _distance(point: Offset, divider: Divider, places: dict[str, Region]) -> int:
    """How far a point is right of or below the first cell after a divider."""
    offset = point - places[divider.after].offset
    return offset.x if divider.upright else offset.y
