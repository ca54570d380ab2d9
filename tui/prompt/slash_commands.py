"""The slash commands, as completion and the palette list them."""

from collections.abc import Mapping
from typing import NamedTuple

from greenroom.tui.keys import Keymap
from greenroom.tui.widgets.choices import Choice


class CommandInfo(NamedTuple):
    """What the menus show of a slash command. Its handler is in `commands.dispatch`."""

    help: str
    argument: str = ""
    live: bool = True
    """Whether it needs the engine, which a recording does not have."""


COMMANDS = {
    "undo": CommandInfo("Take back the last turn: its files and its words"),
    "redo": CommandInfo("Bring back what was taken back"),
    "rewind": CommandInfo("Go back to before any earlier message"),
    "restore": CommandInfo("Bring back a file that undo removed or overwrote", "[PATH]"),
    "diff": CommandInfo("This session's changes, or those since REF", "[REF]", live=False),
    "mode": CommandInfo("Switch between plan, ask, edits and auto", "[NAME]"),
    "model": CommandInfo("Switch model", "[NAME]"),
    "effort": CommandInfo("Set how much the model thinks", "[LEVEL]"),
    "connect": CommandInfo("Connect a provider or a local server"),
    "new": CommandInfo("Start a new session"),
    "sessions": CommandInfo("Open, search, name, fork or delete sessions"),
    "name": CommandInfo("Name this session", "[NAME]"),
    "fork": CommandInfo("Go on in a copy of this session"),
    "compact": CommandInfo("Shorten the model's view of the conversation"),
    "continue": CommandInfo("Carry on a run that was cut short"),
    "until": CommandInfo("Keep going until a command passes", "[COMMAND]"),
    "calls": CommandInfo("Arguments and results of the turn's calls", live=False),
    "variables": CommandInfo("The script's live variables", live=False),
    "jobs": CommandInfo("Background jobs, and stopping them"),
    "copy": CommandInfo("Copy the last answer, or save it to a new file", "[FILE]", live=False),
    "editor": CommandInfo("Write the message in $EDITOR"),
    "review": CommandInfo("Have the model review the changes", "[REF]"),
    "findings": CommandInfo("The last review's findings", live=False),
    "commit": CommandInfo("Commit, with a drafted message to edit", "[MESSAGE]"),
    "init": CommandInfo("Have the model draft AGENTS.md"),
    "theme": CommandInfo("Switch theme", "[NAME]", live=False),
    "layout": CommandInfo("Switch between the default, chat and watch layouts", "[NAME]", live=False),
    "trust": CommandInfo("Review and trust this project's settings"),
    "keys": CommandInfo("All keys on one screen", live=False),
    "quit": CommandInfo("Leave; the session is kept", live=False),
}
ALIASES = {"help": "keys", "exit": "quit", "clear": "new", "resume": "sessions"}
REPLACEABLE = frozenset({"commit", "findings", "init", "review"})
"""The commands that give way to one of the user's own with the same name."""
KEYS_WAIT_FOR = frozenset(
    "calls diff effort fork history jobs keys mode model name new palette rewind sessions theme until variables".split()
) | {"layout", "open_in_editor"}
"""The commands and actions that later keys wait for, since they open a harmless dialog or another session."""


def command_choices(
    keymap: Keymap, typed: str = "", *, live: bool = True, own: Mapping[str, CommandInfo] | None = None
) -> list[Choice]:
    """The commands that hold what was typed, with a whole match first and then those that start with it.

    `own` are the user's, which can take only a `REPLACEABLE` name from the workbench.
    """
    typed = ALIASES.get(typed, typed)
    table = COMMANDS | {name: each for name, each in (own or {}).items() if not is_built_in(name)}
    names = [name for name, command in table.items() if typed in name and (live or not command.live)]
    names.sort(key=lambda name: (name != typed, not name.startswith(typed)))
    return [
        Choice(name, f"/{name} {table[name].argument}".rstrip(), table[name].help, _key(keymap, name))
        for name in names
    ]


def is_built_in(name: str) -> bool:
    """Whether the name is the workbench's, whatever commands the user has."""
    return (name in COMMANDS or name in ALIASES) and name not in REPLACEABLE


def _key(keymap: Keymap, name: str) -> str:
    """A pane's letter is left out, since it works only in that pane. The key `review` opens the approval."""
    label = keymap.label(name)
    if len(label) > 1 and name in COMMANDS and name != "review":
        return label
    return ""
