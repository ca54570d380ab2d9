"""The branch and the changed paths, read from the output of `git status`."""

import os
from collections.abc import Mapping
from typing import Literal, NamedTuple

from greenroom.core.text.strings import printable

COMMAND = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind")

GitMark = Literal["added", "modified", "deleted", "renamed", "untracked", "conflict"]

_FIELDS_BEFORE_PATH = {"1": 8, "2": 9, "u": 10}
_SHORT_ID = 7


class GitStatus(NamedTuple):
    """What `git status` says of a workspace."""

    branch: str = ""
    """Empty outside a repository. With a detached HEAD, the start of its commit's id."""
    marks: Mapping[str, GitMark] | None = None
    """By path from the workspace's root, or None where git did not say.

    An untracked folder and a submodule end in a slash. If the root itself is untracked, its path is empty.
    """


def parse_status(output: bytes, prefix: str) -> GitStatus:
    """Read the output of `COMMAND`. `prefix` leads from the top of the work tree to the workspace."""
    headers = {}
    marks: dict[str, GitMark] = {}
    records = iter(os.fsdecode(output).split("\0"))
    for record in records:
        kind, _, rest = record.partition(" ")
        if kind == "#":
            name, _, value = rest.partition(" ")
            headers[name] = value
        elif kind == "?":
            marks.setdefault(rest, "untracked")
        elif kind in _FIELDS_BEFORE_PATH:
            _, letters, submodule, *_, path = record.split(" ", _FIELDS_BEFORE_PATH[kind])
            if submodule.startswith("S"):
                path += "/"
            marks[path] = _mark(kind, letters)
            if kind == "2":
                next(records)  # The path that it had.
    inside: dict[str, GitMark] = {}
    for path, mark in marks.items():
        if path.startswith(prefix):
            inside[printable(path.removeprefix(prefix))] = mark
        elif path.endswith("/") and prefix.startswith(path):
            inside[""] = mark
    branch = headers.get("branch.head", "")
    if branch == "(detached)":
        branch = headers.get("branch.oid", "")[:_SHORT_ID]
    return GitStatus(printable(branch), inside)


def branch_in(head: str) -> str:
    """The branch that the text of a HEAD file names, or else the start of its commit's id."""
    if head.startswith("ref:"):
        return printable(head.removeprefix("ref:").strip().removeprefix("refs/heads/"))[:200]
    return printable(head[:_SHORT_ID])


def _mark(kind: str, letters: str) -> GitMark:
    """One mark for git's two letters, of which the first is the index's and the second the work tree's."""
    if kind == "u":
        return "conflict"
    if "D" in letters:
        return "deleted"
    if "R" in letters:
        return "renamed"
    if "A" in letters or "C" in letters:
        return "added"
    return "modified"
