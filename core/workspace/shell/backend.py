"""Finding a sandbox that really works on this machine, and starting commands in it."""

import os
import shlex
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from greenroom.core.approval import Reach
from greenroom.core.folders import data_folder, make_private, settings_folder
from greenroom.core.secrets.home import HISTORIES, in_home
from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.environment import command_environment, hide_secrets_from_proc
from greenroom.core.workspace.shell.launcher.protocol import Order
from greenroom.core.workspace.shell.process import Process
from greenroom.core.workspace.shell.rules.programs import only_manages_branches
from greenroom.core.workspace.shell.sandbox import bubblewrap
from greenroom.core.workspace.shell.sandbox.caches import tool_caches
from greenroom.core.workspace.shell.sandbox.hints import Loopback
from greenroom.core.workspace.shell.sandbox.layout import SandboxLayout, hidden_paths, lay_out
from greenroom.core.workspace.shell.sandbox.sockets import sockets
from greenroom.core.workspace.shell.spawner import CommandChannel, Spawner
from greenroom.core.workspace.shell.standby import Footing, Standbys, can_wait

_TRIAL_SECONDS = 30

Name = Literal["bubblewrap", "nono", "none"]


@dataclass(frozen=True)
class Enforcement:
    """What is really enforced."""

    label: str
    """For the status bar: `sandboxed`, `sandboxed + network` or `unsandboxed`."""
    backend: Name
    details: tuple[str, ...]
    """Sentences that say which back end is used, and why no better one is."""

    @property
    def sandboxed(self) -> bool:
        return self.backend != "none"


@dataclass(frozen=True)
class Launch:
    """A command that is ready to start."""

    start: Callable[[], CommandChannel]
    loopback: Loopback
    layout: SandboxLayout | None = None
    """None outside the sandbox."""


