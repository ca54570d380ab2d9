"""The summary of what a script really did, such as the files it wrote and the commands it ran.

It ends the observation, so that the model need not rely on what its own script claims.
"""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from greenroom.core import events
from greenroom.core.agent.script.decision_wording import MOST_NAMED, details, left_out, named_files, refusal
from greenroom.core.approval import ApprovalRequest, Decision
from greenroom.core.question import Question, answer_in
from greenroom.core.text.strings import first_few, shortened

_COMMAND_LENGTH = 100
_ANSWER_LENGTH = 1_000

Mask = Callable[[str], str]
_OrderedSet = dict[str, None]


class EffectsSummary(Struct):
    """One script's effects so far. It is stored with the script's position, and ends its observation."""

    refusal: str = ""
    """Why the script may have no more effects: a denial, a partial approval or a conflict."""
    applied: _OrderedSet = {}
    discarded: _OrderedSet = {}
    changed_by_calls: _OrderedSet = {}
    commands: list[str] = []
    cut_off: list[str] = []
    call_counts: dict[str, int] = {}
    notes: list[str] = []
    declined: bool = False
    """Whether the refusal is the user's."""
    left_out: list[str] = []
    """For each decision that left something out, what that was."""
    review: list[str] = []
    """The user's comments, and the text of the hunks that they left out."""

    def add_call(self, call: events.CallRunning, end: events.CallFinished, mask: Mask) -> None:
        command = call.arguments.get("command")
        quoted = ""
        if isinstance(command, str):
            quoted = _quoted(mask(command))
        if end.cut_off:
            self.cut_off.append(quoted or call.tool)
        elif end.error:
            self._count_call(f"{call.tool} ({end.error.kind})")
        elif quoted:
            self.commands.append(f"{quoted} ({_command_outcome(end.result)})")
        else:
            self._count_call(call.tool)

    def add_answer(self, question: Question, end: events.CallFinished) -> None:
        """The model learns the answer even if its script drops it or fails, and so need not ask again."""
        asked = _quoted(question.text)
        answer = answer_in(end)
        if answer is None:
            self._add_note(f"The user did not answer {asked}.")
        else:
            self._add_note(f"The user answered {asked} with `{shortened(answer, _ANSWER_LENGTH)}`.")

    def add_decision(self, request: ApprovalRequest, decision: Decision, mask: Mask) -> None:
        call = f"the call to {request.tool}"
        if request.ask.command:
            call = _quoted(mask(request.ask.command))
        if refused := refusal(request, decision, call):
            self.refusal = refused
            self.declined = True
        if parts := left_out(request, decision):
            self.left_out.append(parts)
        self.review += details(request, decision)
        if decision.edits:
            when = "approving" if decision.approved else "answering"
            self._add_note(f"The user changed {named_files(decision.edits)} before {when}; read that again.")
        if decision.arguments is not None and decision.arguments != request.arguments:
            self._add_note(f"The user changed {call} before it ran.")

    def add_applied(self, event: events.ChangesApplied) -> None:
        for file in event.files:
            self.applied[file.path] = None
            if file.warning:
                self._add_note(f"{file.path}: {file.warning}")
        written = "Nothing was written"
        if event.files:
            written = "The other edits were written"
        if event.conflicts or event.error:
            self.declined = False
        if event.conflicts:
            self.refusal = (
                f"Since you read it, someone else changed {named_files(event.conflicts)}. {written}. "
                "Read again, and redo your edits."
            )
        elif event.error:
            self.refusal = f"The edits could not be written: {event.error}. {written}."

    def add_discarded(self, paths: Iterable[str]) -> None:
        self.discarded.update(dict.fromkeys(paths))

    def add_changed(self, paths: Iterable[str]) -> None:
        self.changed_by_calls.update(dict.fromkeys(paths))

    @property
    def made_calls(self) -> bool:
        """Whether a call with outside effects has run."""
        return bool(self.commands or self.cut_off or self.call_counts)

    def is_declined(self, error: str) -> bool:
        """Whether an error only passes on the user's refusal."""
        return self.declined and self.refusal.strip() in error

    def worded(self, held: Collection[str]) -> str:
        """The summary for the model. `held` are the files whose edits stay staged after the script."""
        sentences = []
        if self.applied:
            sentences.append(f"Applied {named_files(self.applied)}.")
        if self.discarded:
            whose = "this script's" if held else "the"
            sentences.append(f"Discarded {whose} edits to {named_files(self.discarded)}.")
        if self.commands:
            sentences.append(f"Ran {_listed(self.commands)}.")
        if self.call_counts:
            calls = [_with_count(name, count) for name, count in self.call_counts.items()]
            sentences.append(f"Called {_listed(calls)}.")
        if self.cut_off:
            sentences.append(f"Cut off, perhaps after taking effect: {_listed(self.cut_off)}.")
        if self.changed_by_calls:
            sentences.append(f"That changed {named_files(self.changed_by_calls)}.")
        sentences += [
            f"The user left out {parts}, which was not written. Do not redo it unasked."
            for parts in self.left_out
        ]
        sentences += self.notes
        if held:
            sentences.append(
                f"Your edits to {named_files(held)} are still staged, as the user sent them back. "
                "Reads see them: edit on top of them, and do not make them again."
            )
        if not sentences:
            return ""
        return f"[{' '.join(sentences)}]"

    def _count_call(self, label: str) -> None:
        self.call_counts[label] = self.call_counts.get(label, 0) + 1

    def _add_note(self, note: str) -> None:
        if len(self.notes) < MOST_NAMED:
            self.notes.append(note)


def _command_outcome(result: object) -> str:
    if isinstance(result, dict):
        if result.get("timed_out"):
            return "timed out"
        if result.get("exit_code") is not None:
            return f"exit {result['exit_code']}"
        if "job_id" in result:
            return f"goes on as job {result['job_id']}"
    return "no exit code"


def _with_count(name: str, count: int) -> str:
    if count == 1:
        return name
    return f"{name} ×{count}"


def _listed(items: Collection[str]) -> str:
    return first_few(items, MOST_NAMED)


def _quoted(command: str) -> str:
    one_line = " ".join(command.split())
    return f"`{shortened(one_line, _COMMAND_LENGTH)}`"
