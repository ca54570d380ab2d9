"""Confining the present process with nono-py: Landlock and seccomp on Linux, Seatbelt on macOS."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator

import nono_py
from nono_py import AccessMode, CapabilitySet

from . import linux
from .protocol import Confinement

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


def confine(confinement: Confinement) -> None:
    if sys.platform == "linux":
        _landlock(confinement)
    else:
        _seatbelt(confinement)


def _landlock(confinement: Confinement) -> None:
    linux.drop_privileges()
    if not confinement["network"]:
        linux.deny_unix_sockets()
    for attempts_left in reversed(range(10)):
        grants = _grants(confinement)
        # All of /dev would include the disks, and with them every hidden file.
        for path in _around("/", [*confinement["hidden"], "/dev"]):
            _allow(grants, path, AccessMode.READ)
        for folder in [*confinement["writable"], *(f"/dev/{name}" for name in _DEVICES)]:
            for path in _around(folder, confinement["hidden"]):
                _allow(grants, path, AccessMode.READ_WRITE)
        try:
            nono_py.apply_seccomp(grants)
            return
        except RuntimeError:
            # A granted path may have been removed in the meantime.
            if not attempts_left:
                raise


def _seatbelt(confinement: Confinement) -> None:
    grants = _grants(confinement)
    for entry in os.scandir("/"):
        _allow(grants, entry.path, AccessMode.READ)
    for path in [*confinement["writable"], "/dev"]:
        _allow(grants, path, AccessMode.READ_WRITE)
    for denied, paths in [("file-write*", confinement["protected"]), ("file*", confinement["hidden"])]:
        for path in paths:
            grants.platform_rule(f"(deny {denied} (subpath {json.dumps(path, ensure_ascii=False)}))")
    nono_py.apply(grants)


def _grants(confinement: Confinement) -> CapabilitySet:
    grants = CapabilitySet()
    if not confinement["network"]:
        grants.block_network()
    return grants


def _allow(grants: CapabilitySet, path: str, mode: AccessMode) -> None:
    with contextlib.suppress(OSError, ValueError):
        (grants.allow_path if os.path.isdir(path) else grants.allow_file)(path, mode)


def _around(path: str, hidden: list[str]) -> Iterator[str]:
    """Landlock cannot deny part of a folder, so one that holds a hidden path is granted entry by entry."""
    if path in hidden:
        return
    inside = [other for other in hidden if other.startswith(path.rstrip("/") + "/")]
    if not inside:
        yield path
        return
    with contextlib.suppress(OSError):
        for entry in os.scandir(path):
            # A grant on a link would count for its target.
            if not entry.is_symlink():
                yield from _around(entry.path, inside)
