"""The parts of a conversation, each a value that knows its rows."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from rich.text import Text

from greenroom.core.approval import FileChange
from greenroom.core.events import Todo
from greenroom.core.text.strings import counted, shortened
from greenroom.tui.panes.outcomes import STATES, cause
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.file_label import file_label
from greenroom.tui.widgets.rows import (
    BLANK,
    Joint,
    Row,
    brief,
    clipped,
    drawn,
    paragraph,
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


class Block(Struct, frozen=True, cache_hash=True):
    def rows(self, width: int, theme: Theme) -> list[Row]:
        raise NotImplementedError


class Gap(Block, frozen=True):
    def rows(self, width: int, theme: Theme) -> list[Row]:
        return [BLANK]


class Foldable(Block, frozen=True, kw_only=True):
    seq: int
    open: bool = False

    @property
    def target(self) -> tuple[str, int]:
        return "fold", self.seq


class MessageBlock(Foldable, frozen=True):
    text: str

    def rows(self, width: int, theme: Theme) -> list[Row]:
        # A pasted log may be long in lines, or one very long line.
        start = "\n".join(self.text[:_FOLDED_CHARACTERS].split("\n")[:_FOLDED_LINES])
        rest = self.text[len(start) :]
        folded = not self.open and (rest.count("\n") > 1 or len(rest) > _FOLDED_CHARACTERS // 2)
        mark = Text("› ", theme.style("primary", bold=True))
        rows = paragraph(start if folded else self.text, width, "bold", mark=mark)
        if folded:
            lines = rest.count("\n")
            more = counted(lines, "more line") if lines > 1 else counted(len(rest), "more character")
            rows += paragraph(more, width, theme.style("muted"), mark="  ▸ ")
        panel = theme.style(on="panel")
        return [Row(Text.assemble(drawn(row), style=panel), self.target, row.joint) for row in rows]


class Reasoning(Foldable, frozen=True):
    text: str

    def rows(self, width: int, theme: Theme) -> list[Row]:
        style = theme.style("muted", italic=True)
        head = f"{'▾' if self.open else '▸'} Reasoning · {counted(len(self.text.split()), 'word')}"
        body = paragraph(self.text.strip(), width, style, mark="  ", target=self.target) if self.open else []
        return [Row(Text(head, theme.style("muted")), self.target), *body]


class Prose(Block, frozen=True):
    text: str

    def rows(self, width: int, theme: Theme) -> list[Row]:
        return _markdown_rows(self.text, Text(), width, theme)


class Answer(Block, frozen=True, eq=False):
    """It is known by its identity, since its value may be huge, and cannot be hashed."""

    value: Any

    def rows(self, width: int, theme: Theme) -> list[Row]:
        is_text, bar = isinstance(self.value, str), Text("▎ ", theme.style("success"))
        limit = _LONGEST_ANSWER if is_text else _LONGEST_JSON
        text = self.value if is_text else indented(self.value, limit)
        start = shortened(text, limit)
        rows = _markdown_rows(start if is_text else f"```json\n{start}\n```", bar, width, theme)
        if len(text) > limit:
            rows += Note("The rest is not shown. /copy has all of it.").rows(width, theme)
        return rows


def _markdown_rows(text: str, bar: Text, width: int, theme: Theme) -> list[Row]:
    from greenroom.tui.panes.markdown import render

    # Markdown is wrapped where no row can be told from a line, so a search may run on through any.
    lines, joint = render(text, width - len(bar), theme), Joint(len(bar))
    return [
        Row(Text.assemble(bar, line), joint=joint if index and line and lines[index - 1] else None)
        for index, line in enumerate(lines)
    ]


class Turn(Block, frozen=True):
    seq: int
    number: int
    state: str = "writing"
    tools: tuple[tuple[str, int], ...] = ()
    duration: float | None = None
    error: str = ""

    def rows(self, width: int, theme: Theme) -> list[Row]:
        sign, color = STATES[self.state]
        muted, target = theme.style("muted"), ("turn", self.seq)
        tools = ", ".join(brief(tool) + (f" ×{count:,}" if count > 1 else "") for tool, count in self.tools)
        left = Text.assemble((f"{sign} ", theme.style(color)), f"turn {self.number}  ")
        timed = self.duration is not None and self.state != "stopped"
        right = Text(seconds(self.duration or 0), muted) if timed else Text(self.state, theme.style(color))
        fits = len(left) + len(tools) + len(right) + 2 <= width or not tools
        left.append(tools if fits else counted(sum(count for _, count in self.tools), "call"), muted)
        rows = [Row(spread(left, right, width), target)]
        if self.error:
            why = paragraph(cause(self.error), width, theme.style("error"), mark="  ", target=target)
            rows += clipped(why, 2, width)
        return rows


class CommandBlock(Block, frozen=True):
    call_id: str
    command: str
    outcome: str = ""
    color: str = "muted"

    def rows(self, width: int, theme: Theme) -> list[Row]:
        left = Text.assemble(("  $ ", theme.style("muted")), brief(self.command))
        right = Text(self.outcome, theme.style(self.color))
        return [Row(spread(left, right, width), ("command", self.call_id))]


class Changes(Block, frozen=True):
    files: tuple[FileChange, ...]

    def rows(self, width: int, theme: Theme) -> list[Row]:
        listed = self.files if len(self.files) <= _FOLDED_FILES else self.files[: _FOLDED_FILES - 1]
        rows = [
            Row(Text("  ") + file_label(replace(file, warning=""), theme, width - 2), ("changes", (file,)))
            for file in listed
        ]
        if rest := len(self.files) - len(listed):
            more = Text(f"  … and {counted(rest, 'more file')}", theme.style("muted"))
            rows.append(Row(more, ("changes", self.files)))
        return rows


class Note(Block, frozen=True):
    text: str
    level: str = "info"

    def rows(self, width: int, theme: Theme) -> list[Row]:
        sign, color = {"info": ("·", "muted"), "warning": ("!", "warning"), "error": ("✗", "error")}[
            self.level
        ]
        return paragraph(self.text, width, theme.style(color), mark=Text(f"{sign} ", theme.style(color)))


class Todos(Foldable, frozen=True):
    todos: tuple[Todo, ...]

    def rows(self, width: int, theme: Theme) -> list[Row]:
        left = [todo for todo in self.todos if todo.status != "completed"]
        count = f"{len(self.todos) - len(left)} of {len(self.todos)} done"
        head = Text(f"{'▾' if self.open else '▸'} Todo · {count}", theme.style("muted"))
        if not self.open:
            now = next((todo for todo in left if todo.status == "in_progress"), None)
            head.append(f" · {brief(now.content)}" if now else "")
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