class Backend:
    """Its methods block, so they belong in a thread."""

    def __init__(self, policy: Policy) -> None:
        self.known: Enforcement | None = None
        self._policy = policy
        self._name: Name = "none"
        self._lock = threading.RLock()
        self._spawner: Spawner | None = None
        self._standbys = Standbys()
        self._caches: list[str] = []
        self._bwrap = ""
        self._keeper_isolates = False

    def enforcement(self) -> Enforcement:
        with self._lock:
            if self.known is None:
                self.known = self._choose()
            return self.known

    def prepare(self, command: str, reach: Reach, *, whole_tree: bool) -> Launch:
        with self._lock:
            self.enforcement()
            return self._prepare(command, reach, whole_tree=whole_tree)

    def close(self) -> None:
        """End the launcher. A later command starts a new one."""
        with self._lock:
            self._standbys.close()
            if self._spawner:
                self._spawner.close()
            self._spawner = None

    def _choose(self) -> Enforcement:
        hide_secrets_from_proc()
        wanted = self._policy.sandbox
        details: list[str] = []
        if wanted == "off":
            return Enforcement("unsandboxed", "none", ("The sandbox is switched off in the settings.",))
        self._caches = tool_caches(command_environment(self._policy))
        names: tuple[Name, ...] = ("bubblewrap", "nono") if wanted == "auto" else (wanted,)
        for self._name in names:
            try:
                obstacle = self._try_bubblewrap() if self._name == "bubblewrap" else self._try_nono()
            except OSError as error:
                obstacle = str(error)
            if not obstacle:
                label = "sandboxed + network" if self._policy.sandbox_network else "sandboxed"
                return Enforcement(label, self._name, (self._description(), *details))
            details.append(f"{self._name} cannot be used: {obstacle.rstrip('.')}.")
            self.close()
        self._name = "none"
        return Enforcement("unsandboxed", "none", ("No sandbox works here, so commands ask.", *details))

    def _description(self) -> str:
        if self._name == "bubblewrap":
            loopback = "They share a private" if self._keeper_isolates else "Each has its own"
            return f"bubblewrap ({self._bwrap}) confines commands. {loopback} loopback."
        if self._keeper_isolates:
            return "nono-py confines commands with Landlock. They share a private loopback."
        means = "Landlock and seccomp" if sys.platform == "linux" else "Seatbelt"
        return f"nono-py confines commands with {means}. Loopback counts as network."

    def _program(self, name: str) -> str | None:
        """The system's own copy if it has one, and never one from the workspace."""
        if found := shutil.which(name, path="/usr/bin:/bin"):
            return found
        found = shutil.which(name)
        return None if found and within(os.path.realpath(found), str(self._policy.root)) else found

    def _try_bubblewrap(self) -> str:
        if not (found := self._program("bwrap")):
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
        """A private network is best, but not every system lets the keeper make one."""
        for self._keeper_isolates in (True, False) if sys.platform == "linux" else (False,):
            if not (obstacle := self._trial()):
                break
        return obstacle

    def _trial(self) -> str:
        """Check that a command runs, and that Greenroom's data is closed to it. Returns what went wrong."""
        _make_own_folders()
        said = bytearray()
        with tempfile.NamedTemporaryFile(dir=data_folder(), prefix=".trial-") as bait:
            path = shlex.quote(bait.name)
            command = f"if ( : <{path} || : >>{path} ) 2>/dev/null; then echo it hides nothing; exit 1; fi"
            process = Process(self._prepare(command, "sandboxed").start(), lambda _, data: said.extend(data))
            deadline = time.monotonic() + _TRIAL_SECONDS
            while process.left and time.monotonic() < deadline:
                process.follow(1)
            process.close()
        if process.exit_code == 0:
            return ""
        return process.error or said.decode(errors="replace").strip() or "a trial command did not finish"

    def _prepare(self, command: str, reach: Reach, *, whole_tree: bool = False) -> Launch:
        if not (self._spawner and self._spawner.alive):
            self.close()
            self._spawner = Spawner(self._name)
        spawner = self._spawner
        environment = command_environment(self._policy)
        bash = self._program("bash") or "bash"
        order = Order(argv=[bash, "-c"], folder=str(self._policy.root), environment=environment)
        if reach == "unsandboxed":
            return Launch(partial(spawner.spawn, order, command), self._loopback())
        if self._name == "none":
            raise PermissionError(f"No sandbox works here, so a command cannot run as {reach!r}.")

        _make_own_folders()
        os.makedirs(spawner.scratch, mode=0o700, exist_ok=True)
        layout = lay_out(self._policy, reach, self._caches, spawner.scratch, whole_tree=whole_tree)
        if self._name == "bubblewrap" and only_manages_branches(command):
            layout = layout.for_branch_work()
        ahead = self.known and sys.platform == "linux" and can_wait(environment)  # A trial needs none.
        temporary = os.path.realpath(environment.get("TMPDIR", "/tmp"))
        if self._keeper_isolates:
            order["isolation"] = {"sockets": sockets(layout), "network": layout.network}
        if self._name == "bubblewrap":
            # A keeper without namespaces ends the command when one of these is replaced, as histories often are.
            histories = set() if self._keeper_isolates else set(map(os.path.realpath, in_home(HISTORIES)))
            hidden = [path for path in layout.hidden if path not in histories]
            absent = [path for path in layout.closed if path not in layout.hidden and path not in histories]
            # Without namespaces the keeper cannot renew a mount that goes, so then they are compared too.
            kept = layout.protected if self._keeper_isolates else []
            order["bubblewrap"] = {"hidden": hidden, "absent": absent, "protected": kept}
            layout = replace(layout, watched=[path for path in layout.watched if path not in kept])
            # bubblewrap itself starts outside the sandbox, so it must not load libraries from the workspace.
            loader = [name for name in environment if name.startswith("LD_")]
            inside = [word for name in loader for word in ("--setenv", name, environment.pop(name))]
            order["argv"][:0] = [
                self._bwrap,
                *inside,
                *bubblewrap.arguments(layout, isolated=self._keeper_isolates),
            ]
            left_out = []
        else:
            left_out = list(dict.fromkeys([*layout.hidden, *layout.closed]))
            order["confinement"] = {
                "writable": layout.writable,
                "protected": layout.protected,
                "hidden": left_out,
                "network": layout.network or self._keeper_isolates,
            }
        # Landlock cannot let a command make files in a folder that holds a hidden path.
        split = self._name == "nono" and any(within(path, temporary) for path in layout.hidden)
        if split or reach == "read-only":
            environment["TMPDIR"] = spawner.scratch
        start = partial(spawner.spawn, order, command)
        if ahead:
            footing = Footing(_named(order, layout), _above(left_out))
            start = partial(self._standbys.start, spawner, order, command, reach, footing)
        return Launch(start, self._loopback(), layout)

    def _loopback(self) -> Loopback:
        if self._name == "none":
            return "none"
        return "shared" if self._keeper_isolates else "own" if self._name == "bubblewrap" else "none"


def _named(order: Order, layout: SandboxLayout) -> list[str]:
    covered = order["isolation"]["sockets"] if "isolation" in order else []
    named = [*filter(os.path.isabs, order["argv"]), layout.root, *layout.writable, *layout.hidden, *covered]
    return sorted(set(named))


def _above(paths: list[str]) -> list[str]:
    """The folders that Landlock must grant entry by entry, to leave these paths out."""
    folders = set[str]()
    for path in paths:
        while (path := os.path.dirname(path)) not in folders:
            folders.add(path)
    return sorted(folders)


def _make_own_folders() -> None:
    """Only what exists can be hidden, and a command must not be the one to make these."""
    for folder in {data_folder(), settings_folder()}:
        if not folder.exists():
            make_private(folder)
