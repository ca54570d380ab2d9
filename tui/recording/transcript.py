"""A session as Markdown, to read or to attach to a pull request."""

import re
from collections.abc import Iterator, Sequence

from greenroom.core import events
from greenroom.core.approval import Decision
from greenroom.core.text.strings import both_ends, counted
from greenroom.tui.panes.outcomes import command_outcome
from greenroom.tui.text.git_patch import patch
from greenroom.tui.text.visible import visible
from greenroom.tui.widgets.values import as_text

_LONGEST_OUTPUT = 8_000


def transcript(title: str, entries: Sequence[events.Entry]) -> str:
    return visible("\n\n".join([f"# {_words(title)}", *filter(None, _Writer().blocks(entries))])) + "\n"


class _Writer:
    def __init__(self) -> None:
        self._model = self._prose = ""
        self._commands: dict[str, str] = {}

    def blocks(self, entries: Sequence[events.Entry]) -> Iterator[str]:
        for _, _, event in entries:
            yield from self._conversation(event)
            yield from self._effects(event)

    def _conversation(self, event: events.Event) -> Iterator[str]:
        match event:
            case events.RunStarted(model=model) if model != self._model:
                self._model = model
                yield f"Model: {_words(model)}"
            case events.UserMessage(text=text):
                yield from ("## You", "  \n".join(f"> {_words(line)}" for line in text.splitlines()))
            case events.ReplyFinished(turn=turn, prose=prose):
                self._prose = prose.strip()
                yield from (f"### Turn {turn}", _markdown(prose))
            case events.ScriptStarted(code=code):
                yield _fenced(code, "python")
            case events.ScriptFinished(status="cancelled"):
                yield "The script was stopped."
            case events.ScriptFinished(status=status, observation=told) if status != "final_result" and told:
                yield from ("The model was told:", _output(told))
            case events.FinalResult(value=str(text)):
                yield from ("### Answer", _markdown(text)) if text.strip() != self._prose else ()
            case events.FinalResult(value=value):
                yield from ("### Answer", _fenced(as_text(value), "json"))
            case events.RunStopped(status=status, message=message) if status != "waiting":
                yield f"**{status.capitalize()}.** {_words(message)}".strip()
            case events.Notice(text=text):
                yield f"Note: {_words(text)}"
            case events.Transferred(agent=agent):
                yield f"Handed to {_words(agent)}."

    def _effects(self, event: events.Event) -> Iterator[str]:
        match event:
            case events.ApprovalRequested(request=request):
                parts = [counted(len(request.files), "file")] if request.files else []
                parts += [_words(request.ask.command or request.tool)] if request.tool else []
                yield f"Asked for approval: {', then '.join(parts)}"
            case events.ApprovalDecided(decision=decision):
                yield _decision(decision)
            case events.ChangesApplied(files=files, conflicts=conflicts):
                if files:
                    yield from (f"Applied to {counted(len(files), 'file')}:", _fenced(patch(files), "diff"))
                if conflicts:
                    yield f"Not written, as they had changed on disk: {_words(', '.join(conflicts))}"
            case events.ChangesDiscarded(paths=paths) if paths:
                yield f"Discarded: {_words(', '.join(paths))}"
            case events.FilesChanged(files=files) if files:
                yield f"The command changed: {_words(', '.join(file.path for file in files))}"
            case events.CallRunning(tool="bash", call_id=call_id, arguments=arguments):
                self._commands[call_id] = str(arguments.get("command", ""))
            case events.CallFinished(call_id=call_id, result=result) if call_id in self._commands:
                streams = (
                    [result.get(name) or "" for name in ("stdout", "stderr")]
                    if isinstance(result, dict)
                    else []
                )
                output = both_ends("".join(streams), _LONGEST_OUTPUT)
                yield f"Ran a command ({command_outcome(event)[0]}):"
                yield _fenced(f"$ {self._commands.pop(call_id)}\n{output}", "console")


def _decision(decision: Decision) -> str:
    if not decision.approved:
        return f"**Denied.** {_words(decision.reason)}".strip()
    details = {
        f"leaving out {', '.join(decision.skip_files)}": decision.skip_files,
        "edits only": decision.skip_call,
        f"always for this {decision.always}": decision.always,
        "with network" if decision.reach == "network" else str(decision.reach): decision.reach,
        "after editing the command": decision.arguments,
        f"after editing {', '.join(decision.edits)}": decision.edits,
    }
    return "**Approved**" + "".join(f", {_words(words)}" for words, given in details.items() if given) + "."


def _output(text: str) -> str:
    return _fenced(both_ends(text, _LONGEST_OUTPUT), "text")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _words(text: str) -> str:
    """One line that Markdown shows as it was typed."""
    line = visible(text, one_line=True)
    return re.sub(r"[\\`*\[\]<>&~|#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]", r"\\\g<0>", line)


def _markdown(prose: str) -> str:
    """A model's prose is Markdown, but it may not hold HTML, fetch an image or leave a fence open."""
    lines, fence = [], ""
    for line in prose.strip().split("\n"):
        mark = re.match(r" {0,3}(`{3,}(?!.*`)|~{3,})", line)
        if fence:
            fence = "" if mark and mark[1].startswith(fence) and line.strip() == mark[1] else fence
        elif mark:
            fence = mark[1]
        else:
            line = re.sub(r"\\.|(`+).+?\1|(<|!(?=\[))", lambda found: "\\" * bool(found[2]) + found[0], line)
        lines.append(line)
    return "\n".join([*lines, fence]).rstrip()
