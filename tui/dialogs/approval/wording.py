"""The text of the approval dialog: its title, the call, and the details below it."""

import json

from rich.text import Text

from greenroom.core.approval import ApprovalRequest
from greenroom.core.text.strings import counted, shortened
from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.highlight import highlight, shown
from greenroom.tui.widgets.values import indented

Labelled = tuple[Text, Text]
"""A label, and the text that wraps beside it."""

_LONGEST_INDENTED = 20_000
_REACHES = {
    "read-only": ("read-only, no network", "success"),
    "sandboxed": ("sandboxed, no network", "success"),
    "network": ("sandboxed, with network", "warning"),
    "unsandboxed": ("NOT sandboxed", "error"),
}


def title(request: ApprovalRequest, *, short: bool) -> str:
    call = "run a command" if request.ask.command else "call a tool"
    if not request.files:
        return f"{call.capitalize()}?"
    change = f"Change {counted(len(request.files), 'file')}"
    if not request.tool:
        return f"{change}?"
    if short:
        call = call.split()[0]
    return f"{change}, then {call}?"


def call_heading(choices: Choices, theme: Theme) -> tuple[Text, Text]:
    """What will happen to the call, and how far it can reach."""
    if not choices.runs_call:
        why = "edits only" if choices.skip_call else "a file is left out"
        return Text("Will not run", theme.style("warning", bold=True)), Text(why, theme.style("muted"))
    verb = "run" if choices.command else "call"
    heading = verb.capitalize()
    if choices.request.files:
        heading = f"Then {verb}"
    if choices.left_out or choices.skipped_hunks:
        heading += ", without what is left out"
    if choices.new_command is not None:
        heading += ", as you edited it"
    words, color = _REACHES.get(choices.reach or "", ("", "muted"))
    return Text(heading, theme.style(bold=True)), Text(words, theme.style(color, bold=color != "success"))


def call_source(choices: Choices) -> tuple[str, str]:
    """The command, or another tool's name and arguments, and the language to highlight it as."""
    request = choices.request
    if choices.command:
        return choices.command, "bash"
    if not request.arguments:
        return request.tool, "python"
    arguments = indented(request.arguments, _LONGEST_INDENTED)
    if len(arguments) > _LONGEST_INDENTED:
        # Nothing that is to be approved may be cut, and one wrapped line costs far less than one for each item.
        arguments = json.dumps(request.arguments, ensure_ascii=False, default=str)
    return f"{request.tool} {arguments}", "python"


def call_lines(choices: Choices, theme: Theme, *, colored: bool) -> list[Labelled]:
    """The lines of the call: for a command, with its input. Colouring is slow: ask for it only in a thread."""
    if not choices.request.tool:
        return []
    source, language = call_source(choices)
    if colored:
        lines = highlight(source, theme, language=language)
    else:
        lines = [Text(line) for line in shown(source).split("\n")]
    prompt = Text("$ " if choices.command else "", theme.style("primary", bold=True))
    labelled = _label_first(prompt, lines)
    stdin = choices.request.arguments.get("stdin")
    if choices.command and stdin:
        input_lines = [Text(line) for line in shown(str(stdin).removesuffix("\n")).split("\n")]
        labelled += _label_first(Text("stdin ", theme.style("primary", bold=True)), input_lines)
    return labelled


def _label_first(label: Text, lines: list[Text]) -> list[Labelled]:
    """Put the label before the first line, and indent the others to match."""
    indent = Text(" " * len(label))
    return [(label, lines[0]), *((indent, line) for line in lines[1:])]


def detail_lines(request: ApprovalRequest, theme: Theme) -> list[Labelled]:
    """Why it asks, the call's other arguments, and the script line that asked."""
    rows = [("Why", request.ask.reason)]
    if request.ask.command:
        others = {
            name: value for name, value in request.arguments.items() if name not in ("command", "stdin")
        }
        rows.append(("With", ", ".join(f"{name}={value!r}" for name, value in others.items())))
    if request.line is not None:
        rows.append((f"Line {request.line}", shortened(request.source.strip(), 160)))
    rows = [(label, text) for label, text in rows if text]
    width = max((len(label) for label, _ in rows), default=0) + 2
    muted = theme.style("muted")
    labelled = []
    for label, text in rows:
        lines = [Text(line, muted) for line in shown(text).split("\n")]
        labelled += _label_first(Text(label.ljust(width), theme.style("muted", bold=True)), lines)
    return labelled


def rule_lines(choices: Choices, theme: Theme) -> list[Labelled]:
    """The rules that "always" would add, and what they mean."""
    bullet = Text("• ", theme.style("primary"))
    prefix = "network: " if choices.granted == "network" else ""
    rules = [visible(prefix + rule, one_line=True) for rule in choices.rules]
    lines = [(bullet, Text(rule, theme.style(bold=True))) for rule in rules]
    if not choices.command:
        note = "This tool will be called unasked, with any arguments."
    elif rules[0].startswith("network:"):
        note = "A command that starts with these words will run unasked, with network."
    else:
        note = "A command that starts with these words will run unasked."
    return [*lines, (Text(), Text(note, theme.style("muted")))]
