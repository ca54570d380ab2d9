"""Writes screens in the asciicast format, version 2, which asciinema plays."""

import json
from collections.abc import Sequence
from functools import lru_cache

from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from greenroom.tui.theming import Theme


class AsciicastWriter:
    """Builds an asciicast frame by frame. Each frame holds only what differs from the one before."""

    def __init__(self, size: tuple[int, int], theme: Theme, title: str) -> None:
        colors = theme.colors
        palette = ":".join(value for key, value in colors.items() if key.startswith("ansi."))
        header = {
            "version": 2,
            "width": size[0],
            "height": size[1],
            "title": title,
            "env": {"TERM": "xterm-256color"},
            "theme": {"fg": colors["foreground"], "bg": colors["background"], "palette": palette},
        }
        self._lines = [json.dumps(header, ensure_ascii=False)]
        self._shown: dict[int, list[Segment]] = {}
        # Without automatic wrapping, writing the last cell cannot scroll the screen.
        self._write(0, "\x1b[?25l\x1b[?7l\x1b[2J")

    def frame(self, at: float, rows: Sequence[Sequence[Segment]]) -> None:
        output = []
        for y, segments in enumerate(rows):
            row = list(Segment.simplify(Segment(text, _without_meta(style)) for text, style, _ in segments))
            old = self._shown.get(y, [])
            self._shown[y] = row
            if row != old:
                first = _common_length(row, old)
                from_end = _common_length(row[::-1], old[::-1])
                output.append(f"\x1b[{y + 1};{Segment.get_line_length(row[:first]) + 1}H")
                output += (_escape_code(style) + text for text, style, _ in row[first : len(row) - from_end])
        if output:
            self._write(at, "".join(output))

    def finish(self, at: float) -> bytes:
        """The whole file. Its last event leaves the terminal as it was found."""
        self._write(at, f"\x1b[0m\x1b[?7h\x1b[?25h\x1b[{len(self._shown)};999H")
        return "".join(f"{line}\n" for line in self._lines).encode()

    def _write(self, at: float, output: str) -> None:
        self._lines.append(json.dumps([round(at, 3), "o", output], ensure_ascii=False))


def _common_length(new: list[Segment], old: list[Segment]) -> int:
    """The index of the first segment that differs, or 0 if one row only extends the other."""
    return next((n for n, (a, b) in enumerate(zip(new, old, strict=False)) if a != b), 0)


@lru_cache(4096)
def _without_meta(style: Style | None) -> Style | None:
    if style is None:
        return None
    return style.clear_meta_and_links()


@lru_cache(4096)
def _escape_code(style: Style | None) -> str:
    drawn = (style or Style()).render("\0", color_system=ColorSystem.TRUECOLOR)
    return "\x1b[0m" + drawn.partition("\0")[0]
