"""Recognising a git command that would rewrite files outside a workspace that is only part of its work tree."""

import os
import re

from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.git.repository import Repository, setting_text
from greenroom.core.workspace.shell.rules.skim import skim

_REWRITES = re.compile(
    r"""( merge | pull | rebase | cherry-pick | revert | am | mergetool | filter-branch | subtree
        | switch | checkout
        | stash (?!\ (list|show|drop|clear|create|store)\ )
        | bisect (?!\ (log|terms|view|visualize)\ )
        | sparse-checkout (?!\ list\ )
        | submodule\ (.*\ )?(update|deinit|foreach)
        | reset\ (.*\ )?--(hard|merge|keep)
        | read-tree\ (.*\ )?-\w*u\w*
    )\ """,
    re.VERBOSE | re.DOTALL,
)
_BRANCHES_IN_PLACE = re.compile(
    r"(switch|checkout) (-q |--quiet )?((-q?[bBcC]|--(force-)?create) \S+|--detach) "
    r"((-q|--quiet|-t|--(no-)?track|HEAD) )*"
)
_INDEX_ONLY = re.compile(r"rm (.* )?--cached |restore (?!.*(-W|--worktree) )(.* )?(-S|--staged) ")
_TAKES_PATHS = ("restore", "clean", "rm", "mv", "apply", "checkout-index")
"""These stay in the present folder, unless a path leads out of it."""
_TAKES_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_ONLY_MENTIONS = re.compile(r"echo|printf|grep|rg|man|which")


def rewrites_outside(line: str, root: str, repository: Repository) -> bool:
    """Whether the line seems to run git in a way that rewrites files of the repository outside `root`."""
    for words, folders in skim(line, root):
        names = [os.path.basename(word) for word in words]
        if names[:3] == ["gh", "pr", "checkout"]:
            return True
        # Git need not come first, as in `timeout 60 git pull`.
        if "git" not in names or _ONLY_MENTIONS.fullmatch(names[0]):
            continue
        arguments = words[names.index("git") + 1 :]
        while len(arguments) > 1 and arguments[0].startswith("-"):
            if arguments[0] == "-C" and "$" not in arguments[1]:
                folders = [os.path.normpath(os.path.join(folder, arguments[1])) for folder in folders]
            option = arguments.pop(0)
            if option in _TAKES_A_VALUE:
                arguments.pop(0)
        folders = [folder for folder in folders if Repository.around(folder).top == repository.top]
        if not (arguments and folders) or {"-h", "--help"} & set(arguments):
            continue
        alias = _alias(arguments[0], repository)
        if alias.startswith("!"):
            if any(_REWRITES.match(f"{part.strip()} ") for part in alias.split("git ")[1:]):
                return True
        elif alias and _rewrites([*alias.split(), *arguments[1:]], folders, root, repository):
            return True
        if _rewrites(arguments, folders, root, repository):
            return True
    return False


def _rewrites(arguments: list[str], folders: list[str], root: str, repository: Repository) -> bool:
    verb = arguments[0]
    text = " ".join(arguments) + " "
    if _BRANCHES_IN_PLACE.fullmatch(text) or _INDEX_ONLY.match(text):
        return False
    paths = [word for word in arguments[1:] if not word.startswith("-")]
    if verb in _TAKES_PATHS:
        if verb == "apply" or not paths:
            paths = ["."]
    elif not _REWRITES.match(text):
        return False
    elif verb in ("checkout", "stash") and "--" in arguments[:-1]:
        paths = arguments[arguments.index("--") + 1 :]
    elif not (verb == "checkout" and paths and _is_path(paths[-1], root, repository)):
        return True
    return any(
        re.match(r"[:~$`]", path) or not within(os.path.normpath(os.path.join(folder, path)), root)
        for path in paths
        for folder in folders
    )


def _is_path(word: str, root: str, repository: Repository) -> bool:
    """For `checkout`, a branch or a tag goes before a file of the same name."""
    if "*" in word:
        return True
    if not os.path.exists(f"{root}/{word}"):
        return False
    for folder in repository.folders:
        packed = setting_text(f"{folder}/packed-refs") + "\n"
        for ref in (f"refs/heads/{word}", f"refs/tags/{word}"):
            if os.path.isfile(f"{folder}/{ref}") or f" {ref}\n" in packed:
                return False
    return True


def _alias(name: str, repository: Repository) -> str:
    files = [os.path.expanduser(path) for path in ("~/.config/git/config", "~/.gitconfig")]
    files += [f"{folder}/config" for folder in repository.folders]
    sections = re.findall(r"(?ims)^\s*\[alias\](.*?)(?=^\s*\[|\Z)", "\n".join(map(setting_text, files)))
    meanings = re.findall(rf"(?im)^\s*{re.escape(name)}\s*=(.*)", "\n".join(sections))
    if not meanings:
        return ""
    return str(meanings[-1]).strip().strip('"')
