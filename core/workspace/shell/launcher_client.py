"""Starting the launcher process, and sending it commands."""

import contextlib
import fcntl
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import termios
import threading
import weakref
from pathlib import Path
from typing import NamedTuple

from greenroom.core.workspace.shell.launcher.protocol import (
    RELAY_READY,
    START_COMMAND,
    START_RELAY,
    LaunchRequest,
)

PIPE_BYTES = 1 << 20
_CLOSE_SECONDS = 5
_RELAY_SECONDS = 5
_TERMINAL_SIZE = (24, 80)
"""Rows and columns, until the command gets the user's terminal."""

# The paths travel in the environment, and the interpreter is named outside its virtual environment, so that
# `pkill -f greenroom` spares the process that cleans up.
_START = "import os, sys; sys.path += os.environ['IMPORTS'].split(':'); import launcher.main as m; m.main()"

_open_sockets = weakref.WeakSet[socket.socket]()
"""Closing one of these ends processes, but not while a fork of the host program holds a copy."""


def _close_inherited_sockets() -> None:
    for inherited in _open_sockets:
        inherited.close()


os.register_at_fork(after_in_child=_close_inherited_sockets)


class CommandChannel(NamedTuple):
    """One command: the socket to its supervisor, and the reading ends of its stdout and stderr."""

    supervisor: socket.socket
    outputs: tuple[int, int]
    stdin: io.FileIO | None
    """The writing end of its stdin, if it has one."""

    def close(self) -> None:
        self.supervisor.close()
        if self.stdin:
            self.stdin.close()
        for descriptor in self.outputs:
            os.close(descriptor)


class LauncherClient:
    """A running launcher. It ends when this is closed or dropped, or when Greenroom dies."""

    def __init__(self, backend: str, snapshots_file: Path) -> None:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="greenroom-"))
        """A temporary folder that every sandbox may write to. The launcher removes it at its end."""
        self._control, theirs = socket.socketpair()
        _open_sockets.add(self._control)
        self._close = weakref.finalize(self, self._control.close)
        self._lock = threading.Lock()
        environment = {
            "IMPORTS": ":".join(_import_paths()),
            "BACKEND": backend,
            "SCRATCH": self.scratch,
            "SNAPSHOTS": str(snapshots_file),
        }
        if "LD_LIBRARY_PATH" in os.environ:
            environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        with theirs:
            self._process = subprocess.Popen(
                [os.path.realpath(sys.executable), "-I", "-S", "-X", "utf8", "-c", _START],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        self._reaper = threading.Thread(target=self._process.wait, name="launcher", daemon=True)
        self._reaper.start()

    @property
    def alive(self) -> bool:
        return self._close.alive and self._reaper.is_alive()

    def start(
        self, request: LaunchRequest, *, with_stdin: bool = False, merge_streams: bool = False
    ) -> CommandChannel:
        """Have a new supervisor start the command. Any thread may call this.

        `merge_streams` sends stderr into stdout's pipe, which is the only way to keep their exact order.
        For a request with `terminal`, the first of the outputs is the pseudo-terminal's master.
        """
        ours, theirs = socket.socketpair()
        _open_sockets.add(ours)
        if "terminal" in request:
            out, out_writer = os.openpty()
            termios.tcsetwinsize(out, _TERMINAL_SIZE)
        else:
            out, out_writer = os.pipe()
        err, err_writer = os.pipe()
        their_ends = [out_writer, err_writer]
        streams = [out_writer, err_writer]
        if "terminal" in request:
            streams = [out_writer, out_writer, out_writer]
        elif merge_streams:
            streams = [out_writer, out_writer]
        stdin = None
        if with_stdin:
            reader, writer = os.pipe()
            stdin = io.FileIO(writer, "w")
            their_ends.append(reader)
            streams.append(reader)
        channel = CommandChannel(ours, (out, err), stdin)
        try:
            if sys.platform == "linux":
                # A large pipe lets a flood run at full speed between reads. The system may cap the size.
                with contextlib.suppress(OSError):
                    fcntl.fcntl(out, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
                    fcntl.fcntl(err, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            with self._lock, theirs:
                socket.send_fds(self._control, [START_COMMAND], [theirs.fileno(), *streams])
            ours.sendall(json.dumps(request).encode() + b"\n")
        except OSError:
            channel.close()
            raise
        finally:
            for descriptor in their_ends:
                os.close(descriptor)
        return channel

    def start_relay(self, network: int) -> socket.socket:
        """Start a relay in the network namespace of this descriptor. It ends when the result is closed."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        _open_sockets.add(ours)
        ours.settimeout(_RELAY_SECONDS)
        try:
            with self._lock, theirs:
                socket.send_fds(self._control, [START_RELAY], [theirs.fileno(), network])
            answer = ours.recv(1024)
            if answer != RELAY_READY:
                raise OSError(answer.decode() or "the relay has died")
        except OSError:
            ours.close()
            raise
        return ours

    def close(self) -> None:
        self._close()
        self._reaper.join(_CLOSE_SECONDS)
        # A launcher that was killed has not done this.
        shutil.rmtree(self.scratch, ignore_errors=True)


def _import_paths() -> list[str]:
    """Where the launcher and its libraries are. Never the current folder, which may be the workspace."""
    import psutil

    libraries = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    return [str(Path(__file__).parent), str(Path(psutil.__file__).parents[1]), *libraries]
