"""The conversation pane: messages, replies, and a line for each thing that a script did."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from msgspec.structs import replace

from greenroom.core import events as e
from greenroom.core.question import Question, answer_in
from greenroom.core.text.strings import counted
from greenroom.tui.keys import keymap_of
from greenroom.tui.messages import ChangesRequested, ShellCommandSelected, TurnSelected
from greenroom.tui.panes import blocks as b
from greenroom.tui.panes.outcomes import LIVE, command_outcome, script_state
from greenroom.tui.panes.talk import QuestionBlock
from greenroom.tui.text.decisions import decision_note
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import Memo, Painter, Row, plain
from greenroom.tui.widgets.values import as_text

_ROOM_FOR_TODOS = 16
_SPACED = (b.MessageBlock, b.Prose, b.Answer, b.Reasoning, b.Todos)


class ConversationPane(Pane):
    """Turns events into blocks, and shows those in order.

    A block is keyed by its entry's seq, by its call's id, or by its turn and part, so that later events can update it.
    """

    TITLE = "Conversation"
    FOLLOWS = True
    HINTS = (("open", "open"), ("search", "search"), ("copy", "copy"), ("zoom", "zoom"), ("leave", "prompt"))

    def __init__(self, folder: str, output_of: Callable[[str], str]) -> None:
        super().__init__()
        self._output_of = output_of
        self._folder = folder
        self.session_name = ""
        self.welcoming = False
        self.toggled: set[int] = set()
        self._memo: Memo[b.Block] = Memo(lambda block, width, theme: block.rows(width, theme))

    def clear(self) -> None:
        self.has_earlier = False
        self.answer: Any = ""
        """The latest answer: its text as it was written, or its value."""
        self._blocks: dict[Hashable, b.Block] = {}
        self._turn_seq = 0
        self._turn_number = 0
        self._first_turn = 0
        self._tools: Counter[str] = Counter()
        self._streaming = False
        self._todos: b.Todos | None = None

    def detail(self) -> str:
        return self.session_name

    def note(self, text: str, level: str) -> None:
        """Add words of the workbench's own, which are not in the log."""
        if (note := b.Note(text, level)) != next(reversed(self._blocks.values()), None):
            self._blocks[object()] = note
            self.changed()

    def take(self, entry: e.Entry) -> None:
        seq = entry.seq
        blocks = self._blocks
        turn = self._turn_seq
        match entry.event:
            case e.UserMessage(text, all_pictures=pictures):
                blocks[seq] = b.MessageBlock(text, pictures, seq=seq)
            case e.TurnStarted(number):
                self._first_turn = self._first_turn or number
                self._turn_seq = seq
                self._turn_number = number
                self._tools = Counter()
                self._streaming = True
            case e.ReplyChunk("script"):
                self._mark()
            case e.ReplyChunk(kind, text):
                blank = b.Prose("") if kind == "prose" else b.Reasoning("", seq=turn)
                so_far: Any = blocks.get((turn, kind), blank)
                blocks[turn, kind] = replace(so_far, text=so_far.text + text)
            case e.ModelRetry(reason, _, wait):
                for part in ("prose", "reasoning", "script", "retry"):
                    blocks.pop((turn, part), None)
                blocks[turn, "retry"] = b.Note(
                    f"{reason.rstrip('.')}. Trying again in {wait:.0f} s.", "warning"
                )
            case e.ReplyFinished(prose=prose):
                self._streaming = False
                blocks.pop((turn, "script"), None)
                blocks[turn, "prose"] = b.Prose(prose)
            case e.ScriptStarted():
                self._mark(state="running")
            case e.CallStarted(tool=tool, line=int()) if self._script_is_live():
                self._tools[tool] += 1
                self._mark(state="running", tools=tuple(self._tools.items()))
            case e.CallWaiting(pending) if question := Question.of(pending):
                self._mark(state="waiting")
                blocks[question.call_id] = QuestionBlock(question.text, question.options)
            case e.CallFinished(call_id) as call if isinstance(asked := blocks.get(call_id), QuestionBlock):
                self._mark(state="running")
                blocks[call_id] = replace(asked, answer=answer_in(call))
            case e.ApprovalRequested() | e.CallWaiting() if self._script_is_live():
                self._mark(state="waiting")
            case e.ApprovalDecided(decision):
                if self._script_is_live():
                    self._mark(state="running")
                if text := decision_note(decision):
                    blocks[seq] = b.Note(text, "decision")
            case e.CallRunning(call_id, "bash", arguments):
                blocks[call_id] = b.CommandBlock(call_id, str(arguments.get("command", "")))
            case e.CallFinished(call_id) as call if isinstance(
                command := blocks.get(call_id), b.CommandBlock
            ):
                outcome, color = command_outcome(call)
                blocks[call_id] = replace(command, outcome=outcome, color=color)
            case e.ScriptFinished(error=error, duration=duration) as end:
                state = script_state(end)
                self._mark(state=state, duration=duration, error=error if state == "failed" else "")
                for picture in end.pictures:
                    blocks[seq, picture] = b.Note(f"For the model to see: {picture.label}")
            case e.ChangesApplied(error=error) if error:
                blocks[seq] = b.Note(error, "error")
            case e.ChangesApplied(_, conflicts) if conflicts:
                blocks[seq] = b.Note(f"Changed on disk, so not written: {', '.join(conflicts)}", "warning")
                if entry.event.files:
                    blocks[seq, "files"] = b.Changes(entry.event.files)
            case e.ChangesApplied(files) | e.FilesChanged(files=files) if files:
                blocks[seq] = b.Changes(files)
            case e.TodosWritten(todos):
                self._take_todos(seq, todos)
            case e.FinalResult(value):
                self._take_answer(seq, value)
            case e.RunStopped("cancelled" | "failed" as status, message):
                if self._script_is_live():
                    self._mark(state="stopped")
                blocks[seq] = b.Note(message or "Stopped.", "error" if status == "failed" else "info")
            case e.Notice(text, level, e.JobPorts(call_id)):
                blocks[call_id, "ports"] = b.Note(text, level)
            case event if note := _note(event):
                blocks[seq] = note
            case _:
                return
        self.changed()

    def _take_todos(self, seq: int, todos: tuple[e.Todo, ...]) -> None:
        """Keep an unfinished list at the bottom. A finished one stays where it was finished."""
        self._todos = None
        if any(todo.status != "completed" for todo in todos):
            self._todos = b.Todos(todos, seq=0)
        elif todos:
            self._blocks[seq] = b.Todos(todos, seq=seq)

    def _take_answer(self, seq: int, value: Any) -> None:
        """Add the answer, in place of the turn's prose if that says the same."""
        self.answer = "Done." if value is None else value
        if isinstance(self.answer, str):
            prose = self._blocks.get((self._turn_seq, "prose"))
            if isinstance(prose, b.Prose) and prose.text.strip() == self.answer.strip():
                del self._blocks[self._turn_seq, "prose"]
            if not self.answer.strip():
                return
        self._blocks[seq] = b.Answer(self.answer)

    def _script_is_live(self) -> bool:
        turn = self._blocks.get((self._turn_seq, "script"))
        return isinstance(turn, b.Turn) and turn.state in LIVE

    def _mark(self, **fields: Any) -> None:
        """Update the line that stands for the turn's script, or add it."""
        key = self._turn_seq, "script"
        block = self._blocks.get(key) or b.Turn(self._turn_seq, self._turn_number)
        self._blocks[key] = replace(block, **fields)

    def _welcome(self) -> b.Welcome:
        keys = keymap_of(self.app)
        tips = (
            ("@", "name a file"),
            ("/", "commands"),
            ("!", "run a shell command"),
            (keys.label("next_pane"), "move between panes"),
            (keys.label("keys"), "all keys"),
        )
        return b.Welcome(self._folder, tips)

    def painter(self) -> Painter:
        # The painter runs in a thread, so it gets copies.
        blocks = list(self._blocks.values())
        toggled = set(self.toggled)
        memo = self._memo
        streaming = self._blocks.get((self._turn_seq, "prose")) if self._streaming else None
        if self.has_earlier:
            blocks.insert(0, b.Note(f"Scroll up for what came before turn {self._first_turn}."))
        elif self.welcoming and all(isinstance(block, b.Note) for block in blocks):
            if blocks:
                blocks.insert(0, b.Gap())
            blocks.insert(0, self._welcome())
        if self._todos:
            blocks.append(replace(self._todos, open=self.size.height >= _ROOM_FOR_TODOS))

        def parts() -> Iterator[b.Block]:
            previous = None
            for block in blocks:
                if isinstance(block, b.Prose | b.Reasoning) and not block.text.strip():
                    continue
                if previous and _wants_gap(previous, block):
                    yield b.Gap()
                previous = block
                if isinstance(block, b.Foldable) and block.seq in toggled:
                    yield replace(block, open=not block.open)
                elif block is streaming and isinstance(block, b.Prose):
                    yield from _settled_parts(block.text)
                else:
                    yield block

        def paint(width: int, theme: Theme) -> list[Row]:
            return memo.rows(parts(), width, theme)

        return paint

    def copied_part(self) -> str:
        match self.row_at_cursor:
            case Row(target=("command", str(call_id))):
                return self._output_of(call_id)
            case Row(source=None) as row:
                return plain(row).strip()
            case row:
                return as_text(row.source)

    def open(self, target: Hashable) -> None:
        match target:
            case ("fold", int(seq)):
                self.toggled ^= {seq}
                self.following = False
                self.changed()
            case ("turn", int(seq)):
                self.post_message(TurnSelected(seq))
            case ("command", str(call_id)):
                self.post_message(ShellCommandSelected(call_id))
            case ("changes", tuple(files)):
                self.post_message(ChangesRequested(files))


