"""The prompt: a draft of several lines, with history and completion."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence

from textual import events
from textual.widgets.text_area import Edit, EditResult
from textual.worker import Worker

from greenroom.core.errors import GreenroomError
from greenroom.core.pictures.picture import Picture
from greenroom.tui.keys import keymap_of, run_binding
from greenroom.tui.messages import ActionRequested, DraftSubmitted
from greenroom.tui.prompt.history import PromptHistory
from greenroom.tui.prompt.menu import Menu
from greenroom.tui.prompt.pastes import TAG, Pastes
from greenroom.tui.prompt.pictures import PICTURE_TAG, DraftPictures
from greenroom.tui.prompt.signs import as_message, has_sign
from greenroom.tui.prompt.slash_commands import is_built_in
from greenroom.tui.text.visible import visible
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.text_box import TextBox
from greenroom.tui.widgets.toast import toast

Completer = Callable[[str], Awaitable[Sequence[Choice]]]

_MENTION = re.compile(r"(?:^|(?<=[\s(]))@([^\s@]*)$")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ANY_TAG = re.compile(f"{TAG.pattern}|{PICTURE_TAG.pattern}")
_SLOW_SEARCH = 0.2
_COMMAND = re.compile(r"/([\w.:-]*)")


class Prompt(TextBox):
    """The box that the user writes in. `commands` and `files` complete what follows a `/` and an `@`."""

    DEFAULT_CSS = """
    Prompt {
        height: auto;
        max-height: 35vh;
        min-height: 3;
        padding: 0 1;
        border: round $border-blurred;
        background: $background;
        scrollbar-size: 1 1;
        &:focus { border: round $primary; }
        &:focus:nocolor { border: heavy $primary; }
        &.-waiting, &.-waiting:focus { border: round $warning; }
        & .text-area--placeholder { color: $text-muted; }
    }
    """

    def __init__(
        self,
        history: PromptHistory,
        commands: Callable[[str], Sequence[Choice]],
        files: Completer,
        pictures: DraftPictures,
    ) -> None:
        super().__init__()
        self.sent = history
        self.pictures = pictures
        self.menu = Menu()
        self._pastes = Pastes()
        self._commands = commands
        self._files = files
        self._sought: str | None = None
        """The word that the menu is for, with its `/` or `@`."""
        self._search: Worker[None] | None = None

    @property
    def busy(self) -> bool:
        return self._search is not None

    @property
    def draft(self) -> str:
        """The message as it would be sent. In `text`, its long pastes are tags. Its pictures are tags in both."""
        return self._pastes.unfolded(self.text)

    def set_draft(self, text: str) -> None:
        """Replace the draft, in a way that undo takes back."""
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)
        self._sought = self._word()
        self.close_menu()

    def give_back(self, text: str, pictures: Sequence[Picture] = (), *, as_typed: bool = False) -> None:
        """Return a message to the prompt, in front of whatever has been typed since.

        It stays a message, unless it comes `as_typed`, as a refused command does.
        """
        if not as_typed:
            text = as_message(text)
        text = self.pictures.as_draft(text, pictures)
        self.set_draft("\n".join(part for part in (text, self.text) if part))

    def mention(self, path: str) -> None:
        row, column = self.cursor_location
        text = _mention(path)
        if self.document[row][:column][-1:].strip():
            text = f" {text}"
        self.insert(text)

    # Keys are acted on as they come. Through bindings, Enter or Backspace could fall behind the letters
    # that follow them in a burst.

    async def _on_key(self, event: events.Key) -> None:
        event.prevent_default()
        event.stop()
        await self.take(event)

    async def _on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        await self.take(event)

    async def take(self, event: events.Key | events.Paste, *, may_send: bool = True) -> None:
        keymap = keymap_of(self.app)
        if self.read_only:
            return
        if isinstance(event, events.Paste):
            await self._paste(event.text)
        elif event.is_printable or (event.character or "") >= "\xa0":  # Joiners and wide spaces are text too.
            self._write(event.character or "")
        elif may_send and await self._menu_takes_key(event.key):
            return
        elif name := keymap.action("Prompt", event.key) or keymap.action("Anywhere", event.key):
            if (may_send or name == "newline") and not await self.app.run_action(name, self):
                self.post_message(ActionRequested(name))
        elif event.key == "ctrl+d" and not self.text and may_send:
            self.post_message(ActionRequested("quit"))
        else:
            await run_binding(self, event.key)
        if may_send:
            self._complete()

    async def _paste(self, text: str) -> None:
        """The path of a picture attaches it, unless it is the argument of a command or follows an `@`."""
        if not self._is_command() and self._word() is None:
            try:
                text = await self.pictures.tags_for_paste(text) or text
            except GreenroomError as error:
                toast(self.app, str(error), "warning")
        if min(self.selection) == (0, 0):  # Only a sign that was typed makes a command.
            text = as_message(text)
        self._write(text)

    def _is_command(self) -> bool:
        """Whether the draft is for the shell or the workbench. The user's own commands are messages."""
        if command := _COMMAND.match(self.text):
            return is_built_in(command[1])
        return has_sign(self.text)

    async def action_paste_picture(self) -> None:
        """With no picture to paste, the key does what it does in any field: it pastes what was cut there."""
        try:
            tag = await self.pictures.tag_for_clipboard()
            problem = "The clipboard holds no picture."
        except GreenroomError as error:
            tag = ""
            problem = str(error)
        if tag:
            self._write(tag)
        elif self.app.clipboard:
            self.action_paste()
        else:
            toast(self.app, problem, "warning")

    def _write(self, text: str) -> None:
        self.move_cursor(self.replace(text, *self.selection).end_location)

    def shown(self, text: str) -> str:
        """Only control characters are spelt out: the marks and joiners of other scripts are the user's words."""
        return self._pastes.folded(_CONTROL.sub(lambda found: visible(found[0]), text))

    def edit(self, edit: Edit) -> EditResult:
        """A tag goes whole or not at all: what was left of one would be sent in the place of its text."""
        (top, start), (bottom, end) = edit.top, edit.bottom
        for tag in _ANY_TAG.finditer(self.document[top]):
            if tag.start() < start < tag.end():
                start = tag.end() if edit.top == edit.bottom else tag.start()
        for tag in _ANY_TAG.finditer(self.document[bottom] if bottom < self.document.line_count else ""):
            if tag.start() < end < tag.end():
                end = tag.end()
        if (start, end) != (edit.top[1], edit.bottom[1]):
            edit.from_location, edit.to_location = (top, start), (bottom, end)
            self.history.checkpoint()
        return super().edit(edit)

    def action_newline(self) -> None:
        self._write("\n")

    def action_send(self) -> None:
        if text := self.draft.strip():
            if not has_sign(self.draft):
                text = as_message(text)
            self.sent.add(text)
            self.set_draft("")
            self.post_message(DraftSubmitted(text))

    def action_older(self) -> None:
        if self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(-1)
        else:
            self.action_cursor_up()

    def action_newer(self) -> None:
        if self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(1)
        else:
            self.action_cursor_down()

    def _recall(self, step: int) -> None:
        if (text := self.sent.step(step, self.draft)) is not None:
            self.set_draft(text)

    # Completion.

    def _word(self) -> str | None:
        row, column = self.cursor_location
        line = self.document[row]
        if self.document.line_count == 1 and _COMMAND.fullmatch(line):
            return line
        found = _MENTION.search(line, max(0, column - 300), column)
        return found[0] if found else None

    def _complete(self) -> None:
        word = self._word()
        if word == self._sought:
            return
        self._sought = word
        if word is None:
            self.close_menu()
        elif word.startswith("/"):
            self._offer(self._commands(word[1:]))
        elif not self._search:
            self._search = self.run_worker(self._find_files)

    async def _find_files(self) -> None:
        """One search at a time, and then another if the word has changed meanwhile."""
        while (word := self._sought) and word.startswith("@"):
            search = asyncio.ensure_future(self._files(word[1:]))
            await asyncio.wait([search], timeout=_SLOW_SEARCH)
            if not search.done() and not self.menu.choices:
                self._offer([Choice(None, "Listing the files…")])
            choices = await search
            if word == self._sought:
                self._offer(choices)
                break
        self._search = None

    def _offer(self, choices: Sequence[Choice]) -> None:
        self.menu.offer(choices, above=self.outer_size.height + 1)

    def close_menu(self) -> bool:
        """Whether it was open."""
        was_open = bool(self.menu.choices)
        if self._search:
            self._search.cancel()
            self._search = None
        self._offer(())
        return was_open

    def on_blur(self) -> None:
        self.close_menu()

    @property
    def wants_tab(self) -> bool:
        """Keys that are still on their way may yet open the menu, so Tab must then follow them."""
        return bool(self.menu.choices) or self.busy or self.message_queue_size > 0

    async def _menu_takes_key(self, key: str) -> bool:
        patience = time.monotonic() + 2 * _SLOW_SEARCH
        while self._search and key in ("tab", "enter") and time.monotonic() < patience:
            await asyncio.sleep(0.005)  # The key is meant for the matches of all that was typed before it.
        if not self.menu.choices:
            return False
        if key in ("up", "down", "shift+tab"):
            self.menu.step(key)
        elif key in ("tab", "enter"):
            self.accept(run=key == "enter")
        else:
            return False
        return True

    def accept(self, *, run: bool) -> None:
        choice, word = self.menu.current, self._word()
        if not (choice and choice.value and word):
            return
        if run and word == f"@{choice.value}":
            self.action_send()
        elif word.startswith("/"):
            self.set_draft(f"/{choice.value} ")
            if run:
                self.action_send()
        else:
            row, column = self.cursor_location
            self.move_cursor(
                self.replace(_mention(choice.value), (row, column - len(word)), (row, column)).end_location
            )
        self._sought = None
        self.close_menu()


def _mention(path: str) -> str:
    path = visible(path, one_line=True)
    return f'@"{path}" ' if " " in path or "@" in path else f"@{path} "
