"""What a suspended run waits for, and the data that answers it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

Reach = Literal["read-only", "sandboxed", "network", "unsandboxed"]
"""How far a command can reach, from the narrowest. `network` is still confined on disk."""


class FileChange(Struct, frozen=True, kw_only=True):
    """One file's part in a changeset. Its text is masked; the true bytes stay in the session's vault."""

    path: str
    kind: Literal["added", "modified", "deleted"]
    before: str = ""
    """Names the earlier version in the vault. Empty where there was no file."""
    after: str = ""
    added: int = 0
    removed: int = 0
    diff: str = ""
    """Unified hunks, from the first `@@` line on."""
    moved_from: str = ""
    warning: str = ""
    """What a reviewer should know, such as syntax that the change breaks."""
    asks: bool = False
    """Whether the policy wants the user's approval for it."""
    ignored: bool = False
    """Whether a command changed it and git ignores it. The text of such a file is not shown."""

    @property
    def hunks(self) -> list[str]:
        """The diff's hunks, each from its `@@` line on."""
        return re.split(r"^(?=@@)", self.diff, flags=re.MULTILINE)[1:]

    @property
    def divisible(self) -> bool:
        """Whether hunks can be left out of it: it changes a file in its place, or on its way to a new one."""
        return bool(self.diff) and self.kind == ("added" if self.moved_from else "modified")


class LineComment(Struct, frozen=True):
    """What the user says about one line of a staged file."""

    path: str
    line: int
    """Its number in the staged text, or with `removed` in the text before."""
    text: str
    removed: bool = False
    quote: str = ""
    """The line itself, which the model is shown with the comment."""


class Ask(Struct, frozen=True, kw_only=True):
    """What a tool tells the user about a call before it runs."""

    reason: str = ""
    """Why it needs approval. Empty when it needs none, and is shown only beside edits that do."""
    command: str = ""
    reach: Reach | None = None
    wider: tuple[Reach, ...] = ()
    """The wider reaches that the user may grant."""
    rules: tuple[str, ...] = ()
    """Exactly what "always" would add. Empty where "always" is not on offer."""


class Decision(Struct, frozen=True, kw_only=True):
    """The answer to one approval request. Make it with the request's `approve`, `send_back` or `deny`."""

    request_id: str
    approved: bool
    reason: str = ""
    skip_files: tuple[str, ...] = ()
    skip_call: bool = False
    always: Literal["session", "project"] | None = None
    reach: Reach | None = None
    arguments: dict[str, Any] | None = None
    edits: dict[str, str] = {}
    skip_hunks: dict[str, tuple[int, ...]] = {}
    """By path, the indexes in `FileChange.hunks` of those that are left out."""
    run_anyway: bool = False
    """Whether the call runs although a whole file is left out."""
    comments: tuple[LineComment, ...] = ()
    sent_back: bool = False
    """Whether the edits, which are not approved, stay staged for the model to revise."""

    @property
    def runs_call(self) -> bool:
        """Whether the request's call, if it has one, is to run."""
        return self.approved and not self.skip_call and (self.run_anyway or not self.skip_files)


class ApprovalRequest(Struct, frozen=True, kw_only=True, tag_field="kind", tag="approval"):
    """A request for the user's approval of a script's staged edits, the call that follows them, or both."""

    id: str
    files: tuple[FileChange, ...] = ()
    call_id: str = ""
    """Empty at the script's end, where no call follows."""
    tool: str = ""
    arguments: dict[str, Any] = {}
    ask: Ask = Ask()
    line: int | None = None
    source: str = ""
    """The text of the script line that asked."""

    def approve(
        self,
        *,
        skip_files: Iterable[str] = (),
        skip_hunks: Mapping[str, Iterable[int]] | None = None,
        skip_call: bool = False,
        run_anyway: bool = False,
        always: Literal["session", "project"] | None = None,
        reach: Reach | None = None,
        arguments: Mapping[str, Any] | None = None,
        edits: Mapping[str, str] | None = None,
        comments: Iterable[LineComment] = (),
    ) -> Decision:
        """The decision that approves all of the request, or a part.

        Leaving out a whole file also keeps the call from running, unless `run_anyway` is set. `skip_hunks`
        gives, by path, indexes in the file's `hunks`. `arguments` replaces the call's, and `edits` replaces
        the staged text of the files that it names.
        """
        return Decision(
            request_id=self.id,
            approved=True,
            skip_files=tuple(skip_files),
            skip_hunks=_sorted_hunks(skip_hunks or {}),
            skip_call=skip_call,
            run_anyway=run_anyway,
            always=always,
            reach=reach,
            arguments=None if arguments is None else dict(arguments),
            edits=dict(edits or {}),
            comments=tuple(comments),
        )

    def send_back(
        self,
        reason: str = "",
        *,
        comments: Iterable[LineComment] = (),
        skip_files: Iterable[str] = (),
        skip_hunks: Mapping[str, Iterable[int]] | None = None,
        edits: Mapping[str, str] | None = None,
    ) -> Decision:
        """The decision that writes and runs nothing, and keeps the edits staged for the model to revise.

        What is left out is no longer staged. The rest comes back in a later request, whatever the mode.
        """
        return Decision(
            request_id=self.id,
            approved=False,
            sent_back=True,
            reason=reason,
            comments=tuple(comments),
            skip_files=tuple(skip_files),
            skip_hunks=_sorted_hunks(skip_hunks or {}),
            edits=dict(edits or {}),
        )

    def deny(self, reason: str = "", *, comments: Iterable[LineComment] = ()) -> Decision:
        """The decision that denies the request. The script sees `reason` in a `PermissionError`."""
        return Decision(request_id=self.id, approved=False, reason=reason, comments=tuple(comments))


def _sorted_hunks(hunks: Mapping[str, Iterable[int]]) -> dict[str, tuple[int, ...]]:
    by_path = {path: tuple(sorted(set(indexes))) for path, indexes in hunks.items()}
    return {path: indexes for path, indexes in by_path.items() if indexes}


class CallResult(Struct, frozen=True, kw_only=True):
    """The late result of a long-running tool."""

    call_id: str
    value: Any = None
    error: str | None = None


class PendingCall(Struct, frozen=True, kw_only=True, tag_field="kind", tag="call"):
    """A long-running tool that has started, and whose result is still to come."""

    call_id: str
    tool: str
    arguments: dict[str, Any]
    ticket: Any = None
    """What the tool returned when it started, such as a job's id."""

    def complete(self, value: Any) -> CallResult:
        """The answer that makes the call return `value`."""
        return CallResult(call_id=self.call_id, value=value)

    def fail(self, message: str) -> CallResult:
        """The answer that makes the call raise, with this message."""
        return CallResult(call_id=self.call_id, error=message)


Pending = ApprovalRequest | PendingCall
Answer = Decision | CallResult
