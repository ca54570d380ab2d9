"""The engine's own account of what a script did, which ends every observation."""

from collections import Counter
from collections.abc import Callable, Collection

from greenroom.core import events
from greenroom.core.approval import ApprovalRequest, Decision
from greenroom.core.text.strings import counted, first_few, shortened

_MOST_NAMED = 12
_COMMAND_LENGTH = 100


class EffectsSummary:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.refusal = ""
        """Why the script may have no more effects: a denial, a partial approval or a conflict."""
        self._applied: dict[str, None] = {}
        self._discarded: dict[str, None] = {}
        self._changed: dict[str, None] = {}
        self._commands: list[str] = []
        self._cut_off: list[str] = []
        self._calls: Counter[str] = Counter()
        self._notes: list[str] = []
        self._request: ApprovalRequest | None = None
        self._running: events.CallRunning | None = None

    def follow(self, event: events.Event) -> None:
        match event:
            case events.CallRunning():
                self._running = event
            case events.CallFinished() if self._running:
                self._ran(self._running, event)
                self._running = None
            case events.ApprovalRequested(request):
                self._request = request
            case events.ApprovalDecided(decision) if self._request:
                self._decided(self._request, decision)
            case events.ChangesApplied():
                self._wrote(event)
            case events.ChangesDiscarded(paths):
                self._discarded.update(dict.fromkeys(paths))
            case events.FilesChanged(files=files):
                self._changed.update(dict.fromkeys(file.path for file in files))

    def __str__(self) -> str:
        calls = [name if count == 1 else f"{name} ×{count}" for name, count in self._calls.items()]
        parts = [
            f"Applied {_files(self._applied)}." if self._applied else "No files applied.",
            f"Discarded the edits to {_files(self._discarded)}." if self._discarded else "",
            f"Ran {_some(self._commands)}."
            if self._commands
            else ""
            if self._cut_off
            else "No commands run.",
            f"Called {_some(calls)}." if calls else "",
            f"Cut off, perhaps after taking effect: {_some(self._cut_off)}." if self._cut_off else "",
            f"That changed {_files(self._changed)}." if self._changed else "",
            *self._notes[:_MOST_NAMED],
        ]
        return f"[{' '.join(filter(None, parts))}]"

    def _ran(self, call: events.CallRunning, end: events.CallFinished) -> None:
        command = call.arguments.get("command")
        # The user or a hook may have put a secret into it.
        shown = f"`{_short(self._mask(command))}`" if isinstance(command, str) else ""
        if end.cut_off:
            self._cut_off.append(shown or call.tool)
        elif end.error or not shown:
            self._calls[f"{call.tool} ({end.error.kind})" if end.error else call.tool] += 1
        else:
            self._commands.append(f"{shown} ({_outcome(end.result if isinstance(end.result, dict) else {})})")

    def _decided(self, request: ApprovalRequest, decision: Decision) -> None:
        call = (
            f"`{_short(self._mask(request.ask.command))}`"
            if request.ask.command
            else f"the call to {request.tool}"
        )
        if not decision.approved:
            what = ["the edits"] * bool(request.files) + [call] * bool(request.tool)
            reason = f" Their reason: {decision.reason}" if decision.reason else ""
            self.refusal = f"The user denied {' and '.join(what)}.{reason}"
        elif decision.skip_files:
            skipped = f", so {call} did not run" if request.tool else ""
            self.refusal = f"The user left out {_files(decision.skip_files)}, and approved the rest{skipped}."
        elif decision.skip_call and request.tool:
            self.refusal = f"The user approved the edits, but skipped {call}."
        if decision.edits:
            self._notes.append(
                f"The user changed {_files(decision.edits)} before approving; read that again."
            )
        if decision.arguments is not None and decision.arguments != request.arguments:
            self._notes.append(f"The user changed {call} before it ran.")

    def _wrote(self, event: events.ChangesApplied) -> None:
        self._applied.update(dict.fromkeys(file.path for file in event.files))
        self._notes += [f"{file.path}: {file.warning}" for file in event.files if file.warning]
        written = "The other edits were written" if event.files else "Nothing was written"
        if event.conflicts:
            self.refusal = (
                f"Since you read it, someone else changed {_files(event.conflicts)}. {written}. "
                "Read again, and redo your edits."
            )
        elif event.error:
            self.refusal = f"The edits could not be written: {event.error}. {written}."


def _outcome(result: dict[str, object]) -> str:
    if result.get("timed_out"):
        return "timed out"
    if result.get("exit_code") is not None:
        return f"exit {result['exit_code']}"
    return f"goes on as job {result['job_id']}" if "job_id" in result else "no exit code"


def _files(paths: Collection[str]) -> str:
    return _some(paths) if len(paths) == 1 else f"{counted(len(paths), 'file')}: {_some(paths)}"


def _some(items: Collection[str]) -> str:
    return first_few(items, _MOST_NAMED)


def _short(command: str) -> str:
    return shortened(" ".join(command.split()), _COMMAND_LENGTH)
