"""A fork server: a copy of a loaded worker that outlives its launch, and forks a worker for each later one.

It is copied before the first message is read, and reads none itself, so it never holds a key or a user's text.
It works only on Linux.

A worker runs whatever it is sent, so a client must be more than the same user: under Landlock, a sandboxed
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
from greenroom.core.workers.channel import Channel

_HANDSHAKE_SECONDS = 2.0
_POLL_SECONDS = 1.0
_ACCEPTED = b"+"


def connect(folder: Path, fingerprint: str) -> Channel | None:
    """The channel to a newly forked worker, if a server with this fingerprint listens in the folder."""
    connection = socket.socket(socket.AF_UNIX)
    with suppress(OSError), _private_folder(folder) as inside, open(inside / "proof", "ab") as proof:
        connection.settimeout(_HANDSHAKE_SECONDS)
        connection.connect(str(inside / "socket"))
        _check_same_user(connection)
        socket.send_fds(connection, [fingerprint.encode()], [proof.fileno()])
        if connection.recv(1) == _ACCEPTED:
            connection.settimeout(None)
            return Channel(connection)
    connection.close()
    return None


def start(channel: Channel, folder: Path, fingerprint: str, idle_seconds: float) -> Channel:
    """Fork a server from this worker.

    Like `fork`, this returns in several processes: here with `channel`, and in each worker that the server
    forks with the channel to that worker's client.
    """
    first_worker = os.getpid()
    try:
        server = os.fork()
    except OSError:
        return channel
    if server:
        threading.Thread(target=os.waitpid, args=(server, 0), daemon=True).start()
        return channel
    os.setsid()
    with suppress(OSError), _private_folder(folder) as inside, socket.socket(socket.AF_UNIX) as listener:
        for client in _clients(listener, inside, first_worker, idle_seconds):
            with client:
                if not _handshake(client, inside, fingerprint):
                    continue
                if os.fork() == 0:
                    return Channel(client.dup())
    os._exit(0)


def _clients(
    listener: socket.socket, inside: Path, first_worker: int, idle_seconds: float
) -> Iterator[socket.socket]:
    """Accept clients until no worker has run for `idle_seconds`, or the socket is removed or replaced."""
    address = inside / "socket"
    address.unlink(missing_ok=True)
    listener.bind(str(address))
    bound = address.stat()
    listener.listen()
    listener.settimeout(min(_POLL_SECONDS, idle_seconds))
    last_used = _now()
    while os.path.samestat(bound, address.stat()):
        if _has_running_children() or os.getppid() == first_worker:
            last_used = _now()
        elif _now() - last_used > idle_seconds:
            address.unlink()
            return
        with suppress(TimeoutError):
            yield listener.accept()[0]


def _handshake(client: socket.socket, inside: Path, fingerprint: str) -> bool:
    """Check the client's user, fingerprint and proof, and tell it if it is accepted."""
    with suppress(OSError), ExitStack() as stack:
        client.settimeout(_HANDSHAKE_SECONDS)
        _check_same_user(client)
        given, descriptors, _, _ = socket.recv_fds(client, 256, 1)
        for descriptor in descriptors:
            stack.callback(os.close, descriptor)
        if given == fingerprint.encode() and descriptors and _is_proof(descriptors[0], inside):
            client.sendall(_ACCEPTED)
            client.settimeout(None)
            return True
    return False


def _is_proof(descriptor: int, inside: Path) -> bool:
    is_proof_file = os.path.samestat(os.fstat(descriptor), (inside / "proof").stat())
    access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
    return is_proof_file and access == os.O_WRONLY


@contextmanager
def _private_folder(folder: Path) -> Iterator[Path]:
    """A name for the folder that is short enough for a socket, and keeps to the folder that was checked."""
    descriptor = os.open(make_private(folder), os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError(f"{folder} is open to other users.")
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def _check_same_user(connection: socket.socket) -> None:
    _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if user != os.geteuid():
        raise PermissionError("Another user is at the other end.")


def _has_running_children() -> bool:
    """It also reaps those that have ended."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)  # This clock runs on while a laptop sleeps.
