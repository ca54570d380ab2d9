"""Finds the dialogs in a session's log, with what the user replied, and makes their screens for playback."""

from collections.abc import Sequence
from typing import NamedTuple

from greenroom.core import events as e
from greenroom.core.approval import ApprovalRequest, Decision
from greenroom.core.question import Question, answer_in
from greenroom.core.service.plans import GO_AHEAD, plan_in
from greenroom.core.service.updates import Plan
from greenroom.tui.dialogs.approval import ApprovalDialog
from greenroom.tui.dialogs.talk.plan import PlanDialog
from greenroom.tui.dialogs.talk.question import QuestionDialog
from greenroom.tui.panes.talk import plan_painter

Request = ApprovalRequest | Question | Plan
Reply = Decision | str
"""An approval's decision, a question's answer, or the mode that followed a plan."""
WatchedDialog = ApprovalDialog | QuestionDialog | PlanDialog


class RecordedDialog(NamedTuple):
    """What the user was asked, and their reply if they gave one."""

    request: Request
    reply: Reply | None = None


def recorded_dialogs(entries: Sequence[e.Entry]) -> dict[int, RecordedDialog]:
    """The dialogs, by the seq of the entry that led to each."""
    events = [entry.event for entry in entries]
    decisions = {
        each.decision.request_id: each.decision for each in events if isinstance(each, e.ApprovalDecided)
    }
    answers = {each.call_id: answer_in(each) for each in events if isinstance(each, e.CallFinished)}
    dialogs = _plan_dialogs(entries)
    for seq, _, event in entries:
        if isinstance(event, e.ApprovalRequested):
            dialogs[seq] = RecordedDialog(event.request, decisions.get(event.request.id))
        elif isinstance(event, e.CallWaiting) and (question := Question.of(event.pending)):
            dialogs[seq] = RecordedDialog(question, answers.get(question.call_id))
    return dialogs


def _plan_dialogs(entries: Sequence[e.Entry]) -> dict[int, RecordedDialog]:
    """The reply to a plan is read from the next run: its message, and its mode."""
    dialogs = {}
    run: e.RunStarted | None = None
    plan: Plan | None = None
    message = ""
    for entry in entries:
        event = entry.event
        if isinstance(event, e.UserMessage):
            message = event.text
        elif isinstance(event, e.RunStarted):
            run = event
            mode = run.labels.get("mode")
            if plan and (mode == "plan" or message.startswith(GO_AHEAD)):
                dialogs[plan.seq] = RecordedDialog(plan, mode)
            plan = None
        elif found := plan_in(entry, run):
            plan = found
            dialogs[plan.seq] = RecordedDialog(plan)
    return dialogs


def watched_dialog(request: Request) -> WatchedDialog:
    """The dialog as a replay shows it, in which no key decides anything."""
    if isinstance(request, Question):
        return QuestionDialog(request, last_key_at=None)
    if isinstance(request, Plan):
        return PlanDialog(request.text, plan_painter, last_key_at=None)
    return ApprovalDialog(request, staged_text=None)


def show_reply(dialog: WatchedDialog, reply: Reply) -> None:
    if isinstance(dialog, ApprovalDialog):
        assert isinstance(reply, Decision)
        dialog.show_decision(reply)
    else:
        assert isinstance(reply, str)
        dialog.show_decision(reply)
