"""Commands that move between sessions: `/new`, `/name`, `/fork` and `/sessions`."""

from collections.abc import Sequence

from greenroom.core.errors import GreenroomError
from greenroom.core.service.controller import SessionController
from greenroom.core.session.store import SessionInfo
from greenroom.core.text.strings import counted
from greenroom.tui.commands.ages import ago
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.commands.running import RunCommands
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.picker import Picker, TextQuestion
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.rows import brief

_COLORS = {"waiting": "warning", "interrupted": "warning", "failed": "error", "unreadable": "error"}


class SessionCommands:
    """Opens, names, forks and deletes the workspace's sessions."""

    def __init__(self, context: CommandContext, engine: LiveSource, runs: RunCommands) -> None:
        self._context = context
        self._engine = engine
        self._runs = runs

    async def new(self) -> None:
        await self._switch(None)

    async def name(self, name: str) -> None:
        status = await self._engine.call(SessionController.status)
        if name:
            await self._engine.call(SessionController.rename_session, status.session_id, name)
        else:
            await self._ask_for_name(status.session_id, status.name)

    async def fork(self, session_id: str | None = None) -> None:
        await self._switch(await self._engine.call(SessionController.fork_session, session_id))

    async def pick(self) -> None:
        """After naming or deleting a session, the list opens again."""
        while True:
            picker = Picker(
                "Sessions",
                self._search,
                verb="open",
                other_keys=[("ctrl+r", "name"), ("ctrl+f", "fork"), ("ctrl+x", "delete")],
                placeholder="Search names, messages and answers",
            )
            picked = await self._context.ask(picker)
            if not picked:
                return
            info: SessionInfo = picked.value
            if picked.key == "ctrl+r":
                await self._ask_for_name(info.id, info.name)
            elif picked.key == "ctrl+x":
                await self._delete(info)
            elif picked.key == "ctrl+f":
                await self.fork(info.id)
                return
            else:
                await self._open(info.id)
                return

    async def _open(self, session_id: str) -> None:
        if session_id != await self._current_id():
            await self._switch(session_id)
            await self._runs.resume_after_crash()

    async def _switch(self, session_id: str | None) -> None:
        if model := await self._engine.call(SessionController.switch_session, session_id):
            self._context.feed.note(f"Using {model}, as this session did. /model changes it.")

    async def _current_id(self) -> str:
        return (await self._engine.call(SessionController.status)).session_id

    async def _search(self, query: str) -> Sequence[Choice]:
        try:
            current_id = await self._current_id()
            infos = await self._engine.call(SessionController.sessions, query)
        except GreenroomError as error:
            return [Choice(None, str(error))]
        return [_session_choice(info, current_id) for info in infos]

    async def _ask_for_name(self, session_id: str, old: str) -> None:
        if name := await self._context.ask(TextQuestion("Name the session", old, verb="rename")):
            await self._engine.call(SessionController.rename_session, session_id, name)

    async def _delete(self, info: SessionInfo) -> None:
        text = f"“{brief(info.name or info.id)}” will be gone for good. Your files stay as they are."
        if await self._context.ask(Confirm("Delete this session?", text, verb="delete")):
            await self._engine.call(SessionController.delete_session, info.id)


def _session_choice(info: SessionInfo, current_id: str) -> Choice:
    facts = [counted(info.turns, "message"), ago(info.updated)]
    color = "muted"
    if info.id == current_id:
        facts.insert(0, "open now")
    elif info.status != "done":
        facts.insert(0, info.status)
        color = _COLORS.get(info.status, color)
    return Choice(info, info.name or info.id, note=" · ".join(facts), color=color)
