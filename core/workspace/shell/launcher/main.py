"""The launcher's loop: always have one keeper waiting, so that no command waits for a fork."""

import contextlib
import gc
import importlib
import os
import shutil
import signal
import socket
import sys
import traceback

from .namespaces import Namespaces
from .supervisor import keep


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    backend, scratch = os.environ["BACKEND"], os.environ["SCRATCH"]
    if backend == "nono":
        importlib.import_module(".confine", __package__)
    namespaces = Namespaces.make() if backend != "none" and sys.platform == "linux" else None
    # Finished keepers are reaped unasked, and `wait` returns only when the last has gone.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # A collection in a keeper would copy every page that it shares with this process.
    gc.freeze()
    while _next_keeper(control, namespaces):
        pass
    with contextlib.suppress(ChildProcessError):
        os.wait()
    shutil.rmtree(scratch, ignore_errors=True)


def _next_keeper(control: socket.socket, namespaces: Namespaces | None) -> bool:
    """Fork a keeper and wait until it has a command. False when Greenroom has gone instead."""
    taken, tell = os.pipe()
    if os.fork() == 0:
        try:
            _, descriptors, _, _ = socket.recv_fds(control, 1, 4)
            if descriptors:
                os.write(tell, b".")
                control.close()
                os.close(0)
                os.open(os.devnull, os.O_RDONLY)
                channel, *streams = descriptors
                keep(socket.socket(fileno=channel), streams, namespaces)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(tell)
    with open(taken, "rb", buffering=0) as news:
        return bool(news.read(1))
