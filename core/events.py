"""The typed events: all that flows from the engine to a front end, and the format of the log.

Text in an event comes from users, models and commands. A front end must show it as text.
"""

import re
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from greenroom.core.approval import ApprovalRequest, Decision, FileChange, Pending, PendingCall
from greenroom.core.pictures.picture import PictureRef

Finish = Literal["stop", "length", "tool_call"]
"""Why a reply ended."""
CutOff = Literal["stopped", "unknown"]
"""On purpose, or by a crash."""
ScriptStatus = Literal["observation", "error", "final_result", "transfer_to_agent", "cancelled"]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Event(Struct, frozen=True, tag_field="type", tag=_snake_case):
    """Something that happened in a session."""

    @property
    def type(self) -> str:
        """The class's name in snake case, as it stands in JSON."""
        return str(self.__struct_config__.tag)


class Entry(NamedTuple):
    """An event in its place in the log."""

    seq: int
    at: float
    """Seconds since the epoch."""
    event: Event


class Usage(Struct, frozen=True):
    """The tokens and the cost of one request to a model, or of several."""

    input_tokens: int = 0
    """The whole request, its cached part included."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    """In US dollars, or None where the price is unknown."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            sum(costs) if costs else None,
        )


class Failure(Struct, frozen=True):
    """An exception as a script sees it."""

    kind: str
    message: str


class Todo(Struct, frozen=True):
    """One item of the model's list of what it has to do."""

    content: str
    status: Literal["pending", "in_progress", "completed"]


class FolderChange(Struct, frozen=True):
    """A folder that came, went or changed its mode. A mode is zero where there is no folder."""

    path: str
    before: int
    after: int


class RefChange(Struct, frozen=True):
    """A change to git's HEAD, or to a branch, tag or stash. A value is empty where there is none."""

    repository: str
    """The folder of a nested repository, or empty for the workspace's own."""
    name: str
    before: str
    after: str


class UncopiedChange(Struct, frozen=True):
    """A folder came or went of which undo keeps no copy."""

    path: str
    kind: Literal["repository", "generated", "unread"]
    """A `.git`; dependencies or build output; a folder that is closed, or holds too many files."""
    made: bool


class Loss(Struct, frozen=True):
    """Something that was removed or overwritten, and that undo cannot bring back."""

    path: str
    size: int | None = None
    """In bytes, if it was one file."""
    certain: bool = True
    """False where it may be no loss at all, as for build output, or a log that only grew."""


class JobPorts(Struct, frozen=True):
    """The TCP ports that a background job listens on, until it ends."""

    call_id: str
    open: tuple[int, ...] = ()
    """Those that the user reaches at `localhost`."""
    blocked: tuple[int, ...] = ()
    """Those that could not be opened there, as when another program has the port."""


# A run: from a message or a resumption to a `FinalResult` or a `RunStopped`.


class RunStarted(Event, frozen=True):
    """An agent began work on a message, or went on with it."""

    agent: str
    model: str
    labels: dict[str, str] = {}
    """What the toolsets say of themselves. A workspace gives `root`, `mode` and `sandbox`."""


class UserMessage(Event, frozen=True):
    """The user's task, or with `during_run` what they said while the agent worked."""

    text: str
    during_run: bool = False
    pictures: tuple[PictureRef, ...] = ()
    context: str = ""
    """What the model is told with it, such as a map of the project and the files that it names with `@`."""
    context_pictures: tuple[PictureRef, ...] = ()
    """The pictures among those files. The user attached the ones in `pictures`."""

    @property
    def all_pictures(self) -> tuple[PictureRef, ...]:
        return (*self.context_pictures, *self.pictures)


class Transferred(Event, frozen=True):
    """Another agent has taken over the run."""

    agent: str


class FinalResult(Event, frozen=True):
    """The run ended with an answer."""

    value: Any


class RunStopped(Event, frozen=True):
    """The run ended without an answer: it waits, was cancelled, or failed."""

    status: Literal["waiting", "cancelled", "failed"]
    message: str = ""
    pending: Pending | None = None
    """What a waiting run needs in order to go on."""


class Notice(Event, frozen=True):
    """Something that the user should know."""

    text: str
    level: Literal["info", "warning"] = "info"
    ports: JobPorts | None = None
    """Set if the news is that a job's ports have changed."""
    lasting: str = ""
    """Set if the news is of something that an undo leaves, such as a commit: the words with which to name it."""


# A turn: one reply, and the script in it.


class TurnStarted(Event, frozen=True):
    """The model is being asked for its next reply."""

    turn: int


class ReplyChunk(Event, frozen=True):
    """A piece of a reply, sorted as it streams. `ReplyFinished` and `ScriptStarted` have the last word."""

    kind: Literal["prose", "script", "reasoning"]
    text: str


class ModelRetry(Event, frozen=True):
    """The request is sent again after `wait` seconds. The turn's chunks so far are void."""

    reason: str
    attempt: int
    wait: float


class ReplyFinished(Event, frozen=True):
    """The model's reply is complete."""

    turn: int
    text: str
    """The reply as the model will see it again, without its reasoning."""
    prose: str
    """The reply without its script. Where there is no script, a `FinalResult` repeats it."""
    usage: Usage = Usage()
    window: int | None = None
    """The model's context window, in tokens."""
    finish: Finish = "stop"


class ModelTold(Event, frozen=True):
    """The engine's own words to the model, outside any script."""

    text: str
    about: Literal["reply", "output", "check", "command", "state"]
    pictures: tuple[PictureRef, ...] = ()


class ScriptStarted(Event, frozen=True):
    """The script in a reply begins to run."""

    turn: int
    code: str


class ScriptOutput(Event, frozen=True):
    """What the script printed."""

    text: str


