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
    line: int
    end_line: int
    reason: str


def faults(path: str, language: str, text: str) -> list[SyntaxProblem]:
    if language == "yaml":
        return [SyntaxProblem(line, line, reason) for line, reason in read_yaml(text, 0).errors]
    if language == "json lines":
        rows = ((number, row) for number, row in enumerate(text.split("\n"), 1) if row.strip())
        return [
            SyntaxProblem(number, number, error[1])
            for number, row in rows
            if (error := _strict_json(path, row))
        ]
    found = []
    if check := {"python": _python, "json": _json, "strict json": _strict_json, "toml": _toml}.get(language):
        if (refusal := check(path, text)) is None:
            return []
        found.append(SyntaxProblem(refusal[0], *refusal))
    # Such a parser stops at the first error. The grammar's count shows a new one in a file that had some.
    root = parse(language.removeprefix("strict "), text.encode())
    if language == "bash" and not _BASH_MISREAD.search(text):
        found += [_at(node, "a keyword is out of place") for node in captured(language, root, _BASH_STRAYS)]
    return [*found, *_in_tree(root)]


def _in_tree(root: "Node") -> Iterator[SyntaxProblem]:
    ahead = [root]
    while ahead:
        node = ahead.pop()
        if node.is_error or node.is_missing:
            yield _at(node, f"{node.type!r} is missing" if node.is_missing else "")
        elif node.has_error:
            ahead += reversed(node.children)


def _at(node: "Node", reason: str) -> SyntaxProblem:
    return SyntaxProblem(node.start_point[0] + 1, node.end_point[0] + 1, reason)


def _python(path: str, text: str) -> tuple[int, str] | None:
    def refusal(source: str) -> tuple[int, str] | None:
        try:
            # With a real name, the compiler would read that file to quote from it.
            compile(source, "", "exec", dont_inherit=True)
        except SyntaxError as error:
            return error.lineno or 1, error.msg
        except ValueError as error:
            return 1, str(error)
        return None

    return refusal(text) and refusal(as_older(text))


def _json(path: str, text: str) -> tuple[int, str] | None:
    bare = _JSON_COMMENT.sub(lambda token: token[1] or token[2] or " " + "\n" * token[0].count("\n"), text)
    if bare != text or _LENIENT_JSON.search(path):
        bare = _JSON_LAST_COMMA.sub(r"\1", bare).rstrip() or "{}"
    return _strict_json(path, bare)


def _strict_json(path: str, text: str) -> tuple[int, str] | None:
    try:
        json.loads(_JSON_NOT_A_NUMBER.sub(lambda token: token[1] or "?", text), parse_int=str)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg.removesuffix(" at").removesuffix(" starting")
    return None


def _toml(path: str, text: str) -> tuple[int, str] | None:
    import tomllib

    try:
        tomllib.loads(text)
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        line = int(number[0]) if (number := re.search(r"\d+", place)) else text.rstrip().count("\n") + 1
    else:
        return None
    if reason.startswith(("Cannot", "Duplicate")):
        return line, reason
    # tomlkit knows TOML 1.1, but is many times slower, and cannot say where a key is repeated.
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError

    try:
        tomlkit.parse(text)
    except TOMLKitError as error:
        return error.line if isinstance(error, ParseError) else line, str(error).partition(" at line ")[0]
    return None
