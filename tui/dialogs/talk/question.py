"""The dialog for a question that the model asks with `ask_user`."""

from textual import events
from textual.message import Message

from greenroom.core.approval import CallResult
from greenroom.core.question import Question
from greenroom.tui.dialogs.talk.numbered import NumberedDialog, Typing
from greenroom.tui.keys import run_binding
from greenroom.tui.text.visible import visible
from greenroom.tui.widgets.rows import Painter, paragraph
from greenroom.tui.widgets.text_box import TextBox

_MOST_FIELD_ROWS = 5
_ECHOED = 24


class AnswerField(TextBox):
    """The field for an answer in the user's own words. Its keys are acted on as they come, to keep their order."""

    class Entered(Message):
        """Enter was pressed in the field."""

    async def _on_key(self, event: events.Key) -> None:
        if event.key in ("pageup", "pagedown"):
            return  # The dialog scrolls the question.
        leaves_upwards = event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location)
        if leaves_upwards or event.key in ("tab", "shift+tab"):
            self.screen.set_focus(None)
            if leaves_upwards:
                return  # The dialog highlights the last option.
        elif event.key == "enter":
            self.post_message(self.Entered())
        elif event.key in ("ctrl+j", "shift+enter", "alt+enter"):
            self.write("\n")
        elif not await run_binding(self, event.key):
            self.write(_text_of(event))
        event.prevent_default()
        event.stop()

    def write(self, text: str) -> None:
        if text:
            self.move_cursor(self.replace(text, *self.selection).end_location)


class QuestionDialog(NumberedDialog[CallResult]):
    """Shows a question. Its result is the answer, or None if it is put aside.

    Words go to the prompt for as long as that `has_draft`, since the user may only have stopped to think. Tab or a
    click then opens the field. `unsent` is what the field held when the dialog was put aside.
    """

    DEFAULT_CSS = """
    QuestionDialog AnswerField, QuestionDialog AnswerField:focus {
        height: 2;
        padding: 0 1;
        border: none;
        border-top: solid $border-blurred;
        background: $background;
        scrollbar-size: 1 1;
    }
    QuestionDialog AnswerField .text-area--placeholder { color: $text-muted; }
    """

    def __init__(
        self, question: Question, *, last_key_at: float | None, has_draft: bool = False, unsent: str = ""
    ) -> None:
        self._field = AnswerField()
        super().__init__("Question", question.options, self._field, last_key_at=last_key_at)
        self._question = question
        self._has_draft = has_draft
        self._unsent = unsent
        self._forwarded = ""
        self._field.can_focus = not self.watched

    @property
    def unsent(self) -> str:
        return self._field.text

    def on_mount(self) -> None:
        self._field.write(self._unsent)

    def show_decision(self, answer: str) -> None:
        """Show the answer that a recording holds."""
        options = self._question.options
        if answer in options:
            self.highlight(options.index(answer) + 1)
        elif not self._field.text:
            self._field.write(answer)

    def text_painter(self) -> Painter:
        text = self._question.text.strip()
        return lambda width, theme: paragraph(text, width, "bold")

    def rows_below(self) -> int:
        return 1 + min(self._field.wrapped_document.height, _MOST_FIELD_ROWS)

    def fit_sections(self) -> None:
        self._field.styles.height = self.rows_below()
        super().fit_sections()

    def offered_keys(self) -> list[tuple[str, str]]:
        keys = self.option_keys()
        if self.focused is self._field:
            keys = [("Enter", "answer"), ("Ctrl+J", "new line")]
        elif self.ready:
            keys.append(("Tab", "write"))
        return [*keys, ("Esc", "later")]

    def draw_keys(self) -> None:
        super().draw_keys()
        self._field.placeholder = self._placeholder()

    def _placeholder(self) -> str:
        if self.watched:
            return ""
        if self.focused is self._field:
            return "Your answer"
        if not self.ready and self._forwarded:
            echo = visible(self._forwarded[-_ECHOED:], one_line=True)
            return f"Pause typing to answer. Your draft gets: {echo}"
        if not self.ready:
            return "…"
        if self._has_draft:
            return "Typing goes on in your draft. Press Tab to write an answer."
        return "Or type your own answer"

    def readiness_changed(self) -> None:
        if self.ready and not self._has_draft and not self._question.options:
            self.set_focus(self._field)
        super().readiness_changed()

    def on_descendant_focus(self) -> None:
        self.highlight(None)

    def on_descendant_blur(self) -> None:
        self.draw_keys()

    def on_text_area_changed(self, message: Message) -> None:
        message.stop()
        self.fit_sections()

    def take_typing(self, event: Typing) -> None:
        text = _text_of(event)
        early = self.is_early(event)
        asks_for_field = isinstance(event, events.Key) and event.key == "tab"
        if not early and (asks_for_field or not self._has_draft):
            self.set_focus(self._field)
            self._field.write(text)
            return
        if isinstance(event, events.Key) and event.key == "backspace":
            self._forwarded = self._forwarded[:-1]
        self._forwarded += text
        self._has_draft = self._has_draft or bool(text)
        self.forward_to_prompt(event)
        self.draw_keys()

    def choose(self, number: int) -> None:
        self.finish(self._question.choose(number))

    def on_answer_field_entered(self, message: Message) -> None:
        message.stop()
        if text := self._field.text.strip():
            self.finish(self._question.answer(text))


def _text_of(event: Typing) -> str:
    """What a key or a paste writes. Joiners and wide spaces are text too."""
    if isinstance(event, events.Paste):
        return event.text
    character = event.character or ""
    if event.is_printable or character >= "\xa0":
        return character
    return ""
