"""The Textual messages by which the panes, the prompt and the dialogs ask for something beyond themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.message import Message

from greenroom.core.approval import FileChange


@dataclass
class ActionRequested(Message):
    """A key was pressed that its widget does not handle. `name` is its id in `keys.GROUPS`."""

    name: str


# Handled by the main screen.


@dataclass
class TurnSelected(Message):
    """Show the script of the turn that starts at this entry."""

    seq: int


@dataclass
class ShellCommandSelected(Message):
    """Show this call's output in the bash pane."""

    call_id: str


@dataclass
class MentionRequested(Message):
    """Put this path in the prompt."""

    path: str


# Handled by the app.


@dataclass
class AttentionNeeded(Message):
    """A run has ended or waits, so ring the bell and notify the user."""

    news: str


class SettingsChanged(Message):
    """Read the keys and the theme again."""


class DemoRequested(Message):
    """Leave the workbench, and run the demo."""


# Handled by `commands.dispatch.CommandDispatcher`, each in a worker of its own.


class CommandRequest(Message):
    """A request that may wait for a dialog or for the engine."""

    keys_wait: ClassVar[bool] = False
    """Whether later keys are kept back until it has ended or shows its dialog."""


class Launched(CommandRequest):
    """The workbench is loaded, so do what the command line asked."""


@dataclass
class DraftSubmitted(CommandRequest):
    """The user sent a message, a `/command` or a `!command`."""

    text: str
    keys_wait = True


class CommandMenuOpened(CommandRequest):
    """The prompt lists the slash commands, so read the user's own again."""


class StopRequested(CommandRequest):
    """Stop the run."""


class ApprovalArrived(CommandRequest):
    """A request, a question or a plan waits, and no dialog is in the way of its own."""


class EarlierEntriesRequested(CommandRequest):
    """The user has reached the top of what is shown of the log."""


@dataclass
class LogPageShown(CommandRequest):
    """The log is shown from this entry on, so the files pane lacks the changes before it."""

    start: int


@dataclass
class CopyRequested(CommandRequest):
    """Put this text on the clipboard."""

    text: str


@dataclass
class SaveRequested(CommandRequest):
    """Ask for a new file's name, and write this text to it."""

    text: str
    keys_wait = True


@dataclass
class FileRequested(CommandRequest):
    """Show a file's text."""

    path: str
    keys_wait = True


@dataclass
class EditorRequested(CommandRequest):
    """Open a file in the user's editor. The path is absolute or from the workspace's root; lines count from 1."""

    path: str
    line: int | None = None
    keys_wait = True


@dataclass
class SessionDiffRequested(CommandRequest):
    """Show all that the session changed, starting at this file."""

    path: str
    keys_wait = True


@dataclass
class GitDiffRequested(CommandRequest):
    """Show all that is not committed, starting at this file."""

    path: str
    keys_wait = True


class GitStatusRequested(CommandRequest):
    """The user was in another program, so git's status may have changed."""


class FindingsArrived(CommandRequest):
    """The answer that has just come holds a review's findings."""


@dataclass
class ChangesRequested(CommandRequest):
    """Show the diff of these files."""

    files: Sequence[FileChange]
    keys_wait = True


@dataclass
class CallsRequested(CommandRequest):
    """Show the calls that one line of the script made, or with None all of them."""

    line: int | None
    keys_wait = True
