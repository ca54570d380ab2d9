"""The Observation pane: what a script printed and returned."""

from collections.abc import Hashable
from typing import NamedTuple

from greenroom.core import events as e
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import BLANK, Painter, Row, paragraph
from greenroom.tui.widgets.values import as_text, value_rows

_MAX_PRINTED = 20_000


class _Observation(NamedTuple):
    turn: int
    printed: str = ""
    end: e.ScriptFinished | None = None


class ObservationPane(Pane):
    """The pane that shows one turn's output and result, or the text that the model was given for them."""

    TITLE = "Observation"
    EMPTY = "Each script's result appears here."
    GROUP = "Script and observation"
    HINTS = (("earlier_turn", "earlier"), ("open", "fold"), ("as_told", "as told"), ("zoom", "zoom"))

    def __init__(self) -> None:
        super().__init__()
        self._chosen_seq: int | None = None
        self._as_told = False
        self._toggled: set[Hashable] = set()
        self._painted_seq: int | None = None

    def clear(self) -> None:
        self._observations: dict[int, _Observation] = {}
        self._turn = (0, 0)
        """The newest turn: the `seq` of its first entry, and its number."""

    @property
    def _shown_seq(self) -> int | None:
        return self._chosen_seq or next(reversed(self._observations), None)

    @property
    def _shown(self) -> _Observation | None:
        return self._observations.get(self._shown_seq or 0)

    def detail(self) -> str:
        if self._shown is None:
            return ""
        if self._as_told:
            return f"turn {self._shown.turn} · as the model was told"
        return f"turn {self._shown.turn}"

    def take(self, entry: e.Entry) -> None:
        seq, turn = self._turn
        match entry.event:
            case e.TurnStarted(number):
                self._turn = entry.seq, number
                return
            case e.ScriptOutput(text):
                so_far = self._observations.get(seq, _Observation(turn))
                printed = so_far.printed + text
                if len(printed) > _MAX_PRINTED:
                    printed = f"…{printed[-_MAX_PRINTED:]}"
                self._observations[seq] = so_far._replace(printed=printed)
            case e.ScriptFinished() as end:
                self._observations[seq] = self._observations.get(seq, _Observation(turn))._replace(end=end)
            case _:
                return
        self.changed()

    def choose(self, seq: int | None) -> None:
        """Show the turn that starts at this entry, or with None always the newest."""
        self._chosen_seq = seq
        self.changed()

    def painter(self) -> Painter:
        shown = self._shown
        seq = self._shown_seq
        as_told = self._as_told
        toggled = frozenset(self._toggled)

        def paint(width: int, theme: Theme) -> list[Row]:
            if shown is None:
                return []
            end = shown.end
            if end and as_told:
                return paragraph(end.observation or "Nothing: this script ended the run.", width)
            printed = []
            if shown.printed:
                printed = paragraph(shown.printed.rstrip("\n"), width)
            if end is None:
                return printed
            if end.declined:
                result = paragraph(end.declined, width, mark="◇ ")
            elif end.error:
                result = paragraph(end.error.rstrip("\n"), width, theme.style("error"))
            elif end.status == "final_result":
                result = paragraph("The answer is in the conversation.", width, theme.style("muted"))
            elif end.value is not None:
                result = value_rows(end.value, width, theme, toggled, (seq,))
            elif printed:
                return printed
            else:
                result = paragraph(end.observation or "Nothing.", width, theme.style("muted"))
            if printed:
                return [*printed, BLANK, *result]
            return result

        return paint

    def painted(self) -> None:
        if not self.has_focus and self._shown and not self._shown.end:
            self.go_to(len(self.rows))
        elif self._painted_seq != self._shown_seq:
            self.go_to(0)
        self._painted_seq = self._shown_seq

    def open(self, target: Hashable) -> None:
        self._toggled ^= {target}
        self.refold(target)

    def toggle_as_told(self) -> None:
        self._as_told = not self._as_told
        self.changed()

    def copied(self) -> str:
        shown = self._shown
        if shown and shown.end and shown.end.value is not None and not self._as_told:
            return as_text(shown.end.value)
        return super().copied()
