"""Commands that only look, and so work on a recording too."""

import asyncio
from collections.abc import Hashable, Sequence, Set
from typing import Any

from rich.text import Text

from greenroom.core import events as e
from greenroom.core.approval import FileChange
from greenroom.core.errors import GreenroomError
from greenroom.core.settings import save_settings
from greenroom.core.text.strings import counted
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.git.findings import FindingsDialog
from greenroom.tui.dialogs.keys_screen import keys_screen
from greenroom.tui.dialogs.picker import Picker, TextQuestion, among
from greenroom.tui.dialogs.viewer import DiffViewer, Viewer, file_viewer, value_viewer
from greenroom.tui.keys import keymap_of
from greenroom.tui.panes.arrangement import LAYOUTS, ORDER
from greenroom.tui.prompt.captions import what_waits
from greenroom.tui.prompt.slash_commands import command_choices
from greenroom.tui.terminal import clipboard
from greenroom.tui.text.findings import findings_in
from greenroom.tui.text.net_diff import net_changes
from greenroom.tui.theming import Theme, load_theme, load_themes, theme_of
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.rows import Row, brief, paragraph, seconds
from greenroom.tui.widgets.toast import toast
from greenroom.tui.widgets.values import as_text


class ViewCommands:
    """The dialogs that show keys, themes, files, diffs, calls and variables, and copying."""

    def __init__(self, context: CommandContext) -> None:
        self._app = context.app
        self._screen = context.screen
        self._source = context.source
        self._context = context

    async def keys(self) -> None:
        await self._context.ask(keys_screen(keymap_of(self._app), self._source.bindings))

    async def pick_command(self) -> str | None:
        """Show the palette, and return the name of what was picked."""
        keymap = keymap_of(self._app)
        choices = command_choices(keymap, live=self._source.live)
        choices += [Choice(name, name.capitalize(), "Go to this pane", keymap.label(name)) for name in ORDER]
        if waiting := what_waits(self._screen.status):
            about = f"Open the waiting {waiting.lower()}"
            choices.insert(0, Choice("waiting", waiting, about, keymap.label("review")))
        if picked := await self._context.ask(Picker("Commands", among(choices), verb="run")):
            return str(picked.value)
        return None

    async def layout(self, name: str) -> None:
        panes = self._screen.pane_layout
        if not name:
            choices = [Choice(name, name, about) for name, about in LAYOUTS.items()]
            if picked := await self._context.ask(Picker("Layout", among(choices), start_at=panes.chosen)):
                panes.choose(picked.value)
        elif name in LAYOUTS:
            panes.choose(name)
        else:
            raise GreenroomError(f"There is no layout {name!r}. The layouts are: {', '.join(LAYOUTS)}.")

    async def theme(self, name: str) -> None:
        if name:
            self._app.use_theme(await asyncio.to_thread(load_theme, name))
        elif not await self._pick_theme():
            return
        await asyncio.to_thread(save_settings, theme=self._app.theme)

    async def _pick_theme(self) -> bool:
        """Each theme is shown while it is highlighted. Returns whether one was picked."""
        before = theme_of(self._app)
        themes, problems = await asyncio.to_thread(load_themes)
        for problem in problems:
            toast(self._app, problem, "warning")
        choices = [
            Choice(name, name, note="dark" if theme.dark else "light") for name, theme in themes.items()
        ]

        def preview(name: str) -> None:
            if name != self._app.theme:
                self._app.use_theme(themes[name])

        picked = await self._context.ask(
            Picker("Theme", among(choices), start_at=before.name, on_highlight=preview)
        )
        self._app.use_theme(themes[picked.value] if picked else before)
        return picked is not None

    async def session_diff(self, start_at: str = "") -> None:
        changesets = [
            entry.event.files
            for entry in await self._source.entries(e.ChangesApplied, e.FilesChanged)
            if isinstance(entry.event, e.ChangesApplied | e.FilesChanged)
        ]
        files = await asyncio.to_thread(net_changes, changesets)
        if not files:
            raise GreenroomError("This session has changed no files.")
        await self._context.ask(DiffViewer("This session's changes", files, start_at))

    async def findings(self) -> None:
        for _, _, result in reversed(await self._source.entries(e.FinalResult)):
            if isinstance(result, e.FinalResult) and (findings := findings_in(result.value)):
                await self._context.ask(FindingsDialog(findings, can_open=self._source.live))
                return
        raise GreenroomError("No answer in this session has findings. /review asks for some.")

    async def offer_findings(self) -> None:
        """The list does not open over a draft or another dialog."""
        if self._screen.prompt.text or self._app.screen is not self._screen:
            toast(self._app, "/findings lists what the review found.")
        else:
            await self.findings()

    async def changes(self, files: Sequence[FileChange]) -> None:
        await self._context.ask(DiffViewer("Changes", files))

    async def file(self, path: str) -> None:
        """A recording has no files, so it shows what the session did to this one."""
        text = await self._source.preview(path)
        if text is None:
            await self.session_diff(path)
        else:
            await self._context.ask(file_viewer(path, text))

    async def calls(self, line: int | None = None) -> None:
        script = self._screen.script.script
        if not script:
            raise GreenroomError("No script has run yet.")
        entries = await self._source.entries(
            e.CallStarted, e.CallFinished, after=script.seq, before=script.end
        )
        choices = await asyncio.to_thread(_call_choices, entries, line)
        if len(choices) == 1:
            await self._context.ask(_call_viewer(*choices[0].value))
            return
        heading = f"Calls of turn {script.turn}"
        if line:
            heading += f", line {line}"
        last = None
        while picked := await self._context.ask(Picker(heading, among(choices), verb="open", start_at=last)):
            last = picked.value
            await self._context.ask(_call_viewer(*picked.value))

    async def variables(self) -> None:
        variables = self._screen.script.variables
        if not variables:
            raise GreenroomError("No script has left a variable yet.")
        name_width = min(24, max(map(len, variables)))

        def paint(width: int, theme: Theme, folds: Set[Hashable]) -> list[Row]:
            style = theme.style("syntax.function")
            rows = []
            for name, about in variables.items():
                rows += paragraph(about, width, mark=Text(f"{brief(name, 24):<{name_width}}  ", style))
            return rows

        await self._context.ask(Viewer("Live variables", paint))

    async def copy_answer(self, file: str) -> None:
        text = await asyncio.to_thread(as_text, self._screen.conversation.answer)
        if file and text:
            toast(self._app, f"Saved to {await clipboard.save(text, self._source.root, file)}.")
        else:
            await self.copy(text)

    async def copy(self, text: str) -> None:
        if not text:
            raise GreenroomError("There is nothing to copy.")
        lines = counted(text.rstrip("\n").count("\n") + 1, "line")
        if await asyncio.to_thread(clipboard.copy, text):
            toast(self._app, f"Copied {lines}.")
        else:
            self._app.copy_to_clipboard(text)  # OSC 52, to which no terminal answers.
            toast(self._app, f"Sent {lines} to the terminal's clipboard, which may ignore it.")

    async def save(self, text: str) -> None:
        if not text:
            raise GreenroomError("There is nothing to save.")
        name = ""
        while True:
            answer = await self._context.ask(
                TextQuestion("Save to a file", name, verb="save", placeholder="A new file's name")
            )
            if not answer:
                return
            name = answer
            try:
                path = await clipboard.save(text, self._source.root, name)
            except GreenroomError as error:
                toast(self._app, str(error), "error")
            else:
                toast(self._app, f"Saved to {path}.")
                return

    async def show_earlier(self) -> None:
        if self._screen.conversation.has_earlier:
            self._screen.conversation.has_earlier = False
            await self._source.show_earlier()

    async def mark_earlier_changes(self, start: int) -> None:
        earlier = await self._source.entries(e.ChangesApplied, e.FilesChanged, before=start)
        self._screen.files.take_earlier(earlier)


