"""The policy of a workspace: what its tools and commands may do, and when they must ask."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from greenroom.core.folders import data_folder, settings_folder
from greenroom.core.secrets.files.home import HISTORIES, LOGINS, in_home

Mode = Literal["plan", "ask", "edits", "auto"]
Sandbox = Literal["auto", "bubblewrap", "nono", "off"]

PROJECT_SETTINGS = ".greenroom"
"""The folder, in a workspace's root, that holds the project's own settings."""


@dataclass(kw_only=True)
class Policy:
    """The options of a `Workspace`. `mode` may change at any time, and is read at each call."""

    root: Path
    """Absolute, with links resolved."""
    mode: Mode = "ask"
    read_only: bool = False
    allow_bash: bool = True
    allow: tuple[str, ...] = ()
    """Rules: prefixes of commands that run unasked. One that starts with `network:` also grants that."""
    add_dirs: tuple[Path, ...] = ()
    """More folders that may be read. Absolute, with links resolved."""
    bash_timeout: float = 120
    max_output_bytes: int = 1 << 20
    env_allowlist: tuple[str, ...] = ()
    """Variables that commands get beside the standard ones."""
    inherit_env: bool = False
    sandbox: Sandbox = "auto"
    sandbox_network: bool = False
    sandbox_writable: tuple[Path, ...] = ()
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Values to mask beside those found in the environment and in `.env` files."""

    def hidden_paths(self) -> list[str]:
        """The paths that neither a file tool nor a command may read: logins, histories and Greenroom's own data."""
        return [*in_home(LOGINS), *in_home(HISTORIES), str(data_folder()), str(settings_folder())]
