"""Commands that open the workspace's files in the user's editor."""

import asyncio
import os

from greenroom.core.errors import GreenroomError
from greenroom.core.text.strings import native
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.picker import Picker, among
from greenroom.tui.terminal.editor import edit_file
from greenroom.tui.text.file_mentions import FileMention, file_mentions
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import plain
from greenroom.tui.widgets.values import as_text

_MOST_MENTIONS = 200
_MOST_SEARCHES = 20
_MOST_NAMESAKES = 5


class EditorCommands:
    """Opens a file in `$EDITOR`, at a line."""

    def __init__(self, context: CommandContext) -> None:
        self._context = context
        self._screen = context.screen
        self._source = context.source

    async def open(self, path: str, line: int | None) -> None:
        if not self._source.live:
            raise GreenroomError("A recording has no files to edit.")
        if not self._is_file(path):
            raise GreenroomError(f"There is no file {path}.")
        edit_file(self._context.app, self._source.root / native(path), line)

    async def open_at_cursor(self) -> None:
        """Open the file that the cursor's row names. In the conversation, the last answer's are offered too."""
        pane = self._screen.focused
        if not isinstance(pane, Pane) or not pane.rows:
            return
        if pane is self._screen.files:
            await self.open(pane.copied(), None)
            return
        files = await self._files_in(plain(pane.rows[pane.cursor]))
        if len(files) == 1:
            await self.open(*files[0])
            return
        if not files and pane is self._screen.conversation:
            files = await self._files_in(await asyncio.to_thread(as_text, self._screen.conversation.answer))
        if not files:
            raise GreenroomError("This row names no file.")
        choices = [Choice(file, _label(file)) for file in files]
        if picked := await self._context.ask(Picker("Open in your editor", among(choices), verb="open")):
            await self.open(*picked.value)

    async def _files_in(self, text: str) -> list[FileMention]:
        """The files that the text names. A model often leaves out their folders."""
        files = []
        searches = 0
        for mention in (await asyncio.to_thread(file_mentions, text))[:_MOST_MENTIONS]:
            if self._is_file(mention.path):
                files.append(mention)
            elif "." in mention.path and searches < _MOST_SEARCHES:
                searches += 1
                for path in await self._source.find_files(mention.path, _MOST_NAMESAKES):
                    if path.endswith(f"/{mention.path}"):
                        files.append(mention._replace(path=path))
        with_line = {file.path for file in files if file.line}
        return [file for file in dict.fromkeys(files) if file.line or file.path not in with_line]

    def _is_file(self, path: str) -> bool:
        return os.path.isfile(self._source.root / native(path))


def _label(file: FileMention) -> str:
    if file.line:
        return f"{file.path}:{file.line}"
    return file.path
