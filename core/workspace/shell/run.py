"""One command's life, in a thread of its own, so that it depends on no event loop."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from greenroom.core.approval import Reach
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.shell.backend import Backend
from greenroom.core.workspace.shell.output import Capture, LiveOutput
from greenroom.core.workspace.shell.process import Process
from greenroom.core.workspace.shell.rules.skim import secret_files_named
from greenroom.core.workspace.shell.sandbox.guard import Guard
from greenroom.core.workspace.shell.sandbox.hints import Loopback
from greenroom.core.workspace.shell.sandbox.reflog import Reflog

T = TypeVar("T")

_ATTEMPTS = 10
_COMPLAINT, _COMPLAINT_SECONDS = b"bwrap:", 1.0
"""Output that starts so is kept off the screen for so long, in case the command is started again."""


class CommandOutput(NamedTuple):
    stdout: str
    stderr: str
    truncated: bool


@dataclass(frozen=True)
class ShellResources:
    """What all of a workspace's commands share."""

    root: str
    backend: Backend
    guard: Guard
    secrets: Secrets
    runs: set["CommandRun"] = field(default_factory=set)
    """Those that have not ended."""


class CommandRun:
    def __init__(
        self,
        machinery: ShellResources,
        command: str,
        reach: Reach,
        *,
        whole_tree: bool,
        timeout: float | None,
        output_limit: int,
        emit: Callable[[str, int], None],
    ) -> None:
        self.command, self.reach = command, reach
        self.started: Future[None] = _certain()
        self.returned: Future[bool] = _certain()
        """The command's own shell has ended. True if it left processes behind."""
        self.ended: Future[None] = _certain()
        """No process is left, and all output has been emitted."""
        self.exit_code: int | None = None
        self.timed_out = self.stopped = False
        self.hidden: list[str] = []
        self.loopback: Loopback = "none"
        self.reflog = Reflog("")
        self._machinery, self._whole_tree = machinery, whole_tree
        self._timeout = timeout
        self._output_limit, self._emit = output_limit, emit
        self._process: Process | None = None
        self._lock, self._reading = threading.Lock(), threading.Lock()
        self._forget_output()
        machinery.runs.add(self)
        self.ended.add_done_callback(lambda _: machinery.runs.discard(self))
        threading.Thread(target=self._live, name="command", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            if self._process:
                self._process.stop()

    def read(self) -> CommandOutput:
        """The output since the last read, masked and as plain text."""
        with self._reading:
            final = self.ended.done()
            with self._lock:
                taken = [capture.take() for capture in self._captures]
            (stdout, out_cut), (stderr, err_cut) = (make_text(final) for make_text in taken)
            codecs = sorted({codec for capture in self._captures for codec in capture.take_codecs()})
        if codecs:
            if stderr and not stderr.endswith("\n"):
                stderr += "\n"
            stderr += f"[greenroom] Output that is not UTF-8 was read as {' and '.join(codecs)}.\n"
        return CommandOutput(stdout, stderr, out_cut or err_cut)

    def _live(self) -> None:
        try:
            self._run()
        except Exception as error:
            self.ended.set_result(None)
            for waiting in (self.started, self.returned):
                if not waiting.done():
                    waiting.set_exception(error)
        else:
            self.ended.set_result(None)
            if not self.returned.done():
                self.returned.set_result(False)

    def _run(self) -> None:
        for path in secret_files_named(self.command, self._machinery.root):
            self._machinery.secrets.watch(path)
        self._machinery.secrets.refresh()
        # bubblewrap gives up if a path vanishes while it mounts, as other programs' sockets often do.
        for attempts_left in reversed(range(_ATTEMPTS)):
            if not self._attempt().unstarted or self.stopped or self.timed_out or not attempts_left:
                break
            self._forget_output()
        self._feed.flush(final=True)

    def _forget_output(self) -> None:
        with self._lock:
            self._captures = [Capture(self._machinery.secrets, self._output_limit) for _ in range(2)]
        self._feed = LiveOutput(self._machinery.secrets, self._emit)
        self._quiet_until: float | None = None

    def _attempt(self) -> Process:
        guard = self._machinery.guard
        launch = self._machinery.backend.prepare(self.command, self.reach, whole_tree=self._whole_tree)
        self.loopback = launch.loopback
        if layout := launch.layout:
            self.hidden, self.reflog = [*layout.hidden, *layout.closed], Reflog(layout.reflog)
        with contextlib.ExitStack() as cleanup:
            watch = guard.watch(layout.watched if layout else [])
            cleanup.callback(guard.check, ending=watch)
            process = Process(launch.start(), self._on_output)
            cleanup.callback(self._let_go, process)
            with self._lock:
                self._process = process
                if self.stopped:
                    process.stop()
            if not self.started.done():
                self.started.set_result(None)
            self._follow(process)
        if process.error:
            raise OSError(f"The command could not start: {process.error}.")
        return process

    def _follow(self, process: Process) -> None:
        deadline = time.monotonic() + self._timeout if self._timeout else None
        while process.left:
            quiet = (self._quiet_until or 0) - time.monotonic()
            waits = [quiet if quiet > 0 else self._feed.tick()]
            if deadline is not None:
                waits.append(min(deadline - time.monotonic(), 3600))
                if time.monotonic() >= deadline:
                    self.timed_out, deadline = True, None
                    process.stop()
            process.follow(min((wait for wait in waits if wait is not None), default=None))
            self.exit_code = process.exit_code
            ending = self.timed_out or self.stopped or process.unstarted
            if self.exit_code is not None and process.left and not (ending or self.returned.done()):
                deadline = None
                self._feed.flush(final=False)
                self._machinery.guard.check()
                self.returned.set_result(True)

    def _on_output(self, stream: int, data: bytes) -> None:
        if self._quiet_until is None:
            self._quiet_until = time.monotonic() + _COMPLAINT_SECONDS * data.startswith(_COMPLAINT)
        with self._lock:
            self._captures[stream].add(data)
        self._feed.add(stream, data)

    def _let_go(self, process: Process) -> None:
        with self._lock:
            self._process = None
            process.close()


def _certain() -> Future[T]:
    """A future that a waiting task's cancellation leaves alone."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    return future
