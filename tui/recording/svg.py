"""A screen as an SVG that needs nothing else: it fetches no font, and draws lines and blocks as shapes."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from greenroom.tui.theming import Theme

_WIDTH, _HEIGHT, _PADDING = 9, 20, 14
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
"""Left, top, width and height, in cells."""


def still(rows: Sequence[Sequence[Segment]], theme: Theme) -> str:
    width = max(sum(segment.cell_length for segment in row) for row in rows) * _WIDTH + 2 * _PADDING
    height = len(rows) * _HEIGHT + 2 * _PADDING
    backgrounds: list[str] = []
    marks: list[str] = []
    for y, row in enumerate(rows):
        column = 0
        for behind, group in groupby(row, key=lambda segment: _colors(segment.style, theme)[1]):
            start = column
            for text, style, _ in group:
                marks += _marks(text, style or Style(), column, y, _colors(style, theme)[0])
                column += cell_len(text)
            if behind != theme.colors["background"].lower():
                backgrounds.append(_rectangle(start, y, column - start, 1, behind))
    # The corner's colour is the page's, also when a dialog dims the screen.
    page = _colors(rows[0][0].style, theme)[1]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
            f'height="{height}" role="img"><title>Greenroom</title>',
            f"<style>text{{font-family:{_FONTS};font-size:14.8px;font-variant-ligatures:none}}"
            "path{fill:none}g rect{shape-rendering:crispEdges}</style>",
            f'<rect width="{width}" height="{height}" rx="10" fill="{page}"/>',
            f'<g transform="translate({_PADDING} {_PADDING})">',
            _rectangle(0, 0, (width - 2 * _PADDING) / _WIDTH, len(rows), theme.colors["background"]),
            *backgrounds,
            *marks,
            "</g></svg>\n",
        ]
    )


def _colors(style: Style | None, theme: Theme) -> tuple[str, str]:
    style = style or Style()
    ink, paper = (
        theme.colors[key].lower() if color is None or color.is_default else color.get_truecolor().hex
        for color, key in ((style.color, "foreground"), (style.bgcolor, "background"))
    )
    return (paper, ink) if style.reverse else (ink, paper)


def _marks(text: str, style: Style, column: int, y: int, ink: str) -> Iterator[str]:
    """Each word is placed by itself, so that columns hold in whatever font the reader has."""
    looks = ' font-weight="bold"' * bool(style.bold) + ' font-style="italic"' * bool(style.italic)
    for match in _PIECES.finditer(text):
        piece, x = match[0], column + cell_len(text[: match.start()])
        if piece[0] in _BLOCKS:
            left, top, width, height = _BLOCKS[piece[0]]
            runs = [(x, len(piece))] if width == 1 else [(x + left + n, width) for n in range(len(piece))]
            yield from (_rectangle(start, y + top, length, height, ink) for start, length in runs)
        elif piece[0] in _STROKES:
            path = "".join(
                f"M{(x + n) * _WIDTH} {y * _HEIGHT}{_STROKES[piece[0]]}" for n in range(len(piece))
            )
            yield f'<path d="{path}" stroke="{ink}"/>'
        elif piece.isprintable():
            fit = f' textLength="{len(piece) * _WIDTH}"' if piece.isascii() and len(piece) > 1 else ""
            place = f'x="{x * _WIDTH}" y="{y * _HEIGHT + 15}"'
            yield f'<text {place} fill="{ink}"{looks}{fit}>{escape(piece)}</text>'
    for drawn, top in ((style.underline, 0.875), (style.strike, 0.525)):
        if drawn:
            yield _rectangle(column, y + top, cell_len(text), 0.05, ink)


def _rectangle(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (
        f'<rect x="{x * _WIDTH:g}" y="{y * _HEIGHT:g}" width="{width * _WIDTH:g}" '
        f'height="{height * _HEIGHT:g}" fill="{fill}"/>'
    )
