"""Draws characters as bitmaps that fill their cells exactly, from the fonts of the pymupdf-fonts package."""

import unicodedata
from functools import lru_cache
from io import BytesIO

import pymupdf_fonts  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont

# Both are odd, so that a line through the middle of a cell falls on whole pixels.
CELL_WIDTH = 9
CELL_HEIGHT = 19
BASELINE = 14

_FONT_SIZE = 15
_LARGE_FONT_SIZE = 300
_MONOSPACED = {
    (False, False): "cascadia",
    (True, False): "cascadiab",
    (False, True): "cascadiai",
    (True, True): "cascadiabi",
}
"""The faces of Cascadia Mono, by whether they are bold and whether they are italic."""
_FALLBACKS = ("cascadia", "symbol2", "math", "symbol1", "notos", "figo")
_NO_CHARACTER = "\uffff"
_SHADES = 7
"""The steps from no ink to full ink. More would use up a GIF's 256 colours, and compress badly."""


@lru_cache(4096)
def glyph(grapheme: str, width: int, *, bold: bool, italic: bool) -> Image.Image:
    """The ink of one character, as a mask that is `width` cells wide. One that no font has is an empty box."""
    mask = Image.new("L", (width * CELL_WIDTH, CELL_HEIGHT))
    composed = unicodedata.normalize("NFC", grapheme)
    base = composed[0]
    if base.isspace():
        return mask
    if "─" <= base <= "▟":
        return _joining_glyph(base, mask.size)
    draw = ImageDraw.Draw(mask)
    name = next((name for name in (_MONOSPACED[bold, italic], *_FALLBACKS) if _has(name, base)), None)
    if name is None:
        draw.rectangle((1, 3, mask.width - 2, BASELINE), outline=255)
        return mask
    font = _font(name, _FONT_SIZE)
    if font.getlength(base) > mask.width:
        font = _font(name, _FONT_SIZE * mask.width / font.getlength(base))
    left = round((mask.width - font.getlength(base)) / 2)
    draw.text((left, BASELINE), base, fill=255, font=font, anchor="ls")
    for mark in composed[1:]:
        if unicodedata.category(mark) == "Mn" and _has(name, mark):
            # Fonts differ in where they put a mark, so its ink is centred.
            start, _, end, _ = font.getbbox(mark, anchor="ls")
            draw.text(((mask.width - start - end) // 2, BASELINE), mark, fill=255, font=font, anchor="ls")
    return mask.point(lambda ink: round(ink * _SHADES / 255) * 255 // _SHADES)


def _joining_glyph(character: str, size: tuple[int, int]) -> Image.Image:
    """A box line or a block. It is drawn large and then stretched over its cell, so that it meets its neighbours."""
    font = _font("cascadia", _LARGE_FONT_SIZE)
    _, top, _, bottom = font.getbbox("█", anchor="ls")
    large = Image.new("L", (int(font.getlength("█")), int(bottom - top)))
    ImageDraw.Draw(large).text((0, -top), character, fill=255, font=font, anchor="ls")
    mask = large.resize(size, Image.Resampling.BOX)
    if character in "░▒▓╱╲╳":
        return mask
    return mask.point(lambda ink: 255 if ink >= 128 else 0)


def _has(name: str, character: str) -> bool:
    """Whether a font has a character. Pillow does not say, but draws all that a font lacks alike."""
    font = _font(name, _FONT_SIZE)
    return bytes(font.getmask(character)) != bytes(font.getmask(_NO_CHARACTER))


@lru_cache(32)
def _font(name: str, size: float) -> ImageFont.FreeTypeFont:
    # The other layout engine needs a system library, so its results would differ between machines.
    return ImageFont.truetype(BytesIO(pymupdf_fonts.myfont(name)), size, layout_engine=ImageFont.Layout.BASIC)
