"""The Unix sockets that a sandbox on Linux must cover."""

import contextlib
import os
import stat
from pathlib import Path

from greenroom.core.workspace.fs.paths import within_any
from greenroom.core.workspace.shell.sandbox.layout import SandboxLayout

_ENGINE_SOCKETS = ("/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock")
"""Mounted into a container, these are missing from its list of sockets."""
_USER_LOOKUP = ("/run/nscd", "/run/systemd/userdb", "/run/nslcd", "/var/lib/sss", "/run/systemd/journal")
_NAME_LOOKUP = ("/run/systemd/resolve", "/run/avahi-daemon")


def sockets(layout: SandboxLayout) -> list[str]:
    """The sockets of programs outside the sandbox, such as Docker and tmux, which would act for a command."""
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    bound = set()
    for line in lines:
        _, separator, rest = line.partition(" /")
        if separator:
            bound.add(f"/{rest}")
    left_open = [layout.root, *_USER_LOOKUP]
    if layout.network:
        left_open += _NAME_LOOKUP
    found = set()
    for path in (*bound, *_ENGINE_SOCKETS):
        with contextlib.suppress(OSError):
            if os.access(path, os.W_OK) and stat.S_ISSOCK(os.stat(path).st_mode):
                found.add(os.path.realpath(path))
    return sorted(path for path in found if not within_any(path, left_open))
