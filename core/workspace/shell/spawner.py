"""Greenroom's end of the launcher process."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from typing import NamedTuple

from greenroom.core.workspace.shell.launcher.protocol import Order

PIPE_BYTES = 1 << 20
_PATIENCE = 5

# The paths travel in the environment, and the interpreter is named outside its virtual environment, so that
# `pkill -f greenroom` spares the process that cleans up.
_START = "import os, sys; sys.path += os.environ['IMPORTS'].split(':'); import launcher.main as m; m.main()"

_lifelines = weakref.WeakSet[socket.socket]()
"""Closing one of these ends processes, but not while a fork of the host program holds a copy."""


def _let_go_of_lifelines() -> None:
    for lifeline in _lifelines:
        lifeline.close()


os.register_at_fork(after_in_child=_let_go_of_lifelines)


class CommandChannel(NamedTuple):
    """One command: the channel to its keeper, and the reading ends of its stdout and stderr."""

    channel: socket.socket
    outputs: tuple[int, int]

    def close(self) -> None:
        self.channel.close()
        for descriptor in self.outputs:
            os.close(descriptor)


class Spawner:
    def __init__(self, backend: str) -> None:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="greenroom-"))
        """A temporary folder that every sandbox may write to. The launcher removes it at its end."""
        self._control, theirs = socket.socketpair()
        _lifelines.add(self._control)
        self._close = weakref.finalize(self, self._control.close)
        self._lock = threading.Lock()
        environment = {"IMPORTS": ":".join(_imports()), "BACKEND": backend, "SCRATCH": self.scratch}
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

    def spawn(self, order: Order, command: str, *stdin: int) -> CommandChannel:
        """The command becomes the last of the order's arguments."""
        channel, theirs = socket.socketpair()
        _lifelines.add(channel)
        (out, out_writer), (err, err_writer) = os.pipe(), os.pipe()
        link = CommandChannel(channel, (out, err))
        try:
            if sys.platform == "linux":
                # A large pipe lets a flood run at full speed between reads. The system may cap the size.
                with contextlib.suppress(OSError):
                    fcntl.fcntl(out, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
                    fcntl.fcntl(err, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            with self._lock, theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno(), out_writer, err_writer, *stdin])
            channel.sendall(json.dumps(order | {"argv": [*order["argv"], command]}).encode() + b"\n")
        except OSError:
            link.close()
            raise
        finally:
            os.close(out_writer)
            os.close(err_writer)
        return link

    def close(self) -> None:
        self._close()
        self._reaper.join(_PATIENCE)
        # A launcher that was killed has not done this.
        shutil.rmtree(self.scratch, ignore_errors=True)


def _imports() -> list[str]:
    """Where the launcher and its libraries are. Never the current folder, which may be the workspace."""
    import psutil

    libraries = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    return [str(Path(__file__).parent), str(Path(psutil.__file__).parents[1]), *libraries]
