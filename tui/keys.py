"""Every key of the workbench, by the id under which settings remap it.

The first key of each works under tmux and in terminals that report no modifiers on Enter.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, cast

from rich.text import Text
from textual import events
from textual.app import App
from textual.keys import Keys
from textual.widget import Widget

from greenroom.core.text.strings import did_you_mean
from greenroom.tui.textual_private import bound_action
from greenroom.tui.theming import Theme


class Key(NamedTuple):
    keys: str
    help: str


GROUPS: dict[str, dict[str, Key]] = {
    "Anywhere": {
        "stop": Key("escape", "Stop, or go back"),
        "review": Key("ctrl+o", "Open the approval"),
        "palette": Key("ctrl+p", "Command palette"),
        "mode": Key("ctrl+t", "Switch mode"),
        "model": Key("ctrl+l", "Switch model"),
        "sessions": Key("ctrl+s", "Sessions"),
        "keys": Key("f1", "These keys"),
        "next_pane": Key("tab", "Next pane"),
        "previous_pane": Key("shift+tab", "Previous pane"),
        "files": Key("f2", "Files pane"),
        "conversation": Key("f3", "Conversation pane"),
        "script": Key("f4", "Script pane"),
        "observation": Key("f5", "Observation pane"),
        "bash": Key("f6", "Bash pane"),
        "interrupt": Key("ctrl+c", "Clear, stop, or quit"),
        "quit": Key("ctrl+q", "Quit"),
    },
    "Prompt": {
        "send": Key("enter", "Send"),
        "newline": Key("ctrl+j,shift+enter,alt+enter", "New line"),
        "older": Key("up", "Earlier message"),
        "newer": Key("down", "Later message"),
        "history": Key("ctrl+r", "Search your messages"),
        "editor": Key("ctrl+g", "Write in $EDITOR"),
        "scroll_back": Key("pageup", "Conversation: back"),
        "scroll_on": Key("pagedown", "Conversation: on"),
    },
    "Any pane": {
        "open": Key("enter,space", "Open, fold or unfold"),
        "search": Key("/", "Search"),
        "next_match": Key("n", "Next match"),
        "previous_match": Key("N", "Previous match"),
        "copy": Key("c", "Copy or save"),
        "zoom": Key("z", "Zoom"),
        "hide": Key("x", "Hide; its F key shows it"),
        "leave": Key("i,q", "Back to the prompt"),
    },
    "Script and observation": {
        "earlier_turn": Key("left,[", "Earlier turn"),
        "later_turn": Key("right,]", "Later turn"),
        "calls": Key("a", "All calls of the turn"),
        "variables": Key("v", "Live variables"),
        "as_told": Key("m", "What the model was told"),
    },
    "Files": {
        "diff": Key("d", "The session's whole diff"),
        "mention": Key("@", "Put the path in the prompt"),
    },
    "Bash": {
        "earlier_command": Key("left,[", "Earlier command"),
        "later_command": Key("right,]", "Later command"),
        "jobs": Key("b", "Background jobs"),
    },
    "Approval": {
        "approve": Key("y", "Approve"),
        "deny": Key("n", "Deny"),
        "deny_with_reason": Key("r", "Deny with a reason"),
        "always": Key("a", "Always allow"),
        "later": Key("l", "Put it aside"),
        "leave_out": Key("x", "Leave out the file"),
        "edit_file": Key("e", "Edit the file first"),
        "edits_only": Key("o", "Apply, but skip the command"),
        "edit_command": Key("c", "Edit the command first"),
        "network": Key("w", "Grant network"),
        "unsandboxed": Key("u", "Run unsandboxed"),
        "side_by_side": Key("v", "Side by side"),
    },
}
_TYPING = ("Anywhere", "Prompt")
_NAMED = {key.value for key in Keys}
_LABELS = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn"}
_LABELS |= {"up": "↑", "down": "↓", "left": "←", "right": "→"}


class Keymap:
    def __init__(self, changes: Mapping[str, str] | None = None) -> None:
        self._keys = {name: key.keys.split(",") for keys in GROUPS.values() for name, key in keys.items()}
        self.problems: dict[str, str] = {}
        """By action, why its change was left out."""
        defaults = dict(self._keys)
        for name, keys in (changes or {}).items():
            wanted = [
                key.strip() if len(key.strip()) == 1 else key.strip().lower() for key in keys.split(",")
            ]
            if problem := self._unusable(name, wanted):
                self.problems[name] = problem
            else:
                self._keys[name] = wanted
        # Clashes are sought once all changes are in, so that two keys can be swapped.
        while clash := next(
            (
                (name, rival)
                for name in defaults
                if self._keys[name] != defaults[name]
                for rival in self._rivals(name)
            ),
            None,
        ):
            self.problems[clash[0]] = f"that key already belongs to {clash[1]!r}."
            self._keys[clash[0]] = defaults[clash[0]]

    def action(self, group: str, key: str) -> str | None:
        """The id that a key, as `pressed` names it, has in a group."""
        return next((name for name in GROUPS[group] if key in self._keys[name]), None)

    def label(self, name: str) -> str:
        """The first key of an action, or nothing if it has none."""
        return key_label(self._keys[name][0]) if name in self._keys else ""

    def _unusable(self, name: str, keys: list[str]) -> str:
        if name not in self._keys:
            return f"there is no such action.{did_you_mean(name, self._keys)}"
        for key in keys:
            base = re.sub(r"^((ctrl|alt|shift|super)\+)+", "", key)
            if len(base) != 1 and base not in _NAMED:
                return f'{key!r} is not a key. Write one like "ctrl+e", "f9" or "x".'
            if _group(name) in _TYPING and (len(key) == 1 or key == "space"):
                return f"{key!r} is needed for typing. Add ctrl or alt."
            if _group(name) == "Approval" and (len(key) != 1 or key.isspace()):
                return "an approval is answered with single characters, and never with Enter."
        return ""

    def _rivals(self, name: str) -> list[str]:
        """The other actions that have one of this one's keys, and are live at the same time."""
        own = _group(name)
        return [
            other
            for group, keys in GROUPS.items()
            if _live_together({own, group})
            for other in keys
            if other != name and set(self._keys[other]) & set(self._keys[name])
        ]


def _live_together(groups: set[str]) -> bool:
    in_a_pane = "Any pane" in groups and not groups & {"Prompt", "Approval"}
    return len(groups) == 1 or "Anywhere" in groups or in_a_pane


def _group(name: str) -> str:
    return next(group for group, keys in GROUPS.items() if name in keys)


def pressed(event: events.Key) -> str:
    """A key as settings write it: `/`, where Textual says `slash`."""
    typed = event.character if event.is_printable and event.key != "space" and "+" not in event.key else None
    return typed or event.key


def key_label(key: str) -> str:
    return key if len(key) == 1 else "+".join(_LABELS.get(part, part.capitalize()) for part in key.split("+"))


def hints(theme: Theme, *pairs: tuple[str, str]) -> Text:
    """Keys with what they do, as a border or a dialog's foot shows them."""
    key_style, muted = theme.style("primary", bold=True), theme.style("muted")
    return Text("  ").join(Text.assemble((key, key_style), (f" {what}", muted)) for key, what in pairs)


class _Keyed(Protocol):
    keymap: Keymap


def keymap_of(app: App[Any]) -> Keymap:
    return cast(_Keyed, app).keymap


async def run_binding(widget: Widget, key: str) -> bool:
    """Act on one of a widget's own bindings now, and not in its turn. Returns whether the key has one."""
    action = bound_action(widget, key)
    if action is None:
        return False
    await widget.run_action(action)
    return True
