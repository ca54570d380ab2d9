"""Running one command from start to end, in a thread of its own."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from greenroom.core.approval import Reach
from greenroom.core.secrets.old_versions import OldVersionReader
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.shell.backend import PreparedCommand, SandboxBackend
from greenroom.core.workspace.shell.output import LiveOutput, StreamCapture
from greenroom.core.workspace.shell.ports.watcher import PortWatcher, WatchedCommand
from greenroom.core.workspace.shell.process import STDERR, STDOUT, SupervisedProcess, TimeLimit
from greenroom.core.workspace.shell.rules.skim import secret_files_named
from greenroom.core.workspace.shell.sandbox.guard import SettingsGuard
from greenroom.core.workspace.shell.sandbox.hints import Loopback
from greenroom.core.workspace.shell.sandbox.reflog import Reflog
from greenroom.core.workspace.shell.saved_output import SavedOutputs
from greenroom.core.workspace.shell.terminal import CommandTerminal

T = TypeVar("T")

_ATTEMPTS = 10
_WAIT_SECONDS = 10
_BUBBLEWRAP_ERROR = b"bwrap:"
_HOLD_BACK_SECONDS = 1.0
"""How long output that looks like bubblewrap's error is kept off the screen, in case of another attempt."""


class CommandOutput(NamedTuple):
    """What a command printed, as masked plain text."""

    stdout: str
    stderr: str
    truncated: bool
    before_tail: str
    """Stdout as it would be if no `tail` had been asked for."""


@dataclass(frozen=True)
class ShellResources:
    """What all of a workspace's commands share."""

    root: str
    backend: SandboxBackend
    guard: SettingsGuard
    secrets: Secrets
    outputs: SavedOutputs
    runs: set["CommandRun"] = field(default_factory=set)
    """The commands that have not ended."""


