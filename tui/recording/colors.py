"""The colours in which a picture of the screen is drawn, as `#rrggbb`."""

from rich.color import Color
from rich.style import Style

from greenroom.tui.theming import Theme


def drawn_colors(style: Style | None, theme: Theme) -> tuple[str, str]:
    """The foreground and the background in which a style is drawn."""
    style = style or Style()
    foreground = _hex(style.color, theme.colors["foreground"])
    background = _hex(style.bgcolor, theme.colors["background"])
    if style.reverse:
        return background, foreground
    return foreground, background


def _hex(color: Color | None, default: str) -> str:
    if color is None or color.is_default:
        return default.lower()
    return color.get_truecolor().hex
