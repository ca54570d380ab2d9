"""What a front end asks for when it opens a session."""

from pathlib import Path
from typing import NamedTuple

from greenroom.core.models.providers.efforts import Effort
from greenroom.core.workspace.policy import Mode

__all__ = ["Mode", "SessionOptions"]


class SessionOptions(NamedTuple):
    """The command line's flags. What is left out comes from the session, and then from the settings."""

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
    effort: Effort | None = None
    images: tuple[Path, ...] = ()
    """The pictures that go with the task."""

    @property
    def resumes(self) -> bool:
        """Whether they ask for a stored session."""
        return bool(self.resume or self.continue_)
