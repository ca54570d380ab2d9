"""Renders Markdown as styled lines. Importing this loads a parser, so import it in a thread."""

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
    """A console that gives Rich's Markdown the theme's colours."""

    def __init__(self, width: int, theme: Theme) -> None:
        muted = theme.style("muted")
        styles = {
            **dict.fromkeys(("h1", "h2"), theme.style("primary", bold=True)),
            **dict.fromkeys(("h3", "h4", "h5", "h6"), Style(bold=True)),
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
    """The lines of a Markdown text at a width, with no blank ones at either end."""
    console = _Console(max(width, 8), theme)
    lines = [
        # A character reference such as `&#x202e;` becomes a character only in the parser.
        Text.assemble(*((visible(part.text), part.style or "") for part in line))
        for line in console.render_lines(_Markdown(shown(text)), pad=False)
    ]
    filled = [index for index, line in enumerate(lines) if line.plain.strip()]
    if not filled:
        return []
    return lines[filled[0] : filled[-1] + 1]
