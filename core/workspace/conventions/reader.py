"""Finding and reading instructions, skills and commands. They reach a model unasked, so links are checked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.text.content import decode
from greenroom.core.text.strings import printable
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.workspace import Workspace

_LARGEST = 10 * disk.MIB


class ConventionReader:
    """Reads convention files, and collects what is wrong with them in `problems`.

    A `boundary` is the folder that a path must not lead out of. The user's own files have none.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.root
        self.top = Path(Repository.around(str(self.root)).top)
        self.folders = [
            folder for folder in (self.root, *self.root.parents) if folder.is_relative_to(self.top)
        ]
        """From the workspace up to the top of its repository."""
        self.problems: list[str] = []
        self._paths = Paths(workspace.policy)
        self._mask = workspace.secrets.mask

    def places(self, in_project: tuple[str, ...], own: list[Path]) -> list[tuple[Path, Path | None]]:
        """The folders to look in, each with its boundary: the project's, nearest first, and then the user's."""
        nearby = (folder / name for folder in self.folders for name in in_project)
        # The workspace may be the home folder, and its folders then the user's own.
        places: list[tuple[Path, Path | None]] = [(path, self.top) for path in nearby if path not in own]
        return places + [(path, None) for path in own]

    def names(self, folder: Path, boundary: Path | None) -> list[str]:
        """What a folder holds, if it exists."""
        with self.skipping_on_error(folder):
            if folder.is_dir():
                return sorted(name for name in os.listdir(self.resolve(folder, boundary)) if name[0] != ".")
        return []

    def text(self, path: Path, boundary: Path | None) -> str:
        """A file's text with its secrets masked. Raises `OSError` or `ValueError`."""
        real = self.resolve(path, boundary)
        if is_secret_file(real):
            raise PermissionError("it is a file of secrets")
        try:
            version = disk.load("/", str(real), _LARGEST)
        except disk.TooLarge:
            raise ValueError(f"it is over {_LARGEST // disk.MIB} MiB") from None
        if version is None or version.is_link:
            raise FileNotFoundError("there is no such file")
        content = decode(version.data)
        if content is None:
            raise ValueError("it is not text")
        if content.guessed:
            self.problems.append(
                f"{self.shown(path)} is not valid UTF-8. It is read as {content.codec}, which is a guess."
            )
        return self._mask(content.lines)

    def resolve(self, path: Path, boundary: Path | None) -> Path:
        """The real path. Raises `PermissionError` if it leads where the project's files may not."""
        real = Path(os.path.realpath(path))
        if boundary and not real.is_relative_to(boundary):
            raise PermissionError(f"it leads out of {printable(str(boundary))}")
        if boundary and (self._paths.is_hidden(str(real)) or ".git" in str(real).lower().split("/")):
            raise PermissionError("it leads to credentials, or to git's or Greenroom's own data")
        return real

    def shown(self, path: Path) -> str:
        """The path as messages name it."""
        if path.is_relative_to(self.root):
            path = path.relative_to(self.root)
        return printable(str(path))

    @contextmanager
    def skipping_on_error(self, path: Path) -> Iterator[None]:
        """Turn an error about this path into a problem to report, so that the other files still count."""
        try:
            yield
        except (OSError, ValueError) as error:
            cause = printable(getattr(error, "strerror", None) or str(error))
            self.problems.append(f"Ignoring {self.shown(path)}: {cause.rstrip('.')}.")
