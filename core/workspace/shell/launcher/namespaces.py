"""The Linux namespaces that a supervisor puts around either back end, where the system allows them."""

import contextlib
import fcntl
import os
import socket
import struct
from pathlib import Path

from . import linux
from .protocol import Isolation

_NAMESPACES = {"user": 0x10000000, "net": 0x40000000}
_MOUNT_NAMESPACE = 0x20000
_READ_ONLY, _REMOUNT, _BIND = 0x1, 0x20, 0x1000
_RECURSIVE, _FOLLOWER, _SHARED = 0x4000, 0x80000, 0x100000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_NS_GET_USERNS = 0xB701


class Namespaces:
    """A network namespace with only loopback, and the user namespace that an ordinary user needs for it.

    All of a launcher's commands share them, so that one command can reach another's server.
    """

    def __init__(self, descriptors: dict[str, int]) -> None:
        self._descriptors = descriptors

    @classmethod
    def make(cls) -> "Namespaces | None":
        """None where the system allows no namespaces, or lets only bubblewrap make them."""
        kinds = ["user", "net"]
        if os.geteuid() == 0:
            kinds = ["net"]
        ours, theirs = socket.socketpair()
        child = os.fork()
        if child == 0:
            try:
                _unshare(kinds)
                _unshare_mounts()  # Some systems refuse only this, which must show before a command runs.
                opened = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in kinds]
                socket.send_fds(theirs, [b"."], opened)
            finally:
                os._exit(0)
        theirs.close()
        with ours:
            descriptors = socket.recv_fds(ours, 1, len(kinds))[1]
        os.waitpid(child, 0)
        if not descriptors:
            return None
        return cls(dict(zip(kinds, descriptors, strict=True)))

    def enter(self, isolation: Isolation, *, under_bubblewrap: bool) -> None:
        """Move this process into the namespaces, and close other programs' sockets and terminals to it."""
        for kind, descriptor in self._descriptors.items():
            if kind == "user" or not isolation["network"]:
                linux.call("setns", descriptor, 0)
        _unshare_mounts()
        if not under_bubblewrap:  # bubblewrap makes a /dev of its own.
            _hide_terminals()
        for path in isolation["sockets"]:
            # bubblewrap is slower at this, and would make a file in place of a socket that has gone.
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                hide(path)


def enter_network(descriptor: int) -> None:
    """Move this process into a network namespace, whether the launcher or bubblewrap made it."""
    try:
        linux.call("setns", descriptor, _NAMESPACES["net"])
    except PermissionError:
        # An ordinary user has the right only in the user namespace that owns it.
        linux.call("setns", fcntl.ioctl(descriptor, _NS_GET_USERNS), _NAMESPACES["user"])
        linux.call("setns", descriptor, _NAMESPACES["net"])


def hide(path: str) -> None:
    """Put something empty in a path's place. This is only for a process that has entered the namespaces."""
    if os.path.isdir(path):
        linux.call("mount", b"tmpfs", os.fsencode(path), b"tmpfs", _READ_ONLY, None)
    else:
        linux.call("mount", b"/dev/null", os.fsencode(path), None, _BIND, None)


def make_read_only(path: str) -> None:
    """A sandbox gets a mount as it was made, so the read-only one is mounted once more."""
    name = os.fsencode(path)
    kept = os.statvfs(path).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    for flags in (_BIND, _BIND | _REMOUNT | _READ_ONLY | kept, _BIND):
        linux.call("mount", name, name, None, flags, None)


def make_read_only_except(writable: list[str]) -> None:
    """Mount all else read-only. Landlock alone would let a command change the modes, owners and times of files."""
    if "/" in writable:
        return
    copies = {}
    for path in writable:
        if not any(path.startswith(f"{other}/") for other in writable):
            with contextlib.suppress(FileNotFoundError):
                copies[path] = linux.copy_mounts(path)
    linux.make_all_mounts_read_only()
    for path, copy in copies.items():
        linux.attach_mounts(copy, path)
        os.close(copy)


def _hide_terminals() -> None:
    """Mount an empty set of pseudo-terminals, in which a command can still make its own."""
    with contextlib.suppress(OSError):  # A system without them has none to hide.
        linux.call("mount", b"devpts", b"/dev/pts", b"devpts", 0, b"newinstance,ptmxmode=0666,mode=0620")


def _unshare_mounts() -> None:
    """What is mounted from here on reaches a sandbox made below this process, and nothing above it."""
    linux.call("unshare", _MOUNT_NAMESPACE)
    for propagation in (_FOLLOWER, _SHARED):
        linux.call("mount", None, b"/", None, _RECURSIVE | propagation, None)


def _unshare(kinds: list[str]) -> None:
    user = os.geteuid()
    group = os.getegid()
    linux.call("unshare", sum(_NAMESPACES[kind] for kind in kinds))
    if "user" in kinds:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
