"""What must simply work inside the sandbox."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support.shell import git, make_repository, until

PYTEST = f"'{sys.executable}' -m pytest -q -p no:xdist"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


async def succeeds(session, command):
    result = await session.run(command)
    assert result["exit_code"] == 0, result
    return result["stdout"]


@pytest.fixture(autouse=True)
def credentials(home):
    """With these, Landlock has to grant the home folder piece by piece."""
    (home / ".ssh").mkdir()
    (home / ".netrc").touch()


async def test_pytest(confined):
    (confined.root / "test_it.py").write_text(
        "import asyncio, multiprocessing, pty\n"
        "def test_it(tmp_path):\n"
        "    (tmp_path / 'a').touch(); pty.openpty(); multiprocessing.Lock(); asyncio.run(asyncio.sleep(0))\n"
    )
    assert "1 passed" in await succeeds(confined, PYTEST)


@needs("npm")
async def test_npm_test(confined):
    (confined.root / "package.json").write_text('{"scripts": {"test": "node -p 6*7"}}')
    assert "42" in await succeeds(confined, "npm test")


@needs("cargo")
async def test_cargo_test_offline(confined):
    (confined.root / "Cargo.toml").write_text('[package]\nname = "x"\nversion = "0.1.0"\nedition = "2021"\n')
    (confined.root / "src").mkdir()
    (confined.root / "src/lib.rs").write_text("#[test] fn works() {}")
    assert "1 passed" in await succeeds(confined, "cargo test --offline --lib")


@pytest.mark.parametrize("place", ["project", "project/sub", "linked", "linked/sub", "project/module"])
async def test_git_status_diff_and_commit(sandbox, open_shell, home, root, place):
    make_repository(root)
    git(root, "worktree", "add", "-q", home / "linked")
    if place.endswith("module"):
        git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", home / "linked", "module")
    session = await open_shell(sandbox, root=home / place)
    output = await succeeds(
        session, "echo b > b; git add b && git status -s && git diff HEAD && git commit -m B"
    )
    assert "A  b" in output and "+b" in output
    assert git(home / place, "log", "-1", "--format=%s") == "B\n" and session.protected.paths() == []


async def test_a_toolchain_under_the_home_folder(confined, home, monkeypatch):
    (tool := home / ".nvm/bin/tool").parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho works")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    assert await succeeds(confined, "tool") == "works\n"


OWN_SOCKETS = [
    "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())",
    "import multiprocessing as m; m.Manager().dict()",
    "import multiprocessing as m; m.get_context('forkserver').Pool(1).map(abs, [1])",
]


@pytest.fixture
def namespaces(confined):
    if not confined.shell.resources.backend.has_namespaces:
        assert subprocess.run("unshare -Urn true", shell=True).returncode, "This system allows namespaces."
        pytest.skip("needs namespaces")


@pytest.mark.parametrize("code", OWN_SOCKETS)
async def test_a_commands_own_sockets_just_work(confined, namespaces, code):
    await succeeds(confined, f"'{sys.executable}' -c \"{code}\"")


@pytest.mark.parametrize("code", OWN_SOCKETS)
async def test_without_namespaces_they_take_one_approval_under_nono(open_shell, code):
    session = await open_shell("nono")
    session.shell.resources.backend.has_namespaces = False
    result = await session.run(command := f"'{sys.executable}' -c \"{code}\"")
    assert '"reach": "network"' in result["stderr"]
    assert (await session.approve(command, {"reach": "network"}))["exit_code"] == 0


async def test_one_command_reaches_the_server_of_another(confined, namespaces):
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); s.accept()"
    await confined.run(f"'{sys.executable}' -c \"{code}\"", background=True)
    await until(lambda: confined.shown.endswith("\n"))
    await succeeds(confined, f": > /dev/tcp/127.0.0.1/{int(confined.shown)}")


async def test_a_refused_connection_is_explained_on_either_side_of_the_private_loopback(confined, namespaces):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        command = f": > /dev/tcp/127.0.0.1/{unserved.getsockname()[1]}"
        assert "[greenroom]" not in (await confined.approve(command, reach="network"))["stderr"]
        await confined.run("sleep 100", background=True)
        said = (await confined.run(command))["stderr"]
        assert "may still be starting" in said and "it has no network" not in said
        for reach in ("network", "unsandboxed"):
            assert (
                "start it again with the network" in (await confined.approve(command, reach=reach))["stderr"]
            )


async def test_what_git_could_not_save_is_explained(open_shell, root):
    make_repository(root)
    result = await (await open_shell("bubblewrap")).run("git switch -c topic --track && make -v")
    assert "Switched" in result["stderr"] and "saved no setting" in result["stderr"]


async def test_everyday_work_on_branches(confined):
    make_repository(confined.root)
    for command in [
        "git switch -c topic --track && git status",
        "git branch -m renamed 2>&1 | tail -3",
        "git worktree add tree -b other",
        "git worktree remove tree && git branch -d other",
    ]:
        result = await confined.run(command)
        assert result["exit_code"] == 0 and "error" not in result["stdout"] + result["stderr"], result
    assert git(confined.root, "config", "branch.renamed.remote") == ".\n" and confined.protected.paths() == []


async def test_the_config_is_still_guarded_during_work_on_branches(confined):
    make_repository(confined.root)
    (hook := confined.root / ".git/hooks/post-checkout").write_text("#!/bin/sh\ngit config core.pager less\n")
    hook.chmod(0o755)
    await confined.run("git switch -c topic")
    assert "pager" not in (confined.root / ".git/config").read_text()
    assert confined.protected.paths() == [".git/config"]
