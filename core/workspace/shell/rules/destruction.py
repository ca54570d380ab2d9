"""The existing files that a command line shows it would delete or overwrite.

Like `skim`, this is a best guess that only ever adds a precaution. What a script or a computed word does is
not seen.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.shell.rules.inspection import MOST_MATCHES
from greenroom.core.workspace.shell.rules.skim import skim, unquoted, word_paths
from greenroom.core.workspace.syntax import grammars

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_REMOVERS = {"rm", "unlink", "shred", "truncate", "rimraf"}
_WRAPPERS = {"sudo", "env", "command", "exec", "nice", "nohup", "time", "timeout", "npx", "busybox", "xargs"}
_KNOWN = {*_REMOVERS, "mv", "cp", "ln", "tee", "dd", "sed", "find", "git", "rsync"}
_OVERWRITING = {">", ">|", "&>"}
_GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")


@dataclass(frozen=True)
class Target:
    """A file, or a folder with what is below it."""

    path: str
    """Absolute. A link at its end stands for itself."""
    patterns: tuple[str, ...] = ()
    """For `find`, the patterns of which a file, or a folder on the way to it, must match one."""
    excluded: tuple[str, ...] = ()
    """And those of which it must match none."""
    untracked_only: bool = False
    """Whether git is cleaning it. The next two say how thoroughly."""
    ignored: bool = False
    nested_repositories: bool = False

    def matches(self, path: str) -> bool:
        """Whether a path below it, relative to the workspace, is among what would be destroyed."""
        if any(_fits(path, pattern) for pattern in self.excluded):
            return False
        return not self.patterns or any(_fits(path, pattern) for pattern in self.patterns)


def targets(line: str, root: str) -> Iterator[Target]:
    """All that the line would destroy, as far as it exists now."""
    variables, redirects = _variables_and_redirects(line)
    folders = [root]
    listed: list[Target] = []
    """What an earlier `find` or `ls` would hand to `xargs`."""
    for words, folders in skim(line, root):
        program, *arguments = _unwrapped(_expanded(words, variables))
        if program == "find":
            listed = list(_searched(arguments, folders))
            if "-delete" in arguments or _REMOVERS.intersection(arguments):
                yield from listed
        elif program == "ls":
            listed = [Target(path) for path in _existing(_operands(arguments), folders)]
        elif program in _REMOVERS and words[0] == "xargs":
            yield from listed
            yield from map(Target, _by_program(program, arguments, folders))
        elif program == "git":
            yield from _by_git(arguments, folders)
        elif program in ("mv", "cp", "ln"):
            yield from map(Target, _by_copying(program, arguments, folders, root))
        else:
            yield from map(Target, _by_program(program, arguments, folders))
    yield from map(Target, _files(_existing(_expanded(redirects, variables), folders, follow=True)))


def _variables_and_redirects(line: str) -> tuple[dict[str, list[str]], list[str]]:
    """The words that the line gives its variables, by assignment or in a loop, and the files that `>` replaces."""
    variables: dict[str, list[str]] = {}
    redirects = []
    nodes = [grammars.parse("bash", os.fsencode(line))]
    while nodes:
        node = nodes.pop()
        nodes += node.named_children
        if node.type in ("for_statement", "variable_assignment"):
            for name in _words(node, "variable") + _words(node, "name"):
                variables.setdefault(name, []).extend(_words(node, "value"))
        elif node.type == "file_redirect" and any(part.type in _OVERWRITING for part in node.children):
            redirects += _words(node, "destination")[:1]
    return variables, redirects


def _words(node: "Node", field: str) -> list[str]:
    return [unquoted(os.fsdecode(child.text or b"")) for child in node.children_by_field_name(field)]


def _expanded(words: list[str], variables: dict[str, list[str]]) -> list[str]:
    """Each word, or in its place what it becomes with each value of the first known variable in it."""
    expanded = []
    for word in words:
        used = _VARIABLE.search(word)
        if used and variables.get(name := used[1] or used[2]):
            expanded += [word[: used.start()] + value + word[used.end() :] for value in variables[name]]
        else:
            expanded.append(word)
    return expanded


def _unwrapped(words: list[str]) -> list[str]:
    """The command without `sudo`, `timeout 5` and their like before it."""
    names = [os.path.basename(word) for word in words]
    start = 0
    if names[0] in _WRAPPERS:
        start = next((at for at, name in enumerate(names) if name in _KNOWN), 0)
    return [names[start], *words[start + 1 :]]


def _by_program(program: str, arguments: list[str], folders: list[str]) -> Iterator[str]:
    operands = _operands(arguments)
    if program in _REMOVERS:
        found = _existing(operands, folders)
        if program == "rimraf" or _has_flag(arguments, "rR", "--recursive"):
            yield from found
        else:
            yield from _files(found)
    elif program == "rsync" and any(word.startswith("--delete") for word in arguments):
        yield from _existing(operands[-1:], folders, follow=True)
    elif program == "dd":
        outputs = [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
        yield from _files(_existing(outputs, folders, follow=True))
    elif program == "tee" and not _has_flag(arguments, "a", "--append"):
        yield from _files(_existing(operands, folders, follow=True))
    elif program == "sed" and {"-i", "--in-place"}.intersection(arguments):
        yield from _files(_existing(operands, folders))


def _by_copying(program: str, arguments: list[str], folders: list[str], root: str) -> Iterator[str]:
    """What `mv`, `cp` or `ln` would overwrite, and what `mv` would take out of undo's reach."""
    words = _operands(arguments)
    named = [word for flag, word in pairwise(arguments) if flag in ("-t", "--target-directory")] or words[-1:]
    sources = list(_existing([word for word in words if word not in named], folders))
    if program == "mv":
        places = [path for word in named for path in word_paths(word, folders)]
        leaves = not any(within(place, root) for place in places)
        yield from (source for source in sources if leaves or os.path.basename(source) == ".git")
    if _has_flag(arguments, "n", "--no-clobber") or (
        program == "ln" and not _has_flag(arguments, "f", "--force")
    ):
        return
    for destination in _existing(named, folders, follow=program == "cp"):
        if not os.path.isdir(destination):
            yield destination
            continue
        for source in sources:
            yield from _overwritten(source, os.path.join(destination, os.path.basename(source)))
            if any(word.endswith("/.") for word in words):
                yield from _overwritten(source, destination)


