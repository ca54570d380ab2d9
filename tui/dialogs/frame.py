"""The base class of the workbench's dialogs."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Size
from textual.screen import ModalScreen
from textual.widget import Widget

from greenroom.tui.keys import hints
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.rows import brief

Result = TypeVar("Result")


def room_on(screen: Size) -> Size:
    """The largest size of a dialog. Padding its screen instead would shift the workbench behind it."""
    width, height = screen
    if width >= 100:
        width = min(160, width - 4)
    if height >= 30:
        height -= 2
    return Size(width, height)


class Dialog(ModalScreen[Result | None]):
    """A modal box with a title above and its keys below. Esc dismisses it with None."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 65%;
        & > .box {
            width: 88;
            height: auto;
            border: round $primary;
            border-title-style: bold;
            background: $background;
        }
        &.-large > .box { width: 100%; }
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
        width, height = room_on(self.size)
        self.box.styles.max_width, self.box.styles.max_height = width, height
        self.draw_keys()

    def fit(self, view: Widget, others: int = 0) -> None:
        """Give a view room for its lines, as far as the border and `others` rows leave any."""
        view.styles.height = max(1, min(view.virtual_size.height, room_on(self.size).height - 2 - others))

    def draw_keys(self) -> None:
        """Show the keys in the bottom border. If they do not all fit, the first and the last stay."""
        keys = list(self._keys)
        theme = theme_of(self.app)
        while len(keys) > 2 and hints(theme, *keys).cell_len > min(self.size.width, 88) - 6:
            del keys[-2]
        self.box.border_subtitle = hints(theme, *keys)

    def action_close(self) -> None:
        self.finish(None)

    def finish(self, result: Result | None) -> None:
        if self.is_current:
            self.dismiss(result)
