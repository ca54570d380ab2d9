"""The process that keeps litellm loaded between launches."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from greenroom.core.models.gateway.installation import fingerprint, starting_environment
from greenroom.core.workers import fork_server
from tests.support.command import greenroom
from tests.support.provider import Reply
from tests.support.shell import SANDBOXES, home, machine_has, open_shell, root, until

__all__ = ["home", "open_shell", "root"]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")

# It asks once, says whether it had to start a gateway, and lives until its input ends.
CLIENT = """
import asyncio, sys, psutil
sys.path.append(sys.argv[1])
from greenroom.core.models.gateway import client
from greenroom.core.models.litellm_model import LiteLLMModel
from tests.support.provider_client import hear
client.keep_warm(float(sys.argv[3]))
heard = asyncio.run(hear(LiteLLMModel("openai/mock", api_base=sys.argv[2], retry_wait=0.001)))
print(heard.text, "cold" if psutil.Process().children() else "warm", flush=True)
sys.stdin.read()
"""
# It has all that a command could get: the fingerprint, and the proof file opened in each way that is let.
KNOCK = """
import os, socket, sys
def knock(flags):
    os.chdir(sys.argv[1])
    proof, channel = os.open("proof", flags), socket.socket(socket.AF_UNIX)
    channel.connect("socket")
    socket.send_fds(channel, [sys.argv[2].encode()], [proof])
    return channel.recv(1)
for flags in (os.O_WRONLY, os.O_RDONLY, os.O_PATH, os.O_PATH | os.O_WRONLY):
    try:
        print("in" if knock(flags) else "out")
    except OSError:
        print("out")
"""


class Launches:
    def __init__(self, provider, home):
        self._url, self.folder = provider.url, home / "spare"

    def start(self, seconds=60, **environment):
        return subprocess.Popen(
            [sys.executable, "-P", "-c", CLIENT, str(Path(__file__).parents[3]), self._url, str(seconds)],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, **environment):
        """This returns only once nothing holds the client's pipes."""
        return self.start(*arguments, **environment).communicate()[0].strip()

    def processes(self):
        return [p for p in psutil.process_iter(["cmdline"]) if str(self.folder) in (p.info["cmdline"] or ())]

    async def server(self):
        await until(lambda: (self.folder / "socket").exists() and len(self.processes()) == 1)
        return self.processes()[0]


@pytest.fixture
def launches(provider, greenroom_home, monkeypatch):
    """The home's path is too long for a socket."""
    long_home = greenroom_home.resolve() / ("long" * 40)
    monkeypatch.setenv("GREENROOM_HOME", str(long_home))
    provider.then = "a"
    yield (launches := Launches(provider, long_home))
    for process in launches.processes():
        with suppress(psutil.NoSuchProcess):
            process.kill()


def memory_of(process):
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
            span, access, *_ = line.split()
            start, end = (int(address, 16) for address in span.split("-"))
            if access.startswith("rw"):
                yield os.pread(memory.fileno(), end - start, start)


async def test_later_launches_are_warm_and_share_nothing(launches, provider):
    assert launches.run(OPENAI_API_KEY="sk-of-the-first", OPENAI_ORGANIZATION="org-of-the-first") == "a cold"
    waiting = await launches.server()
    both = [launches.start(OPENAI_API_KEY="sk-of-the-second"), launches.start()]
    assert [client.communicate()[0] for client in both] == ["a warm\n"] * 2
    assert "org-of-the-first" in str(provider.requests[0].headers)
    assert "of-the-first" not in str([request.headers for request in provider.requests[1:]])
    keys = {request.headers["authorization"] for request in provider.requests[1:]}
    assert keys == {"Bearer sk-of-the-second", "Bearer no-key-was-set"}

    assert await launches.server() == waiting
    assert (waiting.terminal(), waiting.cwd(), os.getsid(waiting.pid)) == (None, "/", waiting.pid)
    assert launches.folder.stat().st_mode & 0o777 == 0o700
    with suppress(PermissionError):  # Some systems let only root read another process.
        found = {word for part in memory_of(waiting) for word in (b"sk-of-the-", b"litellm") if word in part}
        assert found == {b"litellm"}

    provider.add(Reply("a", end="hang"))
    with launches.start() as killed:
        request = provider.wait_for(4)
        killed.kill()
    assert request.abandoned.wait(30)
    assert await launches.server() == waiting

    shutil.rmtree(launches.folder)
    await until(lambda: not launches.processes())


async def test_racing_launches_leave_one_server_which_ends_by_itself(launches):
    first, second = launches.start(0.2), launches.start(0.2)
    assert first.stdout.readline().startswith("a ") and second.stdout.readline().startswith("a ")
    await until(lambda: len(launches.processes()) == 3)
    assert launches.run(0.2) == "a warm"  # It waits for as long as a launch is running.
    first.communicate(), second.communicate()
    await until(lambda: not launches.processes())
    assert not (launches.folder / "socket").exists()


async def test_a_server_that_is_stuck_or_unlike_is_replaced(launches):
    assert launches.run() == "a cold"
    (stuck := await launches.server()).send_signal(signal.SIGSTOP)
    assert launches.run() == "a cold"
    stuck.send_signal(signal.SIGCONT)
    assert (second := await launches.server()) != stuck
    assert launches.run(DEFAULT_MAX_TOKENS="99") == "a cold"
    assert await launches.server() != second


async def test_commands_cannot_use_it(launches, open_shell):
    launches.run()
    mark = (await launches.server()).cmdline()[-2]
    knock = shlex.join([sys.executable, "-I", "-c", KNOCK, str(launches.folder), mark])
    assert subprocess.check_output(knock, shell=True, text=True).split() == ["in", "out", "out", "out"]
    for sandbox in filter(machine_has, SANDBOXES):
        session = await open_shell(sandbox, sandbox_network=True)
        result = await session.run(f"{knock}; rm {launches.folder}/socket")
        assert result["stdout"].split() == ["out"] * 4
        assert (launches.folder / "socket").exists()

    assert fork_server.connect(launches.folder, "another fingerprint") is None
    fork_server.connect(launches.folder, mark).close()
    launches.folder.chmod(0o750)
    assert fork_server.connect(launches.folder, mark) is None


async def test_the_command_leaves_one_unless_the_setting_says_not_to(launches, provider, root, monkeypatch):
    run = ("run", "--model=openai/mock", f"--api-base={provider.url}", "Hello")
    monkeypatch.setenv("GREENROOM_KEEP_WARM", "0")
    greenroom(*run, cwd=root)
    assert not launches.folder.exists()
    monkeypatch.delenv("GREENROOM_KEEP_WARM")
    greenroom(*run, cwd=root)
    waiting = await launches.server()
    assert greenroom(*run, cwd=root).stdout == "a\n"
    assert await launches.server() == waiting


def test_the_fingerprint_follows_the_installation_and_no_key(tmp_path, monkeypatch):
    (tmp_path / "litellm").mkdir()
    (tmp_path / "litellm/__init__.py").touch()
    monkeypatch.delitem(sys.modules, "litellm", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    os.utime(tmp_path, (1, 1))
    before = fingerprint()
    for name in ("OPENAI_API_KEY", "LITELLM_PROXY_API_KEY", "LITELLM_MASTER_KEY", "PYTHON_API_TOKEN"):
        monkeypatch.setenv(name, "sk-1234")
    assert "sk-1234" not in starting_environment().values()
    assert fingerprint() == before
    (tmp_path / "another_package").mkdir()
    assert fingerprint() != before
