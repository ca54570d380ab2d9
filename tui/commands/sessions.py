"""Commands that move between sessions, and back and forth within one."""

import asyncio
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from greenroom.core import events as e
from greenroom.core.errors import GreenroomError
from greenroom.core.text.strings import counted
from greenroom.tui.commands.running import Running
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.picker import Picker, TextQuestion, among
from greenroom.tui.dialogs.undo import UndoDialog
from greenroom.tui.text.undo import path_in, restored_summary
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.rows import brief

if TYPE_CHECKING:
    from greenroom.core import RewindConflict, SavedVersion
    from greenroom.core.session.store import SessionInfo

_COLORS = {"waiting": "warning", "interrupted": "warning", "failed": "error", "unreadable": "error"}


class LiveCommands(Running):
    """All the commands that there are."""

    async def do_undo(self, seq: int | None = None) -> None:
        from greenroom.core import RewindConflict

        left_out: list[str] = []
        while True:
            try:
                await self._undo(seq, left_out)
                return
            except RewindConflict as conflict:
                if not await self._show_conflict("Nothing was taken back", conflict, "leave these out"):
                    return
                left_out += conflict.conflicts

    async def _undo(self, seq: int | None, left_out: Sequence[str]) -> None:
        plan = await self.engine.wait_for(
            lambda it: it.agent.rewind(it.session, seq, dry_run=True, leave_out=left_out), idle=True
        )
        dialog = UndoDialog("Undo" if seq is None else "Rewind", plan)
        if await self.ask(dialog):
            chosen = [*left_out, *dialog.left_out]
            done = await self.engine.wait_for(
                lambda it: it.agent.rewind(it.session, plan.to, leave_out=chosen), idle=True
            )
            self.bench.prompt.give_back(done.message)
            self._report("Took back", done)

    async def do_restore(self, path: str = "") -> None:
        what: str | list[SavedVersion] = path_in(self.engine.root, path.removeprefix("@"))
        if not path:
            versions = await self.engine.use(lambda it: it.agent.restorable(it.session), idle=True)
            choices = [
                Choice(saved, saved.path, note=f"replaced by {saved.replaced_by} · {_ago(saved.at)}")
                for saved in versions
            ]
            if not (picked := await self.ask(Picker("Restore a file", among(choices), verb="bring it back"))):
                return
            what = [picked.value]
        files = await self.engine.wait_for(lambda it: it.agent.restore(it.session, what), idle=True)
        self.app.feed.say(restored_summary(files), lasting=True)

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
        if self.bench.prompt.draft.strip() == done.message:
            self.bench.prompt.set_draft("")
        self._report("Brought back", done)

    def _report(self, verb: str, done: e.Rewound) -> None:
        files = f", with {counted(len(done.files), 'file')}" if done.files else ""
        self.app.feed.say(f"{verb} “{brief(done.message, 40)}”{files}.", lasting=True)
        for what in done.irreversible:
            self.app.feed.say(f"Not taken back: {what}", "warning", lasting=True)

    async def _show_conflict(self, heading: str, conflict: "RewindConflict", verb: str = "") -> bool:
        files = [file for file in conflict.files if file.path in conflict.conflicts]
        warning = "This is what it would overwrite:" if files else ""
        return bool(await self.ask(Confirm(heading, str(conflict), verb=verb, warning=warning, files=files)))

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
        if new := name or await self.ask(TextQuestion("Name the session", old, verb="rename")):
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
