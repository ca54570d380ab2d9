"""The main screen: hands each update to the panes, and moves the user between them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import assert_never

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from greenroom.core import events as e
from greenroom.core.approval import Pending, PendingCall
from greenroom.core.service.updates import FilesMoved, GitStatus, MessageReturned, SessionStatus
from greenroom.tui import messages
from greenroom.tui.keys import hints, keymap_of
from greenroom.tui.panes.bash import BashPane
from greenroom.tui.panes.conversation import ConversationPane
from greenroom.tui.panes.files import FilesPane
from greenroom.tui.panes.layout import PaneLayout, WorkSeen
from greenroom.tui.panes.observation import ObservationPane
from greenroom.tui.panes.script import ScriptPane
from greenroom.tui.prompt.captions import SPINS_A_SECOND, prompt_placeholder, prompt_title, what_waits
from greenroom.tui.prompt.history import PromptHistory
from greenroom.tui.prompt.pictures import DraftPictures
from greenroom.tui.prompt.prompt import Prompt
from greenroom.tui.prompt.slash_commands import CommandInfo, command_choices
from greenroom.tui.sources.feed import PageEnd, PageStart, PlaybackStatus, ShowNote, ShowToast, Update
from greenroom.tui.sources.source import Source
from greenroom.tui.status_bar import ShownStatus, StatusBar
from greenroom.tui.terminal.title import TerminalTitle
from greenroom.tui.text.findings import findings_in
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import brief
from greenroom.tui.widgets.toast import toast

_MOST_PATHS = 50
_NEWS = {"waiting": "An approval is waiting", "failed": "The run has failed"}


class MainScreen(Screen[None]):
    """The five panes, the prompt and the status bar."""

    DEFAULT_CSS = "MainScreen { layers: base menu; overflow: hidden; align-vertical: bottom; }"
    AUTO_FOCUS = "Prompt"

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self.status = ShownStatus(recorded=not source.live, banner=source.banner)
        self.own_commands: dict[str, CommandInfo] = {}
        """The slash commands that the user and the project have written."""
        self.bash = BashPane()
        self.conversation = ConversationPane(source.root.name, self.bash.output_of)
        self.conversation.welcoming = source.starts_empty
        self.script = ScriptPane()
        self.observation = ObservationPane()
        self.files = FilesPane(source)
        self.pane_layout = PaneLayout(
            {
                "conversation": self.conversation,
                "script": self.script,
                "observation": self.observation,
                "bash": self.bash,
                "files": self.files,
            }
        )
        self.panes = tuple(self.pane_layout.panes.values())
        pictures = DraftPictures(source.root, source.load_picture)
        # A tag would mean nothing to a later launch, so the history's file has the picture's name.
        history = PromptHistory(source.root, lambda draft: source.mask(pictures.as_words(draft)))
        self.prompt = Prompt(history, self._complete_command, self._complete_path, pictures)
        self.prompt.read_only = not source.live
        self._bar = StatusBar(self.status)
        self._terminal_title = TerminalTitle(self.app, source.root.name)
        self._loading = False
        self._activity_before_page: str | None = None
        self._offered_request: Pending | None = None
        self._new_answer: int | None = None
        """The entry of the last answer that came while the user watched."""
        self._work = WorkSeen()
        self._drawn_borders: tuple[Text, Text] | None = None

    def compose(self) -> ComposeResult:
        yield from (self.prompt, self._bar, self.prompt.menu)

    async def mount_panes(self) -> None:
        """The first frame has only the prompt, so that typing need not wait for the panes."""
        await self.mount(self.pane_layout, before=0)

    def on_mount(self) -> None:
        self._spinner = self.set_interval(1 / SPINS_A_SECOND, self.draw_status, pause=True)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.draw_status())
        self.app.app_resume_signal.subscribe(self, lambda _: self._terminal_title.write_again())
        self.watch(self.app, "app_focus", self._focus_changed, init=False)
        self.draw_status()

    def on_unmount(self) -> None:
        self._terminal_title.restore()

    def _focus_changed(self, has_focus: bool) -> None:
        if has_focus and self._source.live:
            self.post_message(messages.GitStatusRequested())

    def _complete_command(self, typed: str) -> Sequence[Choice]:
        if not typed:
            self.post_message(messages.CommandMenuOpened())
        return command_choices(keymap_of(self.app), typed, own=self.own_commands)

    async def _complete_path(self, typed: str) -> Sequence[Choice]:
        choices = []
        for path in await self._source.find_files(typed, _MOST_PATHS):
            folder, _, name = path.rpartition("/")
            choices.append(Choice(path, name, folder))
        return choices

    # Updates.

    def show(self, updates: Iterable[Update]) -> None:
        for update in updates:
            match update:
                case e.Entry():
                    self._take(update)
                case PageStart(keep_place):
                    self._start_page(keep_place)
                case PageEnd(start):
                    self._end_page(start)
                case SessionStatus():
                    self.status.take_status(update)
                case PlaybackStatus(banner, session_name):
                    self.status.banner = banner
                    self.status.name = session_name
                case ShowNote(text, level):
                    self.conversation.note(text, level)
                case ShowToast(text, level):
                    toast(self.app, text, level)
                case MessageReturned(text, pictures):
                    self.prompt.give_back(text, pictures)
                case FilesMoved():
                    self.files.files_moved()
                case GitStatus(branch, marks):
                    self.status.branch = branch
                    self._terminal_title.show(branch)
                    self.files.take_git_marks(marks)
                case _:
                    assert_never(update)
        if not self._loading:
            self.pane_layout.follow_work(self._work)
            self.draw_status()
            self._offer_review()

    def _take(self, entry: e.Entry) -> None:
        self.status.take(entry)
        for pane in self.panes:
            pane.take(entry)
        self._work.take(entry.event)
        match entry.event:
            case e.CallRunning(call_id, "bash") if e.by_user(call_id) and not self._loading:
                self.pane_layout.reveal("bash")
            case e.FinalResult(answer):
                self._announce("The work is done")
                if self._source.live and not self._loading and findings_in(answer):
                    self.post_message(messages.FindingsArrived())
                else:
                    self._new_answer = entry.seq
            case e.RunStopped(pending=PendingCall()):
                self._announce("A question is waiting")
            case e.RunStopped(status) if status in _NEWS:
                self._announce(_NEWS[status])

    def _announce(self, news: str) -> None:
        if self._source.live and not self._loading:
            self.post_message(messages.AttentionNeeded(news))

    def _start_page(self, keep_place: bool) -> None:
        self._loading = True
        self._work = WorkSeen()
        self._activity_before_page = self.status.activity if keep_place else None
        self.status.clear()
        for pane in self.panes:
            pane.held = True
            pane.clear()
        if not keep_place:
            self.follow()

    def _end_page(self, start: int | None) -> None:
        self._loading = False
        self._new_answer = None
        if self._activity_before_page is not None:
            self.status.activity = self._activity_before_page
        self.conversation.has_earlier = start is not None
        self.conversation.welcoming = self._source.live
        for pane in self.panes:
            pane.held = False
            pane.changed()
        if start is not None:
            self.post_message(messages.LogPageShown(start))

    def _offer_review(self) -> None:
        """What waits opens its dialog once, as soon as no other dialog is in the way.

        A plan holds nothing up, so it does that only when it is new, and not over a draft.
        """
        pending = self.status.pending
        plan = self.status.plan
        if self.app.screen is not self:
            return
        if plan and plan.seq == self._new_answer:
            self._new_answer = None
            if not self.prompt.text:
                self.post_message(messages.ApprovalArrived())
        elif pending and pending != self._offered_request and what_waits(self.status):
            self.post_message(messages.ApprovalArrived())
        self._offered_request = pending

    def on_screen_resume(self) -> None:
        self.draw_status()
        self._offer_review()

    def draw_status(self) -> None:
        status = self.status
        self._draw_prompt_borders()
        self.prompt.placeholder = prompt_placeholder(status, self._source.hint)
        if self.prompt.has_class("-waiting") != bool(status.pending):
            self.prompt.toggle_class("-waiting")
        if status.activity and self.is_current:
            self._spinner.resume()
        else:
            self._spinner.pause()
        name = brief(status.name, 40)
        if self.conversation.session_name != name:
            self.conversation.session_name = name
            self.conversation.draw_border()
        self._bar.draw()

    def _draw_prompt_borders(self) -> None:
        theme = theme_of(self.app)
        keys = keymap_of(self.app)
        title = prompt_title(self.status, self._source.now(), theme, keys)
        foot = Text()
        if self.prompt.text:
            foot = hints(theme, (keys.label("send"), "send"), (keys.label("newline"), "new line"))
        if self._drawn_borders != (title, foot):
            self._drawn_borders = title, foot
            self.prompt.border_title = title or None
            self.prompt.border_subtitle = foot or None

    def on_text_area_changed(self) -> None:
        if bool(self.prompt.text) != bool(self.prompt.border_subtitle):
            self.draw_status()

    # Moving about.

    def actions(self) -> dict[str, Callable[[], None]]:
        """The keys' actions that this screen carries out at once, by their ids in `keys.GROUPS`."""
        return {
            **{name: partial(self.visit, name) for name in self.pane_layout.panes},
            "next_pane": partial(self._visit_neighbour, 1),
            "previous_pane": partial(self._visit_neighbour, -1),
            "leave": partial(self.visit, None),
            "zoom": self.pane_layout.zoom,
            "hide": self._hide_pane,
            "narrower": partial(self.pane_layout.grow, -4, in_width=True),
            "wider": partial(self.pane_layout.grow, 4, in_width=True),
            "shorter": partial(self.pane_layout.grow, -2, in_width=False),
            "taller": partial(self.pane_layout.grow, 2, in_width=False),
            "reset_sizes": self.pane_layout.reset_sizes,
            "next_layout": self._next_layout,
            "stop": self._stop_or_go_back,
            "scroll_back": partial(self.conversation.action_page, -1),
            "scroll_on": partial(self.conversation.action_page, 1),
            "earlier_turn": self._show_earlier_turn,
            "later_turn": self._show_later_turn,
            "as_told": self._toggle_as_told,
        }

    def visit(self, name: str | None) -> None:
        """Give the keys to a pane, or with None to the prompt."""
        if self.pane_layout.is_attached:
            self.pane_layout.visit(name)
        if name is None:
            self.set_focus(self.prompt, scroll_visible=False)

    def follow(self) -> None:
        """Show the latest of everything."""
        self._choose_turn(None)
        self.pane_layout.put_away()
        for pane in (self.conversation, self.bash):
            pane.following = True
            pane.changed()

    def show_shell_command(self, call_id: str) -> None:
        self.visit("bash")
        self.bash.show_command(call_id)

    def on_shell_command_selected(self, message: messages.ShellCommandSelected) -> None:
        self.show_shell_command(message.call_id)

    def on_turn_selected(self, message: messages.TurnSelected) -> None:
        self._choose_turn(message.seq)
        self.visit("script")

    def on_mention_requested(self, message: messages.MentionRequested) -> None:
        if self._source.live:
            self.visit(None)
            self.prompt.mention(message.path)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """The mouse moves the focus too."""
        if event.widget is self.focused and self.pane_layout.is_attached:
            names = (name for name, pane in self.pane_layout.panes.items() if pane is event.widget)
            self.pane_layout.visit(next(names, None))

    def on_choice_list_clicked(self) -> None:
        self.prompt.accept(run=True)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.visit(None)
        self.prompt.post_message(events.Paste(event.text))

    def _visit_neighbour(self, step: int) -> None:
        self.visit(self.pane_layout.neighbour(step))

    def _hide_pane(self) -> None:
        if name := self.pane_layout.hide():
            self.visit(None)
            toast(self.app, f"{keymap_of(self.app).label(name)} brings that pane back.")

    def _next_layout(self) -> None:
        self.pane_layout.choose_next()
        self.app.clear_notifications()
        toast(self.app, f"Layout: {self.pane_layout.chosen}")

    def _stop_or_go_back(self) -> None:
        if self.prompt.close_menu():
            return
        if isinstance(self.focused, Pane) and self.focused.end_search():
            return
        if self.status.activity and self._source.live:
            self.post_message(messages.StopRequested())
        else:
            self.visit(None)

    def _choose_turn(self, seq: int | None) -> None:
        self.script.choose(seq)
        self.observation.choose(self.script.chosen)

    def _show_earlier_turn(self) -> None:
        if script := self.script.neighbour(-1):
            self._choose_turn(script.seq)
        else:
            self.post_message(messages.EarlierEntriesRequested())

    def _show_later_turn(self) -> None:
        if script := self.script.neighbour(1):
            self._choose_turn(script.seq)

    def _toggle_as_told(self) -> None:
        self.observation.toggle_as_told()
        self.visit("observation")
