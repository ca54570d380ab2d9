"""The user's decision on an approval request, in the words that the conversation and a transcript use."""

from greenroom.core.approval import Decision, LineComment
from greenroom.core.text.strings import counted


def verdict(decision: Decision) -> str:
    if decision.approved:
        return "Approved"
    if decision.sent_back:
        return "Sent back"
    return "Denied"


def amendments(decision: Decision) -> list[str]:
    """What the user changed about the request, in a few words each."""
    found = []
    left_out = [*decision.skip_files]
    left_out += [f"{counted(len(hunks), 'hunk')} of {path}" for path, hunks in decision.skip_hunks.items()]
    if left_out:
        found.append(f"leaving out {', '.join(left_out)}")
    if decision.skip_call:
        found.append("edits only")
    if decision.always:
        found.append(f"always for this {decision.always}")
    if decision.reach == "network":
        found.append("with network")
    elif decision.reach:
        found.append(decision.reach)
    if decision.arguments:
        found.append("after editing the command")
    if decision.edits:
        found.append(f"after editing {', '.join(decision.edits)}")
    return found


def comment_line(comment: LineComment) -> str:
    """A comment after its place, as in `cart.py:12: Round this.`"""
    place = f"{comment.path}:{comment.line}"
    if comment.removed:
        place += " (removed)"
    return f"{place}: {comment.text}"


def decision_note(decision: Decision) -> str:
    """All of a decision, with a line for each comment. A plain approval needs no note."""
    parts = [verdict(decision), *amendments(decision)]
    if parts == ["Approved"] and not decision.comments:
        return ""
    ending = f": {decision.reason}" if decision.reason else "."
    return "\n".join([", ".join(parts) + ending, *map(comment_line, decision.comments)])
