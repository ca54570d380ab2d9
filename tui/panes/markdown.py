"""Renders Markdown as a pane's rows. Importing this loads a parser, so import it in a thread.

Rich's renderer gives only finished lines. A row must also know where it was wrapped and what it was made from.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight, shown
from greenroom.tui.widgets.rows import (
    BLANK,
    COPY,
    Row,
    brief,
    code_rows,
    drawn,
    paragraph,
    plain,
    prefixed,
    spread,
    wrapped,
    wrapped_rows,
)

# With HTML off, text such as `List<T>` stays on screen.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_EMPHASES = {"em": Style(italic=True), "strong": Style(bold=True), "s": Style(strike=True)}
_LEAST_WIDTH = 8
_COLUMN_GAP = "  "


def markdown_rows(text: str, width: int, theme: Theme) -> list[Row]:
    """The rows of a Markdown text. A code block's have its code as their `source`, and the others the text."""
    try:
        rows = _blocks(SyntaxTreeNode(_parse(text)).children, width, theme)
    except RecursionError:  # The parser sets no limit on emphasis within emphasis.
        rows = paragraph(text, width)
    return [row._replace(source=text) if row.source is None else row for row in rows]


def _parse(text: str) -> list[Token]:
    """The parser drops a table row's surplus cells, as a `|` in code makes them, so those bars are escaped."""
    tokens = _PARSER.parse(text)
    written = re.split(r"\r\n?|\n", text)
    lines = written.copy()
    columns = 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns and token.map:
            lines[token.map[0]] = _with_surplus_bars_escaped(lines[token.map[0]], columns)
    if lines == written:
        return tokens
    return _PARSER.parse("\n".join(lines))


def _with_surplus_bars_escaped(line: str, columns: int) -> str:
    inside = range(len(line) - len(line.lstrip(" \t>")) + 1, len(line.rstrip()) - 1)
    bars = [bar.start() for bar in re.finditer(r"(?<!\\)\|", line) if bar.start() in inside]
    bars.sort(key=lambda at: line.count("`", 0, at) % 2)  # Those within code are the likeliest to be text.
    for at in sorted(bars[columns - 1 :], reverse=True):
        line = f"{line[:at]}\\{line[at:]}"
    return line


def _blocks(nodes: Sequence[SyntaxTreeNode], width: int, theme: Theme, *, spaced: bool = True) -> list[Row]:
    rows: list[Row] = []
    for node in nodes:
        if rows and spaced:
            rows.append(BLANK)
        rows += _block(node, max(width, _LEAST_WIDTH), theme)
    return rows


def _block(node: SyntaxTreeNode, width: int, theme: Theme) -> list[Row]:
    match node.type:
        case "fence" | "code_block":
            return _code(node, width, theme)
        case "bullet_list" | "ordered_list":
            return _list(node, width, theme)
        case "table":
            return _table(node, width, theme)
        case "blockquote":
            bar = Text("▌ ", theme.style("muted"))
            return [prefixed(row, bar) for row in _blocks(node.children, width - len(bar), theme)]
        case "hr":
            return [Row(Text("─" * width, theme.style("border")), end=0)]
    text = _inline(node, theme)
    if node.type == "heading":
        text.stylize_before(theme.style("primary" if node.tag in ("h1", "h2") else None, bold=True))
    return [row for line in text.split() for row in wrapped_rows(line, width)]


def _inline(node: SyntaxTreeNode, theme: Theme) -> Text:
    """The styled text within a node."""
    text = Text()
    for part, style in _pieces(node, Style(), theme):
        # A character reference such as `&#x202e;` becomes a character only in the parser.
        text.append(shown(part), style)
    return text


def _pieces(node: SyntaxTreeNode, style: Style, theme: Theme) -> Iterator[tuple[str, Style]]:
    for child in node.children:
        match child.type:
            case "text":
                yield child.content, style
            case "code_inline":
                yield child.content, style + theme.style("secondary")
            case "softbreak":
                yield " ", style
            case "hardbreak":
                yield "\n", style
            case "link" | "image":
                words = list(_pieces(child, style + Style(underline=True), theme))
                yield from words
                address = str(child.attrs.get("href") or child.attrs.get("src", ""))
                if address != "".join(part for part, _ in words):
                    yield f" ({address})", style + theme.style("muted")
            case kind:
                yield from _pieces(child, style + _EMPHASES.get(kind), theme)


