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

_ATTEMPTS = 50
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_PSEUDO_TERMINALS = ("/dev/ptmx", "/dev/pts")


def confine(confinement: Confinement) -> None:
    if sys.platform == "linux":
        _landlock(confinement)
    else:
        _seatbelt(confinement)


def _landlock(confinement: Confinement) -> None:
    linux.drop_privileges()
    hidden = confinement["hidden"]
    writable = [*confinement["writable"], *(f"/dev/{name}" for name in _DEVICES)]
    # Without namespaces, a command's own sockets and terminals cannot be told from the user's. Both then take a grant.
    if confinement["network"]:
        writable += _PSEUDO_TERMINALS
    else:
        linux.deny_unix_sockets()
    # All of /dev would include the disks, and with them every hidden file.
    modes = dict.fromkeys(_paths_without("/", [*hidden, "/dev"]), AccessMode.READ)
    modes |= {path: AccessMode.READ_WRITE for folder in writable for path in _paths_without(folder, hidden)}
    for attempts_left in reversed(range(_ATTEMPTS)):
        grants = _new_grants(confinement)
        modes = {path: mode for path, mode in modes.items() if _allow(grants, path, mode)}
        try:
            nono_py.apply_seccomp(grants)
            return
        except RuntimeError:
            # A path may have been removed in the meantime. The list only shrinks, so trying again settles.
            if not attempts_left:
                raise


def _seatbelt(confinement: Confinement) -> None:
    grants = _new_grants(confinement)
    for entry in os.scandir("/"):
        _allow(grants, entry.path, AccessMode.READ)
    for path in [*confinement["writable"], "/dev"]:
        _allow(grants, path, AccessMode.READ_WRITE)
    for denied, paths in [("file-write*", confinement["protected"]), ("file*", confinement["hidden"])]:
        for path in paths:
            grants.platform_rule(f"(deny {denied} (subpath {json.dumps(path, ensure_ascii=False)}))")
    nono_py.apply(grants)


def _new_grants(confinement: Confinement) -> CapabilitySet:
    grants = CapabilitySet()
    if not confinement["network"]:
        grants.block_network()
    return grants


def _allow(grants: CapabilitySet, path: str, mode: AccessMode) -> bool:
    try:
        if os.path.isdir(path):
            grants.allow_path(path, mode)
        else:
            grants.allow_file(path, mode)
    except (OSError, ValueError, RuntimeError):
        return False
    return True


def _paths_without(path: str, hidden: list[str]) -> Iterator[str]:
    """The paths that make up `path` without the hidden ones, since Landlock cannot deny part of a folder."""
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
                yield from _paths_without(entry.path, inside)