def _call_choices(entries: Sequence[e.Entry], line: int | None) -> list[Choice]:
    ends = {end.call_id: end for _, _, end in entries if isinstance(end, e.CallFinished)}
    choices = []
    for _, _, call in entries:
        if isinstance(call, e.CallStarted) and line in (None, call.line):
            end = ends.get(call.call_id)
            about = "  ".join(brief(str(value), 60) for value in call.arguments.values())
            sign, color = _sign_and_color(end)
            choices.append(Choice((call, end), call.tool, about, f"line {call.line} {sign}", color))
    return choices


def _sign_and_color(end: e.CallFinished | None) -> tuple[str, str]:
    if end is None:
        return "…", "muted"
    if end.declined:
        return "◇", "warning"
    if end.error:
        return "✗", "error"
    return "✓", "success"


def _call_viewer(call: e.CallStarted, end: e.CallFinished | None) -> Viewer:
    heading = f"{call.tool} · line {call.line}"
    value: dict[str, Any] = {"arguments": call.arguments}
    if end is None:
        return value_viewer(f"{heading} · no result", value)
    if end.error:
        value["error"] = f"{end.error.kind}: {end.error.message}"
    else:
        value["result"] = end.result
    return value_viewer(f"{heading} · {seconds(end.duration)}", value)
