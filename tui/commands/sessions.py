"""Commands that move between sessions, and back and forth within one."""

import asyncio
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from greenroom.core import events as e
from greenroom.core.errors import GreenroomError
from greenroom.core.text import counted
from greenroom.tui.commands.running import Running
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.picker import Picker, Question, among
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.rows import brief

if TYPE_CHECKING:
    from greenroom.core import RewindConflict
    from greenroom.core.session.store import SessionInfo

_COLORS = {"waiting": "warning", "interrupted": "warning", "failed": "error", "unreadable": "error"}


class LiveCommands(Running):
    """All the commands that there are."""

    async def do_undo(self, seq: int | None = None) -> None:
        from greenroom.core import RewindConflict

        try:
            plan = await self.engine.wait_for(
                lambda it: it.agent.rewind(it.session, seq, dry_run=True), idle=True
            )
            files = (
                f"{counted(len(plan.files), 'file')} and the conversation"
                if plan.files
                else "The conversation"
            )
            warnings = [f"Stops the job: {brief(command)}" for command in plan.jobs]
            warnings += [f"Not taken back: {what}" for what in plan.irreversible]
            dialog = Confirm(
                "Undo" if seq is None else "Rewind",
                f"{files} will go back to before this message. /redo reverses that."
                f"\n\n› {brief(plan.message, 300)}",
                warning="".join(f"\n{warning}" for warning in warnings),
                verb="take it back",
                files=plan.files,
            )
            if await self.ask(dialog):
                done = await self.engine.wait_for(lambda it: it.agent.rewind(it.session, plan.to), idle=True)
                self.bench.prompt.give_back(done.message)
                self._report("Took back", done)
        except RewindConflict as conflict:
            await self._show_conflict("Nothing was taken back", conflict)

    async def do_rewind(self) -> None:
        messages = await self.engine.use(lambda setup: setup.session.messages(), idle=True)
        choices = [
            Choice(seq, message.text, note=_ago(at))
            for seq, at, message in reversed(messages)
            if isinstance(message, e.UserMessage)
        ]
        if picked := await self.ask(Picker("Rewind to before", among(choices), verb="see what changes")):
            await self.do_undo(picked.value)

    async def do_redo(self) -> None:
        from greenroom.core import RewindConflict

        try:
            done = await self.engine.wait_for(lambda setup: setup.agent.redo(setup.session), idle=True)
        except RewindConflict as conflict:
            await self._show_conflict("Nothing was brought back", conflict)
            return
        if self.bench.prompt.draft == done.message:
            self.bench.prompt.set_draft("")
        self._report("Brought back", done)

    def _report(self, verb: str, done: e.Rewound) -> None:
        files = f", with {counted(len(done.files), 'file')}" if done.files else ""
        self.app.feed.say(f"{verb} “{brief(done.message, 40)}”{files}.", lasting=True)

    async def _show_conflict(self, heading: str, conflict: "RewindConflict") -> None:
        files = [file for file in conflict.files if file.path in conflict.conflicts]
        await self.ask(
            Confirm(
                heading, str(conflict), warning="This is what it would overwrite:" * bool(files), files=files
            )
        )

    async def do_new(self) -> None:
        await self.engine.switch(None)

    async def do_name(self, name: str = "") -> None:
        from greenroom.core.session.session import NAME

        session_id, old = await self.engine.use(lambda it: (it.session.id, NAME.get(it.session) or ""))
        await self._rename(session_id, old, name)

    async def do_fork(self, session_id: str = "") -> None:
        fork = await self.engine.wait_for(
            lambda setup: asyncio.to_thread(setup.store.fork, session_id or setup.session.id), idle=True
        )
        await self.engine.switch(fork)

    async def do_sessions(self) -> None:
        keys = [("ctrl+r", "name"), ("ctrl+f", "fork"), ("ctrl+x", "delete")]
        placeholder = "Search names, messages and answers"
        while picked := await self.ask(
            Picker("Sessions", self._find, verb="open", other_keys=keys, placeholder=placeholder)
        ):
            info = picked.value
            if picked.key == "ctrl+r":
                await self._rename(info.id, info.name)
            elif picked.key == "ctrl+x":
                await self._delete(info)
            elif picked.key == "ctrl+f":
                await self.do_fork(info.id)
                return
            else:
                if info.id != await self._current():
                    await self.engine.switch(info.id)
                    await self.carry_on()
                return

    async def _current(self) -> str:
        return await self.engine.use(lambda setup: setup.session.id)

    async def _find(self, query: str) -> Sequence[Choice]:
        try:
            current = await self._current()
            infos = await self.engine.wait_for(lambda setup: asyncio.to_thread(setup.store.list, query))
        except GreenroomError as error:
            return [Choice(None, str(error))]
        choices = []
        for info in infos:
            state = "open now" if info.id == current else "" if info.status == "done" else info.status
            note = " · ".join(filter(None, (state, counted(info.turns, "message"), _ago(info.updated))))
            choices.append(Choice(info, info.name or info.id, note=note, color=_COLORS.get(state, "muted")))
        return choices

    async def _rename(self, session_id: str, old: str, name: str = "") -> None:
        if new := name or await self.ask(Question("Name the session", old, verb="rename")):
            await self.engine.use(
                lambda it: (
                    it.session.rename(new)
                    if it.session.id == session_id
                    else it.store.rename(session_id, new)
                )
            )

    async def _delete(self, info: "SessionInfo") -> None:
        text = f"“{brief(info.name or info.id)}” will be gone for good. Your files stay as they are."
        if await self.ask(Confirm("Delete this session?", text, verb="delete")):
            if info.id == await self._current():
                await self.engine.switch(None)
            await self.engine.use(lambda setup: setup.store.delete(info.id))


def _ago(at: float) -> str:
    age = time.time() - at
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if age >= size:
            return f"{age // size:.0f} {unit} ago"
    return "just now"
