"""Rules that let a command or an MCP tool run unasked, and where they are kept."""

import asyncio
import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import aiofiles

from greenroom.core.errors import ConfigurationError
from greenroom.core.folders import make_private, project_folder, replace_file
from greenroom.core.session.vault import Vault
from greenroom.core.workspace.policy import Policy

_NETWORK = "network:"
_TABLE = "rules"


class Rule(NamedTuple):
    """The first words of commands that may run unasked, and whether they also get the network."""

    words: tuple[str, ...]
    network: bool = False

    @classmethod
    def read(cls, text: str) -> "Rule":
        """A command prefix such as `git status`, which may start with `network:` and end in ` *`."""
        try:
            words = shlex.split(text.strip().removeprefix(_NETWORK).removesuffix(" *"))
        except ValueError as error:
            raise ConfigurationError(f"The rule {text!r} is not a command prefix: {error}.") from None
        if words in ([], ["*"]):
            raise ConfigurationError(f"The rule {text!r} names no program. Write one like 'git status'.")
        return cls(tuple(words), text.strip().startswith(_NETWORK))

    def __str__(self) -> str:
        if self.network:
            return f"{_NETWORK} {shlex.join(self.words)}"
        return shlex.join(self.words)


class RuleStore:
    """The rules in force for one session: those of the policy, of the project and of the session itself."""

    def __init__(self, policy: Policy, vault: Vault) -> None:
        self._policy = policy
        self._session = vault.table(_TABLE)
        self._file = rules_file(policy.root)

    async def read(self) -> list[Rule]:
        texts = (*self._policy.allow, *await self._project_rules(), *self._session.sorted_keys())
        return [Rule.read(text) for text in texts]

    async def add(self, rules: Iterable[Rule], scope: Literal["session", "project"]) -> None:
        texts = [str(rule) for rule in rules]
        if scope == "session":
            self._session.update(dict.fromkeys(texts, b""))
            return
        listed = json.dumps(sorted({*await self._project_rules(), *texts}), indent=2)
        await asyncio.to_thread(self._replace_file, f"{listed}\n".encode())

    def _replace_file(self, content: bytes) -> None:
        make_private(self._file.parent)
        replace_file(self._file, content)

    async def _project_rules(self) -> list[str]:
        try:
            async with aiofiles.open(self._file, "rb") as file:
                texts = json.loads(await file.read())
            if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
                raise ValueError("it must be a list of strings")
        except FileNotFoundError:
            return []
        except ValueError as error:
            raise ConfigurationError(f"{self._file} cannot be read: {error}. Mend or delete it.") from None
        return texts


def rules_file(root: Path) -> Path:
    """Where a project's rules are: in the user's folder, out of a repository's and a command's reach."""
    return project_folder(root) / "rules.json"
