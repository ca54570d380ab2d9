"""The dialog's keys: which are on offer, what each is called, and the bar that shows them."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rich.text import Text

from greenroom.core.approval import Decision, FileChange
from greenroom.core.text import counted
from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.theming import Theme

Step = Literal["review", "always", "keys", "reason", "command"]


class Key(NamedTuple):
    key: str
    label: str
    action: str
    """Names a method of the dialog. Empty for a key that is only explained here."""
    color: str = "muted"


def deciding_keys(choices: Choices, step: Step) -> list[Key]:
    back = Key("esc", "Back", "")
    match step:
        case "always":
            session = Key("s", "For this session", "always('session')", "success")
            return [session, Key("p", "For this project", "always('project')", "success"), back]
        case "reason":
            return [Key("enter", "Deny", "", "error"), back]
        case "command":
            return [Key("enter", "Keep", "", "success"), back, Key("ctrl+j", "New line", "")]
    keys = [Key("y", f"Approve{_part(choices)}", "approve", "success"), Key("n", "Deny", "deny", "error")]
    if choices.rules:
        keys.append(Key("a", "Always…", "step('always')"))
    return [*keys, Key("r", "Deny with reason", "step('reason')"), Key("l", "Later", "put_aside")]


def other_keys(choices: Choices, file: FileChange | None, *, split: bool, two_views: bool) -> Iterator[Key]:
    request = choices.request
    if file and (len(request.files) > 1 or file.path in choices.left_out):
        yield Key("←/→", "File", "")
        yield Key("x", "Put back" if file.path in choices.left_out else "Leave out", "toggle_file")
    if file and file.kind != "deleted":
        yield Key("e", "Edit file", "edit_file")
    if file and request.tool and not choices.left_out:
        yield Key("o", "Run it too" if choices.skip_call else "Edits only", "toggle_call")
    if choices.runs_call and request.ask.command and "command" in request.arguments:
        yield Key("c", "Edit command", "step('command')")
    if choices.runs_call and "network" in request.ask.wider:
        yield Key("w", "No network" if choices.granted == "network" else "Network", "toggle_reach('network')")
    if choices.runs_call and "unsandboxed" in request.ask.wider:
        label = "Sandboxed" if choices.granted == "unsandboxed" else "Unsandboxed"
        yield Key("u", label, "toggle_reach('unsandboxed')")
    if file:
        yield Key("v", "Unified" if split else "Side by side", "toggle_split")
    if two_views:
        yield Key("tab", "Other part", "")


MORE = Key("?", "More", "toggle_keys")


def key_rows(keys: Sequence[Key], width: int, theme: Theme, *, strong: bool = False) -> list[Text]:
    """The keys and their labels, in as many rows as they need."""
    rows = [Text()]
    for key in keys:
        if strong:
            cap = Text(f" {key.key} ", theme.style(key.color, bold=True, reverse=True))
            item = Text.assemble(cap, " ", (key.label, theme.style(bold=True)))
        else:
            item = Text.assemble(
                (key.key, theme.style("primary", bold=True)), " ", (key.label, theme.style("muted"))
            )
        gap = " " * (3 if strong and width >= 50 else 2) if rows[-1] else ""
        if rows[-1] and rows[-1].cell_len + len(gap) + item.cell_len > width:
            rows.append(item)
        else:
            rows[-1].append(gap).append(item)
    return rows


def pressed_key(choices: Choices, decision: Decision) -> Key:
    """The keys that gave a decision, for a recording to show."""
    if not decision.approved:
        return Key(
            "r" if decision.reason else "n", f"Denied: {decision.reason}".removesuffix(": "), "", "error"
        )
    if decision.always:
        return Key(f"a {decision.always[0]}", f"Always allowed for this {decision.always}", "", "success")
    return Key("y", f"Approved{_part(choices)}", "", "success")


def _part(choices: Choices) -> str:
    total = len(choices.request.files)
    if choices.left_out:
        return f" {total - len(choices.left_out):,} of {counted(total, 'file')}"
    if choices.skip_call:
        return " edits only"
    return {"network": " with network", "unsandboxed": " unsandboxed"}.get(choices.granted or "", "")
