"""Answering the model: its questions, and the end of a plan."""

from greenroom.core.errors import GreenroomError
from greenroom.core.question import Question
from greenroom.core.service.controller import SessionController
from greenroom.core.service.plans import edited_plan_message
from greenroom.core.service.updates import Plan
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.talk.plan import PlanDialog
from greenroom.tui.dialogs.talk.question import QuestionDialog
from greenroom.tui.panes.talk import plan_painter
from greenroom.tui.sources.live import LiveSource


class TalkCommands:
    """Opens the dialog of the question or the plan that waits, and acts on what the user chooses."""

    def __init__(self, context: CommandContext, engine: LiveSource) -> None:
        self._context = context
        self._screen = context.screen
        self._engine = engine
        self._unsent: dict[Question, str] = {}
        """What the user had written for the question that was last put aside."""

    async def open(self) -> None:
        status = self._screen.status
        if self._context.app.screen is not self._screen:
            return
        if question := Question.of(status.pending):
            await self._ask(question)
        elif status.plan:
            await self._offer(status.plan)
        else:
            raise GreenroomError("No approval, question or plan is waiting.")

    async def _ask(self, question: Question) -> None:
        dialog = QuestionDialog(
            question,
            last_key_at=self._context.type_ahead.last_typed_at,
            has_draft=bool(self._screen.prompt.text),
            unsent=self._unsent.pop(question, ""),
        )
        if answer := await self._context.ask(dialog):
            await self._engine.call(SessionController.decide, answer)
        else:
            self._unsent = {question: dialog.unsent}

    async def _offer(self, plan: Plan) -> None:
        dialog = PlanDialog(plan.text, plan_painter, last_key_at=self._context.type_ahead.last_typed_at)
        if mode := await self._context.ask(dialog):
            self._screen.follow()
            await self._engine.call(SessionController.go_ahead, plan, mode, dialog.text)
        elif dialog.text.strip() != plan.text.strip():
            self._screen.prompt.give_back(f"{edited_plan_message(dialog.text)}\n")