def _wants_gap(previous: b.Block, block: b.Block) -> bool:
    if isinstance(previous, b.Reasoning):
        return isinstance(block, b.MessageBlock)
    return isinstance(block, _SPACED) or isinstance(previous, b.MessageBlock | b.Todos | b.Answer)


def _settled_parts(text: str) -> Iterator[b.Block]:
    """The blocks of a reply that is still growing.

    It is cut where later text cannot change it, so that only its end is parsed again.
    """
    start = 0
    fenced = False
    for found in re.finditer(r"^ *(```|~~~)|\n\n(?=[^\s\d*+-])", text, re.MULTILINE):
        if found[1]:
            fenced = not fenced
        elif not fenced and text[start : found.start()].strip():
            yield from (b.Prose(text[start : found.start()]), b.Gap())
            start = found.end()
    yield b.Prose(text[start:])


def _note(event: e.Event) -> b.Note | None:
    """The note for an event that needs no more than a sentence."""
    match event:
        case e.Notice(text, level):
            return b.Note(text, level)
        case e.Transferred(agent):
            return b.Note(f"Handed over to {agent}.")
        case e.ChangesDiscarded(paths) if paths:
            return b.Note(f"Discarded the staged edits to {counted(len(paths), 'file')}.")
        case e.Compacted(summary=summary):
            done = "Summarised the earlier turns" if summary else "Dropped old observations"
            return b.Note(f"{done} to make room in the model's context.")
        case e.ModelTold(text, "reply" | "output" | "check"):
            first_line = text.strip().partition("\n")[0]
            return b.Note(f"Told the model: {first_line}")
    return None