class OutsideRead(Event, frozen=True):
    """The script learnt something without a tool, such as the time. Only recovery reads this."""

    name: str
    value: Any = None


class ScriptFinished(Event, frozen=True):
    """A script has ended, in whichever way."""

    turn: int
    status: ScriptStatus
    value: Any = None
    """The observed value, if it is no longer than what the model is shown."""
    error: str = ""
    line: int | None = None
    """The line that failed."""
    observation: str = ""
    """The whole text that goes back to the model."""
    variables: dict[str, str] = {}
    """The live variables, each with a short description."""
    duration: float = 0.0
    pictures: tuple[PictureRef, ...] = ()
    """Those that its calls returned, which the model sees with the observation."""
    effects: str = ""
    """The end of the observation, which says what was written and run. It is empty if nothing was."""
    declined: str = ""
    """If its error is only that the user withheld their approval, the sentence that says so."""
    held: tuple[str, ...] = ()
    """The files whose edits the user has sent back, and which are still staged."""


# A call.

USER_CALL = "user-"
"""How the id of a call starts that the user made, as with `!command`."""


def by_user(call_id: str) -> bool:
    return call_id.startswith(USER_CALL)


class CallStarted(Event, frozen=True):
    """The script asked for a call. Nothing has run yet."""

    call_id: str
    tool: str
    arguments: dict[str, Any]
    line: int | None = None
    fingerprint: str = ""
    """A digest of the call as the script wrote it, which a replay must match."""


class ApprovalRequested(Event, frozen=True):
    """A script waits for the user's decision."""

    request: ApprovalRequest


class ApprovalDecided(Event, frozen=True):
    """The user has answered the request that waited."""

    decision: Decision


class CallRunning(Event, frozen=True):
    """A call with outside effects is about to run. This is on disk before it does."""

    call_id: str
    tool: str
    arguments: dict[str, Any]


class CallProgress(Event, frozen=True):
    """Output of a call, or of the background job that it left. It may hold terminal escape sequences."""

    call_id: str
    text: str
    skipped: int = 0
    """Bytes of a flood that were dropped just before this text."""


class CallWaiting(Event, frozen=True):
    """A long-running tool has started, and the run waits for its result."""

    pending: PendingCall


class CallFinished(Event, frozen=True):
    """A call has its result, or its error."""

    call_id: str
    tool: str
    result: Any = None
    error: Failure | None = None
    duration: float = 0.0
    cut_off: CutOff | None = None
    """Set if it was ended while it ran, so that it may have taken effect despite its error."""
    pictures: tuple[PictureRef, ...] = ()
    """The pictures in its result that the model is to see. The result itself only describes them."""
    declined: bool = False
    """Whether its error is only that the user withheld their approval."""


class JobStarted(Event, frozen=True):
    """A command goes on in the background."""

    job_id: int
    call_id: str
    command: str


class JobEnded(Event, frozen=True):
    """A background job is over. It has no exit code if it was stopped."""

    job_id: int
    call_id: str
    exit_code: int | None


class TodosWritten(Event, frozen=True):
    """The model replaced its list of what it has to do."""

    todos: tuple[Todo, ...]


# Files.


class ChangesApplying(Event, frozen=True):
    """A changeset is about to be written. This is on disk before it is."""

    paths: tuple[str, ...]


class ChangesApplied(Event, frozen=True):
    """The outcome of writing a changeset: the files that were written, or why none were."""

    files: tuple[FileChange, ...]
    conflicts: tuple[str, ...] = ()
    """Files that changed on disk after they were read, and so were not written."""
    error: str = ""
    """Why the files could not be written, if the system refused."""


class ChangesDiscarded(Event, frozen=True):
    """Staged edits were dropped without being written."""

    paths: tuple[str, ...]


class FilesChanged(Event, frozen=True):
    """What a call with outside effects did to the workspace."""

    call_id: str
    files: tuple[FileChange, ...]
    irreversible: tuple[str, ...] = ()
    """What else it did that undo cannot take back, in words."""
    folders: tuple[FolderChange, ...] = ()
    refs: tuple[RefChange, ...] = ()
    uncopied: tuple[UncopiedChange, ...] = ()
    lost: tuple[Loss, ...] = ()
    """What it destroyed that the other fields do not list."""
    left_alone: tuple[FileChange, ...] = ()
    """Changes that undo will not take back, since they may be someone else's or hold an only copy."""
    by_job: bool = False
    """Whether this was seen after the call, while the background job that it left was running."""
    origins_checked: bool = False
    """Whether files that were only moved into view are in `left_alone`. The first release took them for new."""


# The conversation as a whole.


class Compacted(Event, frozen=True):
    """The model's view of the log up to `through` was shortened. The log itself keeps everything."""

    through: int
    summary: str | None = None
    """What stands for that part now. With None, only its observations were dropped."""
    usage: Usage = Usage()
    pictures: tuple[PictureRef, ...] = ()
    """The pictures of that part that the model still sees."""


class Rewound(Event, frozen=True):
    """Entries were taken back, or with `redo` brought back. A front end reads the log afresh."""

    to: int
    """The first entry concerned: a user's message."""
    message: str
    files: tuple[FileChange, ...] = ()
    irreversible: tuple[str, ...] = ()
    redo: bool = False
    jobs: tuple[str, ...] = ()
    """The commands of the background jobs that an undo stops. A redo does not start them again."""
    observed: tuple[str, ...] = ()
    """Those of the files whose changes were only seen during a command or job. They may be the user's own."""
    folders: tuple[FolderChange, ...] = ()
    left: tuple[str, ...] = ()
    """The files that the turns changed, and that stay as they are."""
    lost: tuple[Loss, ...] = ()
