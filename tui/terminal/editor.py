"""Hands text to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from textual.app import App, SuspendNotSupported

from greenroom.core.errors import GreenroomError
from greenroom.core.text.content import decode


def edit_text(app: App[Any], text: str, *, name: str = "message.md") -> str:
    """Suspend the app, open the text in `$VISUAL` or `$EDITOR`, and return what was saved.

    `name` lets the editor pick its syntax. Line endings pass both ways untouched.
    """
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="greenroom-") as folder:
        file = Path(folder, PurePosixPath(name).name)
        try:
            file.write_bytes(text.encode(errors="surrogateescape"))
            # Textual resumes only if the block ends without an exception, so none may be raised in it.
            with app.suspend():
                status = _run(f"{editor} {shlex.quote(str(file))}")
            if status == 0:
                return _saved(file, text)
        except (SuspendNotSupported, OSError, UnicodeError) as error:
            raise GreenroomError(f"Cannot edit with {editor}: {error}") from None
    if status == 127:
        raise GreenroomError(f"The editor {editor!r} was not found. Set $VISUAL or $EDITOR to yours.")
    raise GreenroomError(f"{editor} ended with status {status}, so nothing was changed.")


def _saved(file: Path, given: str) -> str:
    """An editor may save in an encoding of its own, or add a byte order mark."""
    if (content := decode(file.read_bytes())) is None:
        raise GreenroomError("What the editor saved is not text, so nothing was changed.")
    return f"\ufeff{content.text}" if content.mark and given.startswith("\ufeff") else content.text


def _run(command: str) -> int:
    try:
        return subprocess.call(command, shell=True)  # As git does, so that the variable may hold flags.
    except OSError:
        return 126
    except KeyboardInterrupt:
        return 130
