"""What a command line seems to run and to name, whatever its syntax.

This is a best guess, so it only ever adds a precaution. What may run unasked rests on `parse`.
"""

import contextlib
import glob
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.workspace.shell.rules.inspection import MOST_MATCHES
from greenroom.core.workspace.shell.rules.parse import MOST_FOLDERS
from greenroom.core.workspace.syntax import grammars

if TYPE_CHECKING:
    from tree_sitter import Node

_TAKES_A_LINE = re.compile(r"(.*/)?(ba|da|z)?sh -\w*c| eval")
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "source", "eval"}
_COMPUTED = re.compile(r"\$\w+|\$\(.*\)|\$\{[^{}]*\}|`.*`")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)")
_PIECES = re.compile(r"""[^\s'"`<>|;&()=,:]+"""), re.compile(r"""(?<=['"])[^'"\n]+(?=['"])""")
_LONGEST_PATH = 1024


def skim(line: str, root: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each simple command, and the folders in which it may run."""
    folders = [root]
    for words in _commands(line):
        yield words, folders
        if words[0] in ("cd", "pushd"):
            target = "~"
            if len(words) > 1:
                target = words[-1]
            # The change may fail or stand in a subshell, so the earlier folders remain possible.
            reached = [path for path in word_paths(target, folders) if not os.path.isfile(path)]
            folders = list(dict.fromkeys([*folders, *reached]))[:MOST_FOLDERS]


def with_input_spelled_out(line: str, stdin: str) -> str:
    """The line, followed by the commands that a shell or `xargs` in it would make of its input."""
    if not stdin:
        return line
    lines = [line]
    for words in _commands(line):
        if "xargs" in map(os.path.basename, words):
            items = [*stdin.replace("\0", " ").split(), *re.split(r"[\0\n]", stdin)]
            lines.append(shlex.join([*words, *dict.fromkeys(map(unquoted, items))]))
        elif _runs_a_shell(words):
            lines.append(stdin)
    return "\n".join(dict.fromkeys(lines))


def secret_files_named(line: str, root: str, stdin: str = "") -> set[Path]:
    """The `.env` and key files that the line names: as arguments, in redirects, in quoted code or in its input."""
    paths: set[str] = set()
    folders = [root]
    for words, folders in skim(with_input_spelled_out(line, stdin), root):
        paths.update(path for word in words[1:] for path in word_paths(word, folders))
    for piece in {piece for pattern in _PIECES for piece in pattern.findall(f"{line}\n{stdin}")}:
        if is_secret_file(piece) or is_secret_file(piece.rstrip("*")):
            paths.update(filter(os.path.exists, word_paths(piece, folders)))
    paths.update([os.path.realpath(path) for path in paths if os.path.islink(path)])
    return {Path(path) for path in paths if is_secret_file(path)}


def _commands(line: str) -> Iterator[list[str]]:
    nodes = [grammars.parse("bash", os.fsencode(line))]
    while nodes:
        node = nodes.pop()
        nodes += reversed(node.named_children)
        if node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            words = [unquoted(os.fsdecode(part.text or b"")) for part in parts]
            if words:
                yield words
            for program, flag, word in zip(["", *words], words, words[1:], strict=False):
                if _TAKES_A_LINE.fullmatch(f"{program} {flag}"):
                    yield from _commands(word)
            if words and _runs_a_shell(words):
                for text in _inline_input(node):
                    yield from _commands(text)


def _runs_a_shell(words: list[str]) -> bool:
    """A shell need not come first, as in `timeout 60 bash`."""
    return words[0] == "." or not _SHELLS.isdisjoint(map(os.path.basename, words))


def _inline_input(command: "Node") -> Iterator[str]:
    """The here-documents and here-strings that a command reads."""
    redirects = command.children_by_field_name("redirect")
    statement = command.parent
    while statement and statement.type in ("list", "pipeline"):
        statement = statement.parent
    if statement and statement.type == "redirected_statement":
        redirects += statement.children_by_field_name("redirect")
    for redirect in redirects:
        for part in redirect.named_children:
            text = os.fsdecode(part.text or b"")
            if part.type == "heredoc_body":
                yield text
            elif redirect.type == "herestring_redirect":
                yield unquoted(text)


def unquoted(text: str) -> str:
    """A word without its quotes and escapes."""
    # shlex is slow, and would read a nested substitution again at each level.
    if re.search(r"""['"\\]""", text) and "$(" not in text:
        with contextlib.suppress(ValueError):
            return " ".join(shlex.split(text))
    return text.strip("'\"")


def word_paths(word: str, folders: list[str]) -> Iterator[str]:
    """What the word may name. A folder that is computed may be any."""
    if len(word) > _LONGEST_PATH:
        return
    word = re.sub(r"^\$\{?HOME\b\}?", "~", word)
    word = re.sub(r"^\$\{?PWD\b\}?", ".", word)
    words = [word]
    if braces := _BRACES.fullmatch(word):
        words = [braces[1] + choice + braces[3] for choice in braces[2].split(",")]
    for word, folder in itertools.product(map(os.path.expanduser, words), folders):
        names = [word]
        pattern = _COMPUTED.sub("*", word)
        if glob.has_magic(word) or (pattern != word and is_secret_file(word)):
            names += itertools.islice(glob.iglob(pattern, root_dir=folder), MOST_MATCHES)
        yield from (os.path.normpath(os.path.join(folder, name)) for name in names)
