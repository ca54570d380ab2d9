"""Copying and saving text. Both wait on the system, so run them in a thread."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from greenroom.core.errors import GreenroomError

_TOOLS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("PATH", ["pbcopy"]),
)


def copy(text: str) -> bool:
    """Whether the system's clipboard took it. Over SSH that clipboard is not the user's, and is not tried."""
    for needed, command in () if "SSH_CONNECTION" in os.environ else _TOOLS:
        if needed in os.environ:
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run(
                    command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=True
                )
                return True
    return False


def save(text: str, root: Path, name: str) -> Path:
    """Write a new file. One that exists is never overwritten."""
    path = root / os.path.expanduser(name)
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise GreenroomError(f"Cannot save to {path}: {error.strerror}.") from None
    return path
