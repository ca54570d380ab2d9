"""Opening a job's private ports on the user's loopback. Connections only ever go inwards."""

import contextlib
import errno
import os
import selectors
import socket

from greenroom.core.workspace.shell.launcher_client import LauncherClient
from greenroom.core.workspace.shell.ports.listening import Listening, program_on

_MOST_PORTS = 32
_NO_IPV6 = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)


class PortForwarder:
    """Listens on `localhost` for one job, and hands each connection to a relay in the job's network.

    One thread uses it. That thread waits on `selector`, and calls `accept` with each key that is ready.
    """

    def __init__(self, launcher: LauncherClient, selector: selectors.BaseSelector) -> None:
        self.problems: dict[int, str] = {}
        """By port, why it is not open."""
        self._launcher = launcher
        self._selector = selector
        self._listeners: dict[int, list[socket.socket]] = {}
        self._hosts: dict[int, str] = {}
        self._relay: socket.socket | None = None
        self._why_no_relay = ""

    def update(self, listening: Listening) -> None:
        """Open and close ports to match the job's. One that could not be opened is tried again."""
        self._hosts = dict(sorted(listening.hosts.items())[:_MOST_PORTS])
        for port in self._listeners.keys() - self._hosts.keys():
            self._close_port(port)
        if self._hosts and not (self._relay or self._why_no_relay):
            self._start_relay(listening.pid)
        problems = dict.fromkeys(
            listening.hosts.keys() - self._hosts.keys(), f"a job gets only {_MOST_PORTS} ports"
        )
        for port in self._hosts.keys() - self._listeners.keys():
            if problem := self._why_no_relay or self._open_port(port):
                problems[port] = problem
        self.problems = problems

    def accept(self, key: selectors.SelectorKey) -> None:
        listener, port = key.data
        assert self._relay
        # A client that has gone, or that the relay has no room for, is dropped.
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            socket.send_fds(self._relay, [f"{self._hosts[port]} {port}".encode()], [client.fileno()])

    def close(self) -> None:
        for port in list(self._listeners):
            self._close_port(port)
        if self._relay:
            self._relay.close()

    def _start_relay(self, pid: int) -> None:
        try:
            with open(f"/proc/{pid}/ns/net", "rb") as network:
                self._relay = self._launcher.start_relay(network.fileno())
        except OSError as error:
            self._why_no_relay = f"its network cannot be entered ({error}); give the job the network"

    def _open_port(self, port: int) -> str:
        """Open it for IPv4 and IPv6 or for neither, since `localhost` may mean either. Returns why not."""
        self._listeners[port] = []
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            try:
                listener = socket.create_server((host, port), family=family)
            except OSError as error:
                if family == socket.AF_INET6 and error.errno in _NO_IPV6:
                    continue
                self._close_port(port)
                if error.errno == errno.EADDRINUSE:
                    return self.problems.get(port) or f"{program_on(port)} already has that port"
                return os.strerror(error.errno or errno.EINVAL).lower()
            listener.setblocking(False)
            self._listeners[port].append(listener)
            self._selector.register(listener, selectors.EVENT_READ, (listener, port))
        return ""

    def _close_port(self, port: int) -> None:
        for listener in self._listeners.pop(port):
            self._selector.unregister(listener)
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # A fork of the host program may hold a copy.
            listener.close()
