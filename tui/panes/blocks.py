"""The blocks that the Conversation pane is made of: messages, turns, commands, changed files and so on."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from rich.text import Text

from greenroom.core.approval import FileChange
from greenroom.core.events import Todo
from greenroom.core.pictures.picture import PictureRef
from greenroom.core.text.strings import counted, shortened
from greenroom.tui.panes.outcomes import STATES, cause
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.file_label import file_label
from greenroom.tui.widgets.rows import (
    BLANK,
    Row,
    brief,
    clipped,
    drawn,
    paragraph,
    prefixed,
    seconds,
    spread,
    wrapped,
)
from greenroom.tui.widgets.values import indented

_FOLDED_LINES = 8
_FOLDED_CHARACTERS = 800
_FOLDED_FILES = 6
_LONGEST_ANSWER = 200_000
_LONGEST_JSON = 20_000
_NOTE_SIGNS = {
    "info": ("·", "muted"),
    "warning": ("!", "warning"),
    "error": ("✗", "error"),
    "decision": ("◇", "foreground"),
}


class Block(Struct, frozen=True, cache_hash=True):
    """One part of the conversation. It is immutable and hashable, so that its rows can be cached."""

    def rows(self, width: int, theme: Theme) -> list[Row]:
        raise NotImplementedError


class Gap(Block, frozen=True):
    """A blank row."""

    def rows(self, width: int, theme: Theme) -> list[Row]:
        return [BLANK]


class Foldable(Block, frozen=True, kw_only=True):
    """A block that Enter folds and unfolds."""

    seq: int
    open: bool = False

    @property
    def target(self) -> tuple[str, int]:
        return "fold", self.seq

    @property
    def arrow(self) -> str:
        return "▾" if self.open else "▸"


class MessageBlock(Foldable, frozen=True):
    """A message of the user's. A long one is folded to its start."""

    text: str
    pictures: tuple[PictureRef, ...] = ()

    def rows(self, width: int, theme: Theme) -> list[Row]:
        # A pasted log may be long in lines, or one very long line.
        start = "\n".join(self.text[:_FOLDED_CHARACTERS].split("\n")[:_FOLDED_LINES])
        rest = self.text[len(start) :]
        folded = not self.open and (rest.count("\n") > 1 or len(rest) > _FOLDED_CHARACTERS // 2)
        mark = Text("› ", theme.style("primary", bold=True))
        if folded:
            more = counted(len(rest), "more character")
            if rest.count("\n") > 1:
                more = counted(rest.count("\n"), "more line")
            rows = paragraph(start, width, "bold", mark=mark)
            rows += paragraph(more, width, theme.style("muted"), mark="  ▸ ")
        else:
            rows = paragraph(self.text, width, "bold", mark=mark)
        for picture in self.pictures:
            rows += paragraph(picture.label, width, theme.style("muted"), mark="  ▣ ")
        panel = theme.style(on="panel")
        return [
            row._replace(text=Text.assemble(drawn(row), style=panel), target=self.target, source=self.text)
            for row in rows
        ]


class Reasoning(Foldable, frozen=True):
    """The model's reasoning, folded to its number of words."""

    text: str

    def rows(self, width: int, theme: Theme) -> list[Row]:
        style = theme.style("muted", italic=True)
        head = f"{self.arrow} Reasoning · {counted(len(self.text.split()), 'word')}"
        rows = [Row(Text(head, theme.style("muted")), self.target)]
        if self.open:
            rows += paragraph(self.text.strip(), width, style, mark="  ", target=self.target)
        return [row._replace(source=self.text) for row in rows]


class Prose(Block, frozen=True):
    """What the model wrote around its script, as Markdown."""

    text: str

    def rows(self, width: int, theme: Theme) -> list[Row]:
        return _markdown_rows(self.text, width, theme)


class Answer(Block, frozen=True, eq=False):
    """A run's final result. It is compared by identity, since its value may be huge, and cannot be hashed."""

    value: Any

    def rows(self, width: int, theme: Theme) -> list[Row]:
        if isinstance(self.value, str):
            limit = _LONGEST_ANSWER
            text = self.value
            markdown = shortened(text, limit)
        else:
            limit = _LONGEST_JSON
            text = indented(self.value, limit)
            markdown = f"```json\n{shortened(text, limit)}\n```"
        bar = Text("▎ ", theme.style("success"))
        rows = [prefixed(row, bar) for row in _markdown_rows(markdown, width - len(bar), theme)]
        if len(text) > limit or not isinstance(self.value, str):
            rows = [row._replace(source=self.value) for row in rows]
        if len(text) > limit:
            rows += Note("The rest is not shown. /copy has all of it.").rows(width, theme)
        return rows


def _markdown_rows(text: str, width: int, theme: Theme) -> list[Row]:
    from greenroom.tui.panes.markdown import markdown_rows

    return markdown_rows(text, width, theme)


class Turn(Block, frozen=True):
    """A turn's summary: its state, the tools that it called, its duration and its error."""

    seq: int
    number: int
    state: str = "writing"
    tools: tuple[tuple[str, int], ...] = ()
    duration: float | None = None
    error: str = ""

    def rows(self, width: int, theme: Theme) -> list[Row]:
        sign, color = STATES[self.state]
        muted = theme.style("muted")
        target = ("turn", self.seq)
        left = Text.assemble((f"{sign} ", theme.style(color)), f"turn {self.number}  ")
        if self.duration is None or self.state == "stopped":
            right = Text(self.state, theme.style(color))
        else:
            right = Text(seconds(self.duration), muted)
        left.append(self._calls(width - len(left) - len(right) - 2), muted)
        rows = [Row(spread(left, right, width), target)]
        if self.error:
            why = paragraph(cause(self.error), width, theme.style("error"), mark="  ", target=target)
            rows += clipped(why, 2, width)
        return rows

    def _calls(self, width: int) -> str:
        """The tools that were called, or only the number of calls if their names do not fit."""
        names = []
        for tool, count in self.tools:
            if count > 1:
                names.append(f"{brief(tool)} ×{count:,}")
            else:
                names.append(brief(tool))
        listed = ", ".join(names)
        if listed and len(listed) > width:
            return counted(sum(count for _, count in self.tools), "call")
        return listed


class CommandBlock(Block, frozen=True):
    """A shell command and how it ended, in one row."""

    call_id: str
    command: str
    outcome: str = ""
    color: str = "muted"

    def rows(self, width: int, theme: Theme) -> list[Row]:
        left = Text.assemble(("  $ ", theme.style("muted")), brief(self.command))
        right = Text(self.outcome, theme.style(self.color))
        return [Row(spread(left, right, width), ("command", self.call_id))]


class Changes(Block, frozen=True):
    """The files that were changed, one a row."""

    files: tuple[FileChange, ...]

    def rows(self, width: int, theme: Theme) -> list[Row]:
        listed = self.files
        if len(listed) > _FOLDED_FILES:
            listed = listed[: _FOLDED_FILES - 1]
        rows = [
            Row(Text("  ") + file_label(replace(file, warning=""), theme, width - 2), ("changes", (file,)))
            for file in listed
        ]
        rest = len(self.files) - len(listed)
        if rest:
            more = Text(f"  … and {counted(rest, 'more file')}", theme.style("muted"))
            rows.append(Row(more, ("changes", self.files)))
        return rows


class Note(Block, frozen=True):
    """A notice, a warning or an error from Greenroom itself."""

    text: str
    level: str = "info"

    def rows(self, width: int, theme: Theme) -> list[Row]:
        sign, color = _NOTE_SIGNS[self.level]
        rows = paragraph(self.text, width, theme.style(color), mark=Text(f"{sign} ", theme.style(color)))
        return [row._replace(source=self.text) for row in rows]


class Todos(Foldable, frozen=True):
    """The model's to-do list, folded to its progress and the current item."""

    todos: tuple[Todo, ...]

    def rows(self, width: int, theme: Theme) -> list[Row]:
        left = [todo for todo in self.todos if todo.status != "completed"]
        count = f"{len(self.todos) - len(left)} of {len(self.todos)} done"
        head = Text(f"{self.arrow} Todo · {count}", theme.style("muted"))
        if not self.open:
            now = next((todo for todo in left if todo.status == "in_progress"), None)
            if now:
                head.append(f" · {brief(now.content)}")
            return [Row(spread(head, Text(), width), self.target)]
        looks = {
            "completed": ("✓", theme.style("success"), theme.style("muted")),
            "in_progress": ("●", theme.style("secondary"), theme.style(bold=True)),
            "pending": ("○", theme.style("muted"), theme.style()),
        }
        rows = [Row(head, self.target)]
        for todo in self.todos:
            sign, sign_style, style = looks[todo.status]
            rows += paragraph(
                todo.content, width, style, mark=Text(f"  {sign} ", sign_style), target=self.target
            )
        return rows


class Welcome(Block, frozen=True):
    """What an empty session shows: the folder, and some keys to start with."""

    folder: str
    tips: tuple[tuple[str, str], ...]

    def rows(self, width: int, theme: Theme) -> list[Row]:
        about = "The model works by writing Python scripts. Their edits wait here until you approve them."
        title = Text.assemble((" Greenroom", theme.style("primary", bold=True)))
        title.append(f"  {brief(self.folder)}", theme.style("muted"))
        rows = [BLANK, Row(spread(title, Text(), width)), BLANK]
        rows += [Row(Text.assemble(" ", line)) for line in wrapped(Text(about), min(width - 2, 72))]
        rows.append(BLANK)
        column = max(len(key) for key, _ in self.tips) + 2
        for key, what in self.tips:
            mark = Text(f" {key:<{column}}", theme.style("primary"))
            rows += paragraph(what, width, theme.style("muted"), mark=mark)
        return rows
