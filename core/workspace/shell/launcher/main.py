"""The launcher's main loop, which forks a supervisor for each command, and a relay for each job with ports."""

import contextlib
import importlib
import os
import shutil
import signal
import socket
import sys
import traceback
from pathlib import Path

from .namespaces import Namespaces
from .protocol import START_RELAY
from .relay import relay
from .snapshots import restore_saved_snapshots
from .supervisor import supervise


def main() -> None:
    """Serve the socket on stdin until Greenroom closes it or dies, and then clean up."""
    control = socket.socket(fileno=os.dup(0))
    backend = os.environ["BACKEND"]
    if backend == "nono":
        # Loaded once here, so that no supervisor loads code after a command has run.
        importlib.import_module(".confine", __package__)
    namespaces = None
    if backend != "none" and sys.platform == "linux":
        namespaces = Namespaces.make()
    # The kernel now reaps finished supervisors, and `wait` returns only when the last has gone.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        kind, descriptors, _, _ = socket.recv_fds(control, 1, 4)
        if not descriptors:
            break
        _fork(control, kind, descriptors, namespaces)
    with contextlib.suppress(ChildProcessError):
        os.wait()
    restore_saved_snapshots(Path(os.environ["SNAPSHOTS"]))
    shutil.rmtree(os.environ["SCRATCH"], ignore_errors=True)


def _fork(control: socket.socket, kind: bytes, descriptors: list[int], namespaces: Namespaces | None) -> None:
    if os.fork() == 0:
        try:
            control.close()
            os.close(0)
            os.open(os.devnull, os.O_RDONLY)
            channel = socket.socket(fileno=descriptors[0])
            if kind == START_RELAY:
                relay(channel, descriptors[1])
            else:
                supervise(channel, descriptors[1:], namespaces)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    for descriptor in descriptors:
        os.close(descriptor)
