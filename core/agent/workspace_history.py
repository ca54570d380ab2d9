"""Access to what a session has left in its workspace, for undo: changed files, and jobs that still run."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from greenroom.core.agent.config.options import AgentOptions
from greenroom.core.agent.config.resolved_tools import ResolvedTools
from greenroom.core.agent.script.file_effects import note_job_effects
from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.session.saved_versions import SavedVersion
from greenroom.core.session.session import Session
from greenroom.core.tools.history import Change, ChangeReverter, Reverted
from greenroom.core.tools.toolset import BackgroundJob


class RewindConflict(SessionError):
    """An undo or a redo would overwrite the user's own later edits, so nothing was changed."""

    def __init__(self, files: Sequence[FileChange], conflicts: Sequence[str]) -> None:
        super().__init__(
            f"Nothing was changed, because that would overwrite later edits to {', '.join(conflicts)}. "
            "Leave those files out, or put the edits aside, and try again."
        )
        self.files = tuple(files)
        self.conflicts = tuple(conflicts)


class WorkspaceHistory:
    """The file history and the running jobs of one session, gathered from all the agents that share it."""

    def __init__(self, session: Session, tools_of_agents: Sequence[ResolvedTools]) -> None:
        histories = {tools.labels.get("root"): tools.history for tools in tools_of_agents if tools.history}
        if len(histories) > 1:
            raise SessionError(
                "These agents work in several workspaces, and a session can rewind or fork only one."
            )
        self._session = session
        self._tools_of_agents = tools_of_agents
        self._history = next(iter(histories.values()), None)

    @classmethod
    async def open(cls, root: AgentOptions, session: Session) -> "WorkspaceHistory":
        """Open the tools of the root and of every agent under it, since any of them may have changed files."""
        agents = [lineage[-1] for lineage in root.lineages()]
        return cls(session, [await agent.resolve_tools(session.vault, root) for agent in agents])

    def running_job(self, job_id: int) -> BackgroundJob | None:
        for tools in self._tools_of_agents:
            if job := tools.running_job(job_id):
                return job
        return None

    def forget_reads(self) -> None:
        if self._history:
            self._history.reverter.forget_reads()

    async def note_job_effects(self) -> None:
        await note_job_effects(self._session, self._history)

    async def revert(
        self,
        events: Sequence[Change],
        *,
        leave_out: Collection[str] = (),
        unsettled: Collection[str] = (),
        since: float = 0,
        dry_run: bool = False,
    ) -> Reverted:
        if self._history is None and not any(event.files for event in events):
            return Reverted()
        commit = None
        if not dry_run:
            commit = self._commit
        with _as_session_error():
            reverted = await self._reverter().revert(
                events, leave_out=leave_out, unsettled=unsettled, since=since, commit=commit
            )
        if reverted.conflicts:
            raise RewindConflict(reverted.files, reverted.conflicts)
        return reverted

    async def restore(self, versions: Sequence[SavedVersion]) -> tuple[FileChange, ...]:
        with _as_session_error():
            return await self._reverter().restore(versions, self._commit)

    def _reverter(self) -> ChangeReverter:
        if self._history is None:
            raise SessionError("That changes files, and only an agent with their workspace can do it.")
        return self._history.reverter

    def _commit(self) -> None:
        self._session.record(sync=True)


@contextmanager
def _as_session_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SessionError(f"Nothing was changed, because the files cannot be written: {error}") from error
