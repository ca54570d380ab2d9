"""What a result says when the sandbox is in a command's way."""

import os
import shutil
import subprocess
import tempfile

import pytest

from tests.support.shell import Sleep, make_repository, until

NETWORK = '"reach": "network"'
UNSANDBOXED = '"reach": "unsandboxed"'


async def test_a_download_that_times_out_names_the_network(open_shell):
    session = await open_shell()
    silent = f"npm() {{ {Sleep()}; }}; npm install"
    assert NETWORK in (await session.run(silent, timeout_secs=0.1))["stderr"]
    retrying = f"echo 'Retrying: Temporary failure in name resolution'; {Sleep()}"
    assert NETWORK in (await session.run(retrying, timeout_secs=1))["stderr"]
    slow = (await session.run(str(Sleep()), timeout_secs=0.1))["stderr"]
    assert "Raise timeout_secs" in slow and NETWORK not in slow
    online = await session.approve(silent, {"timeout_secs": 0.1}, reach="network")
    assert "network" not in online["stderr"]


async def test_a_hook_installer_that_fails_with_exit_code_0_names_the_sandbox(open_shell):
    """husky and simple-git-hooks print their failure to stdout."""
    session = await open_shell("bubblewrap")
    make_repository(session.root)
    (session.root / "husky").write_text("git config core.hooksPath .husky/_ 2>&1; exit 0")
    (session.root / "hooks").write_text('echo "[ERROR] $(touch .git/hooks/pre-commit 2>&1)"')
    for installer in ("husky", "hooks"):
        result = await session.run(f"sh {installer}")
        assert result["exit_code"] == 0 and UNSANDBOXED in result["stderr"], installer
    assert (await session.run("echo 'The disk was a read-only file system.'"))["stderr"] == ""


@pytest.mark.skipif(not shutil.which("ssh-agent"), reason="needs OpenSSH")
async def test_signing_with_an_agent_names_the_sandbox_and_works_outside_it(open_shell, home, monkeypatch):
    session = await open_shell()
    make_repository(session.root)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    key = (home / "key.pub").read_text().strip()
    command = f"git -c gpg.format=ssh -c 'user.signingkey=key::{key}' commit -S --allow-empty -m Signed"
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        subprocess.Popen(["ssh-agent", "-D", "-a", f"{folder}/agent"], stdout=subprocess.DEVNULL) as agent,
    ):
        try:
            monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/agent")
            await until(lambda: os.path.exists(f"{folder}/agent"))
            subprocess.run(["ssh-add", "-q", home / "key"], check=True)
            assert UNSANDBOXED in (await session.run(command))["stderr"]
            assert (await session.approve(command, reach="unsandboxed"))["exit_code"] == 0
        finally:
            agent.kill()


async def test_a_hint_fits_the_cause(open_shell, outside):
    session = await open_shell()
    proxy = "echo 'ProxyError: Cannot connect to proxy at 127.0.0.1: Connection refused' >&2; exit 1"
    assert "it has no network" in (await session.run(proxy))["stderr"]
    assert "[greenroom]" not in (await session.run("echo true > script; ./script"))["stderr"]
    before_the_tail = await session.run(f"touch {outside}/new; seq 5; exit 1", tail=1)
    assert UNSANDBOXED in before_the_tail["stderr"]
