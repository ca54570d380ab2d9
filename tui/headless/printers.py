"""Events as lines: JSON for programs, or progress for people."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from greenroom.core import events
from greenroom.core.approval import ApprovalRequest, FileChange
from greenroom.core.question import ASK_USER, Question, answer_in
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.results import lacks_price
from greenroom.core.text.strings import both_ends, counted
from greenroom.core.text.terminal_output import plain_text
from greenroom.core.values import json_text
from greenroom.tui.text.visible import visible

# JSON lets these stand as they are, and a terminal or a reader of lines acts on them.
_UNESCAPED_CONTROLS = re.compile(r"[\x7f-\x9f\u2028\u2029]")
_OBSERVATION = 1_200
_LONGEST_LINE = 8_000


def print_json(event: events.Event) -> None:
    line = _UNESCAPED_CONTROLS.sub(
        lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(event).decode()
    )
    sys.stdout.buffer.write(f"{line}\n".encode())
    sys.stdout.buffer.flush()


def file_lines(files: Sequence[FileChange], *, diffs: bool = False) -> str:
    lines = []
    for file in files:
        moved = f" (from {visible(file.moved_from, one_line=True)})" if file.moved_from else ""
        path = visible(file.path, one_line=True)
        lines.append(f"  {file.kind[0].upper()} {path}{moved}  +{file.added} -{file.removed}")
        if file.warning:
            lines.append(f"    warning: {file.warning}")
        if diffs and file.diff:
            lines.append(_indented(file.diff, "    "))
    return "\n".join(lines)


class ProgressPrinter:
    """Prints events for people: progress to stderr, and the answer alone to stdout."""

    def __init__(self, options: SessionOptions) -> None:
        self._carry_on = _command_to_carry_on(options)
        self._prose = ""
        self._unfinished_line = ""
        self._calls: Counter[str] = Counter()
        self._usage = events.Usage()

    def show(self, event: events.Event) -> None:
        if text := self._describe(event):
            print(visible(text), file=sys.stderr, flush=True)
        if isinstance(event, events.FinalResult):
            answer = event.value if isinstance(event.value, str) else json_text(event.value)
            print(visible(answer), flush=True)

    def _describe(self, event: events.Event) -> str:
        match event:
            case events.UserMessage(all_pictures=pictures):
                return "\n".join(f"Picture: {picture.label}" for picture in pictures)
            case events.RunStarted(model=model, labels=labels):
                return " · ".join(filter(None, [model, labels.get("mode"), labels.get("sandbox")]))
            case events.ReplyFinished(prose=prose, usage=usage):
                self._prose = prose  # Shown only if a script follows; otherwise it is the answer.
                self._usage += usage
            case events.ScriptStarted(turn, code):
                return "\n".join(filter(None, [f"\n── turn {turn}", self._prose, _indented(code, "  ")]))
            case events.CallStarted(tool=tool):
                self._calls[tool] += 1
            case events.CallRunning(tool="bash", arguments=arguments):
                return f"$ {arguments['command']}"
            case events.CallRunning(tool=tool, arguments=arguments) if tool != ASK_USER:
                return f"> {tool} {json_text(arguments)}"
            case events.CallProgress(text=text, skipped=skipped):
                return self._output(text, skipped)
            case events.CallFinished(tool=tool) if tool == ASK_USER and (answer := answer_in(event)):
                return f"Answered: {answer}"
            case events.CallFinished() if self._unfinished_line:
                return self._output("\n", 0)
            case events.ChangesApplied(files=files) if files:
                return f"Applied {counted(len(files), 'file')}:\n{file_lines(files)}"
            case events.ScriptFinished():
                return self._script_end(event)
            case events.ModelTold(text, about) if about != "command":
                return f"To the model: {text.splitlines()[0]}"
            case events.ModelRetry(reason, attempt, wait):
                return f"{reason} Retry {attempt} in {wait:.0f} s."
            case events.Compacted(summary=summary):
                return "Summarised the conversation." if summary else "Dropped old observations."
            case events.Notice(text, "warning"):
                return f"Warning: {text}"
            case events.Notice(text):
                return text
            case events.RunStopped(pending=ApprovalRequest() as request):
                return self._request(request)
            case events.RunStopped(pending=pending) if question := Question.of(pending):
                return self._question(question)
            case events.RunStopped(message=message) if lacks_price(event):
                return f"\n{message}\n{self._ways_past_the_cost_limit()}"
            case events.RunStopped(message=message):
                return f"\n{message}\nTo carry on: {self._carry_on}"
            case events.FinalResult():
                return self._totals()
        return ""

    def _ways_past_the_cost_limit(self) -> str:
        """A resumed run keeps its limit, and a new message starts a run without it."""
        return (
            f"Once the price is set: {self._carry_on}\n"
            f"With another model: {self._carry_on} --model NAME\n"
            f"With no limit, if no setting gives one: {self._carry_on} 'Carry on.'"
        )

    def _output(self, text: str, skipped: int) -> str:
        if skipped:
            text = f"\n[… {skipped:,} bytes skipped …]\n{text}"
        lines, newline, rest = (self._unfinished_line + text).rpartition("\n")
        self._unfinished_line = rest[-_LONGEST_LINE:]
        if not newline:
            return ""
        return _indented(plain_text(lines), "  │ ")

    def _script_end(self, event: events.ScriptFinished) -> str:
        calls = ", ".join(f"{tool} ×{count}" if count > 1 else tool for tool, count in self._calls.items())
        self._calls.clear()
        if event.declined:
            return f"◇ {event.declined}\n{_indented(event.effects, '  ')}".rstrip()
        heading = f"{'✗' if event.error else '✓'} {calls or 'script'}"
        if event.status == "final_result":
            return heading
        return f"{heading}\n{_indented(both_ends(event.observation, _OBSERVATION), '  ')}"

    def _request(self, request: ApprovalRequest) -> str:
        lines = ["\nWaiting for your approval."]
        if request.files:
            lines.append(
                f"Write {counted(len(request.files), 'file')}:\n{file_lines(request.files, diffs=True)}"
            )
        if request.ask.command:
            lines.append(f"Run ({request.ask.reach}):\n{_indented(request.ask.command, '  $ ')}")
            if stdin := request.arguments.get("stdin"):
                lines.append(f"With this on stdin:\n{_indented(stdin, '  < ')}")
        elif request.tool:
            lines.append(f"Call {request.tool} with {json_text(request.arguments)}")
        lines += [request.ask.reason, f"\n  {self._carry_on} --approve\n  {self._carry_on} --deny REASON"]
        return "\n".join(filter(None, lines))

    def _question(self, question: Question) -> str:
        lines = ["\nWaiting for your answer.", question.text]
        for number, option in enumerate(question.options, 1):
            lines.append(f"  {number}. " + option.replace("\n", "\n     "))
        lines.append("")
        if question.options:
            lines.append(f"  {self._carry_on} NUMBER")
        lines.append(f"  {self._carry_on} 'YOUR ANSWER'")
        return "\n".join(lines)

    def _totals(self) -> str:
        usage = self._usage
        if not usage.input_tokens:
            return ""
        totals = f"\n{usage.input_tokens:,} tokens in · {usage.output_tokens:,} out"
        if usage.cost is not None:
            totals += f" · ${usage.cost:.4f}"
        return totals


def _command_to_carry_on(options: SessionOptions) -> str:
    words = ["greenroom", "run"]
    if options.root != Path.cwd():
        words += ["-C", str(options.root)]
    if options.resume:
        words += ["--resume", options.resume]
    else:
        words.append("--continue")
    return shlex.join(words)


def _indented(text: str, prefix: str) -> str:
    return "\n".join(prefix + line for line in text.removesuffix("\n").split("\n"))
