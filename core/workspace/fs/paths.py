"""Turning the path that a model gives into one that is known to stay inside the workspace.

A resolved path holds no link, `.` or `..`. It is relative to the root, which is `""`, or absolute where it
lies in an added folder. Bytes of a name that are not UTF-8 are spelled out, as `printable` does. A name
that differs from an existing one only in how its accents are composed stands for that one.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from greenroom.core.secrets.mask_pattern import MASK
from greenroom.core.text.strings import composed, native, printable
from greenroom.core.workspace.policy import Policy

_MOST_LINKS = 40
_LONGEST_PATH = 4096
_LONGEST_NAME = 255

ReadLink = Callable[[str], str | None]
StagedPaths = Callable[[], Iterable[str]]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def parents(path: str) -> list[str]:
    """The folders between the root and the path, the nearest first."""
    found = []
    folder = parent(path)
    while folder:
        found.append(folder)
        folder = parent(folder)
    return found


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def within_any(path: str, folders: Iterable[str]) -> bool:
    return any(within(path, folder) for folder in folders)


def link_on_disk(absolute: str) -> str | None:
    try:
        return os.readlink(absolute)
    except OSError:
        return None


class Paths:
    """Resolves and converts the paths of one workspace, and knows which are closed to every tool."""

    def __init__(self, policy: Policy) -> None:
        self.root = str(policy.root)
        self._policy = policy
        self._prefix = self.root.rstrip("/") + "/"
        # Folded, since the usual file system of macOS opens `.SSH` as `.ssh`.
        self._hidden = tuple(
            spelling.lower() + "/"
            for path in policy.hidden_paths()
            for spelling in (str(path), os.path.realpath(path))
        )
        self._above_hidden = {parent(hidden[:-1]) for hidden in self._hidden}

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, native(path)) if path else self.root

    def relative(self, absolute: str) -> str | None:
        """The path from the root, or None if it lies outside."""
        if absolute.startswith(self._prefix):
            return printable(absolute[len(self._prefix) :])
        return "" if absolute == self.root else None

    def is_hidden(self, absolute: str) -> bool:
        """Whether the path is among credentials or Greenroom's own data."""
        return (absolute.lower() + "/").startswith(self._hidden)

    def near_hidden(self, absolute: str) -> bool:
        """Whether an entry of this folder could be hidden."""
        return absolute.lower().rstrip("/") in self._above_hidden or self.is_hidden(absolute)

    def resolve(
        self,
        given: str,
        *,
        write: bool = False,
        follow: bool = True,
        link: ReadLink = link_on_disk,
        staged: StagedPaths = tuple,
    ) -> str:
        """The resolved path to which `given` leads. With `follow` false, a link at its end stands for itself.

        `link` and `staged` let a changeset show the links and names that are not on disk yet.
        """
        absolute = self._follow(given, follow, link, staged)
        mask = MASK.search(given)
        if mask and not os.path.lexists(absolute):
            raise PermissionError(
                f"{given!r} holds {mask[0]}: a part of that path is also the value of a secret, so it cannot "
                "be named. Ask the user to change that secret, or the name."
            )
        if self.is_hidden(absolute):
            raise PermissionError(
                f"{given!r} is among credentials or Greenroom's own data, which no tool enters."
            )
        relative = self.relative(absolute)
        if relative is not None:
            return relative
        if not within_any(absolute, map(str, self._policy.add_dirs)):
            raise PermissionError(
                f"{given!r} leads outside the workspace. Use a path inside it, relative to its root. "
                "The user can open another folder for reading with --add-dir."
            )
        if write:
            raise PermissionError(f"{given!r} is in a folder that was added for reading only.")
        return printable(absolute)

    def _as_spelled(self, folder: str, name: str, staged: StagedPaths) -> str:
        """The name as the folder has it, on disk or staged, if it is there in any Unicode form."""
        # macOS opens every form, but the changeset and the index compare names as they are.
        if sys.platform != "darwin" and os.path.lexists(f"{folder}/{name}"):
            return name
        above = folder + "/"
        inside = (path for path in map(self.absolute, staged()) if path.startswith(above))
        names = {path.removeprefix(above).partition("/")[0] for path in inside}
        with suppress(OSError):
            names.update(os.listdir(above))
        if name in names:
            return name
        wanted = composed(name)
        return min((other for other in names if composed(other) == wanted), default=name)

    def _follow(self, given: str, follow: bool, link: ReadLink, staged: StagedPaths) -> str:
        """The absolute path, found a name at a time as the kernel does it."""
        if not given or "\0" in given or len(given) > _LONGEST_PATH:
            raise ValueError(f"{given[:100]!r} is not a path. Give one relative to the root, or '.' for it.")
        text = native(given)
        if text == "~" or text.startswith("~/"):
            text = os.path.expanduser(text)
        here = "" if text.startswith("/") else self._prefix[:-1]
        ahead = text.rstrip("/").split("/")[::-1]
        links = 0
        while ahead:
            name = ahead.pop()
            if name == "..":
                here = parent(here)
            elif name not in ("", "."):
                if len(name) > _LONGEST_NAME // 4 and len(os.fsencode(name)) > _LONGEST_NAME:
                    raise ValueError(f"A name in {given[:100]!r} is over {_LONGEST_NAME} bytes. Shorten it.")
                if not name.isascii():
                    name = self._as_spelled(here, name, staged)
                target = link(f"{here}/{name}") if ahead or follow else None
                if target is None:
                    here = f"{here}/{name}"
                    continue
                links += 1
                if links > _MOST_LINKS:
                    raise OSError(f"{given!r} is a loop of symbolic links.")
                if target.startswith("/"):
                    here = ""
                ahead += target.split("/")[::-1]
        return here or "/"
