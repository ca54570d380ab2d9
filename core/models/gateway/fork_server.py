"""The spare: a copy of a gateway that has loaded litellm, and forks a gateway for each later launch.

It is made before the first order is read and reads none itself, so it never holds a key or a message.

A gateway runs whatever it is sent, so a client must be more than the same user: under Landlock, a sandboxed
command with the network can connect to any socket. No sandbox lets one open a file in the data folder for
writing, so a client hands over such a descriptor as its proof.
"""

import fcntl
import os
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from greenroom.core.folders import make_private

_PATIENCE = 2.0
_TICK = 1.0
_WELCOME = b"+"


def connect(folder: Path, fingerprint: str) -> socket.socket | None:
    """A channel to a gateway of one's own, if a spare with this fingerprint waits."""
    channel = socket.socket(socket.AF_UNIX)
    with suppress(OSError), _entered(folder) as inside, open(inside / "proof", "ab") as proof:
        channel.settimeout(_PATIENCE)
        channel.connect(str(inside / "socket"))
        _check_user(channel)
        socket.send_fds(channel, [fingerprint.encode()], [proof.fileno()])
        if channel.recv(1) == _WELCOME:
            channel.settimeout(None)
            return channel
    channel.close()
    return None


def leave(channel: socket.socket, folder: Path, fingerprint: str, seconds: float) -> socket.socket:
    """Fork the spare. Like `fork`, this returns in several processes: each gets its own client's channel."""
    gateway = os.getpid()
    try:
        spare = os.fork()
    except OSError:
        return channel
    if spare:
        threading.Thread(target=os.waitpid, args=(spare, 0), daemon=True).start()
        return channel
    channel.close()
    os.setsid()
    with suppress(OSError), _entered(folder) as inside, socket.socket(socket.AF_UNIX) as listener:
        for client in _clients(listener, inside, gateway, seconds):
            with client:
                if _admits(client, inside, fingerprint) and os.fork() == 0:
                    return client.dup()
    os._exit(0)


def _clients(listener: socket.socket, inside: Path, gateway: int, seconds: float) -> Iterator[socket.socket]:
    """Until no gateway has run for `seconds`, or the socket is removed or replaced by a newer spare's."""
    address = inside / "socket"
    address.unlink(missing_ok=True)
    listener.bind(str(address))
    bound = address.stat()
    listener.listen()
    listener.settimeout(min(_TICK, seconds))
    in_use = _now()
    while os.path.samestat(bound, address.stat()):
        if _has_children() or os.getppid() == gateway:
            in_use = _now()
        elif _now() - in_use > seconds:
            address.unlink()
            return
        with suppress(TimeoutError):
            yield listener.accept()[0]


def _admits(client: socket.socket, inside: Path, fingerprint: str) -> bool:
    with suppress(OSError), ExitStack() as stack:
        client.settimeout(_PATIENCE)
        _check_user(client)
        given, descriptors, _, _ = socket.recv_fds(client, 256, 1)
        for descriptor in descriptors:
            stack.callback(os.close, descriptor)
        if (
            given == fingerprint.encode()
            and descriptors
            and os.path.samestat(os.fstat(descriptors[0]), (inside / "proof").stat())
            and fcntl.fcntl(descriptors[0], fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
        ):
            client.sendall(_WELCOME)
            client.settimeout(None)
            return True
    return False


@contextmanager
def _entered(folder: Path) -> Iterator[Path]:
    """A name for the folder that is short enough for a socket, and stays true to the folder that was checked."""
    descriptor = os.open(make_private(folder), os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError(f"{folder} is open to other users.")
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def _check_user(channel: socket.socket) -> None:
    _, user, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if user != os.geteuid():
        raise PermissionError("Another user is at the other end.")


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)  # This one runs on while a laptop sleeps.
