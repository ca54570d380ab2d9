"""Approval, and the settling of staged edits. Each step can be entered again after a crash."""

import secrets

from msgspec.structs import replace

from greenroom.core.agent.run_context import Approve, RunContext, Suspended
from greenroom.core.agent.script.file_effects import note_job_effects
from greenroom.core.agent.script.journal import Journal, Record
from greenroom.core.approval import Answer, ApprovalRequest, Ask, CallResult, Decision, FileChange, Pending
from greenroom.core.errors import ConfigurationError, SessionError
from greenroom.core.events import (
    ApprovalDecided,
    ApprovalRequested,
    ChangesApplied,
    ChangesApplying,
    ChangesDiscarded,
)
from greenroom.core.session.session import PENDING
from greenroom.core.text.strings import printable
from greenroom.core.values import to_json
from greenroom.core.waiting import resolved, uninterrupted


class Refused(PermissionError):
    """The user or the disk said no. The script may catch it, but can have no more effects."""


class Barrier:
    def __init__(self, scene: RunContext, journal: Journal, code: str = "") -> None:
        self._scene = scene
        self._journal = journal
        self._code = code

    async def cross(self, record: Record, ask: Ask, *, settle: bool) -> None:
        """Get the approval that the call needs, and with `settle` write the staged edits before it."""
        await self.complete(record)
        if record.request is None:
            files = await self._pending() if settle else []
            if ask.reason or any(file.asks for file in files):
                self._request(record, files, ask)
        if record.request and record.decision is None:
            if self._scene.approve is None:
                raise Suspended
            await self.decide(await _consult(self._scene.approve, record.request))
        if settle and (record.decision is None or record.decision.approved):
            await self._apply(record)
        if self._journal.account.refusal and (record.request or record.applied):
            self.discard()
            raise Refused(self._journal.account.refusal)

    async def complete(self, record: Record) -> None:
        """Write what was approved, or being written, when the script was cut off."""
        if record.applying and not record.applied:
            await uninterrupted(self._write(record.applying.paths, recovering=True))
        elif record.request and record.request.files and record.decision and record.decision.approved:
            await self._apply(record)

    async def decide(self, decision: Decision) -> None:
        session = self._scene.session
        pending = session.pending
        check_answer(pending, decision)
        if decision.arguments is not None and pending and pending.tool in self._scene.kit.tools:
            try:
                self._scene.kit.tools[pending.tool].check(decision.arguments)
            except TypeError as error:
                raise SessionError(f"The request still waits. {error}") from None
        for path, text in decision.edits.items():
            try:
                await self._scene.kit.holder(path).amend(path, text)
            except ValueError as error:  # Such as a character that the file's encoding cannot hold.
                raise SessionError(f"The request still waits. {error}") from None
        PENDING.set(session, None)
        # The user's own text may hold secrets, so of their edits the log keeps only the files' names.
        logged = replace(
            decision,
            reason=printable(self._scene.kit.mask(decision.reason)),
            arguments=to_json(decision.arguments),
            edits=dict.fromkeys(decision.edits, ""),
        )
        self._journal.record(ApprovalDecided(logged), sync=True)

    def discard(self) -> None:
        if paths := self._scene.kit.discard():
            self._journal.record(ChangesDiscarded(paths))

    async def _pending(self) -> list[FileChange]:
        return [file for each in self._scene.kit.transactions for file in await each.pending()]

    def _request(self, record: Record, files: list[FileChange], ask: Ask) -> None:
        request = ApprovalRequest(id=secrets.token_hex(8), files=tuple(files), ask=ask)
        if call := record.started:
            if not self._scene.approve and not self._scene.agent.runtime.capabilities.suspension:
                raise Refused(f"{call.tool} needs approval, and this runtime cannot pause to wait for it.")
            lines = self._code.split("\n")
            source = lines[call.line - 1].strip() if call.line and call.line <= len(lines) else ""
            request = replace(
                request,
                call_id=call.call_id,
                tool=call.tool,
                arguments=call.arguments,
                line=call.line,
                source=source,
            )
        PENDING.set(self._scene.session, request)
        self._journal.record(ApprovalRequested(request), sync=True)

    async def _apply(self, record: Record) -> None:
        skipped = set(record.decision.skip_files if record.decision else ())
        staged = [path for transaction in self._scene.kit.transactions for path in transaction.paths()]
        paths = tuple(path for path in staged if path not in skipped)
        if paths and not record.applying:
            await note_job_effects(self._scene.session, self._scene.kit.history)
            self._journal.record(ChangesApplying(paths), sync=True)
            await uninterrupted(self._write(paths, recovering=False))

    async def _write(self, paths: tuple[str, ...], *, recovering: bool) -> None:
        wanted = set(paths)
        total = ChangesApplied(())
        for transaction in self._scene.kit.transactions:
            own = [path for path in transaction.paths() if path in wanted]
            if own and not total.conflicts and not total.error:
                try:
                    applied = await transaction.apply(own, recovering=recovering)
                    total = replace(applied, files=total.files + applied.files)
                except OSError as error:
                    total = replace(total, error=printable(str(error)))
        self._journal.record(total, sync=True)


def check_answer(pending: Pending | None, answer: Answer) -> None:
    """An answer is bound to the one request that waits, and can grant only what that request offered."""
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
    if unknown := {*answer.skip_files, *answer.edits} - {file.path for file in pending.files}:
        raise SessionError(f"The request does not include {', '.join(sorted(unknown))}.")
    if answer.reach not in (None, pending.ask.reach, *pending.ask.wider):
        raise SessionError(f"The request does not offer the reach {answer.reach!r}.")
    if answer.always and not pending.ask.rules:
        raise SessionError("The request offers no rule, so it cannot be approved always.")


async def _consult(approve: Approve, request: ApprovalRequest) -> Decision:
    answer = await resolved(approve(request))
    if isinstance(answer, bool):
        return request.approve() if answer else request.deny()
    if not isinstance(answer, Decision):
        raise ConfigurationError(
            f"approve returned {answer!r}. Return True, False, request.approve() or request.deny(reason)."
        )
    return answer
