"""Commands that only look, and so work on a recording too."""

import asyncio
from collections.abc import Hashable, Sequence, Set
from typing import TYPE_CHECKING, Any, TypeVar

from rich.text import Text
from textual.screen import Screen

from greenroom.core import events as e
from greenroom.core.approval import FileChange
from greenroom.core.errors import GreenroomError
from greenroom.core.settings import save_settings
from greenroom.tui.commands.table import command_choices
from greenroom.tui.dialogs.keys_screen import keys_screen
from greenroom.tui.dialogs.picker import Picker, TextQuestion, among
from greenroom.tui.dialogs.viewer import DiffViewer, Viewer, file_viewer, value_viewer
from greenroom.tui.panes.layout import ORDER
from greenroom.tui.terminal import clipboard
from greenroom.tui.text.commands.net_diff import net_changes
from greenroom.tui.theming import Theme, load_theme, load_themes, theme_of
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.rows import Row, brief, paragraph, seconds
from greenroom.tui.widgets.values import as_text

if TYPE_CHECKING:
    from greenroom.tui.app import Workbench

T = TypeVar("T")


class Viewing:
    """Each `do_` method is a command. It runs in a worker, so it may wait for a dialog."""

    def __init__(self, app: "Workbench") -> None:
        self.app, self.bench, self.source = app, app.bench, app.source

    async def ask(self, dialog: Screen[T | None]) -> T | None:
        harmless = isinstance(dialog, Picker | TextQuestion | Viewer | DiffViewer)
        self.app.type_ahead.opening(dialog, asks_consent=not harmless)
        return await self.app.push_screen_wait(dialog)

    async def do_keys(self) -> None:
        await self.ask(keys_screen(self.app.keymap, self.source.bindings))

    async def do_palette(self) -> None:
        keymap = self.app.keymap
        choices = command_choices(keymap, live=self.source.live)
        choices += [Choice(name, name.capitalize(), "Go to this pane", keymap.label(name)) for name in ORDER]
        if self.bench.status.pending:
            choices.insert(0, Choice("review", "Review", "Open the waiting approval", keymap.label("review")))
        if picked := await self.ask(Picker("Commands", among(choices), verb="run")):
            await self.app.do(picked.value)

    async def do_theme(self, name: str = "") -> None:
        if name:
            self.app.use_theme(await asyncio.to_thread(load_theme, name))
        else:
            before = theme_of(self.app)
            themes, problems = await asyncio.to_thread(load_themes)
            for problem in problems:
                self.app.say(problem, "warning")
            choices = [
                Choice(each, each, note="dark" if theme.dark else "light") for each, theme in themes.items()
            ]

            def try_on(name: str) -> None:
                if name != self.app.theme:
                    self.app.use_theme(themes[name])

            picked = await self.ask(
                Picker("Theme", among(choices), start_at=before.name, on_highlight=try_on)
            )
            self.app.use_theme(themes[picked.value] if picked else before)
            if not picked:
                return
        await asyncio.to_thread(save_settings, theme=self.app.theme)

    async def do_diff(self, start_at: str = "") -> None:
        changesets = [
            entry.event.files
            for entry in await self.source.entries(e.ChangesApplied, e.FilesChanged)
            if isinstance(entry.event, e.ChangesApplied | e.FilesChanged)
        ]
        if not (files := await asyncio.to_thread(net_changes, changesets)):
            raise GreenroomError("This session has changed no files.")
        await self.ask(DiffViewer("This session's changes", files, start_at))

    async def do_show_changes(self, files: Sequence[FileChange]) -> None:
        await self.ask(DiffViewer("Changes", files))

    async def do_preview(self, path: str) -> None:
        text = await self.source.preview(path)
        await (self.do_diff(path) if text is None else self.ask(file_viewer(path, text)))

    async def do_calls(self, line: int | None = None) -> None:
        if not (script := self.bench.script.script):
            raise GreenroomError("No script has run yet.")
        entries = await self.source.entries(
            e.CallStarted, e.CallFinished, after=script.seq, before=script.end
        )
        choices = await asyncio.to_thread(_call_choices, entries, line)
        heading, index = f"Calls of turn {script.turn}" + (f", line {line}" if line else ""), None
        if len(choices) == 1:
            await self.ask(_call_viewer(*choices[0].value))
            return
        while picked := await self.ask(Picker(heading, among(choices), verb="open", start_at=index)):
            index = picked.value
            await self.ask(_call_viewer(*picked.value))

    async def do_variables(self) -> None:
        if not (variables := self.bench.script.variables):
            raise GreenroomError("No script has left a variable yet.")

        def paint(width: int, theme: Theme, folds: Set[Hashable]) -> list[Row]:
            room, style = min(24, max(map(len, variables))), theme.style("syntax.function")
            return [
                row
                for name, about in variables.items()
                for row in paragraph(about, width, mark=Text(f"{brief(name, 24):<{room}}  ", style))
            ]

        await self.ask(Viewer("Live variables", paint))

    async def do_copy(self) -> None:
        await self.do_copy_text(await asyncio.to_thread(as_text, self.bench.conversation.answer))

    async def do_copy_text(self, text: str) -> None:
        if not text:
            raise GreenroomError("There is nothing to copy yet.")
        if await asyncio.to_thread(clipboard.copy, text):
            heading = "Copied. Save it to a file too?"
        else:
            self.app.copy_to_clipboard(text)  # OSC 52, to which no terminal answers.
            heading = "Sent to the terminal, which may ignore it. Save it to a file?"
        name = ""
        while (
            name := await self.ask(TextQuestion(heading, name, verb="save", placeholder="A new file's name"))
            or ""
        ):
            try:
                path = await asyncio.to_thread(clipboard.save, text, self.source.root, name)
            except GreenroomError as error:
                self.app.say(str(error), "error")
            else:
                self.app.say(f"Saved to {path}.")
                return

    async def do_show_earlier(self) -> None:
        if self.bench.conversation.has_earlier:
            self.bench.conversation.has_earlier = False
            await self.source.show_earlier()

    async def do_mark_earlier(self, start: int) -> None:
        self.bench.files.take_earlier(
            await self.source.entries(e.ChangesApplied, e.FilesChanged, before=start)
        )


def _call_choices(entries: Sequence[e.Entry], line: int | None) -> list[Choice]:
    ends = {end.call_id: end for _, _, end in entries if isinstance(end, e.CallFinished)}
    choices = []
    for _, _, call in entries:
        if isinstance(call, e.CallStarted) and line in (None, call.line):
            end = ends.get(call.call_id)
            about = "  ".join(brief(str(value), 60) for value in call.arguments.values())
            sign, color = ("…", "muted") if end is None else ("✗", "error") if end.error else ("✓", "success")
            choices.append(Choice((call, end), call.tool, about, f"line {call.line} {sign}", color))
    return choices


def _call_viewer(call: e.CallStarted, end: e.CallFinished | None) -> Viewer:
    value: dict[str, Any] = {"arguments": call.arguments}
    if end:
        value |= {"error": f"{end.error.kind}: {end.error.message}"} if end.error else {"result": end.result}
    return value_viewer(
        f"{call.tool} · line {call.line} · {seconds(end.duration) if end else 'no result'}", value
    )
