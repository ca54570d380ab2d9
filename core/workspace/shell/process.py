"""Greenroom's view of a running command: its output, and the reports of its supervisor."""

import contextlib
import errno
import json
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable

from greenroom.core.workspace.shell.launcher.protocol import StatusReport
from greenroom.core.workspace.shell.launcher_client import PIPE_BYTES, CommandChannel

STDOUT, STDERR = 0, 1
"""How the two streams are numbered in `on_output`."""

_STDIN = 2
_BATCH_SECONDS = 0.001
_EXPOSED = "\nStopped: {} was made or replaced, and cannot be kept from what already runs. Start it again.\n"


class TimeLimit:
    """A time limit that does not run while Greenroom is suspended, as by Ctrl+Z.

    A command goes on meanwhile, but nobody reads its output or hears of its end. Ask at least every `STEP` seconds:
    a much longer gap is taken for a suspension.
    """

    STEP = 0.1

    def __init__(self, seconds: float) -> None:
        self._remaining = seconds
        self._asked_at = time.monotonic()

    def has_run_out(self) -> bool:
        now = time.monotonic()
        self._remaining -= min(now - self._asked_at, 2 * self.STEP)
        self._asked_at = now
        return self._remaining <= 0


class SupervisedProcess:
    """A command and all the processes that it starts. One thread calls `poll` until `running` is false."""

    def __init__(
        self, channel: CommandChannel, on_output: Callable[[int, bytes], None], stdin: bytes = b""
    ) -> None:
        self.exit_code: int | None = None
        """Set when the command's own shell has ended and all that it wrote has been passed on."""
        self.running = True
        """Whether any of the command's processes still runs."""
        self.error = ""
        """Why the command could not start, if so."""
        self.sandbox_failed = False
        """Whether the sandbox failed before it ran the command. The output is then the sandbox's."""
        self.supervisor = 0
        """The supervisor's process id, once it has started the command."""
        self.wants_terminal = False
        self._channel = channel
        self._on_output = on_output
        self._pid = 0
        self._partial_report = b""
        self._selector = selectors.DefaultSelector()
        self._selector.register(channel.supervisor, selectors.EVENT_READ)
        for stream, descriptor in enumerate(channel.outputs):
            os.set_blocking(descriptor, False)
            self._selector.register(descriptor, selectors.EVENT_READ, stream)
        self._unwritten = memoryview(stdin)
        if channel.stdin:
            os.set_blocking(channel.stdin.fileno(), False)
            self._selector.register(channel.stdin, selectors.EVENT_WRITE, _STDIN)

    def stop(self) -> None:
        """Ask the supervisor to end every process. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._channel.supervisor.shutdown(socket.SHUT_WR)

    def poll(self, seconds: float | None) -> None:
        """Wait at most this long for output or a report, and take it in."""
        ready = [key.data for key, _ in self._selector.select(seconds)]
        if _STDIN in ready:
            self._write_input()
        sizes = [self._read_output(stream) for stream in ready if stream in (STDOUT, STDERR)]
        if None in ready:
            self._read_reports()
        elif sizes and 0 < max(sizes) < PIPE_BYTES // 16:
            # Letting the pipe fill a little turns a flood's many small reads into a few large ones.
            time.sleep(_BATCH_SECONDS)

    def close(self) -> None:
        self._selector.close()
        self._channel.close()

    def _write_input(self) -> None:
        stdin = self._channel.stdin
        assert stdin is not None
        try:
            written = stdin.write(self._unwritten) or 0
        except BrokenPipeError:  # The command does not want the rest.
            written = len(self._unwritten)
        self._unwritten = self._unwritten[written:]
        if not self._unwritten:
            self._selector.unregister(stdin)
            stdin.close()

    def _read_output(self, stream: int) -> int:
        """Take all that is there: a pipe gives it in one read, and a terminal in many small ones."""
        descriptor = self._channel.outputs[stream]
        chunks = []
        size = 0
        while size < PIPE_BYTES and (chunk := self._read_chunk(descriptor)):
            chunks.append(chunk)
            size += len(chunk)
        if chunks:
            self._on_output(stream, b"".join(chunks))
        return size

    def _read_chunk(self, descriptor: int) -> bytes:
        try:
            chunk = os.read(descriptor, PIPE_BYTES)
        except BlockingIOError:
            return b""
        except OSError as error:
            if error.errno != errno.EIO:  # That is how a terminal says that its other end has closed.
                raise
            chunk = b""
        if not chunk and descriptor in self._selector.get_map():
            self._selector.unregister(descriptor)
        return chunk

    def _read_reports(self) -> None:
        try:
            data = self._channel.supervisor.recv(4096)
        except ConnectionError:
            data = b""
        *lines, self._partial_report = (self._partial_report + data).split(b"\n")
        for line in lines:
            self._apply(json.loads(line))
        if not data and self.running:
            self._on_supervisor_lost()
        self._read_output(STDOUT)
        self._read_output(STDERR)

    def _apply(self, report: StatusReport) -> None:
        self._pid = report.get("pid", self._pid)
        self.supervisor = report.get("supervisor", self.supervisor)
        self.error = report.get("error", "")
        if "wants_terminal" in report:
            self.wants_terminal = True
        if "sandbox_failed" in report:
            self.sandbox_failed = True
        if "exposed" in report:
            self._on_output(STDERR, os.fsencode(_EXPOSED.format(report["exposed"])))
        if "exit_code" in report:
            self.exit_code = report["exit_code"]
            self.running = report["running"]

    def _on_supervisor_lost(self) -> None:
        self.running = False
        if not self._pid:
            if not self.error:
                self.error = "the process that starts commands has died"
            return
        with contextlib.suppress(OSError):
            os.killpg(self._pid, signal.SIGKILL)
        if self.exit_code is None:
            self.exit_code = 128 + signal.SIGKILL
