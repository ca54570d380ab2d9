"""Where conventions stand, and reading them. They reach a model unasked, so no link may lead to secrets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from greenroom.core.secrets.file_names import is_secret_file
from greenroom.core.text.content import decode
from greenroom.core.text.strings import printable
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.workspace import Workspace

_LARGEST = 10 * disk.MIB


class Reader:
    """One look at the disk. A `fence` is the folder that a path must stay in; the user's own have none."""

    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.root
        self.top = Path(Repository.around(str(self.root)).top)
        self.folders = [
            folder for folder in (self.root, *self.root.parents) if folder.is_relative_to(self.top)
        ]
        """From the workspace up to the top of its repository."""
        self.problems: list[str] = []
        self._paths, self._mask = Paths(workspace.policy), workspace.secrets.mask

    def places(self, in_project: tuple[str, ...], own: list[Path]) -> list[tuple[Path, Path | None]]:
        """Folders with their fences, the most specific first. The workspace may be the home folder."""
        nearby = (folder / name for folder in self.folders for name in in_project)
        return [*((path, self.top) for path in nearby if path not in own), *((path, None) for path in own)]

    def names(self, folder: Path, fence: Path | None) -> list[str]:
        """What a folder holds, if it exists."""
        with self.noting(folder):
            if folder.is_dir():
                return sorted(name for name in os.listdir(self.resolve(folder, fence)) if name[0] != ".")
        return []

    def text(self, path: Path, fence: Path | None) -> str:
        """A file's text with its secrets masked. Raises `OSError` or `ValueError`."""
        real = self.resolve(path, fence)
        if is_secret_file(real):
            raise PermissionError("it is a file of secrets")
        try:
            version = disk.load("/", str(real), _LARGEST)
        except disk.TooLarge:
            raise ValueError(f"it is over {_LARGEST // disk.MIB} MiB") from None
        if version is None or version.is_link:
            raise FileNotFoundError("there is no such file")
        if (content := decode(version.data)) is None:
            raise ValueError("it is not text")
        if content.guessed:
            self.problems.append(
                f"{self.shown(path)} is not valid UTF-8. It is read as {content.codec}, which is a guess."
            )
        return self._mask(content.lines)

    def resolve(self, path: Path, fence: Path | None) -> Path:
        real = Path(os.path.realpath(path))
        if fence and not real.is_relative_to(fence):
            raise PermissionError(f"it leads out of {printable(str(fence))}")
        if fence and (self._paths.is_hidden(str(real)) or ".git" in str(real).lower().split("/")):
            raise PermissionError("it leads to credentials, or to git's or Greenroom's own data")
        return real

    def shown(self, path: Path) -> str:
        return printable(str(path.relative_to(self.root) if path.is_relative_to(self.root) else path))

    @contextmanager
    def noting(self, path: Path) -> Iterator[None]:
        """What is wrong with one file leaves out only that file."""
        try:
            yield
        except (OSError, ValueError) as error:
            cause = printable(getattr(error, "strerror", None) or str(error))
            self.problems.append(f"Ignoring {self.shown(path)}: {cause.rstrip('.')}.")
