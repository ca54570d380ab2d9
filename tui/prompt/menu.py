"""The list of completions that opens above the prompt."""

from collections.abc import Sequence

from greenroom.tui.widgets.choices import Choice, ChoiceList


class Menu(ChoiceList):
    """The completions of a `/command` or an `@path`. It floats over the panes, and never takes the focus."""

    DEFAULT_CSS = """
    Menu {
        display: none;
        layer: menu;
        dock: bottom;
        width: 100%;
        border: round $border-blurred;
        background: $background;
    }
    """
    ROWS = 8

    def offer(self, choices: Sequence[Choice], above: int) -> None:
        """Show these, `above` rows over the foot of the screen. With none, close."""
        if choices:
            self.styles.height = max(3, min(len(choices) + 2, self.ROWS + 2, self.app.size.height - above))
            self.styles.offset = (0, -above)
        if choices or self.choices:
            self.display = bool(choices)
            self.show(choices)
