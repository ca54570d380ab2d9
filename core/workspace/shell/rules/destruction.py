"""The existing files that a command line shows it would delete or overwrite.

Like `skim`, this is a best guess that only ever adds a precaution. What a script or a computed word does is
not seen.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise

from greenroom.core.workspace.shell.rules.inspection import MOST_MATCHES
from greenroom.core.workspace.shell.rules.skim import skim, unquoted, word_paths
from greenroom.core.workspace.syntax import grammars

_REMOVERS = {"rm", "unlink", "shred", "truncate", "rimraf"}
_WRAPPERS = {"sudo", "env", "command", "exec", "nice", "nohup", "time", "timeout", "npx", "busybox", "xargs"}
_KNOWN = {*_REMOVERS, "mv", "cp", "tee", "dd", "sed", "find", "git", "rsync"}
_OVERWRITING_REDIRECTS = {">", ">|", "&>"}
_GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")


@dataclass(frozen=True)
class Target:
    """A file, or a folder with what is below it."""

    path: str
    """Absolute. A link at its end stands for itself."""
    names: tuple[str, ...] = ()
    """For `find`, the patterns of which a name on the way to a file must match one."""
    untracked_only: bool = False
    """Whether git is cleaning it. The next two say how thoroughly."""
    ignored: bool = False
    nested_repositories: bool = False

    def matches(self, path: str) -> bool:
        return any(fnmatchcase(name.lower(), each.lower()) for name in path.split("/") for each in self.names)


def targets(line: str, root: str) -> Iterator[Target]:
    """All that the line would destroy, as far as it exists now."""
    folders, found_by_find = [root], []
    for words, folders in skim(line, root):
        program, *arguments = _unwrapped(words)
        if program == "find":
            found_by_find = list(_searched(arguments, folders))
            if "-delete" in arguments or _REMOVERS.intersection(arguments):
                yield from found_by_find
        elif program in _REMOVERS and words[0] == "xargs":
            yield from found_by_find
        elif program == "git":
            yield from _by_git(arguments, folders)
        else:
            yield from map(Target, _by_program(program, arguments, folders))
    for word in _redirected_to(line):
        yield from map(Target, _files(_existing([word], folders, follow=True)))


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
        recursive = program == "rimraf" or _has_flag(arguments, "rR", "--recursive")
        yield from found if recursive else _files(found)
    elif program in ("mv", "cp") and len(operands) > 1 and not _has_flag(arguments, "nt", "--no-clobber"):
        for destination in _existing(operands[-1:], folders, follow=True):
            if not os.path.isdir(destination):
                yield destination
                continue
            for source in _existing(operands[:-1], folders):
                yield from _files(iter([os.path.join(destination, os.path.basename(source))]))
    elif program == "rsync" and any(word.startswith("--delete") for word in arguments):
        yield from _existing(operands[-1:], folders, follow=True)
    elif program == "dd":
        outputs = [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
        yield from _files(_existing(outputs, folders, follow=True))
    elif program == "tee" and not _has_flag(arguments, "a", "--append"):
        yield from _files(_existing(operands, folders, follow=True))
    elif program == "sed" and {"-i", "--in-place"}.intersection(arguments):
        yield from _files(_existing(operands, folders))


def _by_git(arguments: list[str], folders: list[str]) -> Iterator[Target]:
    while len(arguments) > 1 and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            folders = list(_existing(arguments[1:2], folders, follow=True))
        arguments = arguments[2 if arguments[0] in _GIT_OPTIONS_WITH_A_VALUE else 1 :]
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
    """What a `find` may find. Of its tests only `-name` is followed, and only where none is negated."""
    end = next((at for at, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
    names = tuple(word for flag, word in pairwise(arguments) if flag in ("-name", "-iname"))
    if "-empty" in arguments:
        return
    for at, word in enumerate(arguments):
        if word in ("!", "-not") and arguments[at + 1 : at + 2] in (["-name"], ["-iname"]):
            names = ()
    yield from (Target(path, names) for path in _existing(arguments[:end] or ["."], folders))


def _redirected_to(line: str) -> Iterator[str]:
    nodes = [grammars.parse("bash", os.fsencode(line))] if ">" in line else []
    while nodes:
        node = nodes.pop()
        nodes += node.named_children
        if node.type == "file_redirect" and any(
            part.type in _OVERWRITING_REDIRECTS for part in node.children
        ):
            for destination in node.children_by_field_name("destination")[:1]:
                yield unquoted(os.fsdecode(destination.text or b""))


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
