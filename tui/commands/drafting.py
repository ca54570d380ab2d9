"""Commands that help to write a message."""

from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.picker import Picker, among
from greenroom.tui.terminal.editor import edit_text
from greenroom.tui.widgets.choices import Choice


class DraftCommands:
    """Fills the prompt from the user's editor, or from an earlier message."""

    def __init__(self, context: CommandContext) -> None:
        self._context = context
        self._prompt = context.screen.prompt

    async def edit(self) -> None:
        self._prompt.set_draft(edit_text(self._context.app, self._prompt.draft).rstrip("\r\n"))

    async def search_history(self) -> None:
        choices = [Choice(text, text) for text in dict.fromkeys(reversed(self._prompt.sent.messages))]
        if picked := await self._context.ask(
            Picker("Your messages", among(choices), verb="put in the prompt")
        ):
            self._prompt.sent.add(self._prompt.draft)
            self._prompt.set_draft(picked.value)
