"""Commands that open the workspace's files in the user's editor."""

import os

from greenroom.core.errors import GreenroomError
from greenroom.core.text.strings import native
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.terminal.editor import edit_file


class EditorCommands:
    """Opens a file in `$EDITOR`, at a line."""

    def __init__(self, context: CommandContext) -> None:
        self._context = context

    async def open(self, path: str, line: int | None) -> None:
        if not self._context.source.live:
            raise GreenroomError("A recording has no files to edit.")
        file = self._context.source.root / native(path)
        if not os.path.isfile(file):
            raise GreenroomError(f"There is no file {path}.")
        edit_file(self._context.app, file, line)
