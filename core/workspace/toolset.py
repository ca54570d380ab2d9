"""The tools of a workspace."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

from greenroom.core.checks import check_kind
from greenroom.core.events import by_user
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Toolbox, Transaction
from greenroom.core.workspace.briefing import Briefing
from greenroom.core.workspace.tools.guide import advice, guide, mode_change
from greenroom.core.workspace.tools.todos import todos_tool
from greenroom.core.workspace.undo.recording.recorder import RunningJob
from greenroom.core.workspace.workspace import Workspace


class DevToolset:
    """The toolset of a workspace: files, search, commands and todos, as far as its policy allows.

    `tools` and `call` use them with no agent.
    """

    def __init__(self, workspace: Workspace) -> None:
        check_kind("DevToolset", workspace, Workspace, "Workspace(folder)")
        self.workspace = workspace

    async def open(self, vault: Vault) -> Toolbox:
        workspace = self.workspace
        policy = workspace.policy
        changeset = workspace.files.changeset(vault)
        history = workspace.undo.history(vault, partial(self._running_jobs, vault))
        transactions: list[Transaction] = [changeset]
        labels = {"root": str(policy.root), "mode": policy.mode}
        commands = workspace.shell.tools(vault, workspace.undo.cover(vault))
        if commands:
            workspace.undo.warm(vault)
            transactions.append(workspace.shell.transaction(vault))
            labels["sandbox"] = (await workspace.shell.enforcement()).label
        tools = self._with_todos([*workspace.files.tools(changeset), *commands])
        briefing = Briefing(workspace, next(tool for tool in tools if tool.name == "read_file"), self.tools)
        return Toolbox(
            tools=tools,
            prompt=guide(policy),
            overview=briefing.overview,
            attachments=briefing.mentioned_files,
            outdated=partial(mode_change, policy, was_planning=policy.mode == "plan"),
            advice=partial(advice, commands=bool(commands)),
            transactions=transactions,
            history=history,
            running_job=partial(workspace.shell.jobs.running_for, vault),
            mask=workspace.secrets.mask,
            take_secrets=workspace.secrets.declare,
            stream=workspace.secrets.stream,
            labels=labels,
            warm=workspace.files.warm,
            release=workspace.files.release,
        )

    @cached_property
    def tools(self) -> Mapping[str, Tool]:
        """The tools by name, to use with no agent. Edits are written at once, and what would ask is refused."""
        vault = Vault()
        files = self.workspace.files
        commands = self.workspace.shell.tools(vault, unattended=True)
        tools = [*files.tools(files.changeset(vault), at_once=True), *commands]
        return {tool.name: tool for tool in self._with_todos(tools)}

    async def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Any:
        if name not in self.tools:
            raise NameError(f"This workspace has no tool {name!r}.{did_you_mean(name, self.tools)}")
        return await self.tools[name].run(arguments)

    def _running_jobs(self, vault: Vault) -> list[RunningJob]:
        """The jobs that the model started in this session, oldest first."""
        jobs = self.workspace.shell.jobs
        return [
            RunningJob(job.call_id, job.command, job.run.ended)
            for job in jobs
            if jobs.running_for(vault, job.id) and not by_user(job.call_id)
        ]

    def _with_todos(self, tools: list[Tool]) -> list[Tool]:
        if self.workspace.policy.read_only:
            return tools
        return [*tools, todos_tool()]
