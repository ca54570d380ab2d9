"""The `Workspace`, and the checking of its options."""

import dataclasses
from pathlib import Path
from typing import Any, Self, get_args

from greenroom.core.checks import check_positive, check_switches
from greenroom.core.errors import ConfigurationError
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.strings import did_you_mean
from greenroom.core.workspace.policy import Mode, Policy, Sandbox
from greenroom.core.workspace.shell import Shell
from greenroom.core.workspace.tools.file_tools import FileTools
from greenroom.core.workspace.undo.history import Undo

_CHOICES = {"mode": get_args(Mode), "sandbox": get_args(Sandbox)}
_SANDBOX_SWITCH = {True: "auto", False: "off"}
_LISTS = ("allow", "add_dirs", "env_allowlist", "sandbox_writable", "secrets")


class Workspace:
    """A project folder that an agent may work in, with its file tools, shell, secrets and undo.

    `options` are the fields of `Policy`. Nothing is started or scanned until a tool needs it.
    """

    def __init__(self, root: str | Path = ".", **options: Any) -> None:
        self.policy = _policy(root, options)
        self.secrets = Secrets(self.policy)
        self.files = FileTools(self.policy, self.secrets)
        self.undo = Undo(self.policy, self.secrets, self.files.paths, self.files.index)
        self.shell = Shell(self.policy, self.secrets)

    @property
    def root(self) -> Path:
        return self.policy.root

    async def aclose(self) -> None:
        """End its background jobs and its watching of files. They also end with the process."""
        await self.shell.aclose()
        self.files.close()
        self.undo.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _policy(root: str | Path, options: dict[str, Any]) -> Policy:
    known = [field.name for field in dataclasses.fields(Policy)]
    if options.get("sandbox") in (True, False):
        options["sandbox"] = _SANDBOX_SWITCH[options["sandbox"]]
    for name, value in options.items():
        if name not in known:
            raise ConfigurationError(f"A Workspace has no option {name!r}.{did_you_mean(name, known)}")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise ConfigurationError(f"{name} is one of {', '.join(_CHOICES[name])}, not {value!r}.")
        if name in ("bash_timeout", "max_output_bytes"):
            check_positive(**{name: value})
        if isinstance(getattr(Policy, name, None), bool):
            check_switches(**{name: value})
        if name in _LISTS:
            if isinstance(value, str | Path):
                raise ConfigurationError(f"{name} takes a list, not a single value.")
            options[name] = tuple(value)
    options["add_dirs"] = tuple(map(_folder, options.get("add_dirs", ())))
    options["sandbox_writable"] = tuple(
        Path(p).expanduser().resolve() for p in options.get("sandbox_writable", ())
    )
    return Policy(root=_folder(root), **options)


def _folder(path: str | Path) -> Path:
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir():
        raise ConfigurationError(f"{folder} is not a folder.")
    return folder
