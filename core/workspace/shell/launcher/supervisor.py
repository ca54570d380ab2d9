"""The parent of one command: it knows every process that the command starts, and can end them all."""

import contextlib
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time

import psutil

from . import linux
from .covers import Covers
from .namespaces import Namespaces
from .protocol import Confinement, Order, Report

_STRAGGLERS = 0.05
"""How long a process may outlive the command without counting as left behind."""
_GRACE = 0.4
"""How long a process has to clean up after SIGTERM. Git needs it to remove its locks."""


def keep(channel: socket.socket, streams: list[int], namespaces: Namespaces | None) -> None:
    keeper = _Keeper(channel)
    stdout, stderr, *stdin = streams
    order: Order = json.loads(channel.makefile("rb").readline())
    try:
        if sys.platform == "linux":
            linux.adopt_orphans()
        if "isolation" in order:
            if namespaces is None:
                raise OSError("no private network could be made")
            namespaces.enter(order["isolation"], covers_later="bubblewrap" in order)
        if "bubblewrap" in order:
            keeper.keep_up(Covers(order["bubblewrap"], can_mount="isolation" in order))
        confinement, argv = order.get("confinement"), order["argv"]
        passed = [keeper.ask_bubblewrap()] if "bubblewrap" in order else []
        process = subprocess.Popen(
            [argv[0], "--json-status-fd", str(passed[0]), *argv[1:]] if passed else argv,
            cwd=order["folder"],
            env=order["environment"],
            stdin=stdin[0] if stdin else subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=passed,
            start_new_session=True,
            preexec_fn=functools.partial(_confine, confinement) if confinement else None,
        )
    except OSError as error:
        keeper.report({"error": str(error)})
        return
    for descriptor in (*streams, *passed):
        os.close(descriptor)
    keeper.watch(process.pid)


def _confine(confinement: Confinement) -> None:
    from .confine import confine

    try:
        confine(confinement)
    except Exception as error:
        os.write(2, f"The sandbox could not be set up, so the command did not run: {error}\n".encode())
        os._exit(126)


class _Keeper:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._leader = 0
        self._exit_code: int | None = None
        self._stopping = False
        self._status: int | None = None
        self._covers: Covers | None = None
        self._covers_due = False
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGIO):
            signal.signal(number, self._on_signal)

    def report(self, report: Report) -> None:
        with contextlib.suppress(OSError):
            self._channel.sendall(json.dumps(report).encode() + b"\n")

    def ask_bubblewrap(self) -> int:
        """A pipe for its status, which holds an exit code only if the command has run."""
        self._status, writer = os.pipe()
        return writer

    def keep_up(self, covers: Covers) -> None:
        self._covers, self._covers_due = covers, False
        if exposed := covers.renew():
            self.report({"exposed": exposed})
            self._covers, self._stopping = None, True

    def watch(self, leader: int) -> None:
        self._leader = leader
        self.report({"pid": leader})
        while self._any_left() and self._exit_code is None and not self._stopping:
            self._sleep(None)
        if self._exit_code == 1 and self._status and b"exit-code" not in os.read(self._status, 1 << 16):
            self.report({"unstarted": True})
        if self._exit_code is not None:
            while not (self._gone_within(_STRAGGLERS) or self._stopping or self._left_behind()):
                pass
            self.report({"exit_code": self._exit_code, "left": self._any_left()})
            while self._any_left() and not self._stopping:
                self._sleep(None if sys.platform == "linux" else 0.2)
        if self._any_left():
            self._end_all()
        if self._exit_code is not None:
            self.report({"exit_code": self._exit_code, "left": False})

    def _on_signal(self, number: int, frame: object) -> None:
        self._covers_due |= number == signal.SIGIO
        self._stopping |= number not in (signal.SIGCHLD, signal.SIGIO)

    def _sleep(self, seconds: float | None) -> None:
        """Wait until a child ends, or until it is time to stop."""
        watched = [self._signals] if self._stopping else [self._signals, self._channel.fileno()]
        ready, _, _ = select.select(watched, [], [], seconds)
        if self._signals in ready:
            os.read(self._signals, 4096)
        self._stopping |= self._channel.fileno() in ready
        if self._covers and self._covers_due:
            self.keep_up(self._covers)

    def _any_left(self) -> bool:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._leader:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            # Only Linux hands orphans to the keeper. Elsewhere the group is all that shows them.
            return sys.platform != "linux" and self._signal_group(0)
        return True

    def _gone_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._any_left():
            if (remaining := deadline - time.monotonic()) <= 0:
                return False
            self._sleep(remaining)
        return True

    def _left_behind(self) -> bool:
        """Whether more remains than bubblewrap taking its sandbox down."""
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.name() != "bwrap" and process.status() != psutil.STATUS_ZOMBIE:
                    return True
        return sys.platform != "linux"

    def _end_all(self) -> None:
        family: set[psutil.Process] = set()
        # A process may fork while it is being killed. One that belongs to another user never goes.
        for number, patience in [(signal.SIGTERM, _GRACE), *[(signal.SIGKILL, 0.05)] * 40]:
            family.update(psutil.Process().children(recursive=True))
            self._signal_group(number)
            for process in family:
                with contextlib.suppress(psutil.Error, OSError):
                    if number == signal.SIGKILL or os.getpgid(process.pid) != self._leader:
                        process.send_signal(number)
            if self._gone_within(patience) and not any(process.is_running() for process in family):
                return

    def _signal_group(self, number: int) -> bool:
        # A group's number may be taken by a stranger once the group is empty.
        if self._exit_code is not None and psutil.pid_exists(self._leader):
            return False
        try:
            os.killpg(self._leader, number)
        except OSError:
            return False
        return True
