"""Markdown as rows. This module loads a parser, so import it off the screen's loop."""

import io
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.style import Style
from rich.text import Text
from rich.theme import Theme as RichTheme

from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight, shown
from greenroom.tui.widgets.rows import wrapped

# With HTML off, text such as `List<T>` stays on screen.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Console(Console):
    def __init__(self, width: int, theme: Theme) -> None:
        heading, muted = theme.style("primary", bold=True), theme.style("muted")
        styles = {
            **{f"h{level}": heading if level < 3 else Style(bold=True) for level in range(1, 7)},
            **dict.fromkeys(("block_quote", "hr", "item.bullet", "item.number", "link_url"), muted),
            "code": theme.style("secondary"),
            "link": Style(underline=True),
            "list": Style(),
            "table.border": theme.style("border"),
            "table.header": Style(bold=True),
        }
        named = RichTheme({f"markdown.{name}": style for name, style in styles.items()})
        super().__init__(file=io.StringIO(), width=width, height=25, theme=named, markup=False, emoji=False)
        self.palette = theme


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        assert isinstance(console, _Console)
        for line in highlight(self.text.plain.rstrip("\n"), console.palette, language=self.lexer_name):
            for row in wrapped(line, options.max_width - 2):
                row = Text.assemble(" ", row, style=console.palette.style(on="surface"))
                row.truncate(options.max_width, pad=True)
                yield row


class _Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)


def render(text: str, width: int, theme: Theme) -> list[Text]:
    console = _Console(max(width, 8), theme)
    lines = [
        # A character reference such as `&#x202e;` becomes a character only in the parser.
        Text.assemble(*((visible(part.text), part.style or "") for part in line))
        for line in console.render_lines(_Markdown(shown(text)), pad=False)
    ]
    filled = [index for index, line in enumerate(lines) if line.plain.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []
