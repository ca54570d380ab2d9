"""A real shell on a scratch workspace, with a scratch home folder."""

import asyncio
import functools
import importlib
import os
import pwd
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psutil
import pytest

from greenroom.core.approval import Decision
from greenroom.core.events import CallProgress
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.tools.context import ToolContext
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell import Shell

SANDBOXES = ["bubblewrap", "nono"]


@functools.cache
def machine_has(sandbox):
    """Asked without Greenroom, so that a fault in its own choice fails tests and does not skip them."""
    if sandbox == "nono":
        return importlib.import_module("nono_py").is_supported()
    trial = "bwrap --ro-bind / / --proc /proc --unshare-pid --unshare-net true"
    return subprocess.run(trial, shell=True, capture_output=True).returncode == 0


class ShellSession:
    """The `bash` and `job` tools of one session on a real shell, with the events that they emit."""

    def __init__(self, policy, shell=None):
        self.policy, self.root = policy, policy.root
        self.shell = shell or Shell(policy, Secrets(policy))
        self.vault = Vault()
        self.events = []
        self.bash, self.job_tool, self.read_output = self.shell.tools(self.vault)
        self.protected = self.shell.transaction(self.vault)

    async def review(self, command, **arguments):
        return await self.bash.review({"command": command, **arguments}, ToolContext())

    async def run(self, command, **arguments):
        """As a script's call that nobody approves."""
        return await self.bash.run({"command": command, **arguments}, self.context(None))

    async def approve(self, command, arguments=None, **answer):
        decision = Decision(request_id="request", approved=True, **answer)
        return await self.bash.handler({"command": command, **(arguments or {})}, self.context(decision))

    async def typed(self, command, **arguments):
        """As `agent.call` and the check of `until` run one."""
        decision = Decision(request_id="", approved=True)
        return await self.bash.handler({"command": command, **arguments}, self.context(decision))

    async def job(self, **arguments):
        return await self.job_tool.run(arguments)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def shown(self):
        return "".join(event.text for event in self.of(CallProgress))

    def context(self, decision):
        return ToolContext(call_id="call", decision=decision, emit=self.events.append)


@pytest.fixture
def outside():
    """A folder that the user can write to, and that is not temporary."""
    parent = Path(pwd.getpwuid(os.getuid()).pw_dir)
    if not os.access(parent, os.W_OK) or parent.is_relative_to("/tmp"):
        pytest.skip("needs a home folder outside /tmp")
    with tempfile.TemporaryDirectory(prefix=".greenroom-test-", dir=parent) as folder:
        yield Path(folder).resolve()


@pytest.fixture
def home(tmp_path, monkeypatch):
    for variable in ("CARGO_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(variable, raising=False)
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def root(home):
    folder = home / "project"
    folder.mkdir()
    return folder


@pytest.fixture
async def open_shell(root):
    opened = []

    async def open_shell(sandbox="auto", **options):
        if sandbox != "off" and not any(map(machine_has, SANDBOXES if sandbox == "auto" else [sandbox])):
            pytest.skip(f"needs the {sandbox} sandbox")
        opened.append(
            session := ShellSession(Policy(**{"root": root, "mode": "auto", **options}, sandbox=sandbox))
        )
        enforcement = await session.shell.enforcement()
        assert enforcement.sandboxed == (sandbox != "off"), enforcement.details
        return session

    yield open_shell
    for session in opened:
        await session.shell.aclose()


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    return request.param


@pytest.fixture
async def confined(sandbox, open_shell):
    return await open_shell(sandbox)


@pytest.fixture(params=[*SANDBOXES, "off"])
async def session(request, open_shell):
    return await open_shell(request.param)


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def make_repository(folder):
    (folder / "sub").mkdir()
    (folder / "sub/a.txt").write_text("a\n")
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")


class Sleep:
    """A long `sleep` whose processes can be told from all others."""

    def __init__(self):
        self._seconds = f"100.{uuid.uuid4().int % 10**12}"

    def __str__(self):
        return f"sleep {self._seconds}"

    def count(self):
        return sum(p.info["cmdline"] == ["sleep", self._seconds] for p in psutil.process_iter(["cmdline"]))


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        await asyncio.sleep(0.01)
