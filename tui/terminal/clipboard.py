"""Copies text to the system's clipboard, or saves it to a file."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import aiofiles

from greenroom.core.errors import GreenroomError

_PROGRAMS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("PATH", ["pbcopy"]),
)
"""Each is tried only where its environment variable is set."""


def copy(text: str) -> bool:
    """Whether the system's clipboard took it. This waits for a program, so call it in a thread."""
    if "SSH_CONNECTION" in os.environ:  # This machine's clipboard is not the user's.
        return False
    for variable, command in _PROGRAMS:
        if variable in os.environ:
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run(
                    command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=True
                )
                return True
    return False


async def save(text: str, root: Path, name: str) -> Path:
    """Write a new file. One that exists is never overwritten."""
    path = root / os.path.expanduser(name)
    try:
        async with aiofiles.open(path, "xb") as file:
            await file.write(text.encode())
    except OSError as error:
        raise GreenroomError(f"Cannot save to {path}: {error.strerror}.") from None
    return path
