"""Draws a screen as a self-contained SVG. It fetches no font, and draws lines and blocks as shapes."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from greenroom.tui.recording.colors import drawn_colors
from greenroom.tui.theming import Theme

_CELL_WIDTH = 9
_CELL_HEIGHT = 20
_PADDING = 14
_FONTS = "'Fira Code','JetBrains Mono','SF Mono',Menlo,'DejaVu Sans Mono',Consolas,monospace"
_PIECES = re.compile(r"([─-▟])\1*|[!-~]+|[^\s!-~─-▟][\u0300-\u036f\ufe0f]*")
_STROKES = {
    "│": "m4.5 0v20",
    "╭": "m9 10q-4.5 0-4.5 5v5",
    "╮": "m0 10q4.5 0 4.5 5v5",
    "╰": "m9 10q-4.5 0-4.5-5v-5",
    "╯": "m0 10q4.5 0 4.5-5v-5",
    "┌": "m9 10h-4.5v10",
    "┐": "m0 10h4.5v10",
    "└": "m9 10h-4.5v-10",
    "┘": "m0 10h4.5v-10",
    "├": "m4.5 0v20m0-10h4.5",
    "┤": "m4.5 0v20m0-10h-4.5",
    "┬": "m0 10h9m-4.5 0v10",
    "┴": "m0 10h9m-4.5 0v-10",
}
"""The path of each box-drawing character, from the top left corner of its cell."""
_BLOCKS = {
    **{chr(0x2580 + eighths): (0, 1 - eighths / 8, 1, eighths / 8) for eighths in range(1, 9)},
    **{chr(0x2590 - eighths): (0, 0, eighths / 8, 1) for eighths in range(1, 8)},
    "▀": (0, 0, 1, 0.5),
    "▔": (0, 0, 1, 0.125),
    "▐": (0.5, 0, 0.5, 1),
    "▕": (0.875, 0, 0.125, 1),
    "─": (0, 0.475, 1, 0.05),
    "━": (0, 0.45, 1, 0.1),
    "┃": (0.39, 0, 0.22, 1),
}
"""The rectangle of each block character: left, top, width and height, in cells."""


def screen_svg(rows: Sequence[Sequence[Segment]], theme: Theme) -> str:
    width = max(sum(segment.cell_length for segment in row) for row in rows) * _CELL_WIDTH + 2 * _PADDING
    height = len(rows) * _CELL_HEIGHT + 2 * _PADDING
    backgrounds: list[str] = []
    shapes: list[str] = []
    for y, row in enumerate(rows):
        column = 0
        for background, group in groupby(row, key=lambda segment: drawn_colors(segment.style, theme)[1]):
            start = column
            for text, style, _ in group:
                shapes += _shapes(text, style or Style(), column, y, drawn_colors(style, theme)[0])
                column += cell_len(text)
            if background != theme.colors["background"].lower():
                backgrounds.append(_rectangle(start, y, column - start, 1, background))
    # The corner's colour is the page's, also when a dialog dims the screen.
    page = drawn_colors(rows[0][0].style, theme)[1]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
            f'height="{height}" role="img"><title>Greenroom</title>',
            f"<style>text{{font-family:{_FONTS};font-size:14.8px;font-variant-ligatures:none}}"
            "path{fill:none}g rect{shape-rendering:crispEdges}</style>",
            f'<rect width="{width}" height="{height}" rx="10" fill="{page}"/>',
            f'<g transform="translate({_PADDING} {_PADDING})">',
            _rectangle(0, 0, (width - 2 * _PADDING) / _CELL_WIDTH, len(rows), theme.colors["background"]),
            *backgrounds,
            *shapes,
            "</g></svg>\n",
        ]
    )


def _shapes(text: str, style: Style, column: int, y: int, color: str) -> Iterator[str]:
    """Each word is placed by itself, so that columns hold in whatever font the reader has."""
    font = ""
    if style.bold:
        font += ' font-weight="bold"'
    if style.italic:
        font += ' font-style="italic"'
    for match in _PIECES.finditer(text):
        piece = match[0]
        x = column + cell_len(text[: match.start()])
        if piece[0] in _BLOCKS:
            left, top, width, height = _BLOCKS[piece[0]]
            if width == 1:
                yield _rectangle(x, y + top, len(piece), height, color)
            else:
                yield from (
                    _rectangle(x + left + n, y + top, width, height, color) for n in range(len(piece))
                )
        elif piece[0] in _STROKES:
            path = "".join(
                f"M{(x + n) * _CELL_WIDTH} {y * _CELL_HEIGHT}{_STROKES[piece[0]]}" for n in range(len(piece))
            )
            yield f'<path d="{path}" stroke="{color}"/>'
        elif piece.isprintable():
            fit = ""
            if piece.isascii() and len(piece) > 1:
                fit = f' textLength="{len(piece) * _CELL_WIDTH}"'
            place = f'x="{x * _CELL_WIDTH}" y="{y * _CELL_HEIGHT + 15}"'
            yield f'<text {place} fill="{color}"{font}{fit}>{escape(piece)}</text>'
    if style.underline:
        yield _rectangle(column, y + 0.875, cell_len(text), 0.05, color)
    if style.strike:
        yield _rectangle(column, y + 0.525, cell_len(text), 0.05, color)


def _rectangle(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (
        f'<rect x="{x * _CELL_WIDTH:g}" y="{y * _CELL_HEIGHT:g}" width="{width * _CELL_WIDTH:g}" '
        f'height="{height * _CELL_HEIGHT:g}" fill="{fill}"/>'
    )
