"""Where Greenroom keeps its settings and data. `GREENROOM_HOME` moves both."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs


def settings_folder() -> Path:
    return _greenroom_home() or platformdirs.user_config_path("greenroom")


def data_folder() -> Path:
    return _greenroom_home() or platformdirs.user_data_path("greenroom")


def project_folder(root: Path) -> Path:
    """The folder of the user's private data about one workspace: its sessions, rules and trust."""
    return data_folder() / "projects" / path_digest(root.resolve())


def path_digest(path: str | Path) -> str:
    """A file name that stands for a path."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def make_private(folder: Path) -> Path:
    """Make a folder and its missing parents, each closed to other users."""
    if not folder.parent.exists():
        make_private(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def replace_file(path: Path, data: bytes, *, private: bool = True) -> None:
    """Write a file whole or not at all. One that exists keeps its mode, and a link to it stays a link."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".greenroom-{os.urandom(6).hex()}.tmp"
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    try:
        with open(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, stat.S_IMODE(target.stat().st_mode))
            file.write(data)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _greenroom_home() -> Path | None:
    home = os.environ.get("GREENROOM_HOME")
    if not home:
        return None
    return Path(home).expanduser().resolve()
