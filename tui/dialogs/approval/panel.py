"""The approval dialog's content, and how it shares the rows of a terminal of any size."""

import asyncio

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.css.scalar import Scalar
from textual.widget import Widget
from textual.widgets import Static

from greenroom.tui.dialogs.approval import wording
from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.dialogs.approval.keys import MORE, ApprovalKey, Step, deciding_keys, key_rows, other_keys
from greenroom.tui.dialogs.approval.review_diff import ReviewDiff
from greenroom.tui.dialogs.approval.views import ApprovalField, FileList, LabelledLines, divider
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.file_label import line_counts
from greenroom.tui.widgets.lines import LinesView

_STEP_TITLES = {
    "always": "Always allow",
    "keys": "Keys",
    "reason": "Tell the model why",
    "command": "Edit",
    "comment": "Comment",
}


class ApprovalPanel(Vertical):
    """The box of the approval dialog: the files, their diff, the call, its details and the key bar.

    It only draws. The key bar always stays on screen.
    """

    DEFAULT_CSS = """
    ApprovalPanel {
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
        """Shown in place of the deciding keys, while they would not work."""
        self.diff = ReviewDiff(choices.files())
        self.field = ApprovalField()
        self._list = FileList(choices, self.diff)
        self._heading = Static()
        self._call = LabelledLines(id="call")
        self._details = LabelledLines()
        self._divider = Static()
        self._keys = Static(id="keys")
        self._call_lines: list[wording.Labelled] = []
        self._call_lines_command: str | None = None
        """The command that those lines were made for."""
        self._prefers_call = False
        """Whether the arrow keys scroll the call, when neither it nor the diff fits."""
        self._pressed_action = ""
        self._key_rows: list[Text] = []
        self._drawn_for: tuple[int, list[ApprovalKey]] | None = None
        self._overflowing: list[LinesView] = []

    def compose(self) -> ComposeResult:
        yield self._list
        yield self.diff
        yield self._heading
        yield self._call
        yield self._details
        yield self.field
        yield self._divider
        yield self._keys

    def on_mount(self) -> None:
        self.watch(self._call, "scroll_y", self._draw_heading, init=False)
        self.draw()

    def on_diff_view_changed(self) -> None:
        if self._drawn_for == (self.diff.virtual_size.height, self._other_keys()):
            self._list.show(self.choices, self._list.size.height)  # Scrolling needs no new layout.
        else:
            self.draw()
        if self.step == "comment":
            self._draw_heading()

    @property
    def busy(self) -> bool:
        return any(worker.node is self for worker in self.workers)

    @property
    def scroll_target(self) -> LinesView:
        """The view that the arrow keys move."""
        views = self._overflowing or [self.diff]
        if self._prefers_call or self.step != "review":
            return views[-1]
        return views[0]

    def go_to_step(self, step: Step, text: str = "") -> None:
        """`text` is what the step's field starts with."""
        self.step = step
        self.field.start(self.choices.command if step == "command" else text)
        self._call.action_edge(False)
        self.draw()
        self.screen.set_focus(self.field if self.field.display else None)

    def mark_pressed(self, action: str) -> None:
        """Light a key up while it waits to count."""
        self._pressed_action = action
        self.draw()

    def show_message(self, message: Text | None) -> None:
        """One message in place of another takes the same rows, so typing needs no new layout for each key."""
        had_message = self.message is not None
        self.message = message
        if had_message and message is not None and self._key_rows:
            self._keys.update(Text("\n").join([message, *self._key_rows[1:]]), layout=False)
        else:
            self.draw()

    def switch_scroll_target(self) -> None:
        self._prefers_call = not self._prefers_call
        self.draw()

    def offered_keys(self) -> list[ApprovalKey]:
        """The keys that work now."""
        keys = deciding_keys(self.choices, self.step)
        if self.step in ("review", "keys"):
            keys += [*self._other_keys(), MORE]
        return keys

    def _other_keys(self) -> list[ApprovalKey]:
        files = self.choices.request.files
        file = files[self.diff.current] if files else None
        two_views = len(self._overflowing) > 1
        return list(
            other_keys(self.choices, file, split=self.diff.split, two_views=two_views, hunk=self.diff.hunk)
        )

    def draw(self) -> None:
        """Bring every part up to date with the choices, the step and the terminal's size."""
        columns, rows = self.app.size
        if columns >= 100:
            columns -= 8
        outer_width = min(columns, 220 if self.choices.request.files else 100)
        self.styles.width = outer_width
        width = outer_width - 2
        self._draw_border(width)
        self.diff.mark_left_out(self.choices.left_out)
        self.diff.mark_left_out_hunks(self.choices.left_out_hunks)
        self.diff.show_comments(self.choices.comments)

        room = rows - 2
        bottom_margin = 0
        if rows >= 34:  # The prompt then stays in sight below the dialog.
            room -= 6
            bottom_margin = 2
        self.styles.margin = (0, 0, bottom_margin, 0)
        cramped = rows < 18
        self._divider.display = not cramped
        self._divider.update(divider(width, theme_of(self.app)))
        if not cramped:
            room -= 1
        for _ in range(2):  # Which keys there are depends on what overflows, which depends on their rows.
            keys = self._key_bar(width - 2, cramped)
            self._share_rows(room - len(keys), width, cramped)
        self._key_rows = keys
        self._keys.update(Text("\n").join(keys))
        self._drawn_for = self.diff.virtual_size.height, self._other_keys()
        self._draw_heading()

    def _draw_border(self, width: int) -> None:
        request = self.choices.request
        self.border_title = Content(wording.title(request, short=width < 50))
        if request.files:
            added = sum(file.added for file in request.files)
            removed = sum(file.removed for file in request.files)
            self.border_subtitle = Content.from_rich_text(line_counts(added, removed, theme_of(self.app)))

    def _key_bar(self, width: int, cramped: bool) -> list[Text]:
        """Where the keys would take too many rows, only approve, deny and "More" are shown."""
        keys = deciding_keys(self.choices, self.step)
        other_rows = []
        if self.step == "keys":
            keys = [*keys[:2], MORE._replace(label="Back")]
        elif self.step == "review":
            other_rows = key_rows(self._other_keys(), width, self.app)
            if cramped or len(other_rows) > 3:
                keys = [*keys[:2], MORE]
                other_rows = []
        for index, key in enumerate(keys):
            if self._pressed_action and key.action == self._pressed_action:
                keys[index] = key._replace(color="accent")
        rows = key_rows(keys, width, self.app, strong=True)
        if self.message is not None:
            rows = [self.message, *(Text() for _ in rows[1:])]
        return rows + other_rows

    def _share_rows(self, room: int, width: int, cramped: bool) -> None:
        """Divide `room` rows among the parts. Each gets what it needs, and the diff gives way first."""
        lines, details = self._lines()
        room -= self._place_heading(room, has_lines=bool(lines))

        detail_rows = self._details.show(details, width)
        if cramped or detail_rows > 5:
            # The details then scroll with the call, except that a long command keeps a small screen to itself.
            # The list of keys has the details too.
            if not cramped or len(lines) <= 2:
                lines = lines + details
            detail_rows = 0
        _set_height(self._details, detail_rows)
        room -= detail_rows

        room -= self._place_file_list(room, cramped)
        self._place_call_and_diff(room, self._call.show(lines, width), cramped)

    def _place_heading(self, room: int, *, has_lines: bool) -> int:
        """Returns the rows that it takes."""
        has_files = bool(self.choices.request.files)
        self._heading.display = self.step != "review" or (has_files and has_lines) or bool(self.choices.reach)
        if not self._heading.display:
            return 0
        gap = 1 if has_files and room > 22 else 0
        self._heading.styles.margin = (gap, 0, 0, 0)
        return 1 + gap

    def _place_file_list(self, room: int, cramped: bool) -> int:
        """Returns the rows that it takes, with the blank one below it."""
        count = len(self.choices.request.files)
        rows = 0
        if count > 1 and not cramped:
            rows = min(count, max(4, room // 4))
        _set_height(self._list, rows)
        self._list.styles.margin = (0, 0, 1, 0)
        self._list.show(self.choices, rows)
        if rows == 0:
            return 0
        return rows + 1

    def _place_call_and_diff(self, room: int, call_needs: int, cramped: bool) -> None:
        """While the user types, the field takes the call's place."""
        reviewing = self.step == "review"
        editing = self.step in ("reason", "command", "comment")
        if editing:
            call_needs = max(2, min(self.field.wrapped_document.height, 12))
        diff_needs = self.diff.virtual_size.height
        if cramped and self.step not in ("review", "comment"):
            diff_needs = 0
        elif diff_needs == 0:  # It is not laid out yet.
            diff_needs = sum(file.diff.count("\n") + 1 for file in self.choices.request.files)

        call_share = room // 2
        if room > 9 and reviewing and not self._prefers_call:
            call_share = room // 3
        call_rows = min(call_needs, max(1, call_share, room - diff_needs))
        diff_rows = max(0, min(diff_needs, room - call_rows))
        _set_height(self.diff, diff_rows)
        _set_height(self._call, 0 if editing else call_rows)
        self.field.display = editing
        self.field.styles.height = call_rows

        self._overflowing = []
        if diff_needs > diff_rows:
            self._overflowing.append(self.diff)
        if call_needs > call_rows:
            self._overflowing.append(self._call)

    def _lines(self) -> tuple[list[wording.Labelled], list[wording.Labelled]]:
        """The lines under the heading, and the details below those."""
        theme = theme_of(self.app)
        choices = self.choices
        if self.step == "always":
            return wording.rule_lines(choices, theme), []
        if self.step == "keys":
            keys = [
                *deciding_keys(choices, "review")[2:],
                *self._other_keys(),
                ApprovalKey("↑/↓", "Scroll", "scroll_on"),
            ]
            rows = [(Text(), row) for row in key_rows(keys, self.size.width - 2, self.app)]
            return rows + wording.detail_lines(choices.request, theme), []
        if self.step != "review":
            return [], []
        if self._call_lines_command != choices.command:
            self._call_lines_command = choices.command
            self._call_lines = wording.call_lines(choices, theme, colored=False)
            self.run_worker(self._highlight_call(choices))
        lines = self._call_lines
        if not choices.runs_call:
            lines = [(label, Text(text.plain, theme.style("muted", strike=True))) for label, text in lines]
        return lines, wording.detail_lines(choices.request, theme)

    async def _highlight_call(self, choices: Choices) -> None:
        lines = await asyncio.to_thread(wording.call_lines, choices, theme_of(self.app), colored=True)
        if choices.command == self.choices.command and self.is_attached:
            self._call_lines_command = choices.command
            self._call_lines = lines
            self.draw()

    def _draw_heading(self) -> None:
        theme = theme_of(self.app)
        heading, reach = wording.call_heading(self.choices, theme)
        if self.step != "review":
            heading = Text(_STEP_TITLES[self.step], theme.style("accent", bold=True))
            reach = Text()
        if self.step == "comment" and (place := self.diff.place):
            heading.append(f" on {'removed ' if place.removed else ''}line {place.line}")
        position = Text()
        if self._call in self._overflowing and self._call.display:
            below = (
                self._call.virtual_size.height - self._call.scroll_offset.y - _cells(self._call.styles.height)
            )
            words = f"↓ {below:,} more" if below > 0 else "↑ end"
            position = Text(
                words, theme.style("warning", bold=True, reverse=self.scroll_target is self._call)
            )
        self._heading.update(divider(_cells(self.styles.width) - 2, theme, heading, position, reach))


def _set_height(widget: Widget, rows: int) -> None:
    widget.display = rows > 0
    widget.styles.height = rows


def _cells(length: Scalar | None) -> int:
    """A width or a height as it was last set. A widget's `size` follows only at the next layout."""
    if length is None:
        return 0
    return int(length.value)
