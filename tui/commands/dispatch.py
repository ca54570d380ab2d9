"""Finds the handler of each request, and of each slash command or key by its name."""

import re
from collections.abc import Awaitable, Callable

from greenroom.core.errors import GreenroomError
from greenroom.tui import messages
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.commands.drafting import DraftCommands
from greenroom.tui.commands.editing import EditorCommands
from greenroom.tui.commands.git import GitCommands
from greenroom.tui.commands.models import ModelCommands
from greenroom.tui.commands.running import RunCommands
from greenroom.tui.commands.sessions import SessionCommands
from greenroom.tui.commands.settings import SettingsCommands
from greenroom.tui.commands.undoing import UndoCommands
from greenroom.tui.commands.viewing import ViewCommands
from greenroom.tui.prompt.slash_commands import ALIASES, COMMANDS, KEYS_WAIT_FOR, REPLACEABLE, is_built_in
from greenroom.tui.sources.live import LiveSource

_SLASH_COMMAND = re.compile(r"/([a-z]+)(?:\s+(.*))?", re.DOTALL)
_NOT_LIVE = "That cannot be done in a recording."


class CommandDispatcher:
    """The workbench's commands. A recording has only those that look, and refuses the others.

    A new slash command needs a row in `slash_commands.COMMANDS`, and its handler in one of the two tables here.
    """

    def __init__(self, context: CommandContext) -> None:
        self._context = context
        self._views = views = ViewCommands(context)
        self._editor = EditorCommands(context)
        self._live_runs: RunCommands | None = None
        self._live_git: GitCommands | None = None
        self.handlers: dict[str, Callable[[], Awaitable[None]]] = {
            "calls": views.calls,
            "findings": views.findings,
            "keys": views.keys,
            "palette": self._palette,
            "variables": views.variables,
        }
        self.handlers_with_argument: dict[str, Callable[[str], Awaitable[None]]] = {
            "diff": self._diff,
            "copy": views.copy_answer,
            "layout": views.layout,
            "theme": views.theme,
        }
        """Each is given what follows the command's name, which may be empty."""
        if isinstance(context.source, LiveSource):
            self._add_live_commands(context.source)

    def _add_live_commands(self, engine: LiveSource) -> None:
        models = ModelCommands(self._context, engine)
        self._live_runs = runs = RunCommands(self._context, engine, models)
        self._live_git = git = GitCommands(self._context, engine, models)
        drafts = DraftCommands(self._context)
        sessions = SessionCommands(self._context, engine, runs)
        settings = SettingsCommands(self._context, engine)
        undo = UndoCommands(self._context, engine)
        self.handlers |= {
            "compact": runs.compact,
            "connect": models.connect,
            "continue": runs.resume,
            "editor": drafts.edit,
            "fork": sessions.fork,
            "history": drafts.search_history,
            "init": git.init,
            "jobs": runs.jobs,
            "new": sessions.new,
            "open_in_editor": self._editor.open_at_cursor,
            "redo": undo.redo,
            "review": runs.review,
            "rewind": undo.rewind,
            "sessions": sessions.pick,
            "trust": settings.trust,
            "undo": undo.undo,
            "waiting": runs.review,
        }
        self.handlers_with_argument |= {
            "commit": git.commit,
            "effort": models.effort,
            "mode": settings.mode,
            "model": models.switch,
            "name": sessions.name,
            "restore": undo.restore,
            "until": settings.until,
        }

    async def run(self, name: str, argument: str = "") -> None:
        """Carry out a slash command, or the action of a key."""
        if name in self._context.instant_actions:
            self._context.instant_actions[name]()
            return
        if name not in KEYS_WAIT_FOR:
            self._context.type_ahead.release()
        if name in self.handlers:
            await self.handlers[name]()
        elif name in self.handlers_with_argument:
            await self.handlers_with_argument[name](argument)
        else:
            raise GreenroomError(_NOT_LIVE)

    async def handle(self, request: messages.CommandRequest) -> None:
        match request:
            case messages.Launched():
                if command := await self._runs.launch():
                    await self._submit(command)
            case messages.DraftSubmitted(text):
                await self._submit(text)
            case messages.CommandMenuOpened():
                await self._runs.read_own_commands()
            case messages.StopRequested():
                await self._runs.stop()
            case messages.ApprovalArrived():
                await self._runs.review()
            case messages.EarlierEntriesRequested():
                await self._views.show_earlier()
            case messages.LogPageShown(start):
                await self._views.mark_earlier_changes(start)
            case messages.CopyRequested(text):
                await self._views.copy(text)
            case messages.SaveRequested(text):
                await self._views.save(text)
            case messages.FileRequested(path):
                await self._views.file(path)
            case messages.EditorRequested(path, line):
                await self._editor.open(path, line)
            case messages.SessionDiffRequested(path):
                await self._views.session_diff(path)
            case messages.GitDiffRequested(path):
                await self._git.diff("HEAD", path)
            case messages.GitStatusRequested():
                await self._git.refresh()
            case messages.FindingsArrived():
                await self._views.offer_findings()
            case messages.ChangesRequested(files):
                await self._views.changes(files)
            case messages.CallsRequested(line):
                await self._views.calls(line)
            case _:
                raise NotImplementedError(f"Nothing handles {type(request).__name__}.")

    @property
    def _runs(self) -> RunCommands:
        if self._live_runs is None:
            raise GreenroomError(_NOT_LIVE)
        return self._live_runs

    @property
    def _git(self) -> GitCommands:
        if self._live_git is None:
            raise GreenroomError(_NOT_LIVE)
        return self._live_git

    async def _diff(self, ref: str) -> None:
        if ref:
            await self._git.diff(ref.strip())
        else:
            await self._views.session_diff()

    async def _palette(self) -> None:
        if name := await self._views.pick_command():
            await self._run_command(name)

    async def _run_command(self, name: str, argument: str = "") -> None:
        if name == "review":  # The key of that name opens the approval.
            self._context.type_ahead.release()
            await self._git.review(argument)
        else:
            await self.run(name, argument)

    async def _is_built_in(self, name: str) -> bool:
        if name in REPLACEABLE:
            await self._runs.read_own_commands()
            return name not in self._context.screen.own_commands
        return is_built_in(name)

    async def _submit(self, text: str) -> None:
        """A path such as /usr/bin starts a message, not a command. What is refused returns to the prompt."""
        self._context.screen.follow()
        try:
            command = _SLASH_COMMAND.fullmatch(text)
            if command and await self._is_built_in(command[1]):
                name = ALIASES.get(command[1], command[1])
                if command[2] and not COMMANDS[name].argument:
                    raise GreenroomError(f"/{name} takes nothing after it.")
                await self._run_command(name, command[2] or "")
            else:
                self._context.type_ahead.release()
                await self._runs.submit(text)
        except GreenroomError:
            self._context.screen.prompt.give_back(text, as_typed=True)
            raise
