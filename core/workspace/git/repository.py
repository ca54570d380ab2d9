"""Where a workspace's repository keeps its data, and which of its files can make git run a program.

Git itself is not asked: it would read settings that a command may have written.
"""

import os
import re
from dataclasses import dataclass

from greenroom.core.workspace.fs.disk import MIB, read_setting

_SETTINGS = ("config", "config.worktree", "commondir", "hooks")
_HOOKS_PATH = re.compile(r"""^\s*hookspath\s*=\s*"?([^"#;\n]*[^"#;\s])""", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Repository:
    top: str
    """The top of the work tree. Where there is no repository yet, the workspace's root."""
    folders: tuple[str, ...]
    """The git folder, and for a linked work tree the main one after it."""

    @classmethod
    def around(cls, root: str) -> "Repository":
        top = root
        while not (os.path.isfile(f"{top}/.git") or os.path.exists(f"{top}/.git/HEAD")):
            if top == os.path.dirname(top):
                return cls(root, ())
            top = os.path.dirname(top)
        return cls(top, _folders(top))

    def settings(self) -> list[str]:
        """Paths, present or not, whose content git would obey."""
        folders = dict.fromkeys([f"{self.top}/.git", *self.folders])
        for folder in self.folders[-1:]:
            folders |= dict.fromkeys([*_below(f"{folder}/worktrees"), *_modules(f"{folder}/modules")])
        return [f"{folder}/{name}" for folder in folders for name in _SETTINGS]

    def other_hooks(self) -> list[str]:
        """The folder that `core.hooksPath` names, as Husky sets it."""
        named = [
            path for folder in self.folders for path in _HOOKS_PATH.findall(setting_text(f"{folder}/config"))
        ]
        paths = [os.path.realpath(os.path.join(self.top, path)) for path in named]
        return [path for path in paths if path.startswith(f"{self.top}/")]


def git_folder(top: str) -> str:
    """Where a work tree's `.git` leads. In a linked work tree or a submodule, it is a file that says so."""
    return _target(top, setting_text(f"{top}/.git").removeprefix("gitdir:") or ".git")


def setting_text(path: str) -> str:
    """One of git's small files. A command may have made it large, or a pipe."""
    return os.fsdecode(read_setting(path, MIB)).strip()


def _folders(top: str) -> tuple[str, ...]:
    """A command can write a `.git` that points anywhere, so only a folder that points back is believed."""
    entry = f"{top}/.git"
    if os.path.isdir(entry):
        return () if os.path.islink(entry) else (entry,)
    folder = git_folder(top)
    if _target(folder, setting_text(f"{folder}/gitdir")) == entry:
        main = os.path.dirname(os.path.dirname(folder))
        is_linked = folder.startswith(f"{main}/worktrees/") and os.path.isdir(f"{main}/objects")
        return (folder, main) if is_linked else ()
    work_tree = re.search(r"^\s*worktree\s*=(.+)", setting_text(f"{folder}/config"), re.MULTILINE)
    return (folder,) if work_tree and _target(folder, work_tree[1]) == top else ()


def _target(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path.strip().replace("\0", "")))


def _below(folder: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _modules(folder: str) -> list[str]:
    found = []
    for path in _below(folder):
        # A submodule's name may hold slashes.
        found += [path, *_modules(f"{path}/modules")] if os.path.exists(f"{path}/HEAD") else _modules(path)
    return found
