"""Commands that work with git."""

from collections.abc import Collection

from greenroom.core.errors import GreenroomError
from greenroom.core.service.controller import SessionController
from greenroom.core.service.git.requests import CommitPlan
from greenroom.core.text.terminal_output import without_escapes
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.commands.models import ModelCommands
from greenroom.tui.dialogs.git.commit import CommitAnswer, CommitDialog
from greenroom.tui.dialogs.viewer import DiffViewer
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.terminal.lending import with_terminal

_KEPT = "This is the message that you did not commit last time."
_SIGNING = "Committing. Git may ask for your passphrase."


class GitCommands:
    """`/diff REF`, `/review`, `/commit` and `/init`."""

    def __init__(self, context: CommandContext, engine: LiveSource, models: ModelCommands) -> None:
        self._context = context
        self._engine = engine
        self._models = models

    async def refresh(self) -> None:
        await self._engine.call(SessionController.refresh_git_status)

    async def diff(self, ref: str, start_at: str = "") -> None:
        files = await self._engine.call(SessionController.git_diff, ref)
        await self._context.ask(DiffViewer(f"Changes against {ref}", files, start_at))

    async def review(self, ref: str) -> None:
        if await self._models.ensure_connected():
            await self._engine.call(SessionController.review, ref.strip())

    async def init(self) -> None:
        if await self._models.ensure_connected():
            await self._engine.call(SessionController.draft_instructions)

    async def commit(self, given: str) -> None:
        """After a failure the dialog comes back, with the message and with the files as they then are."""
        plan = await self._engine.call(SessionController.plan_commit)
        left_out = plan.left_out
        message = given.strip()
        remark = ""
        if not message and (message := await self._engine.call(SessionController.kept_commit_message)):
            remark = _KEPT
        is_draft = not message
        if is_draft:
            message, remark = await self._draft(plan, left_out)
        while answer := await self._context.ask(CommitDialog(plan, message, left_out, remark)):
            is_draft = is_draft and answer.message == message
            _, message, left_out = answer
            if answer.step == "close":
                await self._keep("" if is_draft else message)
                return
            if answer.step == "draft":
                draft, remark = await self._draft(plan, left_out)
                if draft:
                    message = draft
                    is_draft = True
                continue
            remark = await self._try_commit(plan, answer)
            if not remark:
                return
            is_draft = False
            try:
                plan = await self._engine.call(SessionController.plan_commit)
            except GreenroomError as error:
                raise GreenroomError(f"{remark}\n{error} Your message is kept.") from error
            left_out = _still_left_out(plan, left_out)

    async def _draft(self, plan: CommitPlan, left_out: Collection[str]) -> tuple[str, str]:
        """The model's message, or why there is none."""
        try:
            draft = await self._engine.call(SessionController.draft_commit_message, plan, left_out)
        except GreenroomError as error:
            return "", f"No message was drafted. {error}"
        return draft or "", ""

    async def _keep(self, message: str) -> None:
        await self._engine.call(SessionController.keep_commit_message, message)
        if message.strip():
            self._context.feed.say("Your message is kept for the next /commit.")

    async def _try_commit(self, plan: CommitPlan, answer: CommitAnswer) -> str:
        """Returns what went wrong, or nothing."""
        commit = self._engine.call(SessionController.commit, plan, answer.message, answer.left_out)
        try:
            if plan.signs:
                committed = await with_terminal(self._context.app, _SIGNING, commit)
            else:
                committed = await commit
        except GreenroomError as error:
            return f"{without_escapes(str(error))}\nNothing was committed."
        if not committed:
            return "Git was stopped."
        return ""


def _still_left_out(plan: CommitPlan, left_out: frozenset[str]) -> frozenset[str]:
    if plan.staged:
        return frozenset()
    return plan.left_out | left_out.intersection(file.path for file in plan.files)
