"""Following the ports of one job for as long as it runs."""

import contextlib
import selectors
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from greenroom.core.workspace.shell.launcher_client import LauncherClient
from greenroom.core.workspace.shell.ports.forwarding import PortForwarder
from greenroom.core.workspace.shell.ports.listening import find_listening

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
"""Linux announces no new listener, so the watcher looks: often at first, and then at this interval."""


class PortStatus(NamedTuple):
    """The ports that a job listens on."""

    open: tuple[int, ...] = ()
    """Those that the user reaches at `localhost`."""
    blocked: tuple[tuple[int, str], ...] = ()
    """The others, each with the reason."""


class WatchedCommand(NamedTuple):
    """A command that has started."""

    launcher: LauncherClient
    supervisor: int
    private: bool
    """Whether it has a private network, from which its ports must be forwarded."""


class PortWatcher:
    """Finds a job's ports in a thread of its own, and keeps them open. Any thread may use it."""

    def __init__(self) -> None:
        self.command: WatchedCommand | None = None
        self.status = PortStatus()
        self._lock = threading.Lock()
        self._closed = False
        self._running: tuple[threading.Thread, socket.socket] | None = None

    def start(self, on_change: Callable[[PortStatus], None]) -> None:
        with self._lock:
            if self._closed or sys.platform != "linux":
                return
            ours, theirs = socket.socketpair()
            thread = threading.Thread(target=self._watch, args=[theirs, on_change], name="ports", daemon=True)
            self._running = thread, ours
            thread.start()

    def close(self) -> None:
        """The ports are closed when this returns."""
        with self._lock:
            self._closed = True
        if self._running:
            thread, stop = self._running
            with stop, contextlib.suppress(OSError):
                stop.shutdown(socket.SHUT_WR)
            thread.join()
        self.status = PortStatus()

    def _watch(self, stop: socket.socket, on_change: Callable[[PortStatus], None]) -> None:
        with stop, selectors.DefaultSelector() as selector, contextlib.ExitStack() as cleanup:
            selector.register(stop, selectors.EVENT_READ)
            forwarder = None
            pause = _FIRST_PAUSE
            while _serve(selector, forwarder, pause):
                pause = min(pause * 1.25, _LONGEST_PAUSE)
                command = self.command
                if command is None:
                    continue
                if command.private and forwarder is None:
                    forwarder = PortForwarder(command.launcher, selector)
                    cleanup.callback(forwarder.close)
                status = _look(command, forwarder)
                if status != self.status:
                    self.status = status
                    on_change(status)


def _serve(selector: selectors.BaseSelector, forwarder: PortForwarder | None, seconds: float) -> bool:
    """Accept connections for so long. Returns False once the watcher is to stop."""
    deadline = time.monotonic() + seconds
    while (remaining := deadline - time.monotonic()) > 0:
        for key, _ in selector.select(remaining):
            if forwarder is None or key.data is None:
                return False
            forwarder.accept(key)
    return True


def _look(command: WatchedCommand, forwarder: PortForwarder | None) -> PortStatus:
    listening = find_listening(command.supervisor, private=command.private)
    if forwarder is None:
        return PortStatus(tuple(sorted(listening.hosts)))
    forwarder.update(listening)
    opened = listening.hosts.keys() - forwarder.problems.keys()
    return PortStatus(tuple(sorted(opened)), tuple(sorted(forwarder.problems.items())))
