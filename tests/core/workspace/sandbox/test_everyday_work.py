"""What must simply work inside the sandbox."""

import os
import shutil
import sys

import pytest

from tests.support.shell import git, make_repository, until

PYTEST = f"'{sys.executable}' -m pytest -q -p no:xdist"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


async def succeeds(bench, command):
    result = await bench.run(command)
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
async def test_git_status_diff_and_commit(sandbox, open_bench, home, root, place):
    make_repository(root)
    git(root, "worktree", "add", "-q", home / "linked")
    if place.endswith("module"):
        git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", home / "linked", "module")
    bench = await open_bench(sandbox, root=home / place)
    output = await succeeds(
        bench, "echo b > b; git add b && git status -s && git diff HEAD && git commit -m B"
    )
    assert "A  b" in output and "+b" in output
    assert git(home / place, "log", "-1", "--format=%s") == "B\n" and bench.held.paths() == []


async def test_a_toolchain_under_the_home_folder(confined, home, monkeypatch):
    (tool := home / ".nvm/bin/tool").parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho works")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    assert await succeeds(confined, "tool") == "works\n"


async def test_serving_on_loopback_takes_at_most_one_approval(confined, sandbox):
    code = (
        "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    )
    result = await confined.run(command := f"'{sys.executable}' -c \"{code}\"")
    if sandbox == "nono":
        assert '"reach": "network"' in result["stderr"]
        result = await confined.approve(command, {"reach": "network"})
    assert result["exit_code"] == 0


async def test_one_command_reaches_the_server_of_another(open_bench):
    bench = await open_bench("bubblewrap")
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); s.accept()"
    await bench.run(f"'{sys.executable}' -c \"{code}\"", background=True)
    await until(lambda: bench.shown.endswith("\n"))
    await succeeds(bench, f": > /dev/tcp/127.0.0.1/{int(bench.shown)}")
