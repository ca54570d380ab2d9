"""The supervisor: the parent process of one command. It tracks all that the command starts, and can end it."""

import contextlib
import fcntl
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import termios
import time
from collections.abc import Callable

import psutil

from . import linux
from .mount_watcher import MountWatcher
from .namespaces import Namespaces, make_read_only_except
from .protocol import Confinement, LaunchRequest, StatusReport

_STRAGGLER_SECONDS = 0.05
"""How long a process may outlive the command without counting as left behind."""
_GRACE_SECONDS = 0.4
"""How long a process has to clean up after SIGTERM. Git needs it to remove its locks."""
_KILL_SECONDS = 0.05
_KILL_ROUNDS = 40
"""A process may fork while it is being killed. One that belongs to another user never goes."""


def supervise(channel: socket.socket, streams: list[int], namespaces: Namespaces | None) -> None:
    """Start the command that is requested on the channel, and return when none of its processes is left.

    `streams` are the descriptors of its stdout, its stderr and, if it has one, its stdin.
    """
    stdout, stderr = streams[:2]
    stdin = subprocess.DEVNULL
    if len(streams) > 2:
        stdin = streams[2]
    supervisor = _Supervisor(channel)
    request: LaunchRequest = json.loads(channel.makefile("rb").readline())
    argv = request["argv"]
    passed = []
    try:
        if sys.platform == "linux":
            linux.adopt_orphans()
        if "isolation" in request:
            if namespaces is None:
                raise OSError("no private network could be made")
            namespaces.enter(request["isolation"], under_bubblewrap="bubblewrap" in request)
            if "confinement" in request:
                make_read_only_except([*request["confinement"]["writable"], os.devnull])
        if "bubblewrap" in request:
            supervisor.renew_mounts(MountWatcher(request["bubblewrap"], can_mount="isolation" in request))
            status = supervisor.open_status_pipe()
            passed.append(status)
            argv = [argv[0], "--json-status-fd", str(status), *argv[1:]]
        before_exec: Callable[[], None] | None = None
        if "terminal" in request:
            supervisor.take_terminal(stdin)
            before_exec = os.setpgrp
        if "confinement" in request:
            before_exec = functools.partial(_confine, request["confinement"])
        process = subprocess.Popen(
            argv,
            cwd=request["folder"],
            env=request["environment"],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=passed,
            start_new_session="terminal" not in request,
            preexec_fn=before_exec,
        )
    except OSError as error:
        supervisor.report({"error": str(error)})
        return
    for descriptor in (*streams, *passed):
        os.close(descriptor)
    supervisor.watch(process.pid)


def _confine(confinement: Confinement) -> None:
    from .confine import confine

    try:
        confine(confinement)
    except Exception as error:
        os.write(2, f"The sandbox could not be set up, so the command did not run: {error}\n".encode())
        os._exit(126)


def _shell_exit_code(status: int) -> int:
    """As a shell gives it: 128 plus the signal's number, for a process that a signal ended."""
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        return 128 - code
    return code


