"""Finding a sandbox that really works on this machine, and starting commands in it."""

import os
import shlex
import shutil
import sys
import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from greenroom.core.approval import Reach
from greenroom.core.folders import data_folder, make_private, settings_folder
from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.environment import (
    command_environment,
    hide_secrets_from_proc,
    user_environment,
)
from greenroom.core.workspace.shell.launcher.protocol import LaunchRequest
from greenroom.core.workspace.shell.launcher_client import LauncherClient
from greenroom.core.workspace.shell.process import SupervisedProcess, TimeLimit
from greenroom.core.workspace.shell.rules.programs import only_manages_branches
from greenroom.core.workspace.shell.sandbox.caches import tool_caches
from greenroom.core.workspace.shell.sandbox.hints import Loopback
from greenroom.core.workspace.shell.sandbox.layout import SandboxLayout, hidden_paths, lay_out
from greenroom.core.workspace.shell.sandbox.requests import confine_with_nono, wrap_in_bubblewrap
from greenroom.core.workspace.shell.sandbox.sockets import sockets

_TRIAL_SECONDS = 30

BackendName = Literal["bubblewrap", "nono", "none"]


@dataclass(frozen=True)
class Enforcement:
    """Which sandbox really confines commands on this machine, if any."""

    label: str
    """For the status bar: `sandboxed`, `sandboxed + network` or `unsandboxed`."""
    backend: BackendName
    details: tuple[str, ...]
    """Sentences that say which back end is used, and why no better one is."""

    @property
    def sandboxed(self) -> bool:
        return self.backend != "none"


@dataclass(frozen=True)
class PreparedCommand:
    """A command that is ready to start."""

    launcher: LauncherClient
    request: LaunchRequest
    loopback: Loopback
    withheld: set[str]
    """The names of Greenroom's environment variables that the command does not get."""
    layout: SandboxLayout | None = None
    """None outside the sandbox."""


