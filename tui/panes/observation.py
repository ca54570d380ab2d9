"""What a script printed and gave back."""

from collections.abc import Hashable
from typing import NamedTuple

from greenroom.core import events as e
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import BLANK, Painter, Row, paragraph
from greenroom.tui.widgets.values import as_text, value_rows

_MOST_PRINTED = 20_000


class _Observation(NamedTuple):
    turn: int
    printed: str = ""
    end: e.ScriptFinished | None = None


class ObservationPane(Pane):
    TITLE = "Observation"
    EMPTY = "What a script prints and returns appears here."
    GROUP = "Script and observation"
    HINTS = (("earlier_turn", "earlier"), ("open", "fold"), ("as_told", "as told"), ("zoom", "zoom"))

    def __init__(self) -> None:
        super().__init__()
        self._chosen: int | None = None
        self._as_told = False
        self._toggled: set[Hashable] = set()
        self._painted: int | None = None

    def clear(self) -> None:
        self._observations: dict[int, _Observation] = {}
        self._turn = (0, 0)

    @property
    def _seq(self) -> int | None:
        return self._chosen or next(reversed(self._observations), None)

    @property
    def _shown(self) -> _Observation | None:
        return self._observations.get(self._seq or 0)

    def detail(self) -> str:
        told = " · as the model was told" if self._as_told else ""
        return f"turn {self._shown.turn}{told}" if self._shown else ""

    def take(self, entry: e.Entry) -> None:
        seq, turn = self._turn
        match entry.event:
            case e.TurnStarted(number):
                self._turn = entry.seq, number
                return
            case e.ScriptOutput(text):
                so_far = self._observations.get(seq, _Observation(turn))
                printed = so_far.printed + text
                printed = printed if len(printed) <= _MOST_PRINTED else f"…{printed[-_MOST_PRINTED:]}"
                self._observations[seq] = so_far._replace(printed=printed)
            case e.ScriptFinished() as end:
                self._observations[seq] = self._observations.get(seq, _Observation(turn))._replace(end=end)
            case _:
                return
        self.changed()

    def choose(self, seq: int | None) -> None:
        self._chosen = seq
        self.changed()

    def painter(self) -> Painter:
        shown, seq, as_told, toggled = self._shown, self._seq, self._as_told, frozenset(self._toggled)

        def paint(width: int, theme: Theme) -> list[Row]:
            if shown is None:
                return []
            end, muted = shown.end, theme.style("muted")
            if end and as_told:
                return paragraph(end.observation or "Nothing: this script ended the run.", width)
            printed = paragraph(shown.printed.rstrip("\n"), width) if shown.printed else []
            if end is None:
                return printed
            if end.error:
                result = paragraph(end.error.rstrip("\n"), width, theme.style("error"))
            elif end.value is not None:
                result = value_rows(end.value, width, theme, toggled, (seq,))
            elif printed:
                return printed
            else:
                result = paragraph(end.observation or "Nothing.", width, muted)
            return [*printed, BLANK, *result] if printed else result

        return paint

    def painted(self) -> None:
        if not self.has_focus and self._shown and not self._shown.end:
            self.go_to(len(self.rows))
        elif self._painted != self._seq:
            self.go_to(0)
        self._painted = self._seq

    def open(self, target: Hashable) -> None:
        self._toggled ^= {target}
        self.refold(target)

    def toggle_as_told(self) -> None:
        self._as_told = not self._as_told
        self.changed()

    def copied(self) -> str:
        end = self._shown.end if self._shown else None
        return as_text(end.value) if end and end.value is not None and not self._as_told else super().copied()
