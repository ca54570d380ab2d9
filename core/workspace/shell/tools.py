"""The `bash` and `job` tools."""

import asyncio
import contextlib
import os
import re
from dataclasses import replace
from typing import Any, Literal

from greenroom.core.approval import Ask, Decision, Reach
from greenroom.core.events import CallProgress
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.function import tool
from greenroom.core.tools.tool import Tool
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.jobs import Job, Jobs
from greenroom.core.workspace.shell.notes import ResultNotes, format_notes
from greenroom.core.workspace.shell.rules.store import RuleStore
from greenroom.core.workspace.shell.rules.verdict import UndoCover, Verdict, judge
from greenroom.core.workspace.shell.run import CommandOutput, CommandRun, ShellResources
from greenroom.core.workspace.shell.sandbox.protected_changeset import ProtectedChangeset

_LONGEST_COMMAND = 128 * 1024 - 1
"""What Linux takes as one argument."""
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_BASH = (
    "Run a command in a new shell at the root, for up to {timeout:g} s by default. "
    "tail=N puts the last N lines of both streams in stdout. "
    "Use background for servers, whose ports the user can open. Set reach only if the sandbox is in the way."
)
_JOB = "Read a job's new output, or list the jobs."


class ShellTools:
    """`bash` and `job` for one session: they check a command, have it approved, run it and explain failures."""

    def __init__(
        self,
        policy: Policy,
        resources: ShellResources,
        jobs: Jobs,
        vault: Vault,
        cover: UndoCover | None,
        unattended: bool,
    ) -> None:
        self._policy = policy
        self._resources = resources
        self._jobs = jobs
        self._vault = vault
        self._cover = cover
        self._rules = RuleStore(policy, vault)
        protected = ProtectedChangeset(policy, resources.guard, resources.secrets, vault)
        self._notes = ResultNotes(policy, jobs, resources.guard, protected, unattended)

    def tools(self) -> list[Tool]:
        return [
            tool(
                self.bash,
                description=_BASH.format(timeout=self._policy.bash_timeout),
                returns='{"exit_code", "stdout", "stderr", "timed_out", "job_id"?}',
                review=self._review,
                timed=False,
            ),
            tool(
                self.job,
                description=_JOB,
                returns='{"running", "exit_code", "stdout", "stderr"}',
                effects="none",
                idempotent=True,
                timed=False,
            ),
            self._resources.outputs.tool(),
        ]

    async def bash(
        self,
        context: ToolContext,
        command: str,
        stdin: str | None = None,
        tail: int | None = None,
        timeout_secs: float | None = None,
        background: bool = False,
        reach: Literal["network", "unsandboxed"] | None = None,
    ) -> dict[str, Any]:
        stdin = stdin or ""
        self._check(command, stdin, timeout_secs, tail)
        granted = await self._grant(command, stdin, reach, context.decision)
        timeout = timeout_secs
        if timeout is None and not background:
            timeout = self._policy.bash_timeout
        with contextlib.ExitStack() as stack:
            if granted.reach == "unsandboxed":
                stack.enter_context(self._resources.guard.approved())
            run = CommandRun(
                self._resources,
                command,
                granted.reach,
                stdin=stdin,
                tail=tail,
                whole_tree=granted.whole_tree,
                timeout=timeout,
                output_limit=self._policy.max_output_bytes,
                emit=lambda text, skipped: context.emit(CallProgress(context.call_id, text, skipped)),
            )
            output, becomes_job = await run.wait(background=background)

        exit_code = None
        notes = []
        if not background:
            exit_code = run.exit_code
            moved = run.reflog.shows_a_move(command)
            notes = self._notes.on_finished(run, output, by_user=_by_user(context.decision), moved=moved)
        job = None
        if becomes_job:
            shown = self._resources.secrets.mask(command)
            job = self._jobs.add(run, context.call_id, shown, self._vault, context.emit)
            if not background:
                notes.append(f"What the command left running is now job {job.id}.")
        if notes:
            context.emit_progress(format_notes(notes, after=output.stderr or output.stdout))
        result = {"exit_code": exit_code, **_with_notes(output, notes), "timed_out": run.timed_out}
        if job:
            result["job_id"] = job.id
        return result

    async def job(self, job_id: int | None = None, stop: bool = False, wait_secs: float = 0) -> Any:
        if job_id is None:
            if stop:
                raise ValueError("Say which job to stop, with job_id.")
            return [_summary(job) for job in self._jobs]
        job = self._jobs.get(job_id)
        if stop:
            await job.end()
        elif wait_secs > 0:
            await job.run.wait_for_end(wait_secs)
        summary = _summary(job)
        output = await asyncio.to_thread(job.run.read)
        if summary["running"] or job.run.stopped:
            notes = self._notes.on_unfinished(job.run, output)
        else:
            notes = self._notes.on_finished(job.run, output, by_user=False, moved=False)
        notes += job.describe_ports(job.run.ports.status).splitlines()
        return summary | _with_notes(output, notes)

    async def _review(self, arguments: dict[str, Any], context: ToolContext) -> Ask:
        command = arguments["command"]
        stdin = arguments.get("stdin") or ""
        self._check(command, stdin, arguments.get("timeout_secs"), arguments.get("tail"))
        verdict = await self._judge(command, stdin, arguments.get("reach"))
        self._refuse_in_plan_mode(verdict)
        return Ask(
            reason=verdict.reason,
            command=command,
            reach=verdict.reach,
            wider=verdict.wider,
            rules=tuple(map(str, verdict.offer)),
        )

    async def _grant(
        self, command: str, stdin: str, wanted: Reach | None, decision: Decision | None
    ) -> Verdict:
        """The reach of the command that finally runs, which the user may have edited."""
        verdict = await self._judge(command, stdin, wanted)
        if decision is None or not decision.approved:
            # The mode or the files may have changed since the review.
            self._refuse_in_plan_mode(verdict)
            if verdict.reason:
                raise PermissionError(f"The command has not run, as it needs approval: {verdict.reason}")
            return verdict
        reach = decision.reach or verdict.reach
        # The user was not shown the verdict on a command that they typed or edited.
        verdict_unseen = _by_user(decision) or decision.arguments is not None
        git_needs_no_sandbox = verdict.whole_tree and verdict.reach == "unsandboxed"
        if verdict_unseen and git_needs_no_sandbox and decision.reach != "unsandboxed":
            raise PermissionError(f"The command has not run. {verdict.reason} Run it in another terminal.")
        if decision.always:
            network = reach == "network" and not self._policy.sandbox_network
            await self._rules.add([rule._replace(network=network) for rule in verdict.offer], decision.always)
        return replace(verdict, reach=reach)

    async def _judge(self, command: str, stdin: str, wanted: Reach | None) -> Verdict:
        rules = await self._rules.read()

        def decide() -> Verdict:
            sandboxed = self._resources.backend.enforcement().sandboxed
            return judge(
                command, wanted, self._policy, rules, sandboxed=sandboxed, cover=self._cover, stdin=stdin
            )

        return await asyncio.to_thread(decide)

    def _check(self, command: str, stdin: str, timeout_secs: float | None, tail: int | None) -> None:
        check_command(command, self._resources.secrets, stdin)
        if _SURROGATE.search(stdin):
            raise ValueError("stdin holds a lone surrogate, which cannot be sent as UTF-8.")
        if timeout_secs is not None and not timeout_secs > 0:
            raise ValueError("timeout_secs must be more than 0. For no limit, use background.")
        if tail is not None and tail < 1:
            raise ValueError("tail must be at least 1.")

    def _refuse_in_plan_mode(self, verdict: Verdict) -> None:
        if self._policy.mode != "plan" or not verdict.reason:
            return
        known = self._resources.backend.known
        if known and known.sandboxed:
            allowed = "only commands that inspect the workspace, such as ls, git status, git log and git diff"
        else:
            allowed = "no commands here, where no sandbox is enforced"
        raise PermissionError(f"Plan mode runs {allowed}. Use the reading tools, and put this in your plan.")


