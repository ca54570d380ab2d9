"""The notes that Greenroom adds to a command's result, to explain a failure or to warn of an effect."""

import os

from greenroom.core.text.strings import printable
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.environment import withheld_names_hint
from greenroom.core.workspace.shell.jobs import Jobs
from greenroom.core.workspace.shell.run import CommandOutput, CommandRun
from greenroom.core.workspace.shell.sandbox.guard import SettingsGuard
from greenroom.core.workspace.shell.sandbox.hints import (
    HintContext,
    failure_hint,
    hidden_failures,
    timeout_hint,
    work_tree_warnings,
)
from greenroom.core.workspace.shell.sandbox.protected_changeset import ProtectedChangeset


class ResultNotes:
    """Writes the notes for one session's commands."""

    def __init__(
        self,
        policy: Policy,
        jobs: Jobs,
        guard: SettingsGuard,
        protected: ProtectedChangeset,
        unattended: bool,
    ) -> None:
        self._policy = policy
        self._jobs = jobs
        self._guard = guard
        self._protected = protected
        self._unattended = unattended

    def on_unfinished(self, run: CommandRun, output: CommandOutput) -> list[str]:
        """For a job that still runs, or was stopped. Others move HEAD meanwhile, so only its git's words count."""
        context = self._context(run, by_user=False)
        return work_tree_warnings(context, (output.before_tail, output.stderr), moved=False)

    def on_finished(self, run: CommandRun, output: CommandOutput, *, by_user: bool, moved: bool) -> list[str]:
        """For a command that has ended. `moved` says that git's HEAD moved while it ran."""
        context = self._context(run, by_user=by_user)
        streams = [output.before_tail, output.stderr]
        notes = work_tree_warnings(context, streams, moved=moved)
        # A pipe may hide a failure's exit code, but seldom its message.
        if not (run.exit_code or run.timed_out or run.merges_streams or "2>&1" in run.command):
            streams[0] = hidden_failures(output.before_tail)
        if run.timed_out:
            notes.append(timeout_hint(context, streams))
        elif not notes:
            notes.append(failure_hint(context, streams))
        if not run.exit_code:
            streams = []
        notes.append(withheld_names_hint(run.withheld, run.command, streams, by_user=by_user))
        return [note for note in notes if note] + self._on_protected_files()

    def _context(self, run: CommandRun, *, by_user: bool) -> HintContext:
        return HintContext(
            command=run.command,
            exit_code=run.exit_code,
            reach=run.reach,
            hidden=run.hidden,
            loopback=run.loopback,
            private_jobs=any(job.running and job.run.reach == "sandboxed" for job in self._jobs),
            by_user=by_user,
        )

    def _on_protected_files(self) -> list[str]:
        notes = []
        if changed := self._protected.collect():
            fate = "and the change now waits for the user's approval like a staged edit."
            if self._unattended:
                self._protected.discard()
                fate = (
                    "since that needs an approval that nobody can give here. Ask the user to make the change."
                )
            names = ", ".join(changed)
            notes.append(
                f"Protected files changed while the command ran: {names}. They were put back, {fate}"
            )
        if earlier := self._guard.collect_from_launcher():
            names = ", ".join(printable(os.path.relpath(path, self._policy.root)) for path in earlier)
            notes.append(
                f"Greenroom once ended during a command, while protected files had changed: {names}. "
                f"They were put back. Tell the user, who can find copies in {self._guard.copies}."
            )
        return notes


def format_notes(notes: list[str], *, after: str) -> str:
    """The notes as lines, to be written after this output."""
    text = "".join(f"[greenroom] {note}\n" for note in notes)
    if text and after and not after.endswith("\n"):
        return "\n" + text
    return text
