"""Where Greenroom keeps its settings and data. `GREENROOM_HOME` moves both."""

import hashlib
import os
from pathlib import Path

import platformdirs


def settings_folder() -> Path:
    return _home() or platformdirs.user_config_path("greenroom")


def data_folder() -> Path:
    return _home() or platformdirs.user_data_path("greenroom")


def project_folder(root: Path) -> Path:
    """The user's private data about one workspace: its sessions, rules and trust."""
    digest = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]
    return data_folder() / "projects" / digest


def make_private(folder: Path) -> Path:
    """Make a folder and its missing parents, each closed to other users."""
    if not folder.parent.exists():
        make_private(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _home() -> Path | None:
    home = os.environ.get("GREENROOM_HOME")
    return Path(home).expanduser().resolve() if home else None
