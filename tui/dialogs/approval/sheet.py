"""What the approval dialog looks like, at any size. The keys at its foot always stay in sight."""

import asyncio

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from greenroom.tui.dialogs.approval import wording
from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.dialogs.approval.keys import MORE, ApprovalKey, Step, deciding_keys, key_rows, other_keys
from greenroom.tui.dialogs.approval.views import ApprovalField, FileList, Passage, rule
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.diff import DiffView
from greenroom.tui.widgets.file_label import line_counts
from greenroom.tui.widgets.lines import LinesView

_STEP_TITLES = {"always": "Always allow", "keys": "Keys", "reason": "Tell the model why", "command": "Edit"}


class Sheet(Vertical):
    DEFAULT_CSS = """
    Sheet {
        height: auto;
        background: $background;
        border: round $accent;
        border-title-color: $accent;
        border-title-style: bold;
        & > * { background: $background; }
        & > Static { height: auto; text-wrap: nowrap; }
        & > #call { background: $panel; scrollbar-background: $panel; }
        & > #keys { padding: 0 1; }
        & > TextArea, & > TextArea:focus { border: none; padding: 0 1; background: $panel; scrollbar-size: 1 1; }
        & LinesView { overflow-x: hidden; }
    }
    """

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self.choices = choices
        self.step: Step = "review"
        self.message: Text | None = None
        """Stands in place of the deciding keys, while they would not work."""
        self.diff = DiffView(choices.files())
        self.diff.can_focus = False
        self.field = ApprovalField()
        self._list = FileList(choices, self.diff)
        self._call, self._facts = Passage(id="call"), Passage()
        self._heading, self._foot, self._keys = Static(), Static(), Static(id="keys")
        self._colored: tuple[str, list[wording.Labelled]] | None = None
        self._prefers_call = False
        self._pressed = ""
        self._drawn_for: tuple[int, list[ApprovalKey]] | None = None
        self._overflowing: list[LinesView] = []

    def compose(self) -> ComposeResult:
        yield from (self._list, self.diff, self._heading, self._call, self._facts, self.field)
        yield from (self._foot, self._keys)

    def on_mount(self) -> None:
        self.watch(self._call, "scroll_y", self._draw_heading, init=False)
        self.draw()

    def on_diff_view_changed(self) -> None:
        if self._drawn_for == (self.diff.virtual_size.height, self._other_keys()):
            self._list.show(self.choices, self._list.size.height)  # Scrolling needs no new layout.
        else:
            self.draw()

    @property
    def busy(self) -> bool:
        return any(worker.node is self for worker in self.workers)

    @property
    def scrolled(self) -> LinesView:
        """The view that the arrow keys move."""
        views = self._overflowing or [self.diff]
        return views[-1 if self._prefers_call or self.step != "review" else 0]

    def go(self, step: Step) -> None:
        self.step = step
        self.field.start(self.choices.command if step == "command" else "")
        self._call.action_edge(False)
        self.draw()
        self.screen.set_focus(self.field if self.field.display else None)

    def mark_pressed(self, action: str) -> None:
        """Light a key up while it waits to count."""
        self._pressed = action
        self.draw()

    def scroll_other(self) -> None:
        self._prefers_call = not self._prefers_call
        self.draw()

    def offered(self) -> list[ApprovalKey]:
        """The keys that work now."""
        keys = deciding_keys(self.choices, self.step)
        return [*keys, *self._other_keys(), MORE] if self.step in ("review", "keys") else keys

    def _other_keys(self) -> list[ApprovalKey]:
        files = self.choices.request.files
        file = files[self.diff.current] if files else None
        return list(
            other_keys(self.choices, file, split=self.diff.split, two_views=len(self._overflowing) > 1)
        )

    def draw(self) -> None:
        theme, request = theme_of(self.app), self.choices.request
        columns, rows = self.app.size
        margin = 4 if columns >= 100 else 0
        self.styles.width = outer = min(columns - 2 * margin, 220 if request.files else 100)
        width = outer - 2
        self.border_title = Content(wording.title(request, short=width < 50))
        if request.files:
            added, removed = (
                sum(getattr(file, key) for file in request.files) for key in ("added", "removed")
            )
            self.border_subtitle = Content.from_rich_text(line_counts(added, removed, theme))
        self.diff.mark_left_out(self.choices.left_out)

        cramped = rows < 18
        tall = rows >= 34  # The prompt then stays in sight below it.
        self.styles.margin = (0, 0, 2 * tall, 0)
        room = rows - 2 - 6 * tall
        self._foot.display = not cramped
        self._foot.update(rule(width, theme))
        for _ in range(2):  # Which keys there are depends on what overflows, which depends on their rows.
            keys = self._key_bar(width - 2, cramped)
            self._share(room - len(keys) - self._foot.display, width, cramped)
        self._keys.update(Text("\n").join(keys))
        self._drawn_for = self.diff.virtual_size.height, self._other_keys()
        self._draw_heading()

    def _key_bar(self, width: int, cramped: bool) -> list[Text]:
        keys = deciding_keys(self.choices, self.step)
        others = key_rows(self._other_keys(), width, self.app) if self.step == "review" else []
        if self.step in ("review", "keys") and (cramped or len(others) > 2 or self.step == "keys"):
            keys, others = [*keys[:2], MORE._replace(label="Back") if self.step == "keys" else MORE], []
        keys = [key._replace(color="accent") if key.action == self._pressed != "" else key for key in keys]
        rows = key_rows(keys, width, self.app, strong=True)
        if self.message is not None:
            rows = [self.message, *(Text() for _ in rows[1:])]
        return rows + others

    def _share(self, room: int, width: int, cramped: bool) -> None:
        """Divide the rows among the parts. Each gets what it needs, and the diff gives way first."""
        files, editing = self.choices.request.files, self.step in ("reason", "command")
        lines, facts = self._lines()
        self._heading.display = bool(self.step != "review" or (files and lines) or self.choices.reach)
        gap = int(bool(files) and self._heading.display and room > 22)
        self._heading.styles.margin = (gap, 0, 0, 0)
        room -= self._heading.display + gap
        facts_rows = self._facts.show(facts, width)
        if cramped or facts_rows > 5:
            # A long command keeps a small screen to itself. The list of keys has the facts too.
            lines, facts_rows = lines if cramped and len(lines) > 2 else lines + facts, 0
        room -= facts_rows
        call_needs = self._call.show(lines, width)
        if editing:
            call_needs = max(2, min(self.field.wrapped_document.height, 12))
        diff_needs = self.diff.virtual_size.height or sum(file.diff.count("\n") + 1 for file in files)
        if cramped and self.step != "review":
            diff_needs = 0
        list_rows = 0 if cramped or len(files) < 2 else min(len(files), max(4, room // 4))
        room -= list_rows + bool(list_rows)
        call_share = room // (3 if room > 9 and self.step == "review" and not self._prefers_call else 2)
        call_rows = min(call_needs, max(1, call_share, room - diff_needs))
        diff_rows = max(0, min(diff_needs, room - call_rows))
        heights = {self._list: list_rows, self.diff: diff_rows, self._facts: facts_rows}
        for part, height in (*heights.items(), (self._call, 0 if editing else call_rows)):
            part.display, part.styles.height = height > 0, height
        self.field.display, self.field.styles.height = editing, call_rows
        self._list.styles.margin = (0, 0, 1, 0)
        self._list.show(self.choices, list_rows)
        needs = ((self.diff, diff_needs > diff_rows), (self._call, call_needs > call_rows))
        self._overflowing = [view for view, overflows in needs if overflows]

    def _lines(self) -> tuple[list[wording.Labelled], list[wording.Labelled]]:
        """What stands under the heading, and the facts below that."""
        theme, choices = theme_of(self.app), self.choices
        if self.step == "always":
            return wording.rule_lines(choices, theme), []
        if self.step == "keys":
            keys = [
                *deciding_keys(choices, "review")[2:],
                *self._other_keys(),
                ApprovalKey("↑/↓", "Scroll", ""),
            ]
            rows = [(Text(), row) for row in key_rows(keys, self.size.width - 2, self.app)]
            return rows + wording.facts(choices.request, theme), []
        if self.step != "review":
            return [], []
        if self._colored is None or self._colored[0] != choices.command:
            self._colored = choices.command, wording.call_lines(choices, theme, colored=False)
            self.run_worker(self._color(choices))
        lines = self._colored[1]
        if not choices.runs_call:
            lines = [(label, Text(text.plain, theme.style("muted", strike=True))) for label, text in lines]
        return lines, wording.facts(choices.request, theme)

    async def _color(self, choices: Choices) -> None:
        lines = await asyncio.to_thread(wording.call_lines, choices, theme_of(self.app), colored=True)
        if choices.command == self.choices.command and self.is_attached:
            self._colored = choices.command, lines
            self.draw()

    def _draw_heading(self) -> None:
        theme = theme_of(self.app)
        heading, reach = wording.call_heading(self.choices, theme)
        if self.step != "review":
            heading, reach = Text(_STEP_TITLES[self.step], theme.style("accent", bold=True)), Text()
        place = Text()
        if self._call in self._overflowing and self._call.display:
            height = self._call.styles.height
            below = (
                self._call.virtual_size.height
                - self._call.scroll_offset.y
                - int(height.value if height else 0)
            )
            words = f"↓ {below:,} more" if below > 0 else "↑ end"
            place = Text(words, theme.style("warning", bold=True, reverse=self.scrolled is self._call))
        width = self.styles.width
        self._heading.update(rule(int(width.value if width else 0) - 2, theme, heading, place, reach))
