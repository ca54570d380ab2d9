"""Parsing a command line into the simple commands that it runs.

Only syntax that is known to be harmless is accepted. The grammar and bash disagree in corners, such as a
backslash before a newline, so the text between the tree's nodes is checked as well.
"""

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from greenroom.core.workspace.shell.rules.assignments import rule_words
from greenroom.core.workspace.syntax import grammars

if TYPE_CHECKING:
    from tree_sitter import Node

MOST_FOLDERS = 16
"""How many present folders are followed through a line's `cd` commands."""
_LONGEST_LINE = 20_000
_DEEPEST = 40
_GROUPS = {"program", "list", "pipeline", "subshell", "compound_statement", "negated_command"}
_KEYWORD_GROUPS = {
    "compound_statement": re.compile(r"\{\s.*[;&\n][ \t]*\}", re.DOTALL),
    "negated_command": re.compile(r"! .*", re.DOTALL),
}
"""Braces and `!` are keywords only where they stand alone."""
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_PUNCTUATION = {";", "&", "&&", "||", "|", "|&", "(", ")", "{", "}", "!", "$(", "<(", ">(", "`"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_BETWEEN_WORDS = re.compile(rb"[ \t]+(\\\n[ \t]*)*")
_BETWEEN_COMMANDS = re.compile(rb"([ \t\n]|(?<=[ \t])\\\n)*")
_BARE = re.compile(r"""([^\s\\$`'"()<>;&|]|\\[^\n])+""")
_VARIABLE = re.compile(r"\$(\w+|[?$!#]|\{\w+\})", re.ASCII)
_QUOTED = re.compile(r"""([^\\$`"]|\\[^\n]|\$(?=\s|\Z))*""")
_HARMLESS_REDIRECT = re.compile(r"\d?[<>]&[\d-]|(\d?>>?|&>>?|<) */dev/null|\d?>>? */dev/std(out|err)")
_HERE_DOCUMENT = re.compile(r"""<< ?(['"])(\w+)\1\n(?:(?!\2)[^\n]*\n)*\2""")
_KEYWORDS = {"!", "{", "}", "if", "then", "else", "elif", "fi", "do", "done", "for", "while", "until", "case"}


class Unmatchable(Exception):
    """No rule can allow the command. The message completes "It …"."""


class Word(NamedTuple):
    """A program's name or one argument, and how much is known of it before the shell expands it."""

    text: str
    """Without its quotes where it is `literal`, else as written."""
    kind: Literal["literal", "pattern", "quoted", "unknown"]
    """A `pattern` names files. A `quoted` expansion gives one word, and an `unknown` one anything."""


SimpleCommand = tuple[Word, ...]
"""A program and its arguments, after any assignments that a rule must spell out."""


def parse(line: str) -> list[SimpleCommand]:
    """Every simple command in the line's chains, pipes and substitutions."""
    if len(line) > _LONGEST_LINE:
        raise Unmatchable("is too long to check")
    if _CONTROL.search(line):
        raise Unmatchable("holds control characters")
    source = line.encode()
    root = grammars.parse("bash", source)
    if root.has_error or source[: root.start_byte].strip() or source[root.end_byte :].strip():
        raise Unmatchable("could not be parsed")
    reader = _TreeReader(source)
    reader.statement(root, 0)
    return reader.commands


def _unsupported_syntax() -> Unmatchable:
    return Unmatchable("uses shell syntax that rules do not cover")


class _TreeReader:
    """Collects the commands of a syntax tree, and raises `Unmatchable` at anything that it does not know."""

    def __init__(self, source: bytes) -> None:
        self.commands: list[SimpleCommand] = []
        self._source = source

    def statement(self, node: "Node", depth: int) -> None:
        if depth > _DEEPEST:
            raise _unsupported_syntax()
        if node.type == "command":
            self._command(node, depth)
        elif node.type == "redirected_statement":
            self._check_gaps(node, _BETWEEN_WORDS)
            self.statement(node.children[0], depth + 1)
            for redirect in node.children[1:]:
                self._redirect(redirect, depth)
        elif node.type in _GROUPS or node.type in _SUBSTITUTIONS:
            self._check_gaps(node, _BETWEEN_COMMANDS)
            if node.type in _KEYWORD_GROUPS and not _KEYWORD_GROUPS[node.type].fullmatch(self._text(node)):
                raise _unsupported_syntax()
            for child in node.children:
                if child.type not in _PUNCTUATION and child.type != "comment":
                    self.statement(child, depth + 1)
        elif node.type == "file_redirect":
            raise Unmatchable("redirects to or from a file")
        elif node.type in ("variable_assignment", "variable_assignments", "declaration_command"):
            raise Unmatchable("sets a variable")
        else:
            raise _unsupported_syntax()

    def _command(self, node: "Node", depth: int) -> None:
        assignments = []
        words = []
        for child in node.children:
            if child.type == "variable_assignment":
                spelled = rule_words(self._text(child))
                if spelled is None:
                    raise Unmatchable("sets a variable that could change what runs")
                assignments += [Word(text, "literal") for text in spelled]
            elif child.type.endswith("_redirect"):
                self._redirect(child, depth)
            elif child.type == "command_name":
                words.append(self._word(child.children[0], depth))
            else:
                words.append(self._word(child, depth))
        self._check_gaps(node, _BETWEEN_WORDS)
        if not words or words[0].kind != "literal":
            raise Unmatchable("computes the name of a program")
        if words[0].text in _KEYWORDS or "=" in words[0].text:
            raise _unsupported_syntax()
        if assignments and words[0].text in ("cd", "pushd"):
            raise _unsupported_syntax()
        self.commands.append((*assignments, *words))

    def _redirect(self, node: "Node", depth: int) -> None:
        text = self._text(node)
        if node.type == "file_redirect":
            if not _HARMLESS_REDIRECT.fullmatch(text):
                raise Unmatchable("redirects to or from a file")
        elif node.type == "herestring_redirect" and node.child_count == 2:
            self._check_gaps(node, re.compile(rb" *"))
            self._word(node.children[1], depth)
        elif not (_HERE_DOCUMENT.fullmatch(text) and self._source[node.end_byte :][:1] in (b"\n", b"")):
            raise _unsupported_syntax()

    def _word(self, node: "Node", depth: int) -> Word:
        text = self._text(node)
        parts = [node]
        if node.type == "concatenation":
            parts = node.children
        if "".join(map(self._text, parts)) != text:
            raise _unsupported_syntax()
        kinds = {self._part(part, depth) for part in parts}
        bare = "".join(map(self._unquoted_characters, parts))
        if "unknown" in kinds or re.search(r"\{.*(,|\.\.).*\}", bare):
            return Word(text, "unknown")
        if re.search(r"[*?[]|^~", bare):
            if "quoted" in kinds or re.search(r"""['"\\]""", text):
                return Word(text, "unknown")
            return Word(text, "pattern")
        # shlex keeps the backslash before a dollar sign or a backtick in double quotes, and bash does not.
        if "quoted" in kinds or re.search(r"\\[$`]", text):
            return Word(text, "quoted")
        return Word(shlex.split(text)[0], "literal")

    def _unquoted_characters(self, part: "Node") -> str:
        """The part's text, with an underscore for whatever is quoted, escaped or computed."""
        if part.type != "word":
            return "_"
        return re.sub(r"\\.", "_", self._text(part))

    def _part(self, node: "Node", depth: int) -> str:
        text = self._text(node)
        if node.type == "raw_string" or (node.type in ("word", "number") and _BARE.fullmatch(text)):
            return "literal"
        if node.type == "string":
            expansions = [child for child in node.named_children if child.type != "string_content"]
            for piece in self._text_between(expansions, node.start_byte + 1, node.end_byte - 1):
                if not _QUOTED.fullmatch(piece.decode()):
                    raise _unsupported_syntax()
            for expansion in expansions:
                self._part(expansion, depth)
            if expansions:
                return "quoted"
            return "literal"
        if node.type in _SUBSTITUTIONS:
            # Bash reads what stands in backticks twice, and `$((` may be arithmetic.
            if not re.fullmatch(r"[$<>]\((?!\().*|`[^\\`'\"#]*`", text.lstrip(), re.DOTALL):
                raise _unsupported_syntax()
            self.statement(node, depth + 1)
        elif not (node.type in ("simple_expansion", "expansion") and _VARIABLE.fullmatch(text.lstrip())):
            raise _unsupported_syntax()
        return "unknown"

    def _check_gaps(self, node: "Node", allowed: re.Pattern[bytes]) -> None:
        gaps = list(self._text_between(node.children, node.start_byte, node.end_byte))
        if (gaps[0] + gaps[-1]).strip():
            raise _unsupported_syntax()
        for child, gap in zip(node.children[1:], gaps[1:-1], strict=True):
            if gap:
                fits = allowed.fullmatch(gap) is not None
            elif child.type == "file_redirect":
                fits = self._text(child)[0] in "<>&"
            else:
                # To bash, a word or a comment that touches the one before it is part of that one.
                fits = allowed is not _BETWEEN_WORDS and child.type != "comment"
            if not fits:
                raise _unsupported_syntax()

    def _text_between(self, nodes: "list[Node]", start: int, end: int) -> Iterator[bytes]:
        for node in nodes:
            yield self._source[start : node.start_byte]
            start = node.end_byte
        yield self._source[start:end]

    def _text(self, node: "Node") -> str:
        return self._source[node.start_byte : node.end_byte].decode()
