"""The one policy behind both back ends: what a command of a given reach may write, and may not read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from greenroom.core.approval import Reach
from greenroom.core.workspace.fs.paths import within, within_any
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.policy import PROJECT_SETTINGS, Policy
from greenroom.core.workspace.shell.sandbox.caches import cargo_target

_MOST_PROTECTED = 16
"""Each slows the start of a command. With many submodules, the rest are only watched."""


@dataclass(frozen=True, kw_only=True)
class SandboxLayout:
    """What one sandboxed command may write, and what it may not read.

    Paths are absolute, with links resolved. What is not listed can be read.
    """

    root: str
    writable: list[str]
    hidden: list[str]
    closed: list[str]
    """The hidden paths, present or not, that lie in no writable folder."""
    network: bool
    protected: list[str]
    """Files and folders, inside writable ones, that must not change."""
    watched: list[str]
    """The same, with those that no back end can protect: ones that do not exist yet, or that git tracks."""
    reflog: str
    """The log of git's HEAD, if that can be written and part of its work tree cannot."""

    def for_branch_work(self) -> "SandboxLayout":
        """The layout for git's branch commands, which must write its config and its records of work trees."""
        kept = [path for path in self.protected if not path.endswith(("/config", "/commondir"))]
        return replace(self, protected=kept)


def lay_out(
    policy: Policy, reach: Reach, caches: list[str], scratch: str, *, whole_tree: bool = False
) -> SandboxLayout:
    """The layout for a command. With `whole_tree`, it may write all of git's work tree around the root."""
    root = str(policy.root)
    repository = Repository.around(root)
    private = _resolved(policy.hidden_paths())
    hidden = [path for path, exists in private.items() if exists]
    writable = [scratch]
    settings = []
    watched = []
    reflog = ""
    if reach == "read-only":
        # Git LFS writes here even to compare a file.
        large_files = [f"{folder}/lfs" for folder in repository.folders]
        writable += [path for path in large_files if os.path.isdir(path) and not os.path.islink(path)]
    else:
        writable.append(root)
        if whole_tree:
            writable.append(repository.top)
        others = [*_open_folders(policy), *repository.folders, *filter(os.path.exists, caches)]
        others += cargo_target(root)
        writable += [path for path in others if not within_any(path, hidden) or within(path, root)]
        settings = _settings_paths(root, repository)
        watched = list(dict.fromkeys([f"{repository.top}/.git", *settings, *repository.other_hooks()]))
        if repository.folders and not within_any(repository.top, writable):
            reflog = f"{repository.folders[0]}/logs/HEAD"
    protected = [
        path
        for path in settings
        if within_any(path, writable) and os.path.exists(path) and os.path.realpath(path) == path
    ]
    open_prefixes = tuple(folder.rstrip("/") + "/" for folder in (root, *writable))
    return SandboxLayout(
        root=root,
        writable=list(dict.fromkeys(writable)),
        hidden=hidden,
        closed=[path for path in private if not f"{path}/".startswith(open_prefixes)],
        network=reach == "network",
        protected=protected[:_MOST_PROTECTED],
        watched=[path for path in watched if within_any(path, writable)],
        reflog=reflog,
    )


def _settings_paths(root: str, repository: Repository) -> list[str]:
    """The paths, present or not, whose content git or Greenroom would obey."""
    paths = [f"{root}/{PROJECT_SETTINGS}", *repository.settings()]
    paths += [os.path.realpath(path) for path in paths if os.path.islink(path)]
    # In a linked work tree or a submodule, this is a file that says where git's folder is.
    pointer = f"{repository.top}/.git"
    if os.path.isfile(pointer):
        paths.insert(0, pointer)
    return paths


def may_write(policy: Policy, folder: str) -> bool:
    """Whether an ordinary sandboxed command may write all of the folder."""
    return within_any(folder, [str(policy.root), *_open_folders(policy)])


def hidden_paths(policy: Policy) -> list[str]:
    """The policy's hidden paths that exist, with links resolved."""
    return [path for path, exists in _resolved(policy.hidden_paths()).items() if exists]


def _resolved(paths: Iterable[str]) -> dict[str, bool]:
    """Each real path, and whether it exists. Most do not, so each folder on the way is looked at only once."""

    @cache
    def resolve(path: str) -> tuple[str, bool]:
        folder, _, name = path.rpartition("/")
        real_folder = ""
        folder_exists = True
        if folder:
            real_folder, folder_exists = resolve(folder)
        real = f"{real_folder.rstrip('/')}/{name}"
        if not (folder_exists and os.access(real, os.F_OK, follow_symlinks=False)):
            return real, False
        if name in ("", ".", "..") or os.path.islink(real):
            return os.path.realpath(real), os.path.exists(real)
        return real, True

    return dict(map(resolve, paths))


def _open_folders(policy: Policy) -> list[str]:
    temporary = ["/tmp", "/var/tmp", "/dev/shm", os.environ.get("TMPDIR", "/tmp")]
    return _present([*temporary, *map(str, policy.sandbox_writable)])


def _present(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(os.path.realpath(p) for p in paths if os.path.isabs(p) and os.path.exists(p)))
