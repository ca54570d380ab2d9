"""Copies text to the system's clipboard or saves it to a file, and reads a picture from the clipboard."""

import os
import re
import shutil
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
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif", "image/bmp", "image/tiff")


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


def read_picture() -> bytes | None:
    """The picture on the system's clipboard, if it holds one. This waits for a program, so call it in a thread."""
    if "SSH_CONNECTION" in os.environ:
        raise GreenroomError(
            "Over SSH your clipboard is out of reach. Copy the file here, and paste its path."
        )
    if "WAYLAND_DISPLAY" in os.environ and shutil.which("wl-paste"):
        return _offered_picture(["wl-paste", "--list-types"], ["wl-paste", "--no-newline", "--type"])
    if "DISPLAY" in os.environ and shutil.which("xclip"):
        read = ["xclip", "-selection", "clipboard", "-out", "-target"]
        return _offered_picture([*read, "TARGETS"], read)
    if shutil.which("osascript"):
        # AppleScript prints the bytes in hexadecimal, as «data PNGf89504E47…».
        printed = _output(["osascript", "-e", "the clipboard as «class PNGf»"])
        found = re.search(rb"data PNGf((?:[0-9A-F]{2})++)", printed)
        return bytes.fromhex(found[1].decode()) if found else None
    raise GreenroomError(
        "Pasting a picture takes wl-paste on Wayland, or xclip on X11. You can paste a file's path instead."
    )


def _offered_picture(list_types: list[str], read_type: list[str]) -> bytes | None:
    offered = _output(list_types).decode(errors="replace").split()
    for media_type in _PICTURE_TYPES:
        if media_type in offered:
            return _output([*read_type, media_type])
    return None


def _output(command: list[str]) -> bytes:
    """What a program prints. With an empty clipboard, each of them fails and prints nothing."""
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5).stdout
    except subprocess.TimeoutExpired:
        raise GreenroomError(f"The clipboard gave no answer to {command[0]}.") from None
    except OSError as error:
        raise GreenroomError(f"Cannot run {command[0]}: {error.strerror}.") from None


async def save(text: str, root: Path, name: str) -> Path:
    """Write a new file. One that exists is never overwritten."""
    path = root / os.path.expanduser(name)
    try:
        async with aiofiles.open(path, "xb") as file:
            await file.write(text.encode())
    except OSError as error:
        raise GreenroomError(f"Cannot save to {path}: {error.strerror}.") from None
    return path