class _Supervisor:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._leader = 0
        """The id of the command's first process, and of its process group."""
        self._exit_code: int | None = None
        self._stopping = False
        self._bubblewrap_status: int | None = None
        self._mounts: MountWatcher | None = None
        self._mounts_changed = False
        self._terminal: int | None = None
        self._in_foreground = False
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGIO):
            signal.signal(number, self._on_signal)

    def report(self, report: StatusReport) -> None:
        with contextlib.suppress(OSError):
            self._channel.sendall(json.dumps(report).encode() + b"\n")

    def open_status_pipe(self) -> int:
        """The writing end of a pipe for bubblewrap's status, which holds an exit code only if the command ran."""
        self._bubblewrap_status, writer = os.pipe()
        return writer

    def take_terminal(self, terminal: int) -> None:
        """Be the foreground of the command's terminal. The system then stops a command that wants the keys."""
        os.setsid()
        self._terminal = os.dup(terminal)
        fcntl.ioctl(self._terminal, termios.TIOCSCTTY, 0)
        for number in (signal.SIGTTIN, signal.SIGTTOU, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)

    def renew_mounts(self, mounts: MountWatcher) -> None:
        """Renew them now and after each change. The command is stopped if that cannot be done."""
        self._mounts = mounts
        self._mounts_changed = False
        exposed = mounts.renew()
        if exposed:
            self.report({"exposed": exposed})
            self._mounts = None
            self._stopping = True

    def watch(self, leader: int) -> None:
        """Follow the command until all its processes have ended, or end them when asked to."""
        self._leader = leader
        self.report({"pid": leader, "supervisor": os.getpid()})
        while self._any_left() and self._exit_code is None and not self._stopping:
            self._wait(None)
        if self._bubblewrap_gave_up():
            self.report({"sandbox_failed": True})
        if self._exit_code is not None:
            while not (self._gone_within(_STRAGGLER_SECONDS) or self._stopping or self._left_behind()):
                pass
            self.report({"exit_code": self._exit_code, "running": self._any_left()})
            # Only on Linux are orphans the supervisor's children, whose end brings a signal.
            interval = None if sys.platform == "linux" else 0.2
            while self._any_left() and not self._stopping:
                self._wait(interval)
        if self._any_left():
            self._end_all()
        if self._exit_code is not None:
            self.report({"exit_code": self._exit_code, "running": False})

    def _bubblewrap_gave_up(self) -> bool:
        if self._exit_code != 1 or self._bubblewrap_status is None:
            return False
        return b"exit-code" not in os.read(self._bubblewrap_status, 1 << 16)

    def _on_signal(self, number: int, frame: object) -> None:
        if number == signal.SIGIO:
            self._mounts_changed = True
        elif number != signal.SIGCHLD:
            self._stopping = True

    def _wait(self, seconds: float | None) -> None:
        """Wait for a signal, such as a child's end, or for Greenroom to close the channel."""
        watched = [self._signals]
        if not self._stopping:
            watched.append(self._channel.fileno())
        ready, _, _ = select.select(watched, [], [], seconds)
        if self._signals in ready:
            os.read(self._signals, 4096)
        if self._channel.fileno() in ready:
            self._stopping = True
        if self._mounts and self._mounts_changed:
            self.renew_mounts(self._mounts)

    def _any_left(self) -> bool:
        """Reap the children that have ended, and say whether any process remains."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                # Only Linux hands orphans to the supervisor. Elsewhere the group is all that shows them.
                return sys.platform != "linux" and self._signal_group(0)
            if pid == 0:
                return True
            if pid != self._leader:
                continue
            if os.WIFSTOPPED(status):
                self._continue_in_foreground()
            else:
                self._exit_code = _shell_exit_code(status)

    def _continue_in_foreground(self) -> None:
        """Give a stopped command its terminal. Ctrl+Z does nothing, as there is no shell to come back from."""
        if self._terminal is None:
            return
        if not self._in_foreground:
            self._in_foreground = True
            with contextlib.suppress(OSError):
                os.tcsetpgrp(self._terminal, self._leader)
            self.report({"wants_terminal": True})
        self._signal_group(signal.SIGCONT)

    def _gone_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._any_left():
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return False
            self._wait(remaining)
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
        rounds = [(signal.SIGTERM, _GRACE_SECONDS)]
        rounds += [(signal.SIGKILL, _KILL_SECONDS) for _ in range(_KILL_ROUNDS)]
        for number, seconds in rounds:
            family.update(psutil.Process().children(recursive=True))
            self._signal_group(number)
            for process in family:
                with contextlib.suppress(psutil.Error, OSError):
                    if number == signal.SIGKILL or os.getpgid(process.pid) != self._leader:
                        process.send_signal(number)
            if self._gone_within(seconds) and not any(process.is_running() for process in family):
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
