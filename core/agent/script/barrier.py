"""The barrier before a call and at a script's end: ask for approval if needed, then write the staged edits.

Each step is taken from what the journal holds, so it can be entered again after a suspension or a crash.
"""

import secrets
from typing import Any

from msgspec.structs import replace

from greenroom.core.agent.run_context import Approve, RunContext, Suspended
from greenroom.core.agent.script.arguments import TrueArguments
from greenroom.core.agent.script.file_effects import note_job_effects
from greenroom.core.agent.script.journal import CallRecord, Journal
from greenroom.core.approval import (
    Answer,
    ApprovalRequest,
    Ask,
    CallResult,
    Decision,
    FileChange,
    LineComment,
    Pending,
)
from greenroom.core.errors import ConfigurationError, SessionError
from greenroom.core.events import (
    ApprovalDecided,
    ApprovalRequested,
    ChangesApplied,
    ChangesApplying,
    ChangesDiscarded,
)
from greenroom.core.session.session import PENDING
from greenroom.core.text.strings import counted, printable
from greenroom.core.values import to_json
from greenroom.core.waiting import resolved, uninterrupted


class EffectsRefused(PermissionError):
    """The user denied a request, or edits could not be written. The script may catch it, but has no more effects."""


class ApprovalBarrier:
    """Asks for one script's approvals, logs the decisions, and writes or discards its staged edits."""

    def __init__(self, run: RunContext, journal: Journal, code: str = "") -> None:
        self._run = run
        self._journal = journal
        self._code = code
        self._true_arguments = TrueArguments(run.session, run.tools.mask)

    async def cross(self, record: CallRecord, ask: Ask, *, settle: bool) -> None:
        """Get the approval that the call needs, and with `settle` write the staged edits before it."""
        await self.finish_interrupted_write(record)
        if record.request is None:
            files = []
            if settle:
                files = await self._staged_files()
            if ask.reason or any(file.asks for file in files):
                self._request(record, files, ask)
        if record.request and record.decision is None:
            if self._run.approve is None:
                raise Suspended(record.request)
            request = self._run.session.pending  # Unlike the logged request, this one is not masked.
            assert isinstance(request, ApprovalRequest)
            await self.decide(await _ask_callback(self._run.approve, request))
        if settle and (record.decision is None or record.decision.approved):
            self._run.tools.hold(())  # The model may have taken back all that was held.
            await self._apply(record)
            if record.decision and record.decision.skip_files:
                self.discard()
        if self._journal.summary.refusal and record.reached_barrier:
            self.discard()
            raise EffectsRefused(self._journal.summary.refusal)

    async def finish_interrupted_write(self, record: CallRecord) -> None:
        """Write what was approved, or being written, when the script was cut off."""
        if record.applying and not record.applied:
            await uninterrupted(self._write(record.applying.paths, recovering=True))
        elif record.request and record.request.files and record.decision and record.decision.approved:
            await self._apply(record)

    async def decide(self, decision: Decision) -> None:
        """Check a decision, stage the user's own edits, and log it. If it is unusable, the request still waits."""
        session = self._run.session
        request = session.pending
        check_answer(request, decision)
        assert isinstance(request, ApprovalRequest)
        arguments = None
        if decision.arguments is not None:
            arguments = self._checked_arguments(request, decision.arguments)
        try:
            await self._stage_amendments(request, decision)
        except ValueError as error:  # Such as a character that the file's encoding cannot hold.
            raise SessionError(f"The request still waits. {error}") from None
        if decision.sent_back:
            self._run.tools.hold({file.path for file in request.files} - set(decision.skip_files))
        elif request.files:
            self._run.tools.hold(())
        if decision.skip_files or decision.skip_hunks:
            self._run.progress.left_out |= {*decision.skip_files, *decision.skip_hunks}
            self._run.save_progress()
        PENDING.set(session, None)
        # The user's own text may hold secrets, so of their edits the log keeps only the files' names.
        logged = replace(
            decision,
            reason=self._loggable(decision.reason),
            comments=tuple(
                replace(comment, text=self._loggable(comment.text), quote=self._loggable(comment.quote))
                for comment in decision.comments
            ),
            edits=dict.fromkeys(decision.edits, ""),
        )
        if arguments is not None:
            logged = replace(logged, arguments=self._true_arguments.hide(request.call_id, "user", arguments))
        self._journal.record(ApprovalDecided(logged), sync=True)

    def awaits_revision(self) -> bool:
        """Whether edits that the user sent back are still as they were, so that there is nothing new to ask."""
        tools = self._run.tools
        return bool(tools.held()) and not any(transaction.revised() for transaction in tools.transactions)

    def discard(self) -> None:
        paths = self._run.tools.discard()
        if paths:
            self._journal.record(ChangesDiscarded(paths))

    async def _stage_amendments(self, request: ApprovalRequest, decision: Decision) -> None:
        """Hunks are taken out last and all at once, so that a request that still waits still has them."""
        transaction_for = self._run.tools.transaction_for
        steps = [
            await transaction_for(file.path).prepare_leaving_out(file, decision.skip_hunks[file.path])
            for file in request.files
            if file.path in decision.skip_hunks
        ]
        for path, text in decision.edits.items():
            await transaction_for(path).amend(path, text)
        for leave_out in steps:
            leave_out()

    def _loggable(self, text: str) -> str:
        return printable(self._run.tools.mask(text))

    def _checked_arguments(self, request: ApprovalRequest, edited: dict[str, Any]) -> dict[str, Any]:
        """The arguments of a decision, as the tool will get them."""
        arguments: dict[str, Any] = to_json(edited)
        # Whoever answers the logged request hands back masks for the arguments that they left alone.
        if logged := self._journal.current.request:
            for name, value in request.arguments.items():
                if name in arguments and arguments[name] == logged.arguments.get(name):
                    arguments[name] = value
        if tool := self._run.tools.by_name.get(request.tool):
            try:
                tool.check(arguments)
            except (TypeError, ValueError) as error:
                raise SessionError(f"The request still waits. {error}") from None
        return arguments

    async def _staged_files(self) -> list[FileChange]:
        files = []
        for transaction in self._run.tools.transactions:
            files += await transaction.pending()
        # No mode may write unasked what the user has sent back, or what could bring back what they left out.
        if files and (self._journal.summary.left_out or self._run.tools.held()):
            files = [replace(file, asks=True) for file in files]
        return [self._flagged_if_left_out_before(file) for file in files]

    def _flagged_if_left_out_before(self, file: FileChange) -> FileChange:
        if file.path not in self._run.progress.left_out:
            return file
        return replace(
            file, asks=True, warning=f"You left out an earlier change to it. {file.warning}".strip()
        )

    def _request(self, record: CallRecord, files: list[FileChange], ask: Ask) -> None:
        """Make the session wait. Its `pending` shows what would really run, and the log gets that masked."""
        request = ApprovalRequest(id=secrets.token_hex(8), files=tuple(files), ask=ask)
        logged = request
        if call := record.started:
            if not self._run.approve and not self._run.agent.runtime.capabilities.suspension:
                raise EffectsRefused(
                    f"{call.tool} needs approval, and this runtime cannot pause to wait for it."
                )
            request = replace(
                request,
                call_id=call.call_id,
                tool=call.tool,
                arguments=self._true_arguments.reveal(call.call_id, "hook", call.arguments),
                line=call.line,
                source=self._source_line(call.line),
            )
            logged = replace(request, arguments=call.arguments)
            if logged.arguments != request.arguments:
                logged = replace(logged, ask=self._masked(ask))
        PENDING.set(self._run.session, request)
        self._journal.record(ApprovalRequested(logged), sync=True)

    def _masked(self, ask: Ask) -> Ask:
        mask = self._run.tools.mask
        return replace(
            ask, reason=mask(ask.reason), command=mask(ask.command), rules=tuple(map(mask, ask.rules))
        )

    def _source_line(self, number: int | None) -> str:
        lines = self._code.split("\n")
        if number and number <= len(lines):
            return lines[number - 1].strip()
        return ""

    async def _apply(self, record: CallRecord) -> None:
        skipped: set[str] = set()
        if record.decision:
            skipped.update(record.decision.skip_files)
        staged = [path for transaction in self._run.tools.transactions for path in transaction.paths()]
        paths = tuple(path for path in staged if path not in skipped)
        if paths and not record.applying:
            await note_job_effects(self._run.session, self._run.tools.history)
            self._journal.record(ChangesApplying(paths), sync=True)
            await uninterrupted(self._write(paths, recovering=False))

    async def _write(self, paths: tuple[str, ...], *, recovering: bool) -> None:
        wanted = set(paths)
        total = ChangesApplied(())
        for transaction in self._run.tools.transactions:
            own = [path for path in transaction.paths() if path in wanted]
            if own and not total.conflicts and not total.error:
                try:
                    applied = await transaction.apply(own, recovering=recovering)
                    total = replace(applied, files=total.files + applied.files)
                except OSError as error:
                    total = replace(total, error=printable(str(error)))
        self._journal.record(total, sync=True)


