"""Finding a workspace's secret files and their templates, and noticing when they change."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from greenroom.core.secrets.files.file_names import (
    is_env_file,
    is_key_file,
    is_secret_file,
    is_template,
    suspects,
)
from greenroom.core.secrets.files.formats import settings_in
from greenroom.core.secrets.files.home import READABLE_SETTINGS, in_home
from greenroom.core.text.content import decode

_NOT_SEARCHED = frozenset({".git", "node_modules", "venv", ".venv", "__pycache__"})
_GENERATED = frozenset({"target", "vendor", "build", "dist"})
_DEEPEST = 3
_MOST_FOLDERS = 400
_MOST_KEY_FILES = 32
"""More are test data. Their keys are still known by their PEM header, where that is shown."""
_LARGEST = 4 << 20
_MANIFESTS = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "go.mod", "pom.xml")
_PACKAGE_NAME = re.compile(r"""(?:\bname"?\s*[=:]\s*["']?|^module |<artifactId>)([\w@./-]+)""", re.MULTILINE)

_Stamp = tuple[int, int, int]
"""An inode, a change time and a size. A file or folder with the same stamp has not changed."""


class SecretFileSettings(NamedTuple):
    """The names and values in one secret file or template."""

    settings: list[tuple[str, str]]
    is_template: bool
    is_env_file: bool


class _Listing(NamedTuple):
    """What a folder held when it was last listed."""

    stamp: _Stamp
    names: list[str]
    folders: list[str]


class SecretFiles:
    """The secret files of one workspace, and which of them have changed.

    They are those in the root and a few levels below it, those around it in its repository, each `.env` above
    it, and some tools' settings in the home folder.
    """

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._above = _folders_above(root)
        self._files: dict[str, _Stamp | None] = dict.fromkeys(
            [
                *(str(folder / ".env") for folder in root.parents),
                *in_home(READABLE_SETTINGS),
                f"{root}/.yarnrc.yml",
            ]
        )
        self._listings: dict[str, _Listing] = {}
        self._key_files_left = _MOST_KEY_FILES

    def watch(self, path: Path) -> None:
        """Take in a file wherever it lies, and the templates beside it."""
        if str(path) not in self._files:
            self._files[str(path)] = None
            self._list(str(path.parent))

    def changed(self, *, search: bool) -> Iterator[SecretFileSettings]:
        """Each file that is new or has changed. Without `search`, new means in the root."""
        if search:
            self._search()
        else:
            self._list(self._root)
        for path, seen in self._files.items():
            try:
                status = os.stat(path)
                # A secret manager may serve `.env` through a named pipe, and reading that would block.
                if _stamp(status) != seen and stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST:
                    self._files[path] = _stamp(status)
                    yield _read(Path(path))
            except OSError:
                continue

    def project_names(self) -> set[str]:
        """What the project, its packages, and the files and folders seen so far are called."""
        names = set(Path(self._root).parts)
        for folder, listing in self._listings.items():
            names.update(name.partition(".")[0] for name in listing.names)
            for manifest in (Path(folder, name) for name in _MANIFESTS if name in listing.names):
                with suppress(OSError):
                    if manifest.is_file() and manifest.stat().st_size <= _LARGEST:
                        packages = _PACKAGE_NAME.findall(manifest.read_text("utf-8", "replace"))
                        names.update(package.rpartition("/")[2] for package in packages)
        return names

    def _search(self) -> None:
        """List folders breadth first, up to a limit.

        Those beside the root, or deep in a hidden or generated folder, wait until the others are done.
        """
        urgent = deque([(folder, 0) for folder in (self._root, *self._above)])
        deferred: deque[tuple[str, int]] = deque()
        starts = {self._root, *self._above}
        for _ in range(_MOST_FOLDERS):
            if urgent:
                folder, depth = urgent.popleft()
            elif deferred:
                folder, depth = deferred.popleft()
            else:
                break
            subfolders = self._list(folder)
            if depth >= _DEEPEST:
                continue
            below = [(path, depth + 1) for path in subfolders if path not in starts]
            name = folder.rpartition("/")[2]
            is_hidden_or_generated = depth > 0 and (name.startswith(".") or name in _GENERATED)
            if folder in self._above or is_hidden_or_generated:
                deferred.extend(below)
            else:
                urgent.extend(below)

    def _list(self, folder: str) -> list[str]:
        """Note the folder's secret files, and return its sub-folders."""
        try:
            stamp = _stamp(os.stat(folder))
            if folder not in self._listings or self._listings[folder].stamp != stamp:
                entries = list(os.scandir(folder))
                names = [entry.name for entry in entries]
                below = sorted(
                    entry.path
                    for entry in entries
                    if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_SEARCHED
                )
                self._listings[folder] = _Listing(stamp, names, below[:_MOST_FOLDERS])
                for name in suspects(names):
                    self._add_if_secret(os.path.join(folder, name), name)
            return self._listings[folder].folders
        except OSError:
            return []

    def _add_if_secret(self, path: str, name: str) -> None:
        if path in self._files or not (is_secret_file(path) or is_template(name)):
            return
        if is_key_file(name):
            if not self._key_files_left:
                return
            self._key_files_left -= 1
        self._files[path] = None


def _folders_above(root: Path) -> list[str]:
    """From the root's parent up to the top of its git work tree, if it lies in one."""
    folders = [str(folder) for folder in (root, *root.parents)]
    for height, folder in enumerate(folders):
        if os.path.isfile(f"{folder}/.git") or os.path.exists(f"{folder}/.git/HEAD"):
            return folders[1 : height + 1]
    return []


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_ctime_ns, status.st_size


def _read(path: Path) -> SecretFileSettings:
    data = path.read_bytes()
    # As a command would show it, and as `read_file` would.
    texts = {data.decode(errors="replace")}
    if content := decode(data):
        texts.add(content.text)
    settings = [setting for text in sorted(texts) for setting in settings_in(path.name, text)]
    return SecretFileSettings(
        settings=list(dict.fromkeys(settings)),
        is_template=is_template(path.name) and not is_secret_file(path),
        is_env_file=is_env_file(path.name),
    )
