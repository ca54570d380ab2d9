"""Plans, which are the answers given in plan mode, and the message that has the model carry one out."""

from greenroom.core.events import Entry, FinalResult, Rewound, RunStarted, RunStopped
from greenroom.core.service.updates import Plan
from greenroom.core.session.session import Session

GO_AHEAD = "Go ahead with the plan."


def plan_in(entry: Entry, run: RunStarted | None) -> Plan | None:
    """The plan, if this entry is the answer of a run that started in plan mode."""
    if run is None or run.labels.get("mode") != "plan":
        return None
    match entry.event:
        case FinalResult(str(text)) if text.strip():
            return Plan(entry.seq, text)
    return None


def latest_plan(session: Session) -> Plan | None:
    """The plan that the session's last run ended with, if it did."""
    for entry in session.entries(RunStarted, FinalResult, RunStopped, Rewound, last=1):
        return plan_in(entry, session.latest(RunStarted))
    return None


def edited_plan_message(text: str) -> str:
    return f"I have edited it. This is the plan now:\n\n{text.strip()}"


def go_ahead_message(plan: Plan, text: str) -> str:
    """`text` is the plan as the user wants it. The model has its own version already."""
    if text.strip() == plan.text.strip():
        return GO_AHEAD
    return f"{GO_AHEAD} {edited_plan_message(text)}"
