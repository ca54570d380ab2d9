"""Lists a folder before the engine is loaded, so that the file tree need not wait for it."""

from pathlib import Path

from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.index.scan import Scanner
from greenroom.core.workspace.policy import Policy


def first_listing(root: Path, folder: str) -> list[tuple[str, bool]]:
    """What `SessionController.folder_entries` will give once a session is open."""
    scanner = Scanner(Paths(Policy(root=root.resolve())), on_suspect=lambda path: None)
    return [(child.name, child.is_folder) for child in scanner.children(folder)]
