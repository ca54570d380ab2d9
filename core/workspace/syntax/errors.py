"""The syntax errors in a text.

A grammar lets much pass, and places errors roughly. So a language's own parser decides, where there is one.
"""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from greenroom.core.workspace.syntax.grammars import captured, parse
from greenroom.core.workspace.syntax.newer_python import as_older
from greenroom.core.workspace.syntax.yaml_keys import read_yaml

if TYPE_CHECKING:
    from tree_sitter import Node

_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = re.compile(rf"({_JSON_STRING})|//.*|(?s:/\*.*?\*/|(/\*.*))")
_JSON_LAST_COMMA = re.compile(rf"({_JSON_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_JSON_NOT_A_NUMBER = re.compile(rf"({_JSON_STRING})|NaN|Infinity")
_LENIENT_JSON = re.compile(
    r"(^|/)(\.vscode/|\.?devcontainer|[tj]sconfig[^/]*$|\.eslintrc|deno\.json)|\.(jsonc|code-\w+|babelrc|swcrc)$"
)
"""Files whose readers allow a comma after the last item."""
_BASH_STRAYS = """
((command . name: (command_name (word) @it)) (#any-of? @it "then" "elif" "else" "fi" "do" "done" "esac" "}"))
(if_statement "then" . ["fi" (elif_clause) (else_clause)] @it)
(do_group "do" . "done" @it)
"""
"""The grammar takes a keyword that is out of place for a command's name, and allows an empty body."""
_BASH_MISREAD = re.compile(r"(!|\btime(\s+-p)?|\bcoproc(\s+\w+)?)[ \t]+(\{|for|while|until|if|case)\s")
"""After these it takes sound keywords for a command's words too."""


class SyntaxProblem(NamedTuple):
    """A syntax error, with the lines that it spans. Its reason may be empty."""

    line: int
    end_line: int
    reason: str


def find_problems(path: str, language: str, text: str) -> list[SyntaxProblem]:
    if language == "yaml":
        return [_on_line(line, reason) for line, reason in read_yaml(text, 0).errors]
    if language == "json lines":
        return list(_json_lines_problems(path, text))
    found = []
    if own_parser := _OWN_PARSERS.get(language):
        first = own_parser(path, text)
        if first is None:
            return []
        found.append(first)
    # Such a parser stops at the first error. The grammar's count shows a new one in a file that had some.
    root = parse(language.removeprefix("strict "), text.encode())
    if language == "bash" and not _BASH_MISREAD.search(text):
        for node in captured(language, root, _BASH_STRAYS):
            found.append(_at_node(node, "a keyword is out of place"))
    return [*found, *_problems_in_tree(root)]


def _problems_in_tree(root: "Node") -> Iterator[SyntaxProblem]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_missing:
            yield _at_node(node, f"{node.type!r} is missing")
        elif node.is_error:
            yield _at_node(node, "")
        elif node.has_error:
            stack += reversed(node.children)


def _at_node(node: "Node", reason: str) -> SyntaxProblem:
    return SyntaxProblem(node.start_point[0] + 1, node.end_point[0] + 1, reason)


def _on_line(line: int, reason: str) -> SyntaxProblem:
    return SyntaxProblem(line, line, reason)


def _python_problem(path: str, text: str) -> SyntaxProblem | None:
    if _compiler_problem(text) is None:
        return None
    return _compiler_problem(as_older(text))


def _compiler_problem(source: str) -> SyntaxProblem | None:
    try:
        # With a real name, the compiler would read that file to quote from it.
        compile(source, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return _on_line(error.lineno or 1, error.msg)
    except ValueError as error:
        return _on_line(1, str(error))
    return None


def _json_problem(path: str, text: str) -> SyntaxProblem | None:
    """Comments are allowed. A file that has one may also have a comma after a last item."""
    bare = _JSON_COMMENT.sub(_blank_if_comment, text)
    if bare != text or _LENIENT_JSON.search(path):
        bare = _JSON_LAST_COMMA.sub(r"\1", bare).rstrip() or "{}"
    return _strict_json_problem(path, bare)


def _blank_if_comment(token: re.Match[str]) -> str:
    string, unclosed_comment = token.groups()
    if string or unclosed_comment:
        return token[0]
    return " " + "\n" * token[0].count("\n")


def _strict_json_problem(path: str, text: str) -> SyntaxProblem | None:
    try:
        json.loads(_JSON_NOT_A_NUMBER.sub(lambda token: token[1] or "?", text), parse_int=str)
    except json.JSONDecodeError as error:
        return _on_line(error.lineno, error.msg.removesuffix(" at").removesuffix(" starting"))
    return None


def _json_lines_problems(path: str, text: str) -> Iterator[SyntaxProblem]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and (problem := _strict_json_problem(path, line)):
            yield _on_line(number, problem.reason)


def _toml_problem(path: str, text: str) -> SyntaxProblem | None:
    import tomllib

    try:
        tomllib.loads(text)
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
    else:
        return None
    line = text.rstrip().count("\n") + 1  # The place has no number if it is the end of the text.
    if number := re.search(r"\d+", place):
        line = int(number[0])
    if reason.startswith(("Cannot", "Duplicate")):
        return _on_line(line, reason)
    # tomlkit knows TOML 1.1, but is many times slower, and cannot say where a key is repeated.
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError

    try:
        tomlkit.parse(text)
    except TOMLKitError as error:
        if isinstance(error, ParseError):
            line = error.line
        return _on_line(line, str(error).partition(" at line ")[0])
    return None


_OWN_PARSERS = {
    "python": _python_problem,
    "json": _json_problem,
    "strict json": _strict_json_problem,
    "toml": _toml_problem,
}
