"""Writes a session as Markdown, to read or to attach to a pull request."""

import re
from collections.abc import Iterator, Sequence

from greenroom.core import events
from greenroom.core.approval import Decision
from greenroom.core.question import Question
from greenroom.core.service.updates import Plan
from greenroom.core.text.strings import both_ends, counted
from greenroom.tui.panes.outcomes import command_outcome
from greenroom.tui.recording.dialogs import RecordedDialog, recorded_dialogs
from greenroom.tui.text.decisions import amendments, comment_line, verdict
from greenroom.tui.text.git_patch import patch
from greenroom.tui.text.visible import visible
from greenroom.tui.widgets.values import as_text

_LONGEST_OUTPUT = 8_000


def transcript(title: str, entries: Sequence[events.Entry]) -> str:
    blocks = [f"# {_escaped(title)}", *_Writer().blocks(entries)]
    return visible("\n\n".join(block for block in blocks if block)) + "\n"


class _Writer:
    """Turns entries into blocks of Markdown. It remembers what earlier entries have already said."""

    def __init__(self) -> None:
        self._model = ""
        self._prose = ""
        self._commands: dict[str, str] = {}

    def blocks(self, entries: Sequence[events.Entry]) -> Iterator[str]:
        dialogs = recorded_dialogs(entries)
        for seq, _, event in entries:
            yield from self._conversation(event)
            if seq in dialogs:
                yield from _talk(dialogs[seq])
            yield from self._effects(event)

    def _conversation(self, event: events.Event) -> Iterator[str]:
        match event:
            case events.RunStarted(model=model) if model != self._model:
                self._model = model
                yield f"Model: {_escaped(model)}"
            case events.UserMessage(text=text, all_pictures=pictures):
                yield from ("## You", "  \n".join(f"> {_escaped(line)}" for line in text.splitlines()))
                yield from (f"Picture: {_escaped(picture.label)}" for picture in pictures)
            case events.ReplyFinished(turn=turn, prose=prose):
                self._prose = prose.strip()
                yield from (f"### Turn {turn}", _safe_markdown(prose))
            case events.ScriptStarted(code=code):
                yield _fenced(code, "python")
            case events.ScriptFinished(status="cancelled"):
                yield "The script was stopped."
            case events.ScriptFinished(declined=declined) if declined:
                pass  # The decision stands above it.
            case events.ScriptFinished(status=status, observation=told) if status != "final_result" and told:
                yield from ("The model was told:", _output(told))
            case events.FinalResult(value=str(text)):
                if text.strip() != self._prose:
                    yield from ("### Answer", _safe_markdown(text))
            case events.FinalResult(value=value):
                yield from ("### Answer", _fenced(as_text(value), "json"))
            case events.RunStopped(status=status, message=message) if status != "waiting":
                yield f"**{status.capitalize()}.** {_escaped(message)}".strip()
            case events.Notice(text=text):
                yield f"Note: {_escaped(text)}"
            case events.Transferred(agent=agent):
                yield f"Handed to {_escaped(agent)}."

    def _effects(self, event: events.Event) -> Iterator[str]:
        match event:
            case events.ApprovalRequested(request=request):
                parts = []
                if request.files:
                    parts.append(counted(len(request.files), "file"))
                if request.tool:
                    parts.append(_escaped(request.ask.command or request.tool))
                yield f"Asked for approval: {', then '.join(parts)}"
            case events.ApprovalDecided(decision=decision):
                yield _decision(decision)
            case events.ChangesApplied(files=files, conflicts=conflicts):
                if files:
                    yield from (f"Applied to {counted(len(files), 'file')}:", _fenced(patch(files), "diff"))
                if conflicts:
                    yield f"Not written, as they had changed on disk: {_escaped(', '.join(conflicts))}"
            case events.ChangesDiscarded(paths=paths) if paths:
                yield f"Discarded: {_escaped(', '.join(paths))}"
            case events.FilesChanged(files=files) if files:
                yield f"The command changed: {_escaped(', '.join(file.path for file in files))}"
            case events.CallRunning(tool="bash", call_id=call_id, arguments=arguments):
                self._commands[call_id] = str(arguments.get("command", ""))
            case events.CallFinished(call_id=call_id, result=result) if call_id in self._commands:
                output = ""
                if isinstance(result, dict):
                    output = (result.get("stdout") or "") + (result.get("stderr") or "")
                output = both_ends(output, _LONGEST_OUTPUT)
                ran = "The user ran" if events.by_user(call_id) else "Ran"
                yield f"{ran} a command ({command_outcome(event)[0]}):"
                yield _fenced(f"$ {self._commands.pop(call_id)}\n{output}", "console")


def _talk(dialog: RecordedDialog) -> Iterator[str]:
    """A question with its answer, or what came of a plan."""
    match dialog:
        case RecordedDialog(Question(_, text, options), answer):
            yield f"**Asked:** {_escaped(text)}"
            yield "\n".join(f"{number}. {_escaped(option)}" for number, option in enumerate(options, 1))
            if isinstance(answer, str):
                yield f"**Answered:** {_escaped(answer)}"
        case RecordedDialog(Plan(), "plan"):
            yield "**Kept planning.**"
        case RecordedDialog(Plan(), str(mode)):
            yield f"**Went ahead** in {_escaped(mode)} mode."


def _decision(decision: Decision) -> str:
    details = amendments(decision)
    line = ", ".join([f"**{verdict(decision)}**", *map(_escaped, details)]) + "."
    if not decision.approved and not details:
        line = f"**{verdict(decision)}.**"
    if decision.reason:
        line += f" {_escaped(decision.reason)}"
    comments = "\n".join(f"- {_escaped(comment_line(comment))}" for comment in decision.comments)
    return f"{line}\n\n{comments}".strip()


def _output(text: str) -> str:
    return _fenced(both_ends(text, _LONGEST_OUTPUT), "text")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _escaped(text: str) -> str:
    """One line that Markdown shows as it was typed."""
    line = visible(text, one_line=True)
    return re.sub(r"[\\`*\[\]<>&~|#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]", r"\\\g<0>", line)


def _safe_markdown(prose: str) -> str:
    """A model's prose is Markdown, but it may not hold HTML, fetch an image or leave a fence open."""
    lines = []
    fence = ""
    for line in prose.strip().split("\n"):
        mark = re.match(r" {0,3}(`{3,}(?!.*`)|~{3,})", line)
        if fence:
            if mark and mark[1].startswith(fence) and line.strip() == mark[1]:
                fence = ""
        elif mark:
            fence = mark[1]
        else:
            line = re.sub(r"\\.|(`+).+?\1|(<|!(?=\[))", _escape_html_or_image, line)
        lines.append(line)
    return "\n".join([*lines, fence]).rstrip()


def _escape_html_or_image(found: re.Match[str]) -> str:
    """Escapes and code spans are matched too, but only so that they are passed over."""
    if found[2]:
        return "\\" + found[0]
    return found[0]
