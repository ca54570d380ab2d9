"""Following one command, from the thread that is given to it, until the last of its processes has gone."""

import contextlib
import json
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable

from greenroom.core.workspace.shell.launcher.protocol import Report
from greenroom.core.workspace.shell.spawner import PIPE_BYTES, CommandChannel

_BATCH_SECONDS = 0.001
_EXPOSED = "\nStopped: {} was made or replaced, and cannot be kept from what already runs. Start it again.\n"


class Process:
    def __init__(self, link: CommandChannel, on_output: Callable[[int, bytes], None]) -> None:
        self.exit_code: int | None = None
        """Set when the command's own shell has ended and all that it wrote has been passed on."""
        self.left = True
        """Whether any of the command's processes still runs."""
        self.error = ""
        self.unstarted = False
        """Whether the sandbox failed before it ran the command. The output is then its own."""
        self._link = link
        self._on_output = on_output
        self._leader = 0
        self._reports = b""
        self._selector = selectors.DefaultSelector()
        self._selector.register(link.channel, selectors.EVENT_READ)
        for stream, descriptor in enumerate(link.outputs):
            os.set_blocking(descriptor, False)
            self._selector.register(descriptor, selectors.EVENT_READ, stream)

    def stop(self) -> None:
        """Have every process ended. Any thread may ask."""
        with contextlib.suppress(OSError):
            self._link.channel.shutdown(socket.SHUT_WR)

    def follow(self, seconds: float | None) -> None:
        """Wait at most this long for news, and take it in."""
        ready = [key.data for key, _ in self._selector.select(seconds)]
        sizes = [self._read(stream) for stream in ready if stream is not None]
        if None in ready:
            self._hear()
        elif sizes and 0 < max(sizes) < PIPE_BYTES // 16:
            # Letting the pipe fill a little turns a flood's many small reads into a few large ones.
            time.sleep(_BATCH_SECONDS)

    def close(self) -> None:
        self._selector.close()
        self._link.close()

    def _read(self, stream: int) -> int:
        descriptor = self._link.outputs[stream]
        try:
            data = os.read(descriptor, PIPE_BYTES)
        except BlockingIOError:
            return 0
        if data:
            self._on_output(stream, data)
        elif descriptor in self._selector.get_map():
            self._selector.unregister(descriptor)
        return len(data)

    def _hear(self) -> None:
        try:
            data = self._link.channel.recv(4096)
        except ConnectionError:
            data = b""
        *lines, self._reports = (self._reports + data).split(b"\n")
        for line in lines:
            report: Report = json.loads(line)
            self._leader = report.get("pid", self._leader)
            self.error = report.get("error", "")
            self.unstarted |= "unstarted" in report
            if exposed := report.get("exposed"):
                self._on_output(1, os.fsencode(_EXPOSED.format(exposed)))
            if "exit_code" in report:
                self.exit_code, self.left = report["exit_code"], report["left"]
        if not data and self.left:
            self._lose_keeper()
        # One read takes all that a pipe holds.
        self._read(0)
        self._read(1)

    def _lose_keeper(self) -> None:
        self.left = False
        if not self._leader:
            self.error = self.error or "the process that starts commands has died"
            return
        with contextlib.suppress(OSError):
            os.killpg(self._leader, signal.SIGKILL)
        if self.exit_code is None:
            self.exit_code = 128 + signal.SIGKILL