def check_command(command: str, secrets: Secrets, stdin: str = "") -> None:
    """Raise `ValueError` for a command that cannot be run as it is written."""
    if not command.strip():
        raise ValueError("The command is empty.")
    if "\0" in command:
        raise ValueError(r"A command cannot hold a NUL character. Write it as printf '\0'.")
    if len(os.fsencode(command)) > _LONGEST_COMMAND:
        raise ValueError("The command is longer than 128 KiB. Pass its text as stdin, or put it in a file.")
    for name, text in (("The command", command), ("stdin", stdin)):
        if secrets.holds_mask(text):
            raise ValueError(f"{name} holds the mask of a secret, which is not its value. Leave it out.")


def _by_user(decision: Decision | None) -> bool:
    """A command from `agent.call` or `until` comes approved, though no request was made."""
    return decision is not None and not decision.request_id


def _summary(job: Job) -> dict[str, Any]:
    return {"job_id": job.id, "command": job.command, "running": job.running, "exit_code": job.exit_code}


def _with_notes(output: CommandOutput, notes: list[str]) -> dict[str, Any]:
    """Notes go into stderr, which a script that reports a failure will pass on."""
    stderr = output.stderr + format_notes(notes, after=output.stderr)
    return {"stdout": output.stdout, "stderr": stderr, "truncated": output.truncated}
