"""The approval dialog's keys: which are on offer, what each is called, and the bar that shows them."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from rich.style import Style
from rich.text import Text
from textual.app import App

from greenroom.core.approval import Decision, FileChange
from greenroom.core.text.strings import counted
from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.keys import keymap_of
from greenroom.tui.theming import theme_of

Step = Literal["review", "always", "keys", "reason", "command", "comment"]
"""What the dialog shows: the request, the rules of "always", the list of keys, or a field to type in."""
CLICK_ACTION = "approval_action"
"""The key in a style's `meta` of the action that a click on that text runs."""
_REACH_SUFFIXES = {"network": " with network", "unsandboxed": " unsandboxed"}


class ApprovalKey(NamedTuple):
    """A key of the approval dialog, with its label in the key bar."""

    name: str
    """Its id in the keymap, or the key itself where it cannot be remapped."""
    label: str
    action: str
    """Names a method of the dialog. Empty for a key that a recording shows."""
    color: str = "muted"


def deciding_keys(choices: Choices, step: Step) -> list[ApprovalKey]:
    """The keys that answer the request, or end the current step."""
    back = ApprovalKey("Esc", "Back", "step('review')")
    keep = ApprovalKey("Enter", "Keep", "enter", "success")
    new_line = ApprovalKey("Ctrl+J", "New line", "new_line")
    match step:
        case "always":
            session = ApprovalKey("s", "For this session", "always('session')", "success")
            return [session, ApprovalKey("p", "For this project", "always('project')", "success"), back]
        case "reason":
            return [ApprovalKey("Enter", "Deny", "enter", "error"), back]
        case "command":
            return [keep, back, new_line]
        case "comment":
            return [
                keep,
                back,
                ApprovalKey("↑", "Line above", "line(-1)"),
                ApprovalKey("↓", "Line below", "line(1)"),
            ]
    keys = [
        ApprovalKey("approve", f"Approve{_approval_suffix(choices)}", "approve", "success"),
        ApprovalKey("deny", "Deny", "deny", "error"),
    ]
    if choices.comments:
        label = f"Send back {counted(len(choices.comments), 'comment')}"
        keys.append(ApprovalKey("send_back", label, "send_back", "warning"))
    if choices.rules:
        keys.append(ApprovalKey("always", "Always…", "step('always')"))
    return [
        *keys,
        ApprovalKey("deny_with_reason", "Deny and say why", "step('reason')"),
        ApprovalKey("later", "Later", "put_aside"),
    ]


def other_keys(
    choices: Choices, file: FileChange | None, *, split: bool, two_views: bool, hunk: int = 0
) -> Iterator[ApprovalKey]:
    """The keys that amend the request or change the view. `file` and `hunk` are the current ones."""
    request = choices.request
    if file and (len(request.files) > 1 or file.path in choices.left_out):
        yield ApprovalKey("←/→", "File", "next_file")
        yield ApprovalKey(
            "leave_out", "Put back" if file.path in choices.left_out else "Leave out", "toggle_file"
        )
    if file:
        yield from _keys_within_file(choices, file, hunk)
    if file and request.tool:
        yield ApprovalKey("edits_only", "Edits only" if choices.runs_call else "Run it too", "toggle_call")
    if choices.runs_call and request.ask.command and "command" in request.arguments:
        yield ApprovalKey("edit_command", "Edit command", "step('command')")
    if choices.runs_call and "network" in request.ask.wider:
        yield ApprovalKey(
            "network", "No network" if choices.granted == "network" else "Network", "toggle_reach('network')"
        )
    if choices.runs_call and "unsandboxed" in request.ask.wider:
        label = "Sandboxed" if choices.granted == "unsandboxed" else "Unsandboxed"
        yield ApprovalKey("unsandboxed", label, "toggle_reach('unsandboxed')")
    if any(each.kind == "modified" for each in request.files):
        yield ApprovalKey("side_by_side", "Unified" if split else "Side by side", "toggle_split")
    if two_views:
        yield ApprovalKey("Tab", "Other part", "switch_part")


def _keys_within_file(choices: Choices, file: FileChange, hunk: int) -> Iterator[ApprovalKey]:
    """A file is either edited or has hunks left out: the editor would bring those back."""
    if any("\n@@" in each.diff for each in choices.request.files):
        yield ApprovalKey("⇧↑/↓", "Hunk", "next_hunk")
    is_out = file.path in choices.left_out
    if file.divisible and not is_out and file.path not in choices.edits:
        label = "Put hunk back" if (file.path, hunk) in choices.left_out_hunks else "Leave out hunk"
        yield ApprovalKey("leave_out_hunk", label, "toggle_hunk")
    elif not file.divisible and file.diff:
        yield ApprovalKey("leave_out_hunk", "Put hunk back" if is_out else "Leave out hunk", "toggle_hunk")
    if file.diff:
        yield ApprovalKey("comment", "Comment", "comment")
    if file.kind != "deleted" and all(path != file.path for path, _ in choices.left_out_hunks):
        yield ApprovalKey("edit_file", "Edit file", "edit_file")


MORE = ApprovalKey("?", "More", "toggle_keys")


def key_rows(keys: Sequence[ApprovalKey], width: int, app: App[Any], *, strong: bool = False) -> list[Text]:
    """The keys and their labels, in as many rows as they need. `strong` draws each key as a button."""
    theme = theme_of(app)
    gap = "  "
    if strong and width >= 90:
        gap = "   "
    rows = [Text()]
    for key in keys:
        name = keymap_of(app).label(key.name) or key.name
        if strong:
            cap = (f" {name} ", theme.style(key.color, bold=True, reverse=True))
            label = (key.label, theme.style(bold=True))
        else:
            cap = (name, theme.style("primary", bold=True))
            label = (key.label, theme.style("muted"))
        item = Text.assemble(cap, " ", label)
        if key.action:
            item.stylize(Style(meta={CLICK_ACTION: key.action}))
        if not rows[-1]:
            rows[-1] = item
        elif rows[-1].cell_len + len(gap) + item.cell_len > width:
            rows.append(item)
        else:
            rows[-1].append(gap).append(item)
    return rows


def pressed_key(choices: Choices, decision: Decision) -> ApprovalKey:
    """The keys that gave a decision, for a recording to show."""
    if decision.sent_back:
        return ApprovalKey(
            "send_back", f"Sent back {counted(len(decision.comments), 'comment')}", "", "warning"
        )
    if not decision.approved and decision.reason:
        return ApprovalKey("deny_with_reason", f"Denied: {decision.reason}", "", "error")
    if not decision.approved:
        return ApprovalKey("deny", "Denied", "", "error")
    if decision.always:
        return ApprovalKey("always", f"Always allowed for this {decision.always}", "", "success")
    return ApprovalKey("approve", f"Approved{_approval_suffix(choices)}", "", "success")


def _approval_suffix(choices: Choices) -> str:
    """What follows "Approve" when the user has amended the request."""
    total = len(choices.request.files)
    if choices.left_out:
        return f" {total - len(choices.left_out):,} of {counted(total, 'file')}"
    if hunks := sum(map(len, choices.skipped_hunks.values())):
        return f" all but {counted(hunks, 'hunk')}"
    if choices.skip_call:
        return " edits only"
    return _REACH_SUFFIXES.get(choices.granted or "", "")
