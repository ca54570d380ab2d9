"""Running git to look at a repository, so that no program which its settings name gets out of the sandbox."""

import asyncio
import os
import shlex
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from greenroom.core.approval import Reach
from greenroom.core.errors import GreenroomError
from greenroom.core.text.strings import both_ends
from greenroom.core.waiting import uninterrupted
from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.shell.process import STDERR, STDOUT, SupervisedProcess, TimeLimit
from greenroom.core.workspace.workspace import Workspace

T = TypeVar("T")

_SECONDS = 60
_ATTEMPTS = 5
_LONGEST_COMPLAINT = 2_000
_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_NO_PROGRAMS = {"core.fsmonitor": "", "core.hooksPath": os.devnull, "log.showSignature": "false"}
_ONLY_LOOKING = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch what it lacks, through a program that its settings choose.
    "GIT_ALLOW_PROTOCOL": "none",
}


class GitError(GreenroomError):
    """Git failed, or cannot do what was asked."""


class GitReader:
    """Runs git commands that change nothing, for one piece of work. Its methods block, until `stop` is set.

    They run in the read-only sandbox. Where there is none, filters are switched off, and git does not look into
    submodules, whose settings are their own.
    """

    def __init__(self, workspace: Workspace, stop: threading.Event) -> None:
        self.workspace = workspace
        self.stop = stop
        self._backend = workspace.shell.resources.backend
        self.program = self._find_git()
        self.submodule_options: tuple[str, ...] = ()
        """To be given to `status` and `diff`."""
        self._settings = dict(_NO_PROGRAMS)
        self._reach: Reach = "read-only"
        if not self._backend.enforcement().sandboxed:
            self._reach = "unsandboxed"
            self.submodule_options = ("--ignore-submodules=dirty",)
            self._switch_off_filters()

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """What git prints, unmasked. Raises `GitError` if it fails."""
        for _ in range(_ATTEMPTS):  # bubblewrap gives up if a path vanishes while it mounts.
            streams = [bytearray(), bytearray()]
            process = self._run(arguments, stdin, streams)
            if not process.sandbox_failed:
                break
        if process.exit_code != 0:
            complaint = process.error or streams[STDERR].decode(errors="replace")
            raise failure(self.workspace, arguments[0], complaint)
        return bytes(streams[STDOUT])

    def text(self, *arguments: str) -> str:
        """What git prints, or nothing if it fails, as it does for a setting or a revision that is not there."""
        try:
            return os.fsdecode(self.output(*arguments)).removesuffix("\n")
        except GitError:
            return ""

    def _find_git(self) -> str:
        """The user's own git, unless that is in the workspace, where a command may have put it."""
        found = shutil.which("git")
        root = str(self.workspace.root)
        if found and (within(os.path.abspath(found), root) or within(os.path.realpath(found), root)):
            found = self._backend.find_program("git")
        if not found:
            raise GitError("Git is not installed.")
        return os.path.abspath(found)

    def _switch_off_filters(self) -> None:
        for key in os.fsdecode(self.output("config", "--list", "--name-only", "-z")).split("\0"):
            if key.startswith("filter."):
                self._settings[key] = ""

    def _run(self, arguments: tuple[str, ...], stdin: bytes, streams: list[bytearray]) -> SupervisedProcess:
        if self.stop.is_set():
            raise Stopped
        try:
            command = f"exec {shlex.join([self.program, *arguments])}"
            prepared = self._backend.prepare(command, self._reach, whole_tree=False)
            prepared.request["environment"].update(self._environment())
            channel = prepared.launcher.start(prepared.request, with_stdin=bool(stdin))
        except OSError as error:
            raise GitError(f"Git could not start: {error}") from error
        process = SupervisedProcess(channel, lambda stream, data: streams[stream].extend(data), stdin)
        limit = TimeLimit(_SECONDS)
        try:
            while process.running and process.exit_code is None:
                if self.stop.is_set():
                    raise Stopped
                if limit.has_run_out():
                    raise GitError(f"git {arguments[0]} took more than {_SECONDS} seconds.")
                process.poll(TimeLimit.STEP)
        finally:
            process.close()
        return process

    def _environment(self) -> dict[str, str]:
        """Settings go in variables, since `-c` would split a filter's name at an equals sign."""
        variables = {name: os.environ[name] for name in _CONFIG_VARIABLES if name in os.environ}
        variables["GIT_CONFIG_COUNT"] = str(len(self._settings))
        for number, (key, value) in enumerate(self._settings.items()):
            variables[f"GIT_CONFIG_KEY_{number}"] = key
            variables[f"GIT_CONFIG_VALUE_{number}"] = value
        return variables | _ONLY_LOOKING


def failure(workspace: Workspace, verb: str, complaint: str) -> GitError:
    """The error for a git command that failed, with what it printed, masked."""
    shown = both_ends(workspace.secrets.mask(complaint.strip()), _LONGEST_COMPLAINT)
    return GitError(f"git {verb} failed: {shown or 'it printed nothing.'}")


async def with_git(workspace: Workspace, work: Callable[[GitReader], T]) -> T:
    """Do the work in a thread. A cancellation stops it and waits for it, so that no git outlives the caller."""
    stop = threading.Event()
    task = asyncio.ensure_future(asyncio.to_thread(lambda: work(GitReader(workspace, stop))))
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        stop.set()
        await uninterrupted(asyncio.wait([task]))
        with suppress(Stopped, GitError):
            task.result()
        raise
    return task.result()