def _overwritten(source: str, destination: str) -> Iterator[str]:
    """The files at or below a destination that a copy of the source would replace."""
    if os.path.isfile(destination):
        yield destination
    elif os.path.isdir(destination) and not os.path.islink(source):
        with suppress(OSError):
            for name in os.listdir(source):
                yield from _overwritten(os.path.join(source, name), os.path.join(destination, name))


def _by_git(arguments: list[str], folders: list[str]) -> Iterator[Target]:
    while len(arguments) > 1 and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            folders = list(_existing(arguments[1:2], folders, follow=True))
        if arguments[0] in _GIT_OPTIONS_WITH_A_VALUE:
            arguments = arguments[1:]
        arguments = arguments[1:]
    if arguments[:1] != ["clean"] or _has_flag(arguments, "n", "--dry-run"):
        return
    forces = sum(word.count("f") for word in arguments if re.fullmatch(r"-\w+|--force", word))
    cleaning = Target(
        "", untracked_only=True, ignored=_has_flag(arguments, "xX", ""), nested_repositories=forces > 1
    )
    excluded = [word for flag, word in pairwise(arguments) if flag in ("-e", "--exclude")]
    places = [word for word in _operands(arguments[1:]) if word not in excluded]
    yield from (replace(cleaning, path=path) for path in _existing(places or ["."], folders))


def _searched(arguments: list[str], folders: list[str]) -> Iterator[Target]:
    """What a `find` may find. Of its tests, only those of names and paths are followed."""
    if "-empty" in arguments or ("-type", "l") in pairwise(arguments):
        return
    patterns = []
    excluded = []
    for at, (test, pattern) in enumerate(pairwise(arguments)):
        if test in ("-regex", "-iregex"):
            pattern = "*" + re.split(r"[^\w.-]", pattern.replace("\\.", "."))[-1]
        elif test not in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            continue
        is_negated = arguments[at - 1] in ("!", "-not") or "-prune" in arguments[at + 2 : at + 3]
        if is_negated and arguments[at + 3 : at + 4] != ["-exec"]:
            excluded.append(pattern)
        else:
            patterns.append(pattern)
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments))
    for path in _existing(starts or ["."], folders):
        yield Target(path, tuple(patterns), tuple(excluded))


def _fits(path: str, pattern: str) -> bool:
    """Whether `find` could match a pattern with the path or a folder above it, wherever it started."""
    pattern = pattern.lower().removeprefix("./")
    return any(
        fnmatchcase(f"/./{path.lower()}/", f"*/{each}/*") for each in (pattern, pattern.removesuffix("/*"))
    )


def _operands(arguments: list[str]) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [word for word in arguments[:end] if not word.startswith("-")] + arguments[end + 1 :]


def _has_flag(arguments: list[str], letters: str, long: str) -> bool:
    return any(word == long or re.fullmatch(rf"-\w*[{letters}]\w*", word) for word in arguments if word)


def _existing(words: list[str], folders: list[str], *, follow: bool = False) -> Iterator[str]:
    """The paths that the words name, with the links before their last name resolved."""
    for word in filter(None, words):
        paths = list(word_paths(word, folders))
        if len(paths) >= MOST_MATCHES:  # A pattern with more matches than were listed.
            paths = [os.path.commonpath(paths)]
        for path in filter(os.path.lexists, paths):
            if follow or word.endswith("/"):
                yield os.path.realpath(path)
            else:
                yield os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _files(paths: Iterator[str]) -> Iterator[str]:
    return (path for path in paths if os.path.isfile(path))
