"""How a question with its answer, and a plan, are drawn."""

from rich.text import Text

from greenroom.tui.panes.blocks import Block, Prose
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.rows import Painter, Row, paragraph


class QuestionBlock(Block, frozen=True):
    """A question of the model's in the conversation. Its answer takes the place of its options."""

    text: str
    options: tuple[str, ...]
    answer: str | None = None

    def rows(self, width: int, theme: Theme) -> list[Row]:
        rows = paragraph(self.text.strip(), width, mark=Text("? ", theme.style("warning", bold=True)))
        if self.answer is not None:
            mark = Text("  › ", theme.style("primary", bold=True))
            return rows + paragraph(self.answer, width, "bold", mark=mark)
        for number, option in enumerate(self.options, 1):
            rows += paragraph(option, width, theme.style("muted"), mark=f"  {number}  ")
        return rows


def plan_painter(text: str) -> Painter:
    """Draws a plan as the conversation draws the model's words."""
    return Prose(text).rows
