"""The built-in commands that only look, and so run unasked in a read-only sandbox."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.workspace.fs.paths import within_any
from greenroom.core.workspace.shell.rules.parse import SimpleCommand, Word
from greenroom.core.workspace.shell.rules.programs import plain_git, runs_others

MOST_MATCHES = 2000
_NO_PATHS = {"echo", "pwd", "true", "false", "which", "whoami", "uname", "basename", "dirname", "tr"}
_NAMES_ONLY = {"cd", "ls", "stat", "du", "find", "wc", "realpath", "readlink"}
_NAMES_FROM_INPUT = re.compile(r"--stdin|--?files0")
"""With these, a program takes the names of what it shows from a pipe or a file, where they cannot be checked."""
_FORBIDDEN_ARGUMENTS = {
    "cat": "",
    "head": "",
    "nl": "",
    "cut": "",
    "tail": r"-\w*[fF]|--f",
    "sort": r"-\w*[oT]|--[ot]",
    "grep": r"-\w*[rRdf]|--(rec|der|di|file=)",
    "uniq": r"[^-]",
    "git status": "",
    "git log": "",
    "git diff": r"--no-i",
    "git show": "",
    "git blame": "",
    "git shortlog": "",
    "git describe": "",
    "git rev-parse": "",
    "git merge-base": "",
    "git ls-files": "",
    "git branch": r"(?!(-[arv]+|--(all|remotes|list|show-current|verbose))$)",
    "git remote": r"(?!-v$)",
    "git tag": r"(?!(-l|--list)$)",
    "git stash list": "",
}
"""Commands that show files, each with the arguments that would make it do more."""


def is_inspection(command: SimpleCommand, folders: Sequence[str], readable: Sequence[str]) -> bool:
    """Whether the command only looks at what a file tool could read too.

    `folders` are where the command may be running, and `readable` are the folders that may be read.
    """
    command = plain_git(command)
    texts = [word.text for word in command]
    if texts[0] in _NO_PATHS:
        return True
    if runs_others(command) or any(word.kind in ("quoted", "unknown") for word in command):
        return False
    known = _known_start(texts)
    if known is None:
        return False
    size, forbidden = known
    if " " in "".join(texts[:size]):
        return False
    for word in command[size:]:
        if _NAMES_FROM_INPUT.match(word.text):
            return False
        if forbidden and (re.match(forbidden, word.text) or _may_expand_to_flag(word, folders)):
            return False
        paths = list(itertools.islice(paths_named(word, folders), MOST_MATCHES))
        if len(paths) == MOST_MATCHES:
            return False
        if any(os.path.lexists(path) and not within_any(path, readable) for path in paths):
            return False
    return not shows_secret_file(command, folders)


def _known_start(texts: list[str]) -> tuple[int, str] | None:
    """How many words name an inspection command, and a pattern for the arguments that it must not have."""
    if texts[:2] == ["sed", "-n"] and len(texts) > 2 and re.fullmatch(r"\d+(,(\d+|\$))?p", texts[2]):
        return 3, "-"
    if texts[0] in _NAMES_ONLY:
        return 1, ""
    for size in (1, 2, 3):
        name = " ".join(texts[:size])
        if name in _FORBIDDEN_ARGUMENTS:
            return size, _FORBIDDEN_ARGUMENTS[name]
    return None


def shows_secret_file(command: SimpleCommand, folders: Sequence[str]) -> bool:
    """Whether the command names a `.env` file or a key file, and may do more with it than list it."""
    if command[0].text in _NAMES_ONLY or command[0].text in _NO_PATHS:
        return False
    runs_git = any(word.text == "git" for word in command)
    for word in command[1:]:
        # Git names an old version as `HEAD:.env`.
        if runs_git and ":" in word.text and is_secret_file(word.text.rpartition(":")[2]):
            return True
        for path in itertools.islice(paths_named(word, folders, resolve=False), MOST_MATCHES):
            if os.path.isfile(path) and (is_secret_file(path) or is_secret_file(os.path.realpath(path))):
                return True
    return False


def paths_named(word: Word, folders: Sequence[str], *, resolve: bool = True) -> Iterator[str]:
    """What the word would name as a path, or as the value of an option."""
    text = word.text
    if text.startswith("--"):
        text = text.partition("=")[2]
    if not text:
        return
    for folder in folders:
        if word.kind == "pattern":
            names = glob.iglob(os.path.expanduser(text).replace("[^", "[!"), root_dir=folder)
        else:
            names = iter([text])
        for name in names:
            path = os.path.join(folder, name)
            if resolve:
                path = os.path.realpath(path)
            yield path


def _may_expand_to_flag(word: Word, folders: Sequence[str]) -> bool:
    if word.kind != "pattern" or word.text[0] not in "*?[":
        return False
    return any(next(glob.iglob("-*", root_dir=folder), None) for folder in folders)
