"""A workspace's conventions, as an agent and a front end use them."""

import asyncio
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from greenroom.core.checks import check_kind
from greenroom.core.errors import ConfigurationError
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.toolset import Toolbox
from greenroom.core.workspace.conventions.commands import NAME, SlashCommand, find_commands
from greenroom.core.workspace.conventions.instructions import find_instructions, instructions_prompt
from greenroom.core.workspace.conventions.reader import ConventionReader
from greenroom.core.workspace.conventions.skills import find_skills, offer_skills
from greenroom.core.workspace.workspace import Workspace

_CALL = re.compile(rf"/({NAME.pattern})(?:\s+(.*))?", re.DOTALL)


class FoundConventions(NamedTuple):
    """The names of a workspace's instruction files and skills, its commands, and what is wrong with any."""

    instructions: list[str]
    skills: list[str]
    commands: dict[str, SlashCommand]
    problems: list[str]
    """A sentence for each file that is left out, cut, or read by a guess at its encoding."""


class Conventions:
    """A toolset with a workspace's instructions, skills and slash commands, to use beside `DevToolset`.

    Each use reads the files afresh.
    """

    def __init__(self, workspace: Workspace) -> None:
        check_kind("Conventions", workspace, Workspace, "Workspace(folder)")
        self._workspace = workspace

    async def open(self, vault: Vault) -> Toolbox:
        return await asyncio.to_thread(self._toolbox)

    def survey(self) -> FoundConventions:
        reader = ConventionReader(self._workspace)
        instructions = find_instructions(reader)
        skills = find_skills(reader)
        return FoundConventions(
            list(instructions), list(skills), find_commands(reader, skills), reader.problems
        )

    def expand(self, text: str, others: Iterable[str] = ()) -> str:
        """The message that `/name arguments` stands for. Any other text, such as a path, stays as it is.

        `others` are the front end's own commands, to suggest for a name that is misspelt.
        """
        call = _CALL.fullmatch(text)
        if not call:
            return text
        name, arguments = call.groups("")
        found = self.survey()
        if name in found.commands:
            return found.commands[name].message(arguments.strip())
        if arguments and os.path.exists(f"/{name}"):
            return text
        broken = "".join(
            f" {problem}" for problem in found.problems if re.search(rf"/{re.escape(name)}[./]", problem)
        )
        raise ConfigurationError(
            f"There is no command /{name}.{broken or did_you_mean(name, [*others, *found.commands])}"
        )

    def _toolbox(self) -> Toolbox:
        reader = ConventionReader(self._workspace)
        skills = offer_skills(reader, find_skills(reader))
        return replace(skills, prompt=instructions_prompt(find_instructions(reader)))
