"""All that a script may reach without a tool, and how much it may use."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path, PurePosixPath

from greenroom.core import defaults
from greenroom.core.checks import check_kind, check_positive, check_switches
from greenroom.core.errors import ConfigurationError


@dataclass(frozen=True)
class Mount:
    """A host folder, which scripts see at `path`."""

    path: str
    host: str | Path
    writable: bool = False

    def __post_init__(self) -> None:
        check_switches(writable=self.writable)
        if not is_normal(self.path):
            raise ConfigurationError(
                f"The mount point {self.path!r} must be an absolute, normalised path below /, such as '/data'."
            )
        object.__setattr__(self, "host", Path(os.path.realpath(Path(self.host).expanduser())))
        self.check()

    def check(self) -> None:
        """Raise unless the folder is still there, and no link has taken its place."""
        if not os.path.isdir(self.host) or os.path.realpath(self.host) != str(self.host):
            raise ConfigurationError(f"The mount {self.path} needs a folder, and {self.host} is none.")


@dataclass(frozen=True, kw_only=True)
class Grants:
    """What a script may reach without a tool: folders, environment variables and the clock."""

    mounts: Sequence[Mount] = ()
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    clock: bool | None = None
    """With None, an agent has the clock and an executor does not."""

    def __post_init__(self) -> None:
        check_kind("mounts", self.mounts, Iterable, "a list, such as [Mount('/data', './data')]")
        check_kind("environ", self.environ, Mapping, "a dict of values by name")
        check_kind("clock", self.clock, bool | None, "True or False")
        object.__setattr__(self, "mounts", tuple(self.mounts))
        object.__setattr__(self, "environ", dict(self.environ))
        for mount in self.mounts:
            if not isinstance(mount, Mount):
                raise ConfigurationError(f"{mount!r} is no mount. Write Mount('/data', './data').")
        for a, b in combinations(self.mounts, 2):
            if _overlap(PurePosixPath(a.path), PurePosixPath(b.path)):
                raise ConfigurationError(f"The mount points {a.path} and {b.path} overlap.")
            if _overlap(PurePosixPath(a.host), PurePosixPath(b.host)):
                raise ConfigurationError(f"The host folders of the mounts {a.path} and {b.path} overlap.")
        for name, value in self.environ.items():
            if not isinstance(name, str) or not isinstance(value, str):
                raise ConfigurationError(f"The variable {name!r} must have text as its name and its value.")

    def describe(self) -> str:
        """For a prompt: the mounts, and the variables by name alone."""
        lines = []
        for mount in self.mounts:
            mode = "read-write" if mount.writable else "read-only"
            lines.append(f"- {mount.path} is mounted {mode}.")
        if self.mounts:
            lines.append(
                "- Reach mounted files with open() or pathlib.Path: read_text, read_bytes, write_text, "
                "write_bytes, exists, is_file, is_dir, iterdir, glob, stat, mkdir, rename, unlink, rmdir. "
                "Other paths raise PermissionError."
            )
        else:
            lines.append("- No folder is mounted, so open(), os and pathlib see no files.")
        if self.environ:
            lines.append(f"- os.environ holds only: {', '.join(sorted(self.environ))}.")
        if not self.clock:
            lines.append("- There is no clock: asking for the time raises OSError.")
        return "\n".join([*lines, "- There is no network and no subprocess."])


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The time, memory and calls that one of an agent's scripts may use."""

    seconds: float = defaults.SCRIPT_SECONDS
    """Interpreter time between calls. Waiting is free."""
    memory: int = defaults.MEMORY_MIB << 20
    calls: int = defaults.MAX_CALLS
    """Calls in one script, reads of the clock and of mounted files included."""

    def __post_init__(self) -> None:
        check_positive(seconds=self.seconds, memory=self.memory, calls=self.calls)
        if self.memory < 1 << 20:
            raise ConfigurationError(f"memory is in bytes, and {self.memory} is too few. 64 MiB is 64 << 20.")
        object.__setattr__(self, "memory", int(self.memory))
        object.__setattr__(self, "calls", int(self.calls))


def is_normal(path: object) -> bool:
    """Whether a script's path is absolute and below /, with no `.`, `..` or needless slash."""
    if not isinstance(path, str) or not path.isprintable():
        return False
    return path.startswith("/") and path[1:2] not in ("", "/") and posixpath.normpath(path) == path


def _overlap(a: PurePosixPath, b: PurePosixPath) -> bool:
    return a.is_relative_to(b) or b.is_relative_to(a)
