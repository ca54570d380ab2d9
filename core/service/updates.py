"""What a `SessionController` publishes to its front end."""

from typing import Literal, NamedTuple

from greenroom.core.approval import Pending
from greenroom.core.events import Entry
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.pictures.picture import Picture
from greenroom.core.workspace.git.status import GitMark as GitMark
from greenroom.core.workspace.git.status import GitStatus as GitStatus
from greenroom.core.workspace.policy import Mode

ActivityKind = Literal["run", "resume", "command", "compact", "draft", "commit", "stop"]


class SessionActivity(NamedTuple):
    """What a session is busy with."""

    kind: ActivityKind
    since: float
    """When the work began, in seconds since the epoch."""


class Plan(NamedTuple):
    """An answer that the model gave in plan mode."""

    seq: int
    """Its entry in the log."""
    text: str


class SessionStatus(NamedTuple):
    """The state of a session now. The log holds only what was true at the time of each entry."""

    session_id: str
    name: str
    """The name that the user gave it, if any."""
    mode: Mode
    model: str
    effort: Effort
    sandbox: str
    """How commands are confined. It is empty until `SessionController.warm` has found out."""
    until: str
    cost: float | None
    activity: SessionActivity | None
    queued: int
    """The number of messages that wait for the model's next turn."""
    pending: Pending | None
    """What the idle session waits for."""
    plan: Plan | None = None
    """The plan that the idle session could go ahead with."""


class SessionOpened(NamedTuple):
    """A session has been opened, and the entries that follow are its own. Read its past with `log_page`."""

    session_id: str
    model_problem: str
    """Why it has no model, if it once had one."""


class MessageReturned(NamedTuple):
    """A message that no model will read. The front end should give it back to the user."""

    text: str
    pictures: tuple[Picture, ...] = ()


class FilesMoved(NamedTuple):
    """Files came or went in the workspace."""


SessionUpdate = Entry | SessionStatus | SessionOpened | MessageReturned | FilesMoved | GitStatus
