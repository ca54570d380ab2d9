"""Commands that go back and forth within a session: `/undo`, `/rewind`, `/redo` and `/restore`."""

from collections.abc import Sequence

from greenroom.core import events as e
from greenroom.core.service.controller import RewindConflict, SessionController
from greenroom.core.service.saved_files import path_in
from greenroom.core.text.strings import counted
from greenroom.tui.commands.ages import ago
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.picker import Picker, among
from greenroom.tui.dialogs.undo import UndoDialog
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.text.undo import restored_summary
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.rows import brief


class UndoCommands:
    """Shows what would change, has the controller do it, and reports what was done."""

    def __init__(self, context: CommandContext, engine: LiveSource) -> None:
        self._context = context
        self._prompt = context.screen.prompt
        self._engine = engine

    async def undo(self, seq: int | None = None) -> None:
        left_out: list[str] = []
        while True:
            try:
                await self._confirm_and_undo(seq, left_out)
                return
            except RewindConflict as conflict:
                if not await self._show_conflict("Nothing was taken back", conflict, "leave these out"):
                    return
                left_out += conflict.conflicts

    async def _confirm_and_undo(self, seq: int | None, left_out: Sequence[str]) -> None:
        plan = await self._engine.call(SessionController.undo, seq, leave_out=left_out, dry_run=True)
        dialog = UndoDialog("Undo" if seq is None else "Rewind", plan)
        if await self._context.ask(dialog):
            pictures = await self._engine.call(SessionController.attachments, plan.to)
            done = await self._engine.call(
                SessionController.undo, plan.to, leave_out=[*left_out, *dialog.left_out]
            )
            self._prompt.give_back(done.message, pictures)
            self._report("Took back", done)

    async def rewind(self) -> None:
        messages = await self._engine.call(SessionController.undo_points)
        choices = [
            Choice(seq, message.text, note=ago(at))
            for seq, at, message in reversed(messages)
            if isinstance(message, e.UserMessage)
        ]
        if picked := await self._context.ask(
            Picker("Rewind to before", among(choices), verb="see what changes")
        ):
            await self.undo(picked.value)

    async def redo(self) -> None:
        try:
            done = await self._engine.call(SessionController.redo)
        except RewindConflict as conflict:
            await self._show_conflict("Nothing was brought back", conflict)
            return
        pictures = await self._engine.call(SessionController.attachments, done.to)
        if self._prompt.draft.strip() == self._prompt.pictures.as_draft(done.message, pictures):
            self._prompt.set_draft("")
        self._report("Brought back", done)

    async def restore(self, typed: str) -> None:
        if typed:
            path = path_in(self._engine.root, typed.removeprefix("@"))
            files = await self._engine.call(SessionController.restore, path)
        else:
            choices = [
                Choice(saved, saved.path, note=f"replaced by {saved.replaced_by} · {ago(saved.at)}")
                for saved in await self._engine.call(SessionController.restorable)
            ]
            picked = await self._context.ask(Picker("Restore a file", among(choices), verb="bring it back"))
            if not picked:
                return
            files = await self._engine.call(SessionController.restore, [picked.value])
        self._context.feed.note(restored_summary(files))

    def _report(self, verb: str, done: e.Rewound) -> None:
        summary = f"{verb} “{brief(done.message, 40)}”"
        if done.files:
            summary += f", with {counted(len(done.files), 'file')}"
        self._context.feed.note(f"{summary}.")
        for what in done.irreversible:
            self._context.feed.note(f"Not taken back: {what}", "warning")

    async def _show_conflict(self, heading: str, conflict: RewindConflict, verb: str = "") -> bool:
        files = [file for file in conflict.files if file.path in conflict.conflicts]
        warning = "This is what it would overwrite:" if files else ""
        dialog = Confirm(heading, str(conflict), verb=verb, warning=warning, files=files)
        return bool(await self._context.ask(dialog))
