"""Where each pane goes: the layouts, and the sizes that the user has given their panes.

Every layout is a row of columns, and every column a stack of panes.
"""

from collections.abc import Set
from itertools import accumulate, pairwise
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from textual.geometry import Region, Size, clamp

ORDER = ("conversation", "script", "observation", "bash", "files")
LAYOUTS = {
    "default": "The conversation, with the other panes beside it",
    "chat": "The conversation alone, until you go to another pane",
    "watch": "Most room for the script, its observation and its commands",
}
WORK_PANES = ("script", "observation", "bash")
LEAST_WIDTH = 16
LEAST_HEIGHT = 3
"""A border and one row. That is also what a pane keeps while it has nothing to show."""

_TWO_COLUMNS = Size(100, 24)
_THREE_COLUMNS = 150
_HEIGHT_FOR_TWO = 14
_WORKING_WIDTH = 61
_READING_WIDTH = 81
"""These leave the conversation 56 and 76 columns of text, within its border and beside its scroll bar."""
_LEAST_BESIDE = 30
_HEIGHTS = {"conversation": 0.7, "files": 0.2, "script": 0.33, "observation": 0.22, "bash": 0.25}
_BROWSED_FILES_HEIGHT = 0.5

Share = Annotated[float, Meta(gt=0, le=1)]


class PaneState(NamedTuple):
    """What decides the panes' places, beside the size of the screen."""

    layout: str = "default"
    shown: Set[str] = frozenset(ORDER)
    filled: Set[str] = frozenset()
    """The work panes that have something to show."""
    visited: Set[str] = frozenset()
    """The panes that the user has asked to see."""
    front: str = "conversation"
    """The pane that a small terminal shows below the conversation, or a very low one shows alone."""
    working: bool = False
    """Whether a script or a command has come since the last answer."""


class PaneSizes(Struct):
    """The sizes that the user has set, as shares of the whole width or height."""

    widths: dict[str, Share] = {}
    """By the first pane of each column."""
    heights: dict[str, Share] = {}


class Divider(NamedTuple):
    """The boundary between two panes: `before` is left of `after` if it is upright, and else above it."""

    before: str
    after: str
    upright: bool


def form_of(size: Size) -> str:
    """Which form the layouts take at this size. Each form has sizes of its own."""
    if size.height < _HEIGHT_FOR_TWO:
        return "low"
    if size.width < _TWO_COLUMNS.width or size.height < _TWO_COLUMNS.height:
        return "small"
    if size.width < _THREE_COLUMNS:
        return "medium"
    return "wide"


def arrange(size: Size, state: PaneState, sizes: PaneSizes) -> dict[str, Region]:
    """The region of each pane that is on screen, column by column and from the top."""
    places: dict[str, Region] = {}
    rest = Region(0, 0, *size)
    columns = _columns(size, state)
    for index, column in enumerate(columns):
        width = rest.width
        if later := len(columns) - index - 1:
            wanted = _usual_width(column[0], size.width, rest.width, state)
            if column[0] in sizes.widths:
                wanted = round(sizes.widths[column[0]] * size.width)
            width = clamp(wanted, LEAST_WIDTH, rest.width - later * LEAST_WIDTH)
        region, rest = rest.split_vertical(width)
        for name, height in zip(column, _heights(column, size, state, sizes), strict=True):
            places[name], region = region.split_horizontal(height)
    return places


def _columns(size: Size, state: PaneState) -> list[list[str]]:
    shown = state.shown
    if state.layout == "chat":
        shown = shown & {"conversation", *state.visited} or shown
    form = form_of(size)
    if form in ("low", "small"):
        front = next(name for name in (state.front, *ORDER) if name in shown)
        if form == "small" and front != "conversation" and "conversation" in shown:
            return [["conversation", front]]
        return [[front]]
    if form == "wide":
        columns = [["files"], ["conversation"], [*WORK_PANES]]
    elif state.layout == "watch":
        columns = [["conversation", "files"], [*WORK_PANES]]
    else:
        columns = [["conversation"], ["files", *WORK_PANES]]
    columns = [[name for name in column if name in shown] for column in columns]
    return [column for column in columns if column]


def _usual_width(name: str, whole: int, room: int, state: PaneState) -> int:
    """The width of the column that this pane heads, out of the `room` that those before it have left."""
    if name == "files":
        return min(36, whole // 6)
    if state.layout == "watch":
        return room // 3
    wanted = _READING_WIDTH
    if state.working and state.layout == "default":
        wanted = _WORKING_WIDTH
    return min(max(wanted, room // 2), room - _LEAST_BESIDE)


def _heights(column: list[str], size: Size, state: PaneState, sizes: PaneSizes) -> list[int]:
    if form_of(size) == "small" and len(column) == 2:
        share = sizes.heights.get("conversation", 0.35 if state.layout == "watch" else 0.55)
        top = clamp(round(share * size.height), LEAST_HEIGHT, size.height - LEAST_HEIGHT)
        return [top, size.height - top]
    shares = [sizes.heights.get(name) or _usual_share(name, state) for name in column]
    if not any(shares):
        shares[0] = 1
    # Each pane has its least height, and the rows to spare go by what its share is beyond that.
    weights = [max(0.0, share * size.height - LEAST_HEIGHT) for share in shares]
    if not any(weights):
        weights = shares
    spare = size.height - LEAST_HEIGHT * len(column)
    edges = [round(spare * part / sum(weights)) for part in accumulate(weights, initial=0.0)]
    return [LEAST_HEIGHT + below - above for above, below in pairwise(edges)]


def _usual_share(name: str, state: PaneState) -> float:
    if name == "files" and name in state.visited:
        return _BROWSED_FILES_HEIGHT
    if name in WORK_PANES and state.layout != "watch" and name not in {*state.filled, *state.visited}:
        return 0
    return _HEIGHTS[name]


def dividers_of(name: str, places: dict[str, Region]) -> list[Divider]:
    """The dividers around a pane. Those at its right and its foot come before their opposites."""
    region = places[name]
    heads = [other for other, place in places.items() if place.y == 0]
    stack = [other for other, place in places.items() if place.x == region.x]
    found = [Divider(*pair, upright=True) for pair in pairwise(heads) if stack[0] in pair]
    found += [Divider(*pair, upright=False) for pair in pairwise(stack) if name in pair]
    return found[::-1]


def move_divider(divider: Divider, cells: int, places: dict[str, Region], sizes: PaneSizes) -> None:
    """Set `sizes` so that a divider is this much further right or down, pushing on those that it meets."""
    whole = Region.from_union(list(places.values()))
    if divider.upright:
        lengths = {name: place.width for name, place in places.items() if place.y == 0}
        shares, total, least = sizes.widths, whole.width, LEAST_WIDTH
    else:
        left = places[divider.before].x
        lengths = {name: place.height for name, place in places.items() if place.x == left}
        shares, total, least = sizes.heights, whole.height, LEAST_HEIGHT
    names = list(lengths)
    split = names.index(divider.after)
    growing, shrinking = divider.before, names[split:]
    if cells < 0:
        growing, shrinking = divider.after, names[:split][::-1]
    wanted = abs(cells)
    for name in shrinking:
        taken = min(wanted, lengths[name] - least)
        lengths[name] -= taken
        lengths[growing] += taken
        wanted -= taken
    for name, length in lengths.items():
        # A pane that only waits for something to show keeps no size, so that it can still open.
        if length > least or divider.upright or name in shares or name not in WORK_PANES:
            shares[name] = length / total
