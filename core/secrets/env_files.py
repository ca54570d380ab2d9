"""Finding a workspace's `.env` files and key files, and noticing when they change."""

import io
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from greenroom.core.content import decode
from greenroom.core.secrets.file_names import is_env_file, is_key_file
from greenroom.core.secrets.private_keys import NAME, key_lines
from greenroom.core.workspace.files.repository import Repository

_BARE_KEY = re.compile(r"[\w+/=-]{24,}")
"""All that some key files hold, such as Rails' `master.key`."""
_ASSIGNMENT = re.compile(
    r"""(?:(?<![^\s#;])(\w+)[ \t]*=|^[ \t]*(\w+):)[ \t]*(?:"([^"]*)"?|'([^']*)'?|([^\s;]+))"""
)
"""As other readers take it: several to a line, with a colon, commented out, or with a quote left open."""
_NOT_SEARCHED = frozenset({".git", "node_modules", "venv", ".venv", "__pycache__"})
_GENERATED = frozenset({"target", "vendor", "build", "dist"})
_DEEPEST = 3
_MOST_FOLDERS = 400
_MOST_KEY_FILES = 32
"""More are test data. Their keys are still known by their armour, where that is shown."""
_LARGEST = 1 << 20

_Stamp = tuple[int, int, int]


class EnvFiles:
    """The files in the root and a few levels below it, those around it in its repository, and each `.env`
    above it."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        top = Path(Repository.around(self._root).top)
        self._above = [str(folder) for folder in root.parents if folder.is_relative_to(top)]
        self._files: dict[str, _Stamp | None] = {str(folder / ".env"): None for folder in root.parents}
        # npm needs this file, so it cannot be hidden. It has the same form, and often holds a token.
        self._files |= dict.fromkeys([os.path.expanduser("~/.npmrc"), f"{root}/.npmrc"])
        self._folders: dict[str, tuple[_Stamp, list[str]]] = {}
        self._room_for_keys = _MOST_KEY_FILES

    def watch(self, path: Path) -> None:
        self._files.setdefault(str(path), None)

    def news(self, *, search: bool) -> Iterator[tuple[str, str]]:
        """The variables of each file that is new or has changed. Without `search`, new means in the root."""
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
                    read = _keys if is_key_file(os.path.basename(path)) else _variables
                    for text in _readings(Path(path).read_bytes()):
                        yield from read(text)
            except OSError:
                continue

    def _search(self) -> None:
        """What lies beside the root, or deep in a hidden or generated folder, gets the room that is left."""
        first = deque([(folder, 0) for folder in (self._root, *self._above)])
        last: deque[tuple[str, int]] = deque()
        starts = {self._root, *self._above}
        for _ in range(_MOST_FOLDERS):
            if not (queue := first or last):
                break
            folder, depth = queue.popleft()
            below = self._list(folder)
            if depth < _DEEPEST and below:
                name = folder.rpartition("/")[2]
                aside = folder in self._above or (depth and (name[0] == "." or name in _GENERATED))
                (last if aside else queue).extend((path, depth + 1) for path in below if path not in starts)

    def _list(self, folder: str) -> list[str]:
        """Note the folder's secret files, and return its sub-folders."""
        try:
            stamp = _stamp(os.stat(folder))
            if folder not in self._folders or self._folders[folder][0] != stamp:
                below = []
                for entry in os.scandir(folder):
                    if entry.is_dir(follow_symlinks=False):
                        below += [entry.path] * (entry.name not in _NOT_SEARCHED)
                    elif is_env_file(entry.name):
                        self._files.setdefault(entry.path, None)
                    elif self._room_for_keys and is_key_file(entry.name) and entry.path not in self._files:
                        self._files[entry.path] = None
                        self._room_for_keys -= 1
                self._folders[folder] = (stamp, sorted(below)[:_MOST_FOLDERS])
            return self._folders[folder][1]
        except OSError:
            return []


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_ctime_ns, status.st_size


def _readings(data: bytes) -> set[str]:
    """The text as a command would show it, and as `read_file` would."""
    content = decode(data)
    return {data.decode(errors="replace"), content.text if content else ""}


def _keys(text: str) -> Iterator[tuple[str, str]]:
    """Knowing each line masks it also where it is shown without its header."""
    if _BARE_KEY.fullmatch(text.strip()):
        yield NAME, text
    yield from ((NAME, text[start:end]) for start, end in key_lines(text))


def _variables(text: str) -> Iterator[tuple[str, str]]:
    from dotenv.parser import parse_stream

    for line in text.split("\n"):
        comment = line.find("#")
        for found in _ASSIGNMENT.finditer(line):
            value = found[3] or found[4] or found[5] or ""
            # A comment holds examples and prose more often than an old key.
            is_prose = 0 <= comment < found.start() and not re.search(r"\d", value)
            if not (is_prose or value.startswith(("-----", "$", "`"))):
                yield found[1] or found[2], value
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
            # Showing the file shows the value as it is spelled there, with its escapes.
            spelled = binding.original.string.partition("=")[2].strip()
            if quoted := re.match(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""", spelled, re.DOTALL):
                yield binding.key, quoted[2]
