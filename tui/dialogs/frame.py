"""The look that the workbench's dialogs share: a box with its title above and its keys below."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from greenroom.tui.keys import hints
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.rows import brief

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    """Esc dismisses it with None."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 65%;
        & > .box {
            width: 88;
            max-width: 100%;
            height: auto;
            max-height: 100%;
            border: round $primary;
            border-title-style: bold;
            background: $background;
        }
        &.-large > .box { width: 100%; max-width: 160; }
        & DiffView { height: 1; }
        & Input, & Input:focus {
            height: 2;
            padding: 0 2;
            border: none;
            border-bottom: solid $border-blurred;
            background: $background;
            background-tint: transparent;
        }
        & Input > .input--placeholder { color: $text-muted; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close", priority=True)]

    def __init__(
        self, heading: str, keys: Sequence[tuple[str, str]], *body: Widget, large: bool = False
    ) -> None:
        super().__init__(classes="-large" if large else "")
        self.box = Vertical(*body, classes="box")
        self.box.border_title = Text(brief(heading))
        self._keys = keys

    def compose(self) -> ComposeResult:
        yield self.box

    def on_resize(self) -> None:
        self.styles.padding = (1, 2) if self.outer_size.width >= 100 and self.outer_size.height >= 30 else 0
        self.draw_keys()

    def fit(self, view: Widget, others: int = 0) -> None:
        """Give a view room for its lines, as far as the border and `others` rows leave any."""
        view.styles.height = max(1, min(view.virtual_size.height, self.size.height - 2 - others))

    def draw_keys(self) -> None:
        """Where they do not all fit, those in the middle give way."""
        keys, theme = list(self._keys), theme_of(self.app)
        while len(keys) > 2 and hints(theme, *keys).cell_len > min(self.size.width, 88) - 6:
            del keys[-2]
        self.box.border_subtitle = hints(theme, *keys)

    def action_close(self) -> None:
        self.finish(None)

    def finish(self, result: Result | None) -> None:
        if self.is_current:
            self.dismiss(result)
