"""Where a workspace's repository keeps its data, and which of its files can make git run a program.

Git itself is not asked: it would read settings that a command may have written.
"""

import os
import re
from dataclasses import dataclass

from greenroom.core.workspace.fs.disk import MIB, read_setting
from greenroom.core.workspace.git.config import GitConfig

_SETTINGS = ("config", "config.worktree", "commondir", "hooks")


@dataclass(frozen=True)
class Repository:
    """The places of the git repository that holds a workspace."""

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
        return cls(top, _git_folders(top))

    def settings(self) -> list[str]:
        """Paths, present or not, whose content git would obey."""
        folders = dict.fromkeys([f"{self.top}/.git", *self.folders])
        if self.folders:
            main = self.folders[-1]
            folders |= dict.fromkeys([*_subfolders(f"{main}/worktrees"), *_submodules(f"{main}/modules")])
        return [f"{folder}/{name}" for folder in folders for name in _SETTINGS]

    def other_hooks(self) -> list[str]:
        """The folder that `core.hooksPath` names, as Husky sets it."""
        if not self.folders:
            return []
        files = [f"{folder}/{name}" for folder in self.folders for name in ("config", "config.worktree")]
        named = GitConfig(files, self.folders[0]).get_all("core.hookspath")
        paths = [os.path.realpath(os.path.join(self.top, path)) for path in named]
        return [path for path in paths if path.startswith(f"{self.top}/")]


def git_folder(top: str) -> str:
    """Where a work tree's `.git` leads. In a linked work tree or a submodule, it is a file that says so."""
    return _target(top, setting_text(f"{top}/.git").removeprefix("gitdir:") or ".git")


def setting_text(path: str) -> str:
    """The text of one of git's small files. It is safe even if a command has made that large, or a pipe."""
    return os.fsdecode(read_setting(path, MIB)).strip()


def _git_folders(top: str) -> tuple[str, ...]:
    """A work tree's git folders. A command can point `.git` anywhere, so the target must point back."""
    entry = f"{top}/.git"
    if os.path.isdir(entry):
        if os.path.islink(entry):
            return ()
        return (entry,)
    folder = git_folder(top)
    if _target(folder, setting_text(f"{folder}/gitdir")) == entry:
        main = os.path.dirname(os.path.dirname(folder))
        if folder.startswith(f"{main}/worktrees/") and os.path.isdir(f"{main}/objects"):
            return (folder, main)
        return ()
    work_tree = re.search(r"^\s*worktree\s*=(.+)", setting_text(f"{folder}/config"), re.MULTILINE)
    if work_tree and _target(folder, work_tree[1]) == top:
        return (folder,)
    return ()


def _target(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path.strip().replace("\0", "")))


def _subfolders(folder: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _submodules(folder: str) -> list[str]:
    """The git folders of all submodules under a `modules` folder, nested ones too."""
    found = []
    for path in _subfolders(folder):
        if os.path.exists(f"{path}/HEAD"):
            found += [path, *_submodules(f"{path}/modules")]
        else:
            # A submodule's name may hold slashes.
            found += _submodules(path)
    return found
