"""What the agent needs from a toolset in order to undo the changes that its tools make to files."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from greenroom.core.approval import FileChange
from greenroom.core.events import ChangesApplied, FilesChanged, FolderChange, Loss, Rewound
from greenroom.core.session.saved_versions import SavedVersion

Change = ChangesApplied | FilesChanged | Rewound
"""An event that an undo must take into account. An earlier undo says what it had to leave."""


class Reverted(NamedTuple):
    """What an undo did or would do. The other fields mean what they do in the event `Rewound`."""

    files: tuple[FileChange, ...] = ()
    conflicts: tuple[str, ...] = ()
    """With any, nothing is written, and `files` shows what would have been overwritten."""
    observed: tuple[str, ...] = ()
    folders: tuple[FolderChange, ...] = ()
    left: tuple[str, ...] = ()
    lost: tuple[Loss, ...] = ()
    irreversible: tuple[str, ...] = ()


class EffectRecorder(Protocol):
    """Notices what calls with outside effects do to files. `turn` stands for the user's latest message."""

    async def before_effect(self, command: str) -> None:
        """`command` is the command line that is about to run, or else the tool's name."""
        ...

    async def after_effect(self, call_id: str, turn: int) -> FilesChanged | None:
        """What changed since `before_effect`, which may have been called by a process that has died since."""
        ...

    async def job_effects(self, turn: int) -> FilesChanged | None:
        """What changed while background jobs ran, since the last call or since this was last asked."""
        ...


class ChangeReverter(Protocol):
    """Writes earlier versions. `commit` must make the vault durable: it is called before anything is replaced."""

    async def revert(
        self,
        events: Sequence[Change],
        *,
        leave_out: Collection[str] = (),
        unsettled: Collection[str] = (),
        since: float = 0,
        commit: Callable[[], object] | None = None,
    ) -> Reverted:
        """Take back these events, given oldest first, and forget every read. Without `commit`, only plan it.

        The result's files and folders are changes in their own right, so reverting those is a redo. A file that
        the user changed between or after the events is a conflict, unless it is already as it should become.
        `since` is when the first of the turns began, in seconds since the epoch.
        """
        ...

    async def restore(
        self, versions: Sequence[SavedVersion], commit: Callable[[], object]
    ) -> tuple[FileChange, ...]:
        """Write these versions, all or none."""
        ...

    def forget_reads(self) -> None:
        """Make the model read each file again before it edits it."""
        ...


class FileHistory(NamedTuple):
    """The two halves of undo, as one session has them."""

    recorder: EffectRecorder
    reverter: ChangeReverter