class SandboxBackend:
    """Chooses between bubblewrap and nono-py by trial, owns the launcher, and prepares commands for it.

    Its methods block, so they belong in a thread.
    """

    def __init__(self, policy: Policy, snapshots_file: Path) -> None:
        self.known: Enforcement | None = None
        """What `enforcement` returns, once the choice has been made."""
        self.has_namespaces = False
        """Whether supervisors may make namespaces, for a shared private loopback and mounts of their own."""
        self._snapshots_file = snapshots_file
        self._policy = policy
        self._name: BackendName = "none"
        self._lock = threading.RLock()
        self._launcher: LauncherClient | None = None
        self._caches: list[str] = []
        self._bwrap = ""

    def enforcement(self) -> Enforcement:
        with self._lock:
            if self.known is None:
                self.known = self._choose()
            return self.known

    def prepare(self, command: str, reach: Reach, *, whole_tree: bool) -> PreparedCommand:
        with self._lock:
            self.enforcement()
            return self._prepare(command, reach, whole_tree=whole_tree)

    def prepare_for_user(self, command: str) -> PreparedCommand:
        """A command that the user typed has their whole environment, and no sandbox."""
        prepared = self.prepare(command, "unsandboxed", whole_tree=False)
        prepared.request["environment"] = user_environment(self._policy.root)
        return replace(prepared, withheld=set())

    def close(self) -> None:
        """End the launcher. A later command starts a new one."""
        with self._lock:
            if self._launcher:
                self._launcher.close()
            self._launcher = None

    def _choose(self) -> Enforcement:
        hide_secrets_from_proc()
        wanted = self._policy.sandbox
        details: list[str] = []
        if wanted == "off":
            return Enforcement("unsandboxed", "none", ("The sandbox is switched off in the settings.",))
        self._caches = tool_caches(command_environment(self._policy))
        names: tuple[BackendName, ...] = ("bubblewrap", "nono")
        if wanted != "auto":
            names = (wanted,)
        for name in names:
            obstacle = self._try(name)
            if not obstacle:
                label = "sandboxed"
                if self._policy.sandbox_network:
                    label = "sandboxed + network"
                return Enforcement(label, name, (self._description(), *details))
            details.append(f"{name} cannot be used: {obstacle.rstrip('.')}.")
            self.close()
        self._name = "none"
        return Enforcement("unsandboxed", "none", ("No sandbox works here, so commands ask.", *details))

    def _description(self) -> str:
        if self._name == "bubblewrap":
            if self.has_namespaces:
                return f"bubblewrap ({self._bwrap}) confines commands. They share a private loopback."
            return f"bubblewrap ({self._bwrap}) confines commands. Each has its own loopback."
        if self.has_namespaces:
            return "nono-py confines commands with Landlock. They share a private loopback."
        if sys.platform == "linux":
            return "nono-py confines commands with Landlock and seccomp. Loopback counts as network."
        return "nono-py confines commands with Seatbelt. Loopback counts as network."

    def find_program(self, name: str) -> str | None:
        """The system's own copy if it has one, and never one from the workspace."""
        if found := shutil.which(name, path="/usr/bin:/bin"):
            return found
        found = shutil.which(name)
        if found and within(os.path.realpath(found), str(self._policy.root)):
            return None
        return found

    def _try(self, name: BackendName) -> str:
        """Switch to a back end. Returns why it cannot be used, or nothing if it works."""
        self._name = name
        try:
            if name == "bubblewrap":
                return self._try_bubblewrap()
            return self._try_nono()
        except OSError as error:
            return str(error)

    def _try_bubblewrap(self) -> str:
        found = self.find_program("bwrap")
        if not found:
            return "it is not installed"
        self._bwrap = found
        return self._trials()

    def _try_nono(self) -> str:
        _make_own_folders()
        root = str(self._policy.root)
        inside = [path for path in hidden_paths(self._policy) if within(path, root)]
        if inside and sys.platform == "linux":
            return f"Landlock cannot hide {inside[0]}, which lies in the workspace"
        return self._trials()

    def _trials(self) -> str:
        """Try with namespaces, which is best, and then without, since not every system allows them."""
        if sys.platform == "linux":
            self.has_namespaces = True
            if not self._trial():
                return ""
        self.has_namespaces = False
        return self._trial()

    def _trial(self) -> str:
        """Check that a command runs, and that Greenroom's data is closed to it. Returns what went wrong."""
        _make_own_folders()
        output = bytearray()
        with tempfile.NamedTemporaryFile(dir=data_folder(), prefix=".trial-") as probe:
            path = shlex.quote(probe.name)
            command = f"if ( : <{path} || : >>{path} ) 2>/dev/null; then echo it hides nothing; exit 1; fi"
            prepared = self._prepare(command, "sandboxed")
            channel = prepared.launcher.start(prepared.request)
            process = SupervisedProcess(channel, lambda _, data: output.extend(data))
            limit = TimeLimit(_TRIAL_SECONDS)
            while process.running and not limit.has_run_out():
                process.poll(TimeLimit.STEP)
            process.close()
        if process.exit_code == 0:
            return ""
        if process.error:
            return process.error
        return output.decode(errors="replace").strip() or "a trial command did not finish"

    def _running_launcher(self) -> LauncherClient:
        if self._launcher is None or not self._launcher.alive:
            self.close()
            self._launcher = LauncherClient(self._name, self._snapshots_file)
        return self._launcher

    def _prepare(self, command: str, reach: Reach, *, whole_tree: bool = False) -> PreparedCommand:
        launcher = self._running_launcher()
        bash = self.find_program("bash") or "bash"
        request = LaunchRequest(
            argv=[bash, "-c", command],
            folder=str(self._policy.root),
            environment=command_environment(self._policy, unsandboxed=reach == "unsandboxed"),
        )
        withheld = set(os.environ) - set(request["environment"])
        layout = None
        if reach != "unsandboxed":
            if self._name == "none":
                raise PermissionError(f"No sandbox works here, so a command cannot run as {reach!r}.")
            _make_own_folders()
            os.makedirs(launcher.scratch, mode=0o700, exist_ok=True)
            layout = lay_out(self._policy, reach, self._caches, launcher.scratch, whole_tree=whole_tree)
            if self._name == "bubblewrap" and only_manages_branches(command):
                layout = layout.for_branch_work()
            layout = self._confine(request, layout)
            if reach == "read-only" or self._tmpdir_is_unusable(request, layout):
                request["environment"]["TMPDIR"] = launcher.scratch
        return PreparedCommand(launcher, request, self._loopback(), withheld, layout)

    def _confine(self, request: LaunchRequest, layout: SandboxLayout) -> SandboxLayout:
        """Add the sandbox to the request. Returns the layout, with only those paths watched that need it."""
        if self.has_namespaces:
            request["isolation"] = {"sockets": sockets(layout), "network": layout.network}
        if self._name == "nono":
            confine_with_nono(request, layout, has_namespaces=self.has_namespaces)
            return layout
        read_only = wrap_in_bubblewrap(request, layout, self._bwrap, has_namespaces=self.has_namespaces)
        return replace(layout, watched=[path for path in layout.watched if path not in read_only])

    def _tmpdir_is_unusable(self, request: LaunchRequest, layout: SandboxLayout) -> bool:
        """Landlock cannot let a command make files in a folder that holds a hidden path."""
        temporary = os.path.realpath(request["environment"].get("TMPDIR", "/tmp"))
        return self._name == "nono" and any(within(path, temporary) for path in layout.hidden)

    def _loopback(self) -> Loopback:
        if self._name != "none" and self.has_namespaces:
            return "shared"
        if self._name == "bubblewrap":
            return "own"
        return "none"


def _make_own_folders() -> None:
    """Only what exists can be hidden, and a command must not be the one to make these."""
    for folder in {data_folder(), settings_folder()}:
        if not folder.exists():
            make_private(folder)
