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

_MOST_ROWS = 12


class Step(NamedTuple):
    """One page of a wizard: a list to choose from, or a text to type."""

    heading: str
    text: str
    verb: str
    """What Enter does, as the row of keys says it."""
    on_answer: Callable[[Any], None]
    """Takes the value that was chosen, or where there are no choices the text that was typed."""
    choices: Sequence[Choice] = ()
    value: str = ""
    placeholder: str = "Type to search"
    hidden: bool = False


class _Field(LineInput):
    """The wizard's text field. It strips a paste, since a key or an address often comes with a line end."""

    def _on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        self.replace(event.text.strip(), *self.selection)

    async def _on_key(self, event: events.Key) -> None:
        assert isinstance(self.screen, Wizard)
        if self.screen.take_key(event.key):
            event.prevent_default()
            event.stop()


class Wizard(Dialog[Result]):
    """A dialog that shows one step at a time. Esc stops what a step waits for, or else goes back a step."""

    DEFAULT_CSS = """
    Wizard .explanation { padding: 1 2; }
    Wizard .status { padding: 0 2; }
    Wizard.-low .explanation { display: none; }
    """

    def __init__(self, first: Step) -> None:
        self._explanation = Static(classes="explanation")
        self._status = Static(classes="status")
        self._field = _Field()
        self._list = ChoiceList()
        super().__init__(first.heading, [], self._explanation, self._field, self._list, self._status)
        self._steps = [first]
        self._query = ""
        self._waiting: Worker[None] | None = None

    def on_mount(self) -> None:
        self._show()

    def push_step(self, step: Step) -> None:
        """Go on to a step. The present one keeps what was typed, in case the user comes back."""
        if not self._steps[-1].choices:
            self._steps[-1] = self._steps[-1]._replace(value=self._field.value)
        self._steps.append(step)
        self._show()

    def wait_for(self, status: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Do something slow, and show `status` meanwhile. If it fails, the step stays and says why."""

        async def reported() -> None:
            try:
                await work()
            except GreenroomError as error:
                self._show_status(str(error), "warning")

        self._show_status(status)
        self._waiting = self.run_worker(reported)

    def take_key(self, key: str) -> bool:
        """Act on Enter or on a key that moves in the list. Returns False for a key that is the field's."""
        if key != "enter" and key not in MOVES:
            return False
        self._filter()
        if key in MOVES:
            self._list.step(key)
        elif not self._is_waiting():
            self._answer()
        return True

    def action_close(self) -> None:
        if self._waiting and self._is_waiting():
            self._waiting.cancel()
            self._waiting = None
            self._show_status("")
        elif len(self._steps) > 1:
            self._steps.pop()
            self._show()
        else:
            self.finish(None)

    def on_choice_list_clicked(self) -> None:
        self.take_key("enter")

    def on_input_changed(self) -> None:
        self._filter()

    def on_resize(self) -> None:
        low = self.outer_size.height < 16
        self.set_class(low, "-low")
        free_rows = self.outer_size.height - (4 if low else 9)
        self._list.styles.height = max(1, min(len(self._steps[-1].choices), _MOST_ROWS, free_rows))

    def _answer(self) -> None:
        step = self._steps[-1]
        choice = self._list.current
        try:
            if choice is None:
                step.on_answer(self._field.value.strip())
            elif choice.value is not None:
                step.on_answer(choice.value)
        except GreenroomError as error:
            self._show_status(str(error), "warning")

    def _is_waiting(self) -> bool:
        return self._waiting is not None and not self._waiting.is_finished

    def _show(self) -> None:
        step = self._steps[-1]
        self.box.border_title = Text(step.heading)
        self._explanation.update(Text(visible(step.text)))
        self._field.value = step.value
        self._field.password = step.hidden
        self._field.placeholder = step.placeholder
        self._field.cursor_position = len(step.value)
        self._query = ""
        self._list.display = bool(step.choices)
        self._list.show(step.choices)
        self._keys = [("Enter", step.verb), ("Esc", "back" if len(self._steps) > 1 else "not now")]
        self._show_status("")
        self.draw_keys()
        self.on_resize()

    def _filter(self) -> None:
        choices = self._steps[-1].choices
        query = self._field.value.lower()
        if choices and query != self._query:
            self._query = query
            self._list.show(matching(choices, query) or [Choice(None, "Nothing matches.")])

    def _show_status(self, status: str, color: str = "muted") -> None:
        self._status.display = not self._steps[-1].choices
        self._status.update(Text(visible(status), theme_of(self.app).style(color)))
