"""Syntax highlighting with Pygments. Lexing is slow and loads modules, so call `highlight` in a thread."""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from rich.text import Span, Text

from greenroom.tui.text.visible import STAND_IN, visible
from greenroom.tui.theming import Theme

if TYPE_CHECKING:
    from pygments.lexer import Lexer

LONGEST_LEXED = 2_000
"""A longer line stays plain: it is data or minified, and some lexers take quadratic time over it."""

_TOKEN_COLORS = {
    "Token.Comment": "syntax.comment",
    "Token.Comment.Preproc": "syntax.keyword",
    "Token.Generic.Deleted": "diff.removed",
    "Token.Generic.Heading": "syntax.function",
    "Token.Generic.Inserted": "diff.added",
    "Token.Generic.Subheading": "syntax.function",
    "Token.Keyword": "syntax.keyword",
    "Token.Keyword.Constant": "syntax.number",
    "Token.Keyword.Type": "syntax.type",
    "Token.Literal.Number": "syntax.number",
    "Token.Literal.String": "syntax.string",
    "Token.Literal.String.Escape": "syntax.builtin",
    "Token.Literal.String.Interpol": "syntax.builtin",
    "Token.Name.Attribute": "syntax.type",
    "Token.Name.Builtin": "syntax.builtin",
    "Token.Name.Class": "syntax.type",
    "Token.Name.Decorator": "syntax.type",
    "Token.Name.Exception": "syntax.type",
    "Token.Name.Function": "syntax.function",
    "Token.Name.Tag": "syntax.function",
    "Token.Name.Variable": "syntax.builtin",
    "Token.Operator": "syntax.operator",
    "Token.Operator.Word": "syntax.keyword",
    "Token.Punctuation": "syntax.operator",
}


def shown(code: str) -> str:
    """The text that `highlight` styles: hidden characters spelt out, and tabs as spaces."""
    return visible(code).expandtabs(4)


def highlight(code: str, theme: Theme, *, language: str = "", path: str = "") -> list[Text]:
    """One `Text` for each line of `code.split("\\n")`, with no background. Unknown languages stay plain."""
    lines = shown(code).split("\n")
    lexer = _lexer(language, _lexer_filename(path))
    spans: list[list[Span]] = [[] for _ in lines]
    if lexer:
        for row, span in _syntax_spans(lines, lexer, theme):
            spans[row].append(span)
    hidden_character = theme.style("warning", reverse=True)
    for line, marks in zip(lines, spans, strict=True):
        marks.extend(Span(*match.span(), hidden_character) for match in STAND_IN.finditer(line))
    return [Text(line, spans=marks, end="") for line, marks in zip(lines, spans, strict=True)]


def _syntax_spans(lines: list[str], lexer: "Lexer", theme: Theme) -> Iterator[tuple[int, Span]]:
    """Each coloured span, with the index of its line."""
    styles = {color: theme.style(color) for color in set(_TOKEN_COLORS.values())}
    source = "".join(f"{line}\n" if len(line) <= LONGEST_LEXED else "\n" for line in lines)
    row = column = 0
    for _, token, value in lexer.get_tokens_unprocessed(source):
        color = _token_color(token)
        if color is None and str(token) == "Token.Name" and lines[row].startswith("(", column + len(value)):
            color = "syntax.function"
        for index, piece in enumerate(value.split("\n")):
            if index > 0:
                row = min(row + 1, len(lines) - 1)
                column = 0
            if piece and color:
                yield row, Span(column, column + len(piece), styles[color])
            column += len(piece)


def _lexer_filename(path: str) -> str:
    """Finding a lexer is slow, so the files that their suffix alone identifies share one name, and one search."""
    file = PurePosixPath(path)
    if file.suffix in ("", ".txt", ".lock"):
        return file.name
    return f"a{file.suffix}"


@lru_cache(256)
def _lexer(language: str, filename: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        if language:
            return get_lexer_by_name(language)
        return get_lexer_for_filename(filename)
    except ClassNotFound:
        return None


@cache
def _token_color(token: object) -> str | None:
    """The theme's key for a token type, or for the nearest type above it that has one."""
    name = str(token)
    while name and name not in _TOKEN_COLORS:
        name = name.rpartition(".")[0]
    return _TOKEN_COLORS.get(name)
