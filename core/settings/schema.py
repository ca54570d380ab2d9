"""Every setting, with its type and its default."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta, Struct, structs

from greenroom.core import defaults
from greenroom.core.errors import ConfigurationError
from greenroom.core.models.model import ScriptFormat
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.workspace.policy import Mode, Policy, Sandbox

Count = Annotated[int, Meta(gt=0)]
Amount = Annotated[float, Meta(gt=0, le=1e9)]
Name = Annotated[str, Meta(min_length=1)]

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class McpServer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings of one MCP server: a program to start, or an address to call."""

    command: Name | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: Name | None = None
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        if (self.command is None) == (self.url is None):
            raise ValueError("A server takes either `command` or `url`")
        if (self.url and (self.args or self.env)) or (self.command and self.headers):
            raise ValueError("`args` and `env` go with `command`, and `headers` go with `url`")

    def expanded(self) -> Self:
        """With each `${NAME}` taken from the environment, so that no file holds a key."""

        def variable(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise ConfigurationError(f"An MCP server's settings use {match[0]}, which is not set.")
            return os.environ[match[1]]

        def expand(table: dict[str, str]) -> dict[str, str]:
            return {name: _VARIABLE.sub(variable, value) for name, value in table.items()}

        url = self.url
        if url:
            url = _VARIABLE.sub(variable, url)
        return structs.replace(self, url=url, env=expand(self.env), headers=expand(self.headers))

    def variables(self) -> list[str]:
        """The names that `expanded` takes from the environment."""
        return _VARIABLE.findall(" ".join([self.url or "", *self.env.values(), *self.headers.values()]))


class SettingValues(Struct, frozen=True, kw_only=True):
    """Every key that a file, a variable or a flag may set."""

    model: Name | None = None
    effort: Effort | None = None
    api_base: Name | None = None
    context_window: Count | None = None
    model_parameters: dict[str, Any] = {}
    script_format: ScriptFormat = "auto"
    keep_warm: Annotated[float, Meta(ge=0, le=86_400)] = 300

    mode: Mode = Policy.mode
    read_only: bool = Policy.read_only
    allow_bash: bool = Policy.allow_bash
    allow: tuple[Name, ...] = ()
    add_dirs: tuple[Path, ...] = ()
    bash_timeout: Amount = Policy.bash_timeout
    max_output_bytes: Count = Policy.max_output_bytes
    env_allowlist: tuple[Name, ...] = ()
    inherit_env: bool = Policy.inherit_env
    sandbox: Sandbox = Policy.sandbox
    sandbox_network: bool = Policy.sandbox_network
    sandbox_writable: tuple[Path, ...] = ()

    max_iterations: Count = defaults.MAX_ITERATIONS
    max_calls: Count = defaults.MAX_CALLS
    script_seconds: Amount = defaults.SCRIPT_SECONDS
    memory_mib: Count = defaults.MEMORY_MIB
    observation_chars: Count = defaults.OBSERVATION_CHARS
    max_cost: Amount | None = None

    theme: Name | None = None
    keys: dict[str, Name] = {}
    bell: bool = True
    notifications: bool = True

    mcp_servers: dict[str, McpServer] = {}


class Settings(SettingValues, frozen=True, kw_only=True):
    """The settings in force, with where each came from and what was withheld."""

    untrusted: dict[str, Any] = {}
    """What the project's file sets that was withheld, by key, until the user trusts the file."""
    project_digest: str = ""
    """The hash of the project's file as it was read."""
    sources: dict[str, str] = {}
    """Where each value was set: by key, and for a list's or a table's items by `key.item`."""

    def mistake(self, name: str, problem: object) -> str:
        """An error message that says where a setting was made, for a mistake that shows only in use."""
        return f"{self.sources.get(name, 'The settings')}: {name.partition('.')[0]} is wrong. {problem}"

    def workspace_options(self) -> dict[str, Any]:
        """The keyword arguments for `Workspace(root, ...)`."""
        for folder in self.add_dirs:
            if not folder.is_dir():
                raise ConfigurationError(self.mistake(f"add_dirs.{folder}", f"{folder} is not a folder."))
        names = (field.name for field in dataclasses.fields(Policy))
        return {name: getattr(self, name) for name in names if name in SettingValues.__struct_fields__}

    def for_model(self, model: str) -> Self:
        """These settings with another model, and without the present one's context window.

        An address does not pass to another provider's model, which would send that provider's key to it.
        """
        if self.model in (None, model):
            return structs.replace(self, model=model)
        api_base = self.api_base
        if api_base and self.model:
            from greenroom.core.models.providers.catalogue import provider_of

            if provider_of(model) != provider_of(self.model):
                api_base = None
        return structs.replace(self, model=model, api_base=api_base, context_window=None)
