"""Hands text or a file to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from textual.app import App, SuspendNotSupported

from greenroom.core.errors import GreenroomError
from greenroom.core.text.content import decode

_PATH_COLON_LINE = {"subl", "zed", "zeditor", "hx", "helix"}
_GOTO_FLAG = {"code", "code-insiders", "codium", "cursor", "windsurf"}
_LINE_FLAG = {"idea", "pycharm", "webstorm", "goland", "clion", "rubymine", "phpstorm", "kate", "mate"}


def edit_text(app: App[Any], text: str, *, name: str = "message.md") -> str:
    """Suspend the app, open the text in `$VISUAL` or `$EDITOR`, and return what was saved.

    `name` lets the editor pick its syntax. Line endings pass both ways untouched.
    """
    editor = _editor()
    with tempfile.TemporaryDirectory(prefix="greenroom-") as folder:
        file = Path(folder, PurePosixPath(name).name)
        try:
            file.write_bytes(text.encode(errors="surrogateescape"))
            status = _run_editor(app, editor, [str(file)])
            if status == 0:
                return _saved(file, text)
        except (OSError, UnicodeError) as error:
            raise GreenroomError(f"Cannot edit with {editor}: {error}") from None
    raise GreenroomError(f"{editor} ended with status {status}, so nothing was changed.")


def edit_file(app: App[Any], file: Path, line: int | None = None) -> None:
    """Suspend the app, and open the file itself in `$VISUAL` or `$EDITOR`."""
    editor = _editor()
    if status := _run_editor(app, editor, file_arguments(editor, file, line)):
        raise GreenroomError(f"{editor} ended with status {status}.")


def file_arguments(editor: str, file: Path, line: int | None) -> list[str]:
    """What makes this editor open a file at a line. Most follow vi."""
    path = str(file.absolute())  # A relative one could be read as a flag.
    if not line:
        return [path]
    programs = {PurePosixPath(word.strip("'\"")).stem for word in editor.split()}
    if programs & _GOTO_FLAG:
        return ["--goto", f"{path}:{line}"]
    if programs & _PATH_COLON_LINE:
        return [f"{path}:{line}"]
    if programs & _LINE_FLAG:
        return ["--line", str(line), path]
    return [f"+{line}", path]


def _editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"


def _run_editor(app: App[Any], editor: str, arguments: list[str]) -> int:
    try:
        # Textual resumes only if the block ends without an exception, so none may be raised in it.
        with app.suspend():
            status = _run(f"{editor} {shlex.join(arguments)}")
    except SuspendNotSupported as error:
        raise GreenroomError(f"Cannot edit with {editor}: {error}") from None
    if status == 127:
        raise GreenroomError(f"The editor {editor!r} was not found. Set $VISUAL or $EDITOR to yours.")
    return status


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
