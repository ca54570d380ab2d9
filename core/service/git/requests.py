"""The part of the controller that shows, reviews and commits what git sees."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from greenroom.core import events as e
from greenroom.core.agent.run_context import RunContext
from greenroom.core.agent.turn.request import ask_once
from greenroom.core.approval import FileChange
from greenroom.core.errors import GreenroomError
from greenroom.core.folders import make_private, project_folder, replace_file
from greenroom.core.service.base import ControllerBase
from greenroom.core.service.git import prompts
from greenroom.core.service.results import RunEnd
from greenroom.core.service.updates import ActivityKind
from greenroom.core.workspace.git_commands import committing
from greenroom.core.workspace.git_commands.committing import CommitPlan
from greenroom.core.workspace.git_commands.comparing import Comparison
from greenroom.core.workspace.git_commands.reader import GitReader, with_git

__all__ = ["CommitPlan", "GitRequests"]

_REQUESTS_TOLD = 3


class GitRequests(ControllerBase):
    """The methods of `SessionController` that run git. All text that they return is masked."""

    async def refresh_git_status(self) -> None:
        """Look again, as when the user comes back from another window. Not every disk reports its changes."""
        self._refresh_git_status()

    async def git_diff(self, ref: str, *, from_fork: bool = False) -> list[FileChange]:
        """How the workspace differs from a commit, or what a range such as `main..topic` changes.

        With `from_fork`, what `ref` has gained since this branch left it does not count.
        """

        def compare(git: GitReader) -> list[FileChange]:
            comparison = Comparison(git)
            return comparison.describe(comparison.since(ref, from_fork=from_fork))

        files = await with_git(self._setup().workspace, compare)
        if not files:
            raise GreenroomError(f"There are no changes against {ref}.")
        return files

    async def review(self, ref: str = "") -> RunEnd:
        """Have the model review the changes since this branch left `ref`, or else those not committed."""
        self._require_nothing_waiting()
        message = "Review the changes that are not committed."
        if ref:
            message = f"Review the changes against {ref}."
        with self._busy("run"):
            files = await self.git_diff(ref or "HEAD", from_fork=True)
            self._setup().session.record(e.ModelTold(prompts.review_briefing(files), "command"))
            return await self._run_unchecked(message)
        return "cancelled"

    async def draft_instructions(self) -> RunEnd:
        """Have the model write AGENTS.md, as an edit like any other."""
        self._require_nothing_waiting()
        if self._setup().workspace.policy.mode == "plan":
            raise GreenroomError("Plan mode writes no file. Switch with /mode first.")
        with self._busy("run"):
            return await self._run_unchecked(prompts.INIT)
        return "cancelled"

    async def plan_commit(self) -> CommitPlan:
        """What a commit would hold now, to show to the user and then give to `commit`."""
        return await with_git(self._idle_setup().workspace, committing.plan_commit)

    async def draft_commit_message(self, plan: CommitPlan, left_out: Collection[str]) -> str | None:
        """Ask the model, outside the conversation. Returns None if that was stopped."""
        setup = self._idle_setup()
        session = setup.session
        files = [file for file in plan.files if file.path not in left_out]
        messages = [entry.event for entry in session.messages(last=_REQUESTS_TOLD)]
        requests = [message.text for message in messages if isinstance(message, e.UserMessage)]
        question = prompts.commit_question(files, plan.recent_subjects, requests)
        with self._busy("draft"), session.in_use():
            conventions = await setup.conventions.open(session.vault)
            instructions = f"{conventions.prompt}\n\n{prompts.COMMIT_INSTRUCTIONS}".strip()
            reply, _ = await ask_once(await RunContext.current(setup.agent, session), instructions, question)
            session.record()  # This stores what the request cost.
            return prompts.commit_message_in(setup.workspace.secrets.mask(reply))
        return None

    async def commit(self, plan: CommitPlan, message: str, left_out: Collection[str] = ()) -> bool:
        """Commit the plan's files, unless they have changed since. Returns False if that was stopped.

        The message is kept until a commit has been made. If `plan.signs`, git may use the terminal meanwhile.
        """
        if not message.strip():
            raise GreenroomError("A commit needs a message.")
        await self.keep_commit_message(message)
        setup = self._idle_setup()
        with self._busy("commit"):
            made = await with_git(
                setup.workspace, lambda git: committing.commit(git, plan, self._message_file, left_out)
            )
            await self.keep_commit_message("")
            commit = made.splitlines()[0].removeprefix("Committed ")
            told = e.ModelTold(f"[The user committed {commit}]", "state")
            setup.session.record(e.Notice(made, lasting=f"your commit {commit}"), told)
            return True
        return False

    async def kept_commit_message(self) -> str:
        """The message that the user last wrote in this workspace and did not commit, if any."""
        with suppress(OSError):
            return self._message_file.read_text(encoding="utf-8", errors="replace")
        return ""

    async def keep_commit_message(self, message: str) -> None:
        try:
            make_private(self._message_file.parent)
            replace_file(self._message_file, message.encode(errors="replace"))
        except OSError as error:
            raise GreenroomError(f"The commit's message cannot be saved: {error.strerror}.") from error

    @property
    def _message_file(self) -> Path:
        return project_folder(self.root) / "commit-message"

    async def _run_unchecked(self, message: str) -> RunEnd:
        """A run without the check of `until`, whose failure would have the model change the code."""
        setup = self._setup()
        outcome = await setup.agent.run(
            message, session=setup.session, max_cost=setup.config.settings.max_cost
        )
        return outcome.status

    def _require_nothing_waiting(self) -> None:
        if self._idle_setup().session.pending:
            raise GreenroomError("The last run waits for your answer. Give that first.")

    @contextmanager
    def _busy(self, kind: ActivityKind) -> Iterator[None]:
        """Work that `stop` ends. A message that is sent meanwhile and not read goes back to the user."""
        session = self._idle_setup().session
        try:
            with self._work.doing(kind):
                self._publish_status()
                yield
        finally:
            if not session.pending:
                self._return_queued(session)
            self._publish_status()
