"""Commands that start, answer and steer runs."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from greenroom.core.approval import ApprovalRequest
from greenroom.core.errors import GreenroomError
from greenroom.core.settings import project_file, save_default_model, trust
from greenroom.core.workspace.policy import Mode
from greenroom.tui.commands.table import ALIASES, COMMANDS, CommandInfo, is_built_in
from greenroom.tui.commands.viewing import Viewing
from greenroom.tui.dialogs.approval import ApprovalDialog, Choices
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.picker import Picker, TextQuestion, among
from greenroom.tui.first_run import connect
from greenroom.tui.prompt.signs import has_sign
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.terminal.editor import edit_text
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.values import indented

if TYPE_CHECKING:
    from greenroom.tui.app import Workbench

_MODES = {
    "plan": "Reads and inspects. Changes nothing.",
    "ask": "Asks before edits and commands.",
    "edits": "Applies edits. Asks before commands.",
    "auto": "Applies edits, and runs commands that the sandbox confines.",
}


class Running(Viewing):
    def __init__(self, app: "Workbench", engine: LiveSource) -> None:
        super().__init__(app)
        self.engine = engine
        self._choices: Choices | None = None
        self._problems: list[str] = []
        self._connected, self._connecting = False, asyncio.Lock()

    async def do_begin(self) -> None:
        """Build the engine, and do what the command line asked."""
        task, say = self.engine.task, self.app.feed.say
        setup = await self.engine.begun
        is_command = task.startswith("/")
        if setup is None:
            self.bench.prompt.give_back(task, as_typed=is_command)
            return
        if held := ", ".join(setup.settings.untrusted):
            say(f"This project's settings are held back: {held}. /trust shows them.", "warning", lasting=True)
        if setup.model_guessed:
            say(f"Using {setup.model_name}, since its key is set. /model changes it.", lasting=True)
        self.app.start("find_commands")
        if not await self._has_model():
            self.bench.prompt.give_back(task, as_typed=is_command)
        elif is_command:
            await self.do_send(task)
        elif task:
            await self._message(task)
        else:
            await self.carry_on()

    async def _has_model(self) -> bool:
        """Where there is none, ask for one."""
        async with self._connecting:
            self._connected = self._connected or await connect(self.app, self.engine, if_needed=True)
        return self._connected

    async def do_connect(self) -> None:
        await connect(self.app, self.engine)

    async def do_find_commands(self) -> None:
        """Read the user's own commands for completion, and say once what is wrong with any convention."""
        with suppress(GreenroomError):  # What keeps the engine from starting has been said.
            found = await self.engine.wait_for(lambda setup: asyncio.to_thread(setup.conventions.survey))
            self.bench.own_commands = {
                name: CommandInfo(each.help, each.argument) for name, each in found.commands.items()
            }
            for problem in found.problems:
                if problem not in self._problems:
                    self.app.feed.say(problem, "warning", lasting=True)
            self._problems = found.problems

    async def carry_on(self) -> None:
        if await self.engine.use(lambda setup: setup.session.interrupted and bool(setup.model_name)):
            await self.do_continue()

    async def do_send(self, text: str) -> None:
        """A path such as /usr/bin starts a message, not a command. What is refused returns to the prompt."""
        self.bench.follow()
        try:
            command = re.fullmatch(r"/([a-z]+)(?:\s+(.*))?", text, re.DOTALL)
            if command and is_built_in(command[1]):
                await self._command(ALIASES.get(command[1], command[1]), command[2])
                return
            self.app.type_ahead.release()
            if text.startswith("/"):
                await self._message(
                    await self.engine.wait_for(
                        lambda it: asyncio.to_thread(it.conventions.expand, text, COMMANDS)
                    )
                )
            elif has_sign(text) and (line := text[1:].strip()):
                await self.engine.work(
                    "Running", lambda it: it.agent.call(it.session, "bash", {"command": line})
                )
            else:
                await self._message(text.strip())
        except GreenroomError:
            self.bench.prompt.give_back(text, as_typed=True)
            raise

    async def _command(self, name: str, argument: str | None) -> None:
        if argument and not COMMANDS[name].argument:
            raise GreenroomError(f"/{name} takes nothing after it.")
        await self.app.do(name, *filter(None, [argument]))

    async def _message(self, text: str) -> None:
        known = self.bench.status.pending
        if await self._has_model():
            await self.engine.send(text, known)
        else:
            self.bench.prompt.give_back(text)

    async def do_stop_run(self) -> None:
        await self.engine.stop()

    async def do_review(self) -> None:
        request = self.bench.status.pending
        if not isinstance(request, ApprovalRequest):
            raise GreenroomError("No approval is waiting.")
        if self.app.screen is not self.bench:
            return
        dialog = ApprovalDialog(
            request,
            staged_text=lambda path: self.engine.wait_for(lambda it: it.agent.staged_text(it.session, path)),
            last_key_at=self.app.last_typed_at,
            choices=self._choices,
            mask=self.engine.mask,
        )
        decision = await self.ask(dialog)
        self._choices = dialog.choices
        if decision:
            await self.engine.answer(decision)

    async def do_continue(self) -> None:
        self.app.type_ahead.release()
        await self.engine.answer(None)

    async def do_compact(self) -> None:
        await self.engine.work("Compacting", lambda setup: setup.agent.compact(setup.session))

    async def do_until(self, command: str | None = None) -> None:
        if command is None:
            heading = "Keep going until this command passes"
            now = await self.engine.use(lambda setup: setup.options.until or "")
            command = await self.ask(TextQuestion(heading, now, verb="set", placeholder="Empty for no check"))
        if command is not None:
            await self.engine.set_until(command or None)

    async def do_mode(self, name: str = "") -> None:
        if not name:
            choices = [Choice(mode, mode, about) for mode, about in _MODES.items()]
            now = await self.engine.use(lambda setup: setup.workspace.policy.mode)
            if not (picked := await self.ask(Picker("Mode", among(choices), start_at=now))):
                return
            name = picked.value
        if name not in _MODES:
            raise GreenroomError(f"There is no mode {name!r}. The modes are {', '.join(_MODES)}.")
        await self.engine.set_mode(cast(Mode, name))

    async def do_model(self, name: str = "") -> None:
        keep, now = False, ""
        if not name:
            with suppress(GreenroomError):  # The model may be what keeps the engine from starting.
                now = await self.engine.use(lambda setup: setup.model_name)
            picker = Picker(
                "Model · window, and price for a million tokens",
                _find_models,
                verb="use",
                start_at=now,
                other_keys=[("ctrl+d", "use and make the default")],
                placeholder="Search, or type any litellm name",
            )
            if not (picked := await self.ask(picker)):
                return
            name, keep = picked.value, picked.key == "ctrl+d"
        await self.engine.use_model(name)
        if keep:
            await asyncio.to_thread(save_default_model, self.source.root, name)

    async def do_jobs(self) -> None:
        jobs = await self.engine.use(lambda setup: list(setup.workspace.shell.jobs))
        if not jobs:
            raise GreenroomError("No job has been started.")
        choices = [
            Choice(job, f"job {job.id}", job.command, "running" if job.running else "ended") for job in jobs
        ]
        picker = Picker("Background jobs", among(choices), verb="show", other_keys=[("ctrl+x", "stop")])
        if picked := await self.ask(picker):
            job = picked.value
            if picked.key == "ctrl+x":
                job.stop()
            else:
                await self.app.do("show_command", job.call_id)

    async def do_trust(self) -> None:
        settings = await self.engine.use(lambda setup: setup.settings, idle=True)
        if not settings.untrusted:
            raise GreenroomError("This project has no settings that wait for your trust.")
        wanted = "\n".join(f"{key} = {indented(value)}" for key, value in settings.untrusted.items())
        dialog = Confirm(
            "Trust this project's settings?",
            f"{project_file(Path())} sets:\n\n{wanted}\n",
            warning="Settings can run programs, and send your code and keys elsewhere. "
            "You will be asked again if the file changes.",
            verb="trust",
        )
        if await self.ask(dialog):
            await asyncio.to_thread(trust, self.source.root, settings.project_digest)
            await self.engine.reload()
            self.app.read_settings()
            self.app.say("The project's settings are now in force.")

    async def do_editor(self) -> None:
        prompt = self.bench.prompt
        prompt.set_draft(edit_text(self.app, prompt.draft).rstrip("\r\n"))

    async def do_history(self) -> None:
        prompt = self.bench.prompt
        choices = [Choice(text, text) for text in dict.fromkeys(reversed(prompt.sent.messages))]
        if picked := await self.ask(Picker("Your messages", among(choices), verb="put in the prompt")):
            prompt.remember(prompt.draft)
            prompt.set_draft(picked.value)


async def _find_models(query: str) -> Sequence[Choice]:
    return await asyncio.to_thread(_models, query.strip())


def _models(query: str) -> list[Choice]:
    """A name that the table lacks, such as a local server's, is offered as typed."""
    from greenroom.core.models.catalogue import search_models

    choices = []
    for model in search_models(query):
        window = f"{model.window // 1000:,}k" if model.window else ""
        priced = model.input_price is not None and model.output_price is not None
        price = f"${model.input_price:.2f} in  ${model.output_price:.2f} out" if priced else ""
        choices.append(Choice(model.name, model.name, note=f"{window}  {price:>22}"))
    if query and " " not in query and all(choice.value != query for choice in choices):
        place = 0 if not any(query in choice.value for choice in choices) else len(choices)
        choices.insert(place, Choice(query, query, note="as typed"))
    return choices
