"""What a session has left in its workspace: changed files, and jobs that still run."""

from collections.abc import Sequence

from greenroom.core.agent.kit import Kit
from greenroom.core.agent.options import AgentOptions
from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.session.session import Session
from greenroom.core.tools.toolset import BackgroundJob


class RewindConflict(SessionError):
    """Going back would overwrite the user's own later edits, so nothing was changed."""

    def __init__(self, files: Sequence[FileChange], conflicts: Sequence[str]) -> None:
        super().__init__(
            f"Nothing was changed, because that would overwrite later edits to {', '.join(conflicts)}. "
            "Put those edits aside, and try again."
        )
        self.files = tuple(files)
        self.conflicts = tuple(conflicts)


class Traces:
    def __init__(self, kits: Sequence[Kit]) -> None:
        histories = {kit.labels.get("root"): kit.history for kit in kits if kit.history}
        if len(histories) > 1:
            raise SessionError(
                "These agents work in several workspaces, and a session can rewind or fork only one."
            )
        self._kits = kits
        self._history = next(iter(histories.values()), None)

    @classmethod
    async def open(cls, root: AgentOptions, session: Session) -> "Traces":
        """Any of the agents may have left some."""
        return cls([await lineage[-1].open_kit(session.vault, root) for lineage in root.lineages()])

    def running_job(self, job_id: int) -> BackgroundJob | None:
        return next(filter(None, (kit.running_job(job_id) for kit in self._kits)), None)

    async def restore(
        self, changes: Sequence[FileChange], *, dry_run: bool = False
    ) -> tuple[FileChange, ...]:
        if self._history is None:
            if changes:
                raise SessionError(
                    "This turn changed files, and only an agent with their workspace can take that back."
                )
            return ()
        try:
            restored = await self._history.restore(changes, dry_run=dry_run)
        except OSError as error:
            raise SessionError(
                f"Nothing was changed, because the files cannot be written: {error}"
            ) from error
        if restored.conflicts:
            raise RewindConflict(restored.files, restored.conflicts)
        return restored.files
