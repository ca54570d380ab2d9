"""A dialog of several steps over one field, so that a key typed between two steps cannot reach the prompt."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual import events
from textual.widgets import Static
from textual.worker import Worker

from greenroom.core.errors import GreenroomError
from greenroom.tui.dialogs.frame import Dialog, Result
from greenroom.tui.dialogs.picker import LineInput
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.choices import MOVES, Choice, ChoiceList, matching

_ROWS = 12


class Step(NamedTuple):
    heading: str
    words: str
    verb: str
    then: Callable[[Any], None]
    """Takes the value that was chosen, or where there are no choices the text that was typed."""
    choices: Sequence[Choice] = ()
    value: str = ""
    placeholder: str = "Type to search"
    hidden: bool = False


class _Field(LineInput):
    """A pasted key or address often comes with a line end before or after it."""

    def _on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        self.replace(event.text.strip(), *self.selection)

    async def _on_key(self, event: events.Key) -> None:
        assert isinstance(self.screen, Steps)
        if self.screen.steer(event.key):
            event.prevent_default()
            event.stop()


class Steps(Dialog[Result]):
    """Esc stops what a step waits for, or else goes back a step."""

    DEFAULT_CSS = """
    Steps .words { padding: 1 2; }
    Steps .news { padding: 0 2; }
    Steps.-low .words { display: none; }
    """

    def __init__(self, first: Step) -> None:
        self._words, self._news = Static(classes="words"), Static(classes="news")
        self._entry, self._list = _Field(), ChoiceList()
        super().__init__(first.heading, [], self._words, self._entry, self._list, self._news)
        self._trail = [first]
        self._filtered = ""
        self._waiting: Worker[None] | None = None

    def on_mount(self) -> None:
        self._show()

    def go(self, step: Step) -> None:
        if not self._trail[-1].choices:
            self._trail[-1] = self._trail[-1]._replace(value=self._entry.value)
        self._trail.append(step)
        self._show()

    def wait(self, news: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Do something slow. If it fails, the step stays and says why."""

        async def reported() -> None:
            try:
                await work()
            except GreenroomError as error:
                self._tell(str(error), "warning")

        self._tell(news)
        self._waiting = self.run_worker(reported)

    def steer(self, key: str) -> bool:
        """Whether the key is one for the dialog rather than for its field."""
        if key != "enter" and key not in MOVES:
            return False
        self._filter()
        step, choice = self._trail[-1], self._list.current
        if key in MOVES:
            self._list.step(key)
        elif not self._waits() and (choice is None or choice.value is not None):
            try:
                step.then(choice.value if choice else self._entry.value.strip())
            except GreenroomError as error:
                self._tell(str(error), "warning")
        return True

    def action_close(self) -> None:
        if self._waiting and self._waits():
            self._waiting.cancel()
            self._waiting = None
            self._tell("")
        elif len(self._trail) > 1:
            self._trail.pop()
            self._show()
        else:
            self.finish(None)

    def on_choice_list_clicked(self) -> None:
        self.steer("enter")

    def on_input_changed(self) -> None:
        self._filter()

    def on_resize(self) -> None:
        low = self.outer_size.height < 16
        self.set_class(low, "-low")
        spare = self.outer_size.height - (4 if low else 9)
        self._list.styles.height = max(1, min(len(self._trail[-1].choices), _ROWS, spare))

    def _waits(self) -> bool:
        return self._waiting is not None and not self._waiting.is_finished

    def _show(self) -> None:
        step = self._trail[-1]
        self.box.border_title = Text(step.heading)
        self._words.update(Text(visible(step.words)))
        self._entry.value, self._entry.password = step.value, step.hidden
        self._entry.placeholder, self._entry.cursor_position = step.placeholder, len(step.value)
        self._filtered, self._list.display = "", bool(step.choices)
        self._list.show(step.choices)
        self._keys = [("Enter", step.verb), ("Esc", "back" if len(self._trail) > 1 else "not now")]
        self._tell("")
        self.draw_keys()
        self.on_resize()

    def _filter(self) -> None:
        choices, query = self._trail[-1].choices, self._entry.value.lower()
        if choices and query != self._filtered:
            self._filtered = query
            self._list.show(matching(choices, query) or [Choice(None, "Nothing matches.")])

    def _tell(self, news: str, color: str = "muted") -> None:
        self._news.display = not self._trail[-1].choices
        self._news.update(Text(visible(news), theme_of(self.app).style(color)))
