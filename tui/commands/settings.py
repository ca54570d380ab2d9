"""Commands that change the terms of a session: `/mode`, `/until` and `/trust`."""

from pathlib import Path

from greenroom.core.errors import GreenroomError
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import Mode
from greenroom.core.settings import project_file
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.picker import Picker, TextQuestion, among
from greenroom.tui.messages import SettingsChanged
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.toast import toast
from greenroom.tui.widgets.values import indented

_MODES: dict[Mode, str] = {
    "plan": "Reads and inspects. Changes nothing.",
    "ask": "Asks before edits and commands.",
    "edits": "Applies edits. Asks before commands.",
    "auto": "Applies edits, and runs commands that the sandbox confines.",
}


class SettingsCommands:
    """Given no argument, each opens a dialog that starts from what is in force."""

    def __init__(self, context: CommandContext, engine: LiveSource) -> None:
        self._context = context
        self._engine = engine

    async def mode(self, name: str) -> None:
        if not name:
            status = await self._engine.call(SessionController.status)
            choices = [Choice(mode, mode, about) for mode, about in _MODES.items()]
            picked = await self._context.ask(Picker("Mode", among(choices), start_at=status.mode))
            if not picked:
                return
            name = picked.value
        if name not in _MODES:
            raise GreenroomError(f"There is no mode {name!r}. The modes are {', '.join(_MODES)}.")
        await self._engine.call(SessionController.set_mode, name)

    async def until(self, command: str) -> None:
        if not command:
            status = await self._engine.call(SessionController.status)
            question = TextQuestion(
                "Keep going until this command passes",
                status.until,
                verb="set",
                placeholder="Empty for no check",
            )
            answer = await self._context.ask(question)
            if answer is None:
                return
            command = answer
        await self._engine.call(SessionController.set_until, command or None)

    async def trust(self) -> None:
        await self._engine.call(SessionController.require_idle)
        settings = (await self._engine.call(SessionController.settings)).settings
        if not settings.untrusted:
            raise GreenroomError("This project has no settings that wait for your trust.")
        lines = "\n".join(f"{key} = {indented(value)}" for key, value in settings.untrusted.items())
        dialog = Confirm(
            "Trust this project's settings?",
            f"{project_file(Path())} sets:\n\n{lines}\n",
            warning="Settings can run programs, and send your code and keys elsewhere. "
            "You will be asked again if the file changes.",
            verb="trust",
        )
        if await self._context.ask(dialog):
            await self._engine.call(SessionController.trust_project, settings.project_digest)
            self._context.app.post_message(SettingsChanged())
            toast(self._context.app, "The project's settings are now in force.")
