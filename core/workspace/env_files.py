"""Finding a workspace's `.env` files, and noticing when they change."""

import io
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path

_ENV_FILE = re.compile(r"\.env(rc|[._-].+)?|.+\.env")
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults|schema)([._-]|$)")
_NOT_SEARCHED = frozenset({"node_modules", "target", "venv", "__pycache__", "vendor", "build", "dist"})
_DEEPEST = 3
_MOST_FOLDERS = 400
_LARGEST = 1 << 20

_Stamp = tuple[int, int, int]


def is_env_file(name: str) -> bool:
    return "env" in name and _ENV_FILE.fullmatch(name) is not None and not _TEMPLATE.search(name)


class EnvFiles:
    """The files in the root, in the folders a few levels below it, and each `.env` above it."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._files: dict[str, _Stamp | None] = {str(folder / ".env"): None for folder in root.parents}
        # npm needs this file, so it cannot be hidden. It has the same form, and often holds a token.
        self._files |= dict.fromkeys([os.path.expanduser("~/.npmrc"), f"{root}/.npmrc"])
        self._folders: dict[str, tuple[_Stamp, list[str]]] = {}

    def watch(self, path: Path) -> None:
        self._files.setdefault(str(path), None)

    def news(self, *, search: bool) -> Iterator[tuple[str, str]]:
        """The variables of each file that is new or has changed. Without `search`, new means in the root."""
        queue = deque([(self._root, 0)])
        for _ in range(_MOST_FOLDERS if search else 1):
            if not queue:
                break
            folder, depth = queue.popleft()
            below = self._list(folder)
            if depth < _DEEPEST:
                queue.extend((path, depth + 1) for path in below)
        for path, seen in self._files.items():
            try:
                status = os.stat(path)
                # A secret manager may serve `.env` through a named pipe, and reading that would block.
                if _stamp(status) != seen and stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST:
                    self._files[path] = _stamp(status)
                    yield from _variables(Path(path).read_bytes())
            except OSError:
                continue

    def _list(self, folder: str) -> list[str]:
        """Note the folder's `.env` files, and return its sub-folders."""
        try:
            stamp = _stamp(os.stat(folder))
            if folder not in self._folders or self._folders[folder][0] != stamp:
                below = []
                for entry in os.scandir(folder):
                    if is_env_file(entry.name):
                        self._files.setdefault(entry.path, None)
                    elif entry.is_dir(follow_symlinks=False) and _searched(entry.name):
                        below.append(entry.path)
                self._folders[folder] = (stamp, sorted(below)[:_MOST_FOLDERS])
            return self._folders[folder][1]
        except OSError:
            return []


def _searched(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_SEARCHED


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_ctime_ns, status.st_size


def _variables(data: bytes) -> Iterator[tuple[str, str]]:
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(data.decode(errors="replace"))):
        if binding.key and binding.value:
            yield binding.key, binding.value
            # Showing the file shows the value as it is spelled there, with its escapes.
            spelled = binding.original.string.partition("=")[2].strip()
            if quoted := re.match(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""", spelled, re.DOTALL):
                yield binding.key, quoted[2]
