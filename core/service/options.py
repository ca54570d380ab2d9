"""What the command line asked for. This is loaded before the first paint, so it stays light."""

from pathlib import Path
from typing import NamedTuple

from greenroom.core.workspace.policy import Mode


class SessionOptions(NamedTuple):
    root: Path
    task: str = ""
    model: str | None = None
    api_base: str | None = None
    mode: Mode | None = None
    allow: tuple[str, ...] = ()
    add_dirs: tuple[Path, ...] = ()
    resume: str | None = None
    continue_: bool = False
    until: str | None = None
    max_cost: float | None = None
