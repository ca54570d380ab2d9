"""The Linux calls that Python 3.11 has no wrapper for."""

import ctypes
import errno
import os
import socket
import struct

KEPT_CAPABILITIES = {
    "CAP_CHOWN": 0,
    "CAP_DAC_OVERRIDE": 1,
    "CAP_FOWNER": 3,
    "CAP_FSETID": 4,
    "CAP_KILL": 5,
    "CAP_SETGID": 6,
    "CAP_SETUID": 7,
    "CAP_NET_BIND_SERVICE": 10,
}
"""What root keeps in a sandbox: enough to work on another user's files, too little to undo the sandbox."""

_PR_SET_SECCOMP = 22
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_SECCOMP_MODE_FILTER = 2
_RETURN_ERRNO = 0x00050000
_RETURN_ALLOW = 0x7FFF0000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
"""System calls that older versions of libc have no function for."""
_AT_FDCWD = -100
_AT_RECURSIVE = 0x8000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 4
_MOUNT_ATTR_RDONLY = 1
_SOCKET_CALL = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
"""For each machine, seccomp's name for it and the number of `socket`."""

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> int:
    """Call a function of libc that returns -1 on failure, and raise `OSError` if it does."""
    widened = [ctypes.c_ulong(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, name)(*widened)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def copy_mounts(path: str) -> int:
    """A descriptor for a detached copy of the mounts at and below a path, as they are now."""
    flags = _OPEN_TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC
    return call("syscall", _OPEN_TREE, _AT_FDCWD, os.fsencode(path), flags)


def attach_mounts(copy: int, path: str) -> None:
    call("syscall", _MOVE_MOUNT, copy, b"", _AT_FDCWD, os.fsencode(path), _MOVE_MOUNT_F_EMPTY_PATH)


def make_all_mounts_read_only() -> None:
    attributes = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, b"/", _AT_RECURSIVE, attributes, len(attributes))


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent ends."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def drop_privileges() -> None:
    """Keep only `KEPT_CAPABILITIES`. With more, root could read other processes' environments through Landlock."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    present = (ctypes.c_uint32 * 6)()
    call("capget", header, present)
    kept = present[1] & sum(1 << bit for bit in KEPT_CAPABILITIES.values())
    call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))


def deny_unix_sockets() -> None:
    """Make `socket(AF_UNIX)` fail, with a seccomp filter. Socket pairs still work.

    Landlock alone lets a command reach Docker or tmux, which would act for it.
    """
    if os.uname().machine not in _SOCKET_CALL:
        return
    machine, socket_call = _SOCKET_CALL[os.uname().machine]
    load, equals, give = 0x20, 0x15, 0x06
    program = [
        (load, 0, 0, 4),  # The architecture.
        (equals, 0, 5, machine),
        (load, 0, 0, 0),  # The number of the call.
        (equals, 0, 3, socket_call),
        (load, 0, 0, 16),  # Its first argument.
        (equals, 0, 1, socket.AF_UNIX),
        (give, 0, 0, _RETURN_ERRNO | errno.EPERM),
        (give, 0, 0, _RETURN_ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0)
