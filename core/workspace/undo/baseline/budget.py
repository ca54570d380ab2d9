"""How much undo may store, and which files get that room."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from greenroom.core.text.content import SNIFFED
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, OpenFolder
from greenroom.core.workspace.fs.paths import parent
from greenroom.core.workspace.undo.baseline.path_state import PathState, PathStates, is_binary

BYTES_ON_DISK = 512 * MIB
BYTES_IN_MEMORY = 64 * MIB
_SHARE_OF_FREE_SPACE = 4
_SMALL = 16 * 1024
_BINARY_WEIGHT = 64
_IGNORED_WEIGHT = 4
"""A binary or an ignored file ranks like a source file of so many times its size."""


def room(folder: Path | None, used: int = 0) -> int:
    """The bytes that one store in a folder may hold. On a tight disk it leaves most of the space free."""
    if folder is None:
        return BYTES_IN_MEMORY
    with suppress(OSError):
        return min(BYTES_ON_DISK, (shutil.disk_usage(folder).free + used) // _SHARE_OF_FREE_SPACE)
    return BYTES_ON_DISK


class Ranking:
    """Orders files by their claim to a copy: small before large, text before binary, sources before ignored."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._binary: dict[str, bool] = {}
        """By identity."""

    def best(self, files: PathStates, budget: int) -> list[str]:
        """The files that fit in a budget, the best claim first."""
        chosen = []
        for path in sorted(files, key=lambda path: self._cost(path, files[path])):
            if files[path].size <= budget:
                budget -= files[path].size
                chosen.append(path)
        return chosen

    def _cost(self, path: str, state: PathState) -> int:
        cost = state.size
        if state.ignored:
            cost *= _IGNORED_WEIGHT
        if state.size > _SMALL and self._is_binary(path, state):
            cost *= _BINARY_WEIGHT
        return cost

    def _is_binary(self, path: str, state: PathState) -> bool:
        if state.identity not in self._binary:
            self._binary[state.identity] = is_binary(self._start_of(path))
        return self._binary[state.identity]

    def _start_of(self, path: str) -> bytes:
        with suppress(OSError), OpenFolder(self._root, parent(path)) as folder:
            descriptor = os.open(disk.leaf(path), disk.READ, dir_fd=folder)
            try:
                return os.read(descriptor, SNIFFED)
            finally:
                os.close(descriptor)
        return b""
