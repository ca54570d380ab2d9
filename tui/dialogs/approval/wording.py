"""A request in words. Each line is a label and the text that wraps beside it."""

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
    return f"{change}, then {call.split()[0] if short else call}?" if request.tool else f"{change}?"


def call_heading(choices: Choices, theme: Theme) -> tuple[Text, Text]:
    """What will happen to the call, and how far it can reach."""
    if not choices.runs_call:
        why = "a file is left out" if choices.left_out else "edits only"
        return Text("Will not run", theme.style("warning", bold=True)), Text(why, theme.style("muted"))
    verb = "run" if choices.command else "call"
    heading = f"Then {verb}" if choices.request.files else verb.capitalize()
    heading += ", as you edited it" * (choices.new_command is not None)
    words, color = _REACHES.get(choices.reach or "", ("", "muted"))
    return Text(heading, theme.style(bold=True)), Text(words, theme.style(color, bold=color != "success"))


def call_source(choices: Choices) -> tuple[str, str]:
    """The command, or another tool's name and arguments, and the language to highlight it as."""
    request = choices.request
    if choices.command:
        return choices.command, "bash"
    arguments = indented(request.arguments, _LONGEST_INDENTED)
    if len(arguments) > _LONGEST_INDENTED:
        # Nothing that is to be approved may be cut, and one wrapped line costs far less than one for each item.
        arguments = json.dumps(request.arguments, ensure_ascii=False, default=str)
    return f"{request.tool} {arguments}" if request.arguments else request.tool, "python"


def call_lines(choices: Choices, theme: Theme, *, colored: bool) -> list[Labelled]:
    """Colouring is slow: ask for it only in a thread."""
    if not choices.request.tool:
        return []
    source, language = call_source(choices)
    lines = (
        highlight(source, theme, language=language) if colored else list(map(Text, shown(source).split("\n")))
    )
    prompt = Text("$ " if choices.command else "", theme.style("primary", bold=True))
    return [(Text(" " * len(prompt)) if index else prompt, line) for index, line in enumerate(lines)]


def facts(request: ApprovalRequest, theme: Theme) -> list[Labelled]:
    """Why it asks, the call's other arguments, and the script line that asked."""
    rows = [("Why", request.ask.reason)]
    if request.ask.command:
        others = {name: value for name, value in request.arguments.items() if name != "command"}
        rows.append(("With", ", ".join(f"{name}={value!r}" for name, value in others.items())))
    if request.line is not None:
        rows.append((f"Line {request.line}", shortened(request.source.strip(), 160)))
    rows = [(label, text) for label, text in rows if text]
    width = max((len(label) for label, _ in rows), default=0) + 2
    muted = theme.style("muted")
    return [
        (Text(("" if index else label).ljust(width), muted + theme.style(bold=True)), Text(line, muted))
        for label, text in rows
        for index, line in enumerate(shown(text).split("\n"))
    ]


def rule_lines(choices: Choices, theme: Theme) -> list[Labelled]:
    bullet = Text("• ", theme.style("primary"))
    prefix = "network: " if choices.granted == "network" else ""
    rules = [visible(prefix + rule, one_line=True) for rule in choices.rules]
    lines = [(bullet, Text(rule, theme.style(bold=True))) for rule in rules]
    network = ", with network" if rules[0].startswith("network:") else ""
    note = f"A command that starts with these words will run unasked{network}."
    if not choices.command:
        note = "This tool will be called unasked, with any arguments."
    return [*lines, (Text(), Text(note, theme.style("muted")))]
