"""The workbench's key bindings: their defaults, the user's changes to them, and their labels on screen.

Each action has an id, under which settings remap it. Its first key works under tmux, and in terminals that
report no modifiers on Enter.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, Protocol, cast

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import App
from textual.keys import Keys
from textual.widget import Widget

from greenroom.core.text.strings import did_you_mean
from greenroom.tui.textual_private import bound_action, character_to_key
from greenroom.tui.theming import Theme


class DefaultKeys(NamedTuple):
    """An action's default keys, separated by commas, and its line on the help screen."""

    keys: str
    help: str


GROUPS: dict[str, dict[str, DefaultKeys]] = {
    "Anywhere": {
        "stop": DefaultKeys("escape", "Stop, or go back"),
        "review": DefaultKeys("ctrl+o", "Open what waits"),
        "palette": DefaultKeys("ctrl+p", "Command palette"),
        "mode": DefaultKeys("ctrl+t", "Switch mode"),
        "model": DefaultKeys("ctrl+l", "Switch model"),
        "sessions": DefaultKeys("ctrl+s", "Sessions"),
        "keys": DefaultKeys("f1", "These keys"),
        "next_pane": DefaultKeys("tab", "Next pane"),
        "previous_pane": DefaultKeys("shift+tab", "Previous pane"),
        "files": DefaultKeys("f2", "Files pane"),
        "conversation": DefaultKeys("f3", "Conversation pane"),
        "script": DefaultKeys("f4", "Script pane"),
        "observation": DefaultKeys("f5", "Observation pane"),
        "bash": DefaultKeys("f6", "Bash pane"),
        "next_layout": DefaultKeys("f7", "Next layout"),
        "interrupt": DefaultKeys("ctrl+c", "Clear, stop, or quit"),
        "quit": DefaultKeys("ctrl+q", "Quit"),
    },
    "Prompt": {
        "send": DefaultKeys("enter", "Send"),
        "newline": DefaultKeys("ctrl+j,shift+enter,alt+enter", "New line"),
        "older": DefaultKeys("up", "Earlier message"),
        "newer": DefaultKeys("down", "Later message"),
        "history": DefaultKeys("ctrl+r", "Search your messages"),
        "editor": DefaultKeys("ctrl+g", "Write in $EDITOR"),
        "paste_picture": DefaultKeys("ctrl+v", "Paste a picture"),
        "scroll_back": DefaultKeys("pageup", "Conversation: back"),
        "scroll_on": DefaultKeys("pagedown", "Conversation: on"),
    },
    "Any pane": {
        "open": DefaultKeys("enter,space", "Open, fold or unfold"),
        "search": DefaultKeys("/", "Search"),
        "next_match": DefaultKeys("n", "Next match"),
        "previous_match": DefaultKeys("N", "Previous match"),
        "open_in_editor": DefaultKeys("e", "Open the path in $EDITOR"),
        "copy": DefaultKeys("c", "Copy what the cursor is in"),
        "copy_all": DefaultKeys("C", "Copy the whole pane"),
        "save": DefaultKeys("s", "Save to a file"),
        "zoom": DefaultKeys("z", "Zoom"),
        "hide": DefaultKeys("x", "Hide; its F key shows it"),
        "narrower": DefaultKeys("<", "Narrower"),
        "wider": DefaultKeys(">", "Wider"),
        "shorter": DefaultKeys("{", "Shorter"),
        "taller": DefaultKeys("}", "Taller"),
        "reset_sizes": DefaultKeys("=", "The layout's own sizes"),
        "leave": DefaultKeys("i,q", "Back to the prompt"),
    },
    "Script and observation": {
        "earlier_turn": DefaultKeys("left,[", "Earlier turn"),
        "later_turn": DefaultKeys("right,]", "Later turn"),
        "calls": DefaultKeys("a", "All calls of the turn"),
        "variables": DefaultKeys("v", "Live variables"),
        "as_told": DefaultKeys("m", "What the model was told"),
    },
    "Files": {
        "diff": DefaultKeys("d", "The session's whole diff"),
        "mention": DefaultKeys("@", "Put the path in the prompt"),
    },
    "Bash": {
        "earlier_command": DefaultKeys("left,[", "Earlier command"),
        "later_command": DefaultKeys("right,]", "Later command"),
        "jobs": DefaultKeys("b", "Background jobs"),
    },
    "Approval": {
        "approve": DefaultKeys("y", "Approve"),
        "deny": DefaultKeys("n", "Deny"),
        "deny_with_reason": DefaultKeys("r", "Deny with a reason"),
        "always": DefaultKeys("a", "Always allow"),
        "later": DefaultKeys("l", "Put it aside"),
        "leave_out": DefaultKeys("x", "Leave out the file"),
        "leave_out_hunk": DefaultKeys("h", "Leave out the hunk"),
        "comment": DefaultKeys("m", "Comment on the line"),
        "send_back": DefaultKeys("s", "Send the comments back"),
        "edit_file": DefaultKeys("e", "Edit the file first"),
        "edits_only": DefaultKeys("o", "Skip the command, or run it"),
        "edit_command": DefaultKeys("c", "Edit the command first"),
        "network": DefaultKeys("w", "Grant network"),
        "unsandboxed": DefaultKeys("u", "Run unsandboxed"),
        "side_by_side": DefaultKeys("v", "Side by side"),
    },
}
"""The actions by id, grouped by where their keys work."""
_GROUPS_ACTIVE_WHILE_TYPING = ("Anywhere", "Prompt")
_KEY_NAMES = {key.value for key in Keys}
_LABELS = {
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}


