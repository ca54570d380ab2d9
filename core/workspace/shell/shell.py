"""The entry point to a workspace's commands: their tools, jobs and sandbox."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import Any

from greenroom.core.events import CallProgress, Event
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import printable
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Transaction
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.backend import Enforcement, SandboxBackend
from greenroom.core.workspace.shell.jobs import Jobs
from greenroom.core.workspace.shell.rules.store import Rule
from greenroom.core.workspace.shell.rules.verdict import UndoCover
from greenroom.core.workspace.shell.run import CommandRun, ShellResources
from greenroom.core.workspace.shell.sandbox.guard import SettingsGuard
from greenroom.core.workspace.shell.sandbox.protected_changeset import ProtectedChangeset
from greenroom.core.workspace.shell.saved_output import SavedOutputs
from greenroom.core.workspace.shell.terminal import CommandTerminal
from greenroom.core.workspace.shell.tools import ShellTools


class Shell:
    """Runs commands under a policy. It starts nothing until it is used, and belongs to no event loop."""

    def __init__(self, policy: Policy, secrets: Secrets) -> None:
        for text in policy.allow:
            Rule.read(text)  # A bad rule is reported now, and not at the first command.
        self.jobs = Jobs()
        self._policy = policy
        guard = SettingsGuard(policy.root)
        backend = SandboxBackend(policy, guard.snapshots_file)
        outputs = SavedOutputs(page_chars=int(policy.max_output_bytes))
        self.resources = ShellResources(str(policy.root), backend, guard, secrets, outputs)

    def warm(self) -> None:
        """Find and start the sandbox in the background, so that the first command need not wait for it."""
        if self._runs_commands():
            threading.Thread(target=self.resources.backend.enforcement, name="sandbox", daemon=True).start()

    async def enforcement(self) -> Enforcement:
        """Which sandbox is in force. The first call waits for a trial of it."""
        backend = self.resources.backend
        if backend.known:
            return backend.known
        return await asyncio.to_thread(backend.enforcement)

    def tools(self, vault: Vault, cover: UndoCover | None = None, *, unattended: bool = False) -> list[Tool]:
        """`bash`, `job` and `read_output` for the vault's session, or nothing if the policy allows no commands.

        With `cover`, `auto` asks before what undo could not bring back.
        `unattended` says that nobody can approve a change to hooks or settings, which is then dropped.
        """
        if not self._runs_commands():
            return []
        return ShellTools(self._policy, self.resources, self.jobs, vault, cover, unattended).tools()

    async def run_for_user(
        self,
        command: str,
        call_id: str,
        vault: Vault,
        emit: Callable[[Event], None],
        terminal: CommandTerminal | None,
    ) -> dict[str, Any]:
        """Run a command that the user typed: with their environment, no sandbox and no time limit.

        The result is masked, and like that of `bash`. Hooks and settings stay guarded while sandboxed jobs run,
        since one of those could otherwise slip a change in.
        """
        run = CommandRun(
            self.resources,
            command,
            "unsandboxed",
            output_limit=self._policy.max_output_bytes,
            emit=lambda text, skipped: emit(CallProgress(call_id, text, skipped)),
            for_user=True,
            terminal=terminal,
        )
        output, becomes_job = await run.wait()
        result = {
            "exit_code": run.exit_code,
            "stdout": printable(output.stdout),
            "stderr": printable(output.stderr),
            "truncated": output.truncated,
        }
        if becomes_job:
            shown = printable(self.resources.secrets.mask(command))
            result["job_id"] = self.jobs.add(run, call_id, shown, vault, emit).id
        return result

    def transaction(self, vault: Vault) -> Transaction:
        """The changes to hooks and settings that were taken back from commands, and wait for approval."""
        return ProtectedChangeset(self._policy, self.resources.guard, self.resources.secrets, vault)

    async def aclose(self) -> None:
        """End every command and job. The shell can be used again afterwards."""
        runs = self.resources.runs.copy()
        for run in runs:
            run.stop()
        await asyncio.gather(*(run.wait_for_end() for run in runs))
        await asyncio.to_thread(self.resources.backend.close)
        self.resources.outputs.clear()
        guard = self.resources.guard
        paths = sorted({printable(change.path) for change in guard.collect()})
        if paths:
            logging.getLogger("greenroom").warning(
                "These changed while a command ran, and were put back: %s. If the changes were yours, "
                "their copies are in %s.",
                ", ".join(map(repr, paths)),
                guard.copies,
            )

    def _runs_commands(self) -> bool:
        return self._policy.allow_bash and not self._policy.read_only
