"""What one execution may use of an executor's grants."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from greenroom.core.checks import check_switches
from greenroom.core.errors import ConfigurationError
from greenroom.core.runtime.grants import Grants, Mount, is_normal


@dataclass(frozen=True, kw_only=True)
class ExecutionPolicy:
    """The part of the grants that one execution may use. What it does not name is withheld.

    Paths are those that scripts see: a mount, or a folder inside one.
    """

    read: Collection[str] = ()
    write: Collection[str] = ()
    """These can be read too."""
    environ: Collection[str] = ()
    clock: bool = False

    def __post_init__(self) -> None:
        check_switches(clock=self.clock)
        for field in ("read", "write", "environ"):
            names = getattr(self, field)
            if isinstance(names, str) or not all(isinstance(name, str) for name in names):
                raise ConfigurationError(f"A policy's {field} takes a list of strings, not {names!r}.")
            object.__setattr__(self, field, tuple(sorted(set(names))))


def widest(grants: Grants) -> ExecutionPolicy:
    return ExecutionPolicy(
        read=[mount.path for mount in grants.mounts if not mount.writable],
        write=[mount.path for mount in grants.mounts if mount.writable],
        environ=list(grants.environ),
        clock=bool(grants.clock),
    )


def narrow(grants: Grants, policy: ExecutionPolicy) -> Grants:
    """Raises a `ConfigurationError` that names all that the policy wants beyond the grants."""
    excess = [f"the variable {name}" for name in policy.environ if name not in grants.environ]
    if policy.clock and not grants.clock:
        excess.append("the clock")
    mounts: list[Mount] = []
    for path in sorted({*policy.read, *policy.write}):  # A folder sorts before what is in it.
        writable = path in policy.write
        try:
            mount = _part(grants, path, writable)
            outer = _holder(mounts, path)
            if outer is None:
                mounts.append(mount)
            elif writable and not outer.writable:
                raise PermissionError(f"it is inside {outer.path}, which the policy makes read-only")
        except PermissionError as why:
            access = "writing to" if writable else "reading"
            excess.append(f"{access} {path} ({why})")
    if excess:
        raise ConfigurationError(f"A policy may only narrow the grants. Refused: {'; '.join(excess)}.")
    environ = {name: grants.environ[name] for name in policy.environ}
    return Grants(mounts=mounts, environ=environ, clock=policy.clock)


def _part(grants: Grants, path: str, writable: bool) -> Mount:
    if not is_normal(path):
        raise PermissionError("it is not an absolute, normalised path below /")
    granted = _holder(grants.mounts, path)
    if granted is None:
        raise PermissionError("it is in no mount")
    if writable and not granted.writable:
        raise PermissionError(f"{granted.path} is read-only")
    host = Path(granted.host, PurePosixPath(path).relative_to(granted.path))
    if not os.path.isdir(host):
        raise PermissionError("there is no such folder")
    mount = Mount(path, host, writable)
    # Even a link that stays in the mount could lead to what another request's policy was meant to keep apart.
    if mount.host != host:
        raise PermissionError("it goes through a link")
    return mount


def _holder(mounts: Collection[Mount], path: str) -> Mount | None:
    return next((mount for mount in mounts if PurePosixPath(path).is_relative_to(mount.path)), None)