class Keymap:
    """The keys of every action: the defaults, with those of the user's changes that are valid."""

    def __init__(self, changes: Mapping[str, str] | None = None) -> None:
        defaults: dict[str, list[str]] = {}
        for actions in GROUPS.values():
            for name, default in actions.items():
                defaults[name] = default.keys.split(",")
        self._keys = dict(defaults)
        self.problems: dict[str, str] = {}
        """By action, why its change was left out."""
        for name, setting in (changes or {}).items():
            keys = [_normalized(key) for key in setting.split(",")]
            problem = self._why_invalid(name, keys)
            if problem:
                self.problems[name] = problem
            else:
                self._keys[name] = keys
        # Conflicts are looked for once all changes are in, so that two keys can be swapped.
        while self._revert_one_conflict(defaults):
            pass

    def action(self, group: str, key: str) -> str | None:
        """The id of the group's action that has this key. The key is written as `pressed` returns it."""
        return next((name for name in GROUPS[group] if key in self._keys[name]), None)

    def label(self, name: str) -> str:
        """The first key of an action, or nothing if it has none."""
        if name not in self._keys:
            return ""
        return key_label(self._keys[name][0])

    def _why_invalid(self, name: str, keys: list[str]) -> str:
        """Empty if the action can have these keys."""
        if name not in self._keys:
            return f"there is no such action.{did_you_mean(name, self._keys)}"
        for key in keys:
            if not _is_key(key):
                return f'{key!r} is not a key. Write one like "ctrl+e", "f9" or "x".'
            if _group(name) in _GROUPS_ACTIVE_WHILE_TYPING and (len(key) == 1 or key == "space"):
                return f"{key!r} is needed for typing. Add ctrl or alt."
            if _group(name) == "Approval" and (len(key) != 1 or key.isspace()):
                return "an approval is answered with single characters, and never with Enter."
        return ""

    def _revert_one_conflict(self, defaults: dict[str, list[str]]) -> bool:
        """Undo the first change that takes another action's key. Returns whether there was one."""
        for name, default in defaults.items():
            if self._keys[name] == default:
                continue
            other = self._conflicting_action(name)
            if other is not None:
                self.problems[name] = f"that key already belongs to {other!r}."
                self._keys[name] = default
                return True
        return False

    def _conflicting_action(self, name: str) -> str | None:
        """Another action that has one of this one's keys, and is active at the same time."""
        for group, actions in GROUPS.items():
            if not _active_together({_group(name), group}):
                continue
            for other in actions:
                if other != name and set(self._keys[other]) & set(self._keys[name]):
                    return other
        return None


def _is_key(key: str) -> bool:
    base = re.sub(r"^((ctrl|alt|shift|super)\+)+", "", key)
    return len(base) == 1 or base in _KEY_NAMES


def _normalized(key: str) -> str:
    """Case matters in a single character, and not in a name such as `Ctrl+E`."""
    key = key.strip()
    if len(key) == 1:
        return key
    return key.lower()


def _active_together(groups: set[str]) -> bool:
    in_a_pane = "Any pane" in groups and not groups & {"Prompt", "Approval"}
    return len(groups) == 1 or "Anywhere" in groups or in_a_pane


def _group(name: str) -> str:
    return next(group for group, keys in GROUPS.items() if name in keys)


def pressed(event: events.Key) -> str:
    """A key as settings write it: `/`, where Textual says `slash`."""
    if event.character and event.is_printable and event.key != "space" and "+" not in event.key:
        return event.character
    return event.key


def key_label(key: str) -> str:
    """A key as the screen shows it: `Ctrl+↑` for `ctrl+up`."""
    if len(key) == 1:
        return key
    return "+".join(_LABELS.get(part, part.capitalize()) for part in key.split("+"))


def hints(theme: Theme, *pairs: tuple[str, str]) -> Text:
    """Keys with what they do, as a border or a dialog's footer shows them. Each can be clicked."""
    key_style = theme.style("primary", bold=True)
    shown = []
    for labels, what in pairs:
        hint = Text()
        for label in labels.split(" "):  # As in "← →". The words go with the last.
            hint.append(label, key_style + button(label)).append(" ", button(label))
        shown.append(hint.append(what, theme.style("muted") + button(label)))
    return Text("  ").join(shown)


@cache
def button(label: str) -> Style:
    """The style of text on which a click presses the key with this label, if there is such a key."""
    keys = {shown: key for key, shown in _LABELS.items()}
    key = keys.get(label, label)
    if len(label) > 1:
        key = "+".join(keys.get(part, part.lower()) for part in label.split("+"))
    if not _is_key(key):
        return Style()
    return Style(meta={"key": key})


def clicked_key(event: events.MouseEvent) -> events.Key | None:
    """The key that the `button` under the pointer stands for."""
    key = event.style.meta.get("key")
    if key is None:
        return None
    if len(key) == 1:
        return events.Key(character_to_key(key), key)
    return events.Key(key, None)


class _HasKeymap(Protocol):
    keymap: Keymap


def keymap_of(app: App[Any]) -> Keymap:
    return cast(_HasKeymap, app).keymap


async def run_binding(widget: Widget, key: str) -> bool:
    """Run the action that a widget binds to a key. Returns whether it binds one.

    Textual would run it only after the key has bubbled up to the app, by when later keys may have been handled.
    """
    action = bound_action(widget, key)
    if action is None:
        return False
    await widget.run_action(action)
    return True
