"""Writes screens as an animated GIF."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from PIL import GifImagePlugin, Image, ImageChops
from rich.cells import split_graphemes
from rich.segment import Segment
from rich.style import Style

from greenroom.core.errors import GreenroomError
from greenroom.tui.recording.colors import drawn_colors
from greenroom.tui.recording.glyphs import BASELINE, CELL_HEIGHT, CELL_WIDTH, glyph
from greenroom.tui.theming import Theme

_MOST_MEGABYTES = 50
# A GIF counts time in hundredths of a second. Browsers stretch a shorter delay than this to a tenth.
_SHORTEST_DELAY = 2
_LONGEST_DELAY = 0xFFFF
_KEEP_PREVIOUS_FRAME = 1
_TRAILER = b";"


class _Look(NamedTuple):
    """All of a style that shows in a picture."""

    foreground: str
    background: str
    bold: bool
    italic: bool
    underline: bool
    strike: bool


class _Cell(NamedTuple):
    """One character on the screen. A wide one takes two columns."""

    row: int
    column: int
    width: int
    text: str
    look: _Look


class GifWriter:
    """Builds a looping GIF frame by frame. Each frame holds only the cells that differ from the one before.

    Frames are compressed as they come, whereas `Image.save` would take, compare and reduce whole screens.
    """

    def __init__(self, size: tuple[int, int], theme: Theme, most_megabytes: float = _MOST_MEGABYTES) -> None:
        self._theme = theme
        self._most_megabytes = most_megabytes
        screen = Image.new("P", (size[0] * CELL_WIDTH, size[1] * CELL_HEIGHT), theme.colors["background"])
        header, _ = GifImagePlugin.getheader(screen, info={"loop": 0})
        self._data = bytearray(b"".join(header))
        self._shown: dict[int, set[_Cell]] = {}
        self._pending: list[_Cell] = []
        """The cells of the latest frame, which is written once the next one says how long it stays."""
        self._written_time = 0

    def frame(self, at: float, rows: Sequence[Sequence[Segment]]) -> None:
        changed: list[_Cell] = []
        for y, segments in enumerate(rows):
            cells = set(self._cells(y, segments))
            changed += cells - self._shown.get(y, set())
            self._shown[y] = cells
        if changed:
            self._write_pending(until=at)
            self._pending = changed

    def finish(self, at: float) -> bytes:
        """The whole file, whose last frame stays until that second."""
        self._write_pending(until=at)
        return bytes(self._data + _TRAILER)

    def _cells(self, row: int, segments: Sequence[Segment]) -> Iterator[_Cell]:
        column = 0
        for text, style, _ in segments:
            style = style or Style()
            effects = map(bool, (style.bold, style.italic, style.underline, style.strike))
            look = _Look(*drawn_colors(style, self._theme), *effects)
            for grapheme, width in _graphemes(text):
                yield _Cell(row, column, width, grapheme, look)
                column += width

    def _write_pending(self, until: float) -> None:
        if not self._pending:
            return
        delay = min(max(round(until * 100) - self._written_time, _SHORTEST_DELAY), _LONGEST_DELAY)
        self._written_time += delay
        self._data += _encoded_frame(self._pending, delay)
        if len(self._data) > self._most_megabytes * 1_000_000:
            raise GreenroomError(
                f"The GIF passes its limit of {self._most_megabytes:g} MB, {until:.0f} seconds into the replay. "
                "Give it fewer --columns and --rows, or export a .cast."
            )


@lru_cache(4096)
def _graphemes(text: str) -> list[tuple[str, int]]:
    """The characters of a text that take room, each with its marks and its width in cells."""
    spans, _ = split_graphemes(text)
    return [(text[start:end], width) for start, end, width in spans if width]


def _encoded_frame(cells: list[_Cell], delay: int) -> bytes:
    """A frame with a palette of its own, which draws these cells and is transparent between them."""
    left = min(cell.column for cell in cells)
    right = max(cell.column + cell.width for cell in cells)
    top = min(cell.row for cell in cells)
    bottom = max(cell.row for cell in cells) + 1
    patch = Image.new("RGBA", ((right - left) * CELL_WIDTH, (bottom - top) * CELL_HEIGHT))
    for cell in cells:
        place = ((cell.column - left) * CELL_WIDTH, (cell.row - top) * CELL_HEIGHT)
        patch.paste(_tile(cell.text, cell.width, cell.look), place)
    # This method keeps colours exact if they fit. Others shift them, and the patch would show.
    indexed = patch.convert("RGB").quantize(255, Image.Quantize.MEDIANCUT)
    palette = indexed.getpalette() or []
    transparent = len(palette) // 3
    indexed.putpalette([*palette, 0, 0, 0])
    indexed.paste(transparent, mask=ImageChops.invert(patch.getchannel("A")))
    parts = GifImagePlugin.getdata(
        indexed,
        (left * CELL_WIDTH, top * CELL_HEIGHT),
        duration=delay * 10,
        transparency=transparent,
        disposal=_KEEP_PREVIOUS_FRAME,
        include_color_table=True,
    )
    return b"".join(parts)


@lru_cache(8192)
def _tile(text: str, width: int, look: _Look) -> Image.Image:
    """The picture of one cell."""
    tile = Image.new("RGBA", (width * CELL_WIDTH, CELL_HEIGHT), look.background)
    tile.paste(look.foreground, mask=glyph(text, width, bold=look.bold, italic=look.italic))
    if look.underline:
        tile.paste(look.foreground, (0, BASELINE + 2, tile.width, BASELINE + 3))
    if look.strike:
        tile.paste(look.foreground, (0, CELL_HEIGHT // 2, tile.width, CELL_HEIGHT // 2 + 1))
    return tile