class CommandRun:
    """One command, which starts at once. It has its own thread, so that a job outlives any event loop."""

    def __init__(
        self,
        resources: ShellResources,
        command: str,
        reach: Reach,
        *,
        output_limit: int,
        emit: Callable[[str, int], None],
        stdin: str = "",
        tail: int | None = None,
        whole_tree: bool = False,
        timeout: float | None = None,
        for_user: bool = False,
        terminal: CommandTerminal | None = None,
    ) -> None:
        self.command = command
        self.reach = reach
        self.merges_streams = tail is not None
        self.started: Future[None] = _uncancellable_future()
        self.returned: Future[bool] = _uncancellable_future()
        """The command's own shell has ended. True if it left processes behind."""
        self.ended: Future[None] = _uncancellable_future()
        """No process is left, and all output has been emitted."""
        self.exit_code: int | None = None
        self.timed_out = False
        self.stopped = False
        self.hidden: list[str] = []
        self.withheld: set[str] = set()
        self.loopback: Loopback = "none"
        self.reflog = Reflog("")
        self.ports = PortWatcher()
        """It is started if the command becomes a job."""
        self._for_user = for_user
        self._terminal = terminal
        self._resources = resources
        self._stdin = stdin
        self._tail = tail
        self._whole_tree = whole_tree
        self._timeout = timeout
        self._output_limit = output_limit
        self._emit = emit
        self._process: SupervisedProcess | None = None
        self._lock = threading.Lock()
        self._reading = threading.Lock()
        self._reset_output()
        resources.runs.add(self)
        self.ended.add_done_callback(lambda _: resources.runs.discard(self))
        threading.Thread(target=self._thread_main, name="command", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            if self._process:
                self._process.stop()

    async def wait(self, *, background: bool = False) -> tuple[CommandOutput, bool]:
        """The output once the command's own shell has ended, and whether it goes on as a job.

        With `background` this waits only for its start. Cancelling the wait stops the command.
        """
        try:
            await asyncio.wrap_future(self.started)
            if background:
                return CommandOutput("", "", truncated=False, before_tail=""), True
            goes_on = await asyncio.wrap_future(self.returned)
            return await asyncio.to_thread(self.read), goes_on
        except asyncio.CancelledError:
            self.stop()
            await self.wait_for_end()
            raise

    async def wait_for_end(self, seconds: float = _WAIT_SECONDS) -> None:
        """Wait until no process is left, or for so long."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(self.ended), seconds)

    def read(self) -> CommandOutput:
        """The output since the last read, masked and as plain text."""
        with self._reading:
            final = self.ended.done()
            with self._lock:
                taken = [capture.take() for capture in self._captures]
            stdout = taken[STDOUT](final)
            stderr, stderr_cut, _ = taken[STDERR](final)
            codecs = sorted({codec for capture in self._captures for codec in capture.take_codecs()})
        if codecs:
            if stderr and not stderr.endswith("\n"):
                stderr += "\n"
            stderr += f"[greenroom] Output that is not UTF-8 was read as {' and '.join(codecs)}.\n"
        return CommandOutput(stdout.text, stderr, stdout.truncated or stderr_cut, stdout.before_tail)

    def _thread_main(self) -> None:
        try:
            with contextlib.closing(self.ports):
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
        for path in secret_files_named(self.command, self._resources.root, self._stdin):
            self._resources.secrets.watch(path)
        self._resources.secrets.refresh()
        # bubblewrap gives up if a path vanishes while it mounts, as other programs' sockets often do.
        for attempts_left in reversed(range(_ATTEMPTS)):
            process = self._attempt()
            if not process.sandbox_failed or self.stopped or self.timed_out or not attempts_left:
                break
            self._reset_output()
        self._live_output.flush(final=True)

    def _reset_output(self) -> None:
        resources = self._resources
        with self._lock:
            self._captures = [
                StreamCapture(resources.secrets, resources.outputs, self._output_limit, self._tail)
                for _ in (STDOUT, STDERR)
            ]
        self._live_output = LiveOutput(self._resources.secrets, self._emit)
        self._old_versions = OldVersionReader(self.command, resources.secrets)
        self._hold_back_until: float | None = None

    def _prepare(self) -> PreparedCommand:
        backend = self._resources.backend
        if not self._for_user:
            return backend.prepare(self.command, self.reach, whole_tree=self._whole_tree)
        prepared = backend.prepare_for_user(self.command)
        if self._terminal:
            prepared.request["terminal"] = True
        return prepared

    def _attempt(self) -> SupervisedProcess:
        prepared = self._prepare()
        self.loopback = prepared.loopback
        self.withheld = prepared.withheld
        watched = []
        if prepared.layout:
            watched = prepared.layout.watched
            self.hidden = [*prepared.layout.hidden, *prepared.layout.closed]
            self.reflog = Reflog(prepared.layout.reflog)
        with self._resources.guard.watching(watched), contextlib.ExitStack() as cleanup:
            stdin = self._stdin.encode()
            channel = prepared.launcher.start(
                prepared.request, with_stdin=bool(stdin), merge_streams=self.merges_streams
            )
            process = SupervisedProcess(channel, self._on_output, stdin)
            cleanup.callback(self._close, process)
            if self._terminal:
                self._terminal.open(channel.outputs[STDOUT])
                cleanup.callback(self._terminal.close)
            with self._lock:
                self._process = process
                if self.stopped:
                    process.stop()
            if not self.started.done():
                self.started.set_result(None)
            self._follow(process, prepared)
        if process.error:
            raise OSError(f"The command could not start: {process.error}.")
        return process

    def _follow(self, process: SupervisedProcess, prepared: PreparedCommand) -> None:
        private_network = prepared.layout is not None and not prepared.layout.network
        limit = None
        if self._timeout:
            limit = TimeLimit(self._timeout)
        while process.running:
            wait = self._show_output()
            if limit and (wait is None or wait > TimeLimit.STEP):
                wait = TimeLimit.STEP
            process.poll(wait)
            self.exit_code = process.exit_code
            if process.supervisor:
                self.ports.command = WatchedCommand(prepared.launcher, process.supervisor, private_network)
            if self._terminal and process.wants_terminal:
                self._terminal.wanted()
            if limit and process.running and self.exit_code is None and limit.has_run_out():
                self.timed_out = True
                limit = None
                process.stop()
            ending = self.timed_out or self.stopped or process.sandbox_failed
            left_processes = self.exit_code is not None and process.running
            if left_processes and not ending and not self.returned.done():
                # The call returns here, and what is left goes on as a job with no time limit.
                limit = None
                if self._terminal:
                    self._terminal.close()
                self._live_output.flush(final=False)
                self._resources.guard.check()
                self.returned.set_result(True)

    def _show_output(self) -> float | None:
        """Emit the output that is due. Returns the seconds until more is, or None if nothing waits."""
        if self._hold_back_until is not None:
            remaining = self._hold_back_until - time.monotonic()
            if remaining > 0:
                return remaining
        return self._live_output.tick()

    def _on_output(self, stream: int, data: bytes) -> None:
        if self._terminal:
            data = self._terminal.take_output(data)
        if self._hold_back_until is None:
            self._hold_back_until = time.monotonic()
            if data.startswith(_BUBBLEWRAP_ERROR):
                self._hold_back_until += _HOLD_BACK_SECONDS
        if stream == STDOUT:
            self._old_versions.read(data)
        with self._lock:
            self._captures[stream].add(data)
        self._live_output.add(stream, data)

    def _close(self, process: SupervisedProcess) -> None:
        with self._lock:
            self._process = None
            process.close()


def _uncancellable_future() -> Future[T]:
    """A future that a waiting task's cancellation leaves alone."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    return future
