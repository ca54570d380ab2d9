"""A sandbox that was made ahead must be the one that would be made now."""

import asyncio
import contextlib
import gc
import os
import shutil
import signal
import socket
import sys

import psutil
import pytest

from greenroom.core.workspace.policy import Policy
from tests.support.shell import Bench, Sleep, git, make_repository, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sandboxes are made ahead only on Linux")


def waiting(bench):
    """The shells that wait for this workspace's next command."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.name() == "bash" and "greenroom_command" in " ".join(process.cmdline()):
                found += [process] * (process.cwd() == str(bench.root))
    return found


async def stand_by(bench):
    await asyncio.sleep(0.05)  # No sandbox is kept for files that changed in this tick of the clock.
    await bench.run("true")
    await until(lambda: waiting(bench))
    return waiting(bench)[0]


async def test_the_next_command_runs_in_the_waiting_shell(confined, monkeypatch):
    # Other tests make sockets and temporary folders, and each such change would outdate it.
    monkeypatch.setattr("greenroom.core.workspace.shell.backend.sockets", lambda layout: [])
    monkeypatch.setattr("greenroom.core.workspace.shell.backend._above", lambda paths: [])
    for _ in range(20):  # A shell that is still there from the last round may be taken for the new one.
        shell, sleep = await stand_by(confined), Sleep()
        job = await confined.run(str(sleep), background=True)
        await until(sleep.count)
        with contextlib.suppress(psutil.Error):
            if shell.cmdline() == str(sleep).split():
                return
        await confined.job(job_id=job["job_id"], stop=True)
    pytest.fail("No command ran in a shell that was waiting.")


async def test_a_command_cannot_tell_that_its_shell_waited(confined):
    command = (
        " cat <<'E'\n\\ é $x\nE\nenv | sort; echo $0 $# $-; readlink /dev/fd/0; ls /dev/fd/; nothing \\\n\n"
    )
    cold = await confined.run(command)
    await stand_by(confined)
    assert await confined.run(command) == cold
    assert "\\ é $x\n" in cold["stdout"] and "/dev/null" in cold["stdout"] and cold["exit_code"] == 127


async def test_a_credential_folder_that_was_made_anew_is_still_hidden(confined, home):
    (home / ".ssh").mkdir()
    await stand_by(confined)
    shutil.rmtree(home / ".ssh")
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("Host private\n")
    assert "private" not in (await confined.run("cat ~/.ssh/config"))["stdout"]


async def test_git_config_that_the_user_rewrote_is_still_protected(open_bench, root):
    make_repository(root)
    bench = await open_bench("bubblewrap")
    await stand_by(bench)
    for name in "ab":  # Twice, so that the file may get its old number back.
        git(root, "config", f"user.{name}", "1")
    assert (await bench.run("echo '[core]pager=x' >> .git/config"))["exit_code"] == 1
    assert "pager" not in (root / ".git/config").read_text()


async def test_a_socket_that_was_made_anew_is_still_covered(confined, home):
    path = home / "service"
    connect = f"{sys.executable} -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{path}\")'"
    with socket.create_server(str(path), family=socket.AF_UNIX):
        await stand_by(confined)
    path.unlink()
    with socket.create_server(str(path), family=socket.AF_UNIX):
        assert "Error" in (await confined.run(connect))["stderr"]


async def test_new_files_and_variables_are_seen(confined, home, monkeypatch):
    (home / ".ssh").mkdir()
    await stand_by(confined)
    (home / "notes").write_text("new\n")
    assert (await confined.run("cat ~/notes"))["stdout"] == "new\n"
    await stand_by(confined)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert (await confined.run("echo $TZ"))["stdout"] == "Asia/Tokyo\n"


async def test_a_waiting_shell_that_was_killed_is_replaced(confined):
    shell = await stand_by(confined)
    shell.kill()
    await until(lambda: not shell.is_running())
    await asyncio.sleep(0.1)
    result = await confined.run("echo up")
    assert (result["exit_code"], result["stdout"]) == (0, "up\n")


async def test_nothing_of_the_users_runs_ahead_of_a_command(sandbox, open_bench, root, monkeypatch):
    (root / "start.sh").write_text("echo once >> count\n")
    monkeypatch.setenv("BASH_ENV", str(root / "start.sh"))
    bench = await open_bench(sandbox, inherit_env=True)
    (root / "count").write_text("")
    await bench.run("sleep 0.2")
    assert (root / "count").read_text() == "once\n"


@pytest.mark.parametrize(
    "variable",
    ["LC_ALL=xx_XX.UTF-8", "SHELLOPTS=xtrace", "SSH_CLIENT=x", "BASH_FUNC_exec%%=() { echo mine; }"],
)
async def test_variables_that_bash_obeys_act_once(open_bench, home, monkeypatch, variable):
    (home / ".bashrc").write_text("echo started\n")
    bench = await open_bench(inherit_env=True)
    monkeypatch.delenv("SHLVL", raising=False)
    monkeypatch.setenv(*variable.split("="))
    await asyncio.sleep(0.05)
    cold = await bench.run("printenv LC_ALL")
    assert [await bench.run("printenv LC_ALL") for _ in range(3)] == [cold] * 3


async def test_a_waiting_shell_whose_keeper_was_killed_is_replaced(confined):
    keeper = next(parent for parent in (await stand_by(confined)).parents() if parent.name() != "bwrap")
    keeper.kill()
    await until(lambda: not keeper.is_running())
    result = await confined.run("sleep 0.05; echo up")
    assert (result["exit_code"], result["stdout"]) == (0, "up\n")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
async def test_a_fork_of_the_host_keeps_no_shell_alive(confined):
    shell = await stand_by(confined)
    if not (child := os.fork()):
        while True:
            signal.pause()
    try:
        await confined.shell.aclose()
        await until(lambda: not shell.is_running())
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


async def test_a_shell_that_is_dropped_holds_nothing_open(open_bench, root):
    def holds_root():
        return str(root) in (os.path.realpath(entry) for entry in os.scandir("/proc/self/fd"))

    await open_bench()
    bench = Bench(Policy(root=root, mode="auto"))
    shell = await stand_by(bench)
    assert holds_root()
    del bench
    await until(lambda: (gc.collect(), not holds_root() and not shell.is_running())[1])


async def test_closing_ends_the_waiting_shell(confined):
    shell = await stand_by(confined)
    await confined.shell.aclose()
    await until(lambda: not shell.is_running())
