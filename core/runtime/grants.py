"""All that a script may reach without a tool, and how much it may use."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path, PurePosixPath

from greenroom.core.errors import ConfigurationError


@dataclass(frozen=True)
class Mount:
    """A host folder, which scripts see at `path`."""

    path: str
    host: str | Path
    writable: bool = False

    def __post_init__(self) -> None:
        normal = posixpath.normpath(self.path)
        if (
            not self.path.startswith("/")
            or self.path.startswith("//")
            or normal != self.path
            or normal == "/"
        ):
            raise ConfigurationError(
                f"The mount point {self.path!r} must be an absolute, normalised path below /, such as '/data'."
            )
        host = Path(self.host).expanduser().resolve()
        if not host.is_dir():
            raise ConfigurationError(f"The mount {self.path} needs a folder, and {host} is none.")
        object.__setattr__(self, "host", host)


@dataclass(frozen=True, kw_only=True)
class Grants:
    mounts: Sequence[Mount] = ()
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    clock: bool | None = None
    """With None, an agent has the clock and an executor does not."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "mounts", tuple(self.mounts))
        object.__setattr__(self, "environ", dict(self.environ))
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
        lines = [f"- {m.path} is mounted {'read-write' if m.writable else 'read-only'}." for m in self.mounts]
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
    seconds: float = 5
    """Interpreter time between calls. Waiting is free."""
    memory: int = 256 << 20
    calls: int = 100_000
    """Calls in one script, reads of the clock and of mounted files included."""


def _overlap(a: PurePosixPath, b: PurePosixPath) -> bool:
    return a.is_relative_to(b) or b.is_relative_to(a)
