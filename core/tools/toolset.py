"""Tools that come as a set, with the staged edits and the file history behind them."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied
from greenroom.core.pictures.picture import Picture
from greenroom.core.secrets.masks import MaskedStream, Secret
from greenroom.core.session.vault import Vault
from greenroom.core.tools.history import FileHistory
from greenroom.core.tools.skills import Skill
from greenroom.core.tools.tool import Tool


class Transaction(Protocol):
    """Edits that wait for a barrier. All of its state is in the vault, so it outlives the process."""

    def paths(self) -> list[str]:
        """The staged files. This is asked often, so it must be cheap, and change nothing."""
        ...

    async def pending(self) -> list[FileChange]:
        """The staged files as a reviewer sees them. A barrier asks this first, so it may stage latecomers."""
        ...

    async def text(self, path: str) -> str:
        """A staged file's true text, for the user's own editor."""
        ...

    async def amend(self, path: str, text: str) -> None:
        """Stage the user's own version of a staged file."""
        ...

    async def prepare_leaving_out(self, shown: FileChange, hunks: Collection[int]) -> Callable[[], None]:
        """A function that takes these hunks out of a staged file. Raises `ValueError` if that cannot be done."""
        ...

    def hold(self, paths: Collection[str]) -> None:
        """Have `discard` keep these files as they are staged now, and no others."""
        ...

    def held(self) -> list[str]:
        """The files that `discard` keeps."""
        ...

    def revised(self) -> list[str]:
        """The files that `discard` would change."""
        ...

    async def apply(self, paths: Sequence[str], *, recovering: bool = False) -> ChangesApplied:
        """Write these staged files, all or none, and unstage those that were written.

        With a conflict nothing is written; an `OSError` is raised once what was written is put back.
        `recovering` completes a write that a crash cut short: each file that still has its earlier content
        is written, one that has the new content counts as written, and any other is a conflict.
        """
        ...

    def discard(self) -> list[str]:
        """Drop all that is staged, but for what is held, and name the files that this changes."""
        ...


class BackgroundJob(Protocol):
    """A command that goes on running after its call has returned."""

    command: str

    async def end(self) -> None:
        """Stop it, and wait for that."""
        ...


class Attachments(NamedTuple):
    """What the model is given with a user's message."""

    text: str
    pictures: Sequence[Picture] = ()


@dataclass(kw_only=True)
class Toolbox:
    """What an opened toolset gives one session for one run: its tools, and what the agent needs beside them."""

    tools: Sequence[Tool]
    prompt: str = ""
    """What the model should know about these tools beyond their descriptions."""
    overview: Callable[[], Awaitable[str]] | None = None
    """What the model would look up first. It goes with the first message, since `prompt` must stay the same."""
    attachments: Callable[[str], Awaitable[Attachments]] | None = None
    """Given a user's message, what it refers to, such as files. That goes with the message."""
    outdated: Callable[[], str] | None = None
    """Asked before each turn. A sentence for the model on what has changed has the toolset opened again."""
    skills: Sequence[Skill] = ()
    """They join the agent's own, which win where a name is taken."""
    advice: Callable[[str], str] | None = None
    """Given the traceback that ended a script, a sentence on how these tools would help, or nothing."""
    transactions: Sequence[Transaction] = ()
    history: FileHistory | None = None
    running_job: Callable[[int], BackgroundJob | None] | None = None
    """The job behind one of this session's `JobStarted` events, by its id, if it still runs."""
    mask: Callable[[str], str] | None = None
    """Hides secrets. It is applied to what every tool of the run returns."""
    secrets: Sequence[Secret] = field(default=(), repr=False)
    """The keys that these tools hold, by name. They are masked like the agent's own."""
    take_secrets: Callable[[Sequence[Secret]], None] | None = None
    """Is told all of the run's secrets, where tools must mask text before they cut, search or stream it."""
    stream: Callable[[], MaskedStream] | None = None
    """Masks text that comes in pieces, with what `mask` knows and what `take_secrets` was told."""
    labels: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    """Warnings for the user, such as a server that did not start."""
    absent: Sequence[str] = ()
    """How the names start of tools that it usually has, but cannot offer in this run."""
    warm: Callable[[], None] | None = None
    """Called as a run begins or goes on, to get ready in the background. `release` follows."""
    release: Callable[[], None] | None = None
    """Called when the run ends or suspends."""


class Toolset(Protocol):
    """A source of tools that belong together, such as a workspace's or an MCP server's."""

    async def open(self, vault: Vault) -> Toolbox:
        """Resolve the tools for a run, or a resumption, of the session that owns `vault`."""
        ...
