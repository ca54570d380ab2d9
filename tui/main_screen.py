"""The main screen: hands each update to the panes, and moves the user between them."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from greenroom.core import events as e
from greenroom.core.approval import ApprovalRequest
from greenroom.core.text.strings import counted
from greenroom.tui.commands.table import CommandInfo, command_choices
from greenroom.tui.keys import hints, keymap_of
from greenroom.tui.messages import Wanted
from greenroom.tui.panes.bash import BashPane
from greenroom.tui.panes.conversation import ConversationPane
from greenroom.tui.panes.files import FilesPane
from greenroom.tui.panes.layout import PaneLayout
from greenroom.tui.panes.observation import ObservationPane
from greenroom.tui.panes.script import ScriptPane
from greenroom.tui.prompt.history import PromptHistory
from greenroom.tui.prompt.prompt import Prompt
from greenroom.tui.sources.source import Facts, FilesMoved, Loaded, Reset, Said, Source, Unheard, Update
from greenroom.tui.status_bar import Status, StatusBar
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import brief

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SPINS_A_SECOND = 8


class MainScreen(Screen[None]):
    """Each `do_` method is a command that is carried out at once."""

    DEFAULT_CSS = "MainScreen { layers: base menu; overflow: hidden; align-vertical: bottom; }"
    AUTO_FOCUS = "Prompt"

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source, self._live = source, source.live
        self.status = Status(recorded=not self._live)
        self.own_commands: dict[str, CommandInfo] = {}
        self.conversation, self.script, self.observation = (
            ConversationPane(source.root.name),
            ScriptPane(),
            ObservationPane(),
        )
        self.bash, self.files = BashPane(), FilesPane(source)
        self.deck = PaneLayout(
            {
                "conversation": self.conversation,
                "script": self.script,
                "observation": self.observation,
                "bash": self.bash,
                "files": self.files,
            }
        )
        self.panes = tuple(self.deck.panes.values())
        self.prompt = Prompt(PromptHistory(source.root, source.mask), self._commands, self._paths)
        self.prompt.read_only = not self._live
        self._bar = StatusBar(self.status)
        self._loading = False
        self._active = "conversation"
        self._offered: object = None
        self._drawn: tuple[Text, Text] | None = None
        self.conversation.welcoming = source.starts_empty

    def compose(self) -> ComposeResult:
        yield from (self.prompt, self._bar, self.prompt.menu)

    async def bring_panes(self) -> None:
        """The first frame has only the prompt, so that typing need not wait for the panes."""
        await self.mount(self.deck, before=0)

    def on_mount(self) -> None:
        self._spinner = self.set_interval(1 / _SPINS_A_SECOND, self.draw_status, pause=True)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.draw_status())
        self.draw_status()

    def _commands(self, typed: str) -> Sequence[Choice]:
        if not typed:
            self.post_message(Wanted("find_commands"))
        return command_choices(keymap_of(self.app), typed, own=self.own_commands)

    async def _paths(self, typed: str) -> Sequence[Choice]:
        paths = await self._source.find_files(typed, 50)
        return [Choice(path, path.rpartition("/")[2], path.rpartition("/")[0]) for path in paths]

    # Updates.

    def show(self, updates: Iterable[Update]) -> None:
        for update in updates:
            match update:
                case e.Entry():
                    self._take(update)
                case Reset(keep_place):
                    self._reset(keep_place)
                case Loaded(start):
                    self._loaded(start)
                case Facts(fields):
                    for name, value in fields.items():
                        setattr(self.status, name, value)
                case Said(text, level, True):
                    self.conversation.note(text, level)
                case Said(text, level):
                    self.post_message(Wanted("say", text, level))
                case Unheard(text):
                    self.prompt.give_back(text)
                case FilesMoved():
                    self.files.files_moved()
        if not self._loading:
            self.deck.activity(self._active, self.bash.used)
            self.draw_status()
            self._offer_review()

    def _take(self, entry: e.Entry) -> None:
        self.status.take(entry)
        for pane in self.panes:
            pane.take(entry)
        match entry.event:
            case e.ReplyChunk("script") | e.ScriptStarted():
                self._active = "script"
            case e.CallRunning(tool="bash"):
                self._active = "bash"
            case e.ScriptFinished("observation") if self._active == "script":
                self._active = "observation"
            case e.FinalResult() | e.RunStopped() as end:
                self._active = "conversation" if isinstance(end, e.FinalResult) else self._active
                if self._live and not self._loading and (news := _news(end)):
                    self.post_message(Wanted("ring", news))

    def _reset(self, keep_place: bool) -> None:
        self._loading, self._active = True, "conversation"
        self._doing = self.status.activity if keep_place else None
        self.status.clear()
        for pane in self.panes:
            pane.held = True
            pane.clear()
        if not keep_place:
            self.follow()

    def _loaded(self, start: int | None) -> None:
        self._loading = False
        self.status.activity = self.status.activity if self._doing is None else self._doing
        self.conversation.has_earlier, self.conversation.welcoming = start is not None, self._live
        for pane in self.panes:
            pane.held = False
            pane.changed()
        if start is not None:
            self.post_message(Wanted("mark_earlier", start))

    def _offer_review(self) -> None:
        """A request opens its dialog once, as soon as no other dialog is in the way."""
        pending = self.status.pending
        if not isinstance(pending, ApprovalRequest):
            self._offered = None
        elif pending.id != self._offered and self.app.screen is self:
            self._offered = pending.id
            self.post_message(Wanted("review"))

    def on_screen_resume(self) -> None:
        self.draw_status()
        self._offer_review()

    def draw_status(self) -> None:
        status, theme, keys = self.status, theme_of(self.app), keymap_of(self.app)
        title, foot = (
            Text(),
            hints(theme, (keys.label("send"), "send"), (keys.label("newline"), "new line"))
            if self.prompt.text
            else Text(),
        )
        placeholder = status.hint or ("Ask, @file, /command, !shell" if self._live else "")
        if status.activity:
            now = self._source.now()
            title.append(f"{_SPINNER[int(now * _SPINS_A_SECOND) % len(_SPINNER)]} ", theme.style("secondary"))
            title.append(status.activity, theme.style("foreground"))
            queued = f" · {counted(status.queued, 'message')} queued" if status.queued else ""
            title.append(f" · {max(0, now - status.since):.0f} s{queued}  ", theme.style("muted"))
            title += hints(theme, *[(keys.label("stop"), "stops")] * self._live)
            title.rstrip()
            placeholder = "Type to steer: the model reads it at its next turn" if self._live else placeholder
        elif isinstance(status.pending, ApprovalRequest):
            title.append("◆ Approval waiting  ", theme.style("warning", bold=True))
            title += hints(theme, (keys.label("review"), "opens it"))
            placeholder = "A new message drops the waiting script and its edits"
        elif status.pending:
            title.append(f"◆ Waiting for {brief(status.pending.tool)}", theme.style("warning"))
        elif status.cut_short and self._live:
            placeholder = "Say what to do instead, or /continue"
        if self._drawn != (title, foot):
            self._drawn = title, foot
            self.prompt.border_title, self.prompt.border_subtitle = title or None, foot or None
        self.prompt.placeholder = placeholder
        if self.prompt.has_class("-waiting") != bool(status.pending):
            self.prompt.toggle_class("-waiting")
        (self._spinner.resume if status.activity and self.is_current else self._spinner.pause)()
        if self.conversation.session_name != (name := brief(status.name, 40)):
            self.conversation.session_name = name
            self.conversation.draw_border()
        self._bar.draw()

    def on_text_area_changed(self) -> None:
        if bool(self.prompt.text) != bool(self.prompt.border_subtitle):
            self.draw_status()

    # Moving about.

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """The mouse moves the focus too."""
        if event.widget is self.focused and self.deck.is_attached:
            self.deck.visit(
                next((name for name, pane in self.deck.panes.items() if pane is event.widget), None)
            )

    def on_choice_list_clicked(self) -> None:
        self.prompt.accept(run=True)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.visit(None)
        self.prompt.post_message(events.Paste(event.text))

    def visit(self, name: str | None) -> None:
        if self.deck.is_attached:
            self.deck.visit(name)
        if name is None:
            self.set_focus(self.prompt, scroll_visible=False)

    def follow(self) -> None:
        """Show the latest of everything."""
        self._choose_turn(None)
        for pane in (self.conversation, self.bash):
            pane.following = True
            pane.changed()

    def _choose_turn(self, seq: int | None) -> None:
        self.script.choose(seq)
        self.observation.choose(self.script.chosen)

    def do_next_pane(self) -> None:
        self.visit(self.deck.neighbour(1))

    def do_previous_pane(self) -> None:
        self.visit(self.deck.neighbour(-1))

    def do_leave(self) -> None:
        self.visit(None)

    def do_zoom(self) -> None:
        self.deck.zoom()

    def do_hide(self) -> None:
        if name := self.deck.hide():
            self.visit(None)
            self.post_message(Wanted("say", f"{keymap_of(self.app).label(name)} brings that pane back."))

    def do_stop(self) -> None:
        if self.prompt.close_menu() or (isinstance(self.focused, Pane) and self.focused.end_search()):
            return
        if self.status.activity and self._live:
            self.post_message(Wanted("stop_run"))
        else:
            self.visit(None)

    def do_scroll_back(self) -> None:
        self.conversation.action_page(-1)

    def do_scroll_on(self) -> None:
        self.conversation.action_page(1)

    def do_earlier_turn(self) -> None:
        if script := self.script.neighbour(-1):
            self._choose_turn(script.seq)
        else:
            self.post_message(Wanted("show_earlier"))

    def do_later_turn(self) -> None:
        if script := self.script.neighbour(1):
            self._choose_turn(script.seq)

    def do_as_told(self) -> None:
        self.observation.toggle_as_told()
        self.visit("observation")

    def do_show_turn(self, seq: int) -> None:
        self._choose_turn(seq)
        self.visit("script")

    def do_show_command(self, call_id: str) -> None:
        self.visit("bash")
        self.bash.show_command(call_id)

    def do_mention(self, path: str) -> None:
        if self._live:
            self.visit(None)
            self.prompt.mention(path)


def _news(end: e.FinalResult | e.RunStopped) -> str:
    if isinstance(end, e.FinalResult):
        return "The work is done"
    return {"waiting": "An approval is waiting", "failed": "The run has failed"}.get(end.status, "")
