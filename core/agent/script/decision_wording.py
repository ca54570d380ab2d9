"""The user's decision on an approval request, in words for the model."""

from collections.abc import Collection

from greenroom.core.approval import ApprovalRequest, Decision, LineComment
from greenroom.core.text.strings import both_ends, counted, first_few, shortened

MOST_NAMED = 12
_HUNK_LENGTH = 1_000
_QUOTE_LENGTH = 200


def refusal(request: ApprovalRequest, decision: Decision, call: str) -> str:
    """Why the script may not go on, or nothing if it may. `call` names the request's call."""
    if decision.sent_back:
        text = "The user sent the edits back, so nothing was written"
        if request.tool:
            text += f" and {call} did not run"
        text += ". Change only what they ask for."
        if decision.reason:
            text += f" They say: {decision.reason}"
        return text
    if not decision.approved:
        denied = []
        if request.files:
            denied.append("the edits")
        if request.tool:
            denied.append(call)
        text = f"The user denied {' and '.join(denied)}."
        if decision.reason:
            text += f" Their reason: {decision.reason}"
        return text
    if not request.tool or decision.runs_call:
        return ""
    if parts := left_out(request, decision):
        return f"The user left out {parts}, and approved the rest, so {call} did not run."
    return f"The user approved the edits, but skipped {call}."


def left_out(request: ApprovalRequest, decision: Decision) -> str:
    """Such as `a.py, and 1 of 3 hunks of b.py`, or nothing."""
    parts = []
    if decision.skip_files:
        parts.append(named_files(decision.skip_files))
    hunks = [
        f"{len(decision.skip_hunks[file.path])} of {counted(len(file.hunks), 'hunk')} of {file.path}"
        for file in request.files
        if file.path in decision.skip_hunks
    ]
    if hunks:
        parts.append(first_few(hunks, MOST_NAMED))
    return ", and ".join(parts)


def details(request: ApprovalRequest, decision: Decision) -> list[str]:
    """The text of each hunk that was left out, and each comment."""
    paragraphs = []
    for file in request.files:
        if indexes := decision.skip_hunks.get(file.path):
            hunks = file.hunks
            text = "\n".join(both_ends(hunks[index].rstrip("\n"), _HUNK_LENGTH) for index in indexes)
            paragraphs.append(f"Left out of {file.path}, and not written:\n{text}")
    return [*map(_comment, decision.comments), *paragraphs]


def named_files(paths: Collection[str]) -> str:
    """One file's path, or the number of files and the first of their paths."""
    if len(paths) == 1:
        return first_few(paths, MOST_NAMED)
    return f"{counted(len(paths), 'file')}: {first_few(paths, MOST_NAMED)}"


def _comment(comment: LineComment) -> str:
    line = "removed line" if comment.removed else "line"
    lines = [f"The user's comment on {line} {comment.line} of {comment.path}:"]
    if comment.quote.strip():
        lines.append(f"> {shortened(comment.quote, _QUOTE_LENGTH)}")
    return "\n".join([*lines, comment.text])
