"""Commands that start, answer, steer and stop runs."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from greenroom.core.approval import ApprovalRequest
from greenroom.core.errors import GreenroomError
from greenroom.core.pictures.picture import Picture
from greenroom.core.question import Question
from greenroom.core.service.controller import CommandTerminal, SessionController
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.commands.models import ModelCommands
from greenroom.tui.commands.talking import TalkCommands
from greenroom.tui.dialogs.approval import ApprovalDialog, Choices
from greenroom.tui.dialogs.picker import Picker, among
from greenroom.tui.messages import CommandMenuOpened
from greenroom.tui.prompt.signs import has_sign
from greenroom.tui.prompt.slash_commands import COMMANDS, CommandInfo
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.terminal.handover import hand_over
from greenroom.tui.widgets.choices import Choice


class RunCommands:
    """Sending, the approval dialog, Esc, `/continue`, `/compact` and `/jobs`."""

    def __init__(self, context: CommandContext, engine: LiveSource, models: ModelCommands) -> None:
        self._context = context
        self._screen = context.screen
        self._engine = engine
        self._models = models
        self._talk = TalkCommands(context, engine)
        self._approval_choices: Choices | None = None
        """What the user had chosen in an approval dialog that was put aside."""
        self._reported_problems: list[str] = []

    async def launch(self) -> str | None:
        """Start what the command line asked for. A task that is a slash command is returned, for the caller."""
        task = self._engine.options.task
        is_command = task.startswith("/")
        pictures = await self._load_given_pictures()
        all_loaded = len(pictures) == len(self._engine.options.images)
        if not task and pictures:
            self._screen.prompt.give_back("", pictures)
            pictures = []
        if await self._engine.opened:
            await self._report_settings()
            self._context.app.post_message(CommandMenuOpened())
            if await self._models.ensure_connected() and all_loaded:
                if is_command:
                    return self._screen.prompt.pictures.as_draft(task, pictures)
                if task and Question.of((await self._engine.call(SessionController.status)).pending):
                    self._screen.prompt.give_back(task, pictures)  # Sent, it would drop the question unseen.
                elif task:
                    await self._send(task, pictures)
                else:
                    await self.resume_after_crash()
                return None
        self._screen.prompt.give_back(task, pictures, as_typed=is_command)
        return None

    async def _load_given_pictures(self) -> list[Picture]:
        """Those of `--image`. One that cannot be used is reported and left out."""
        pictures = []
        for path in self._engine.options.images:
            try:
                pictures.append(await self._engine.load_picture(path, str(path)))
            except GreenroomError as error:
                self._context.feed.note(str(error), "error")
        return pictures

    async def _report_settings(self) -> None:
        in_force = await self._engine.call(SessionController.settings)
        feed = self._context.feed
        if held := ", ".join(in_force.settings.untrusted):
            feed.note(f"This project's settings are held back: {held}. /trust shows them.", "warning")
        if in_force.model_guessed:
            feed.note(f"Using {in_force.model_name}, since its key is set. /model changes it.")

    async def read_own_commands(self) -> None:
        """Read the user's own commands for completion, and say once what is wrong with any convention."""
        try:
            found = await self._engine.call(SessionController.conventions)
        except GreenroomError:  # What keeps the session from opening has been said.
            return
        self._screen.own_commands = {
            name: CommandInfo(command.help, command.argument) for name, command in found.commands.items()
        }
        for problem in found.problems:
            if problem not in self._reported_problems:
                self._context.feed.note(problem, "warning")
        self._reported_problems = found.problems

    async def submit(self, text: str) -> None:
        """Act on a message, a `!command`, or one of the user's own slash commands."""
        pictures = self._screen.prompt.pictures.pictures_in(text)
        words = self._screen.prompt.pictures.as_words(text)
        if text.startswith("/"):
            await self._send(await self._engine.call(SessionController.expand, words, COMMANDS), pictures)
        elif has_sign(text) and text[1:].strip():
            if pictures:
                raise GreenroomError("A shell command takes no picture.")
            await self._run_shell_command(text[1:].strip())
        else:
            await self._send(words.strip(), pictures)

    async def _run_shell_command(self, command: str) -> None:
        """Its output goes to the bash pane. If it reads keys, it gets the terminal until it ends."""
        if self._context.app.is_headless:
            await self._engine.call(SessionController.run_command, command)
            return
        wanted: Future[CommandTerminal] = Future()
        running = asyncio.create_task(
            self._engine.call(SessionController.run_command, command, wanted.set_result)
        )
        either: list[asyncio.Future[Any]] = [running, asyncio.wrap_future(wanted)]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                hand_over(self._context.app, command, wanted.result().attach)
            await running
        finally:
            running.cancel()

    async def _send(self, message: str, pictures: Sequence[Picture]) -> None:
        seen = self._screen.status.pending
        if await self._models.ensure_connected():
            await self._engine.call(SessionController.send, message, pictures, seen=seen)
        else:
            self._screen.prompt.give_back(message, pictures)

    async def stop(self) -> None:
        await self._engine.call(SessionController.stop)

    async def review(self) -> None:
        request = self._screen.status.pending
        if not isinstance(request, ApprovalRequest):
            await self._talk.open()
            return
        if self._context.app.screen is not self._screen:
            return
        dialog = ApprovalDialog(
            request,
            staged_text=self._staged_text,
            last_key_at=self._context.type_ahead.last_typed_at,
            choices=self._approval_choices,
            mask=self._engine.mask,
        )
        decision = await self._context.ask(dialog)
        self._approval_choices = dialog.choices
        del dialog  # The run that follows may be long.
        if decision:
            await self._engine.call(SessionController.decide, decision)

    async def _staged_text(self, path: str) -> str:
        return await self._engine.call(SessionController.staged_text, path)

    async def resume(self) -> None:
        self._context.type_ahead.release()
        await self._engine.call(SessionController.resume)

    async def resume_after_crash(self) -> None:
        if await self._engine.call(SessionController.can_resume_after_crash):
            await self.resume()

    async def compact(self) -> None:
        await self._engine.call(SessionController.compact)

    async def jobs(self) -> None:
        jobs = await self._engine.call(SessionController.jobs)
        if not jobs:
            raise GreenroomError("No job has been started.")
        choices = [
            Choice(job, f"job {job.id}", job.command, "running" if job.running else "ended") for job in jobs
        ]
        picker = Picker("Background jobs", among(choices), verb="show", other_keys=[("ctrl+x", "stop")])
        picked = await self._context.ask(picker)
        if not picked:
            return
        if picked.key == "ctrl+x":
            await self._engine.call(SessionController.stop_job, picked.value.id)
        else:
            self._screen.show_shell_command(picked.value.call_id)