def _code(node: SyntaxTreeNode, width: int, theme: Theme) -> list[Row]:
    """A row that names the language and copies the code, and then the code."""
    code = node.content.removesuffix("\n")
    language = node.info.strip().partition(" ")[0]
    surface = theme.style(on="surface")
    name = Text(f" {brief(language)}", theme.style("muted"))
    head = spread(name, Text("copy ", theme.style("primary")), width, surface)
    rows = [Row(head, COPY, end=0, source=code)]
    for line in highlight(code, theme, language=language):
        for row in code_rows(line, width - 2):
            row = prefixed(row, " ")
            filled = spread(drawn(row), Text(), width, surface)
            rows.append(row._replace(text=filled, end=len(plain(row)), source=code))
    # As a row's own style, the background would fill the pane's width and give way to the cursor.
    return [row._replace(text=Text.assemble(drawn(row))) for row in rows]


def _list(node: SyntaxTreeNode, width: int, theme: Theme) -> list[Row]:
    marks = [" • "] * len(node.children)
    if node.type == "ordered_list":
        marks = [f" {number}. " for number, _ in enumerate(marks, int(node.attrs.get("start", 1)))]
    indent = " " * len(marks[-1])
    rows = []
    for mark, item in zip(marks, node.children, strict=True):
        first, *rest = _blocks(item.children, width - len(indent), theme, spaced=False) or [BLANK]
        rows.append(prefixed(first, Text(mark.rjust(len(indent)), theme.style("muted")), copied=True))
        # Code is copied without the list's indent, and so is the rest of a wrapped line.
        rows += [prefixed(row, indent, copied=row.start == 0 and not row.joint) for row in rest]
    return rows


def _table(node: SyntaxTreeNode, width: int, theme: Theme) -> list[Row]:
    """Columns, if each has room for its longest word. Otherwise one record after another."""
    lines = [line for part in node.children for line in part.children]
    head, *body = cells = [[_inline(cell, theme) for cell in line.children] for line in lines]
    for heading in head:
        heading.stylize("bold")
    widths = _column_widths(cells, width - len(_COLUMN_GAP) * (len(head) - 1))
    if widths is None:
        return _records(head, body, width)
    alignments = [str(cell.attrs.get("style", "")) for cell in lines[0].children]
    first, *groups = (_table_rows(line, widths, alignments) for line in cells)
    rule = _COLUMN_GAP.join("─" * each for each in widths)
    rows = [*first, Row(Text(rule, theme.style("border")), end=0)]
    any_wrapped = any(len(group) > 1 for group in groups)
    for group in groups:
        if any_wrapped and group is not groups[0]:
            rows.append(BLANK)
        rows += group
    return rows


def _column_widths(cells: list[list[Text]], room: int) -> list[int] | None:
    """Each column gets its longest word, and the room that is left goes to the narrowest that want more."""
    columns = list(zip(*cells, strict=True))
    wanted = [max(cell.cell_len for cell in column) for column in columns]
    words = ([word for cell in column for word in cell.plain.split()] for column in columns)
    widths = [max([2, *map(cell_len, column)]) for column in words]
    if sum(widths) > room:
        return None
    for _ in range(room - sum(widths)):
        if short := [index for index, each in enumerate(widths) if each < wanted[index]]:
            widths[min(short, key=widths.__getitem__)] += 1
    return widths


def _table_rows(cells: list[Text], widths: list[int], alignments: list[str]) -> list[Row]:
    columns = []
    for cell, width, alignment in zip(cells, widths, alignments, strict=True):
        parts = wrapped(cell, width)
        for part in parts:
            part.rstrip()
            if alignment.endswith("right"):
                part.align("right", width)
            elif alignment.endswith("center"):
                part.align("center", width)
        columns.append(parts)
    rows = []
    for across in zip_longest(*columns, fillvalue=Text()):
        padded = (part + " " * (width - part.cell_len) for part, width in zip(across, widths, strict=True))
        rows.append(Row(Text(_COLUMN_GAP).join(padded)))
    return rows


def _records(head: list[Text], body: list[list[Text]], width: int) -> list[Row]:
    rows: list[Row] = []
    for record in body or [[Text()] * len(head)]:
        if rows:
            rows.append(BLANK)
        for heading, cell in zip(head, record, strict=True):
            for line in Text.assemble(heading, ": ", cell).split():
                rows += wrapped_rows(line, width, hang=2)
    return rows