def check_answer(pending: Pending | None, answer: Answer) -> None:
    """Refuse an answer that is not to the waiting request, or that grants more than the request offered."""
    if pending is None:
        raise SessionError("Nothing in this session waits for an answer.")
    if not isinstance(answer, Decision | CallResult):
        raise SessionError(f"{answer!r} is no answer. Make one with a method of the pending request.")
    if not isinstance(pending, ApprovalRequest):
        if not isinstance(answer, CallResult) or answer.call_id != pending.call_id:
            raise SessionError(
                f"The session waits for the result of call {pending.call_id} to {pending.tool}."
            )
        return
    if not isinstance(answer, Decision) or answer.request_id != pending.id:
        raise SessionError("That answers another request than the one that waits. Answer `session.pending`.")
    _check_files(pending, answer)
    if answer.reach not in (None, pending.ask.reach, *pending.ask.wider):
        raise SessionError(f"The request does not offer the reach {answer.reach!r}.")
    if answer.always and not pending.ask.rules:
        raise SessionError("The request offers no rule, so it cannot be approved always.")


def _check_files(request: ApprovalRequest, decision: Decision) -> None:
    files = {file.path: file for file in request.files}
    if not all(isinstance(comment, LineComment) for comment in decision.comments):
        raise SessionError("Each comment must be a LineComment(path, line, text).")
    commented = [comment.path for comment in decision.comments]
    unknown = {*decision.skip_files, *decision.skip_hunks, *decision.edits, *commented} - set(files)
    if unknown:
        raise SessionError(f"The request does not include {', '.join(sorted(unknown))}.")
    if decision.sent_back and (decision.approved or not files):
        raise SessionError(
            "Only edits that are not approved can be sent back. Approve the request, or deny it."
        )
    for path, indexes in decision.skip_hunks.items():
        if not files[path].divisible:
            raise SessionError(f"{path} can only be left out whole.")
        if path in decision.edits or path in decision.skip_files:
            raise SessionError(f"No hunk can be left out of {path}, which is also edited or left out whole.")
        count = len(files[path].hunks)
        if not set(indexes) <= set(range(count)):
            raise SessionError(f"{path} has {counted(count, 'hunk')}, and the first is number 0.")


async def _ask_callback(approve: Approve, request: ApprovalRequest) -> Decision:
    answer = await resolved(approve(request))
    if answer is True:
        return request.approve()
    if answer is False:
        return request.deny()
    if not isinstance(answer, Decision):
        raise ConfigurationError(
            f"approve returned {answer!r}. Return True, False, request.approve() or request.deny(reason)."
        )
    return answer
