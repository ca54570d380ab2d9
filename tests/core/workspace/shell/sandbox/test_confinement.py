import os
import shutil
import socket
import subprocess
import sys
import tempfile

import pytest

from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.backend import SandboxBackend
from greenroom.core.workspace.shell.sandbox import bubblewrap
from tests.support.shell import SANDBOXES, ShellSession, make_repository


@pytest.fixture(params=[*SANDBOXES, "bubblewrap without namespaces", "nono without namespaces"])
async def isolated(request, open_shell):
    """Each sandbox, also as on a system that does not let Greenroom make namespaces."""
    session = await open_shell(request.param.split()[0])
    if request.param.endswith("without namespaces"):
        session.shell.resources.backend.has_namespaces = False
    return session


def python(code):
    return f"'{sys.executable}' -c \"{code}\""


async def test_a_command_writes_only_where_it_may(confined, outside):
    (outside / "kept").write_text("kept")
    (confined.root / "link").symlink_to(outside)
    result = await confined.run('touch mine ~/.cache/mine && rm "$(mktemp)" && cat link/kept')
    assert (result["exit_code"], result["stdout"]) == (0, "kept")
    for command in [f"touch {outside}/new", "echo x > link/kept", f"rm {outside}/kept", "ln link/kept hard"]:
        result = await confined.run(command)
        assert result["exit_code"] != 0 and '"reach": "unsandboxed"' in result["stderr"], command
    assert [path.read_text() for path in outside.iterdir()] == ["kept"]


async def test_the_user_can_widen_or_lift_the_sandbox(confined, outside):
    assert (await confined.approve(f"touch {outside}/a", reach="network"))["exit_code"] != 0
    assert (await confined.approve(f"touch {outside}/b", reach="unsandboxed"))["exit_code"] == 0
    assert (await confined.run(f"touch {outside}/c"))["exit_code"] != 0
    confined.policy.sandbox_writable = (outside,)
    assert (await confined.run(f"touch {outside}/d"))["exit_code"] == 0


async def test_credentials_and_greenrooms_data_stay_hidden_under_tmp(confined, home, greenroom_home):
    (home / ".ssh").mkdir()
    files = [home / ".ssh/id", home / ".netrc", greenroom_home / "session"]
    for path in files:
        path.write_text("private")
    (home / "shortcut").symlink_to(home / ".ssh")
    for reach in ("read-only", "sandboxed", "network"):
        for path in [*files, home / "shortcut/id"]:
            result = await confined.approve(f"cat {path}; echo x > {path}", reach=reach)
            assert result["stdout"] == "" and result["exit_code"] != 0
    await confined.run(f"touch {greenroom_home}/rules; mv {home} {home}.moved; umount ~/.ssh; cp ~/.ssh/id .")
    assert [path.read_text() for path in files] == ["private"] * 3
    assert not (greenroom_home / "rules").exists() and not (confined.root / "id").exists()


async def test_a_root_that_holds_credentials_hides_them_or_counts_as_unsandboxed(sandbox, confined, home):
    (home / ".ssh").mkdir()
    (home / ".ssh/id").write_text("private")
    session = ShellSession(Policy(root=home, mode="auto", sandbox=sandbox))
    enforcement = await session.shell.enforcement()
    if sandbox == "nono" and sys.platform == "linux":
        assert enforcement.label == "unsandboxed" and ".ssh" in enforcement.details[1]
        assert (await session.review("cat .ssh/id")).reason
    else:
        assert (await session.run("cat .ssh/id; touch new"))["stdout"] == ""
        assert enforcement.label == "sandboxed" and (home / "new").exists()
    await session.shell.aclose()


async def test_files_that_come_and_go_beside_a_hidden_path_stop_no_command(confined, home):
    (home / ".ssh").mkdir()
    churn = "import os\nfor n in range(10**9): os.mkdir(str(n)); n > 9 and os.rmdir(str(n - 10))"
    with subprocess.Popen([sys.executable, "-c", churn], cwd=home) as process:
        try:
            results = [await confined.run("true") for _ in range(20)]
        finally:
            process.kill()
    assert {(result["exit_code"], result["stderr"]) for result in results} == {(0, "")}


async def test_a_workspace_may_lie_in_greenrooms_own_folder(sandbox, open_shell, greenroom_home):
    (root := greenroom_home.resolve() / "demo/project").mkdir(parents=True)
    (greenroom_home / "session").write_text("private")
    session = await open_shell(sandbox, root=root)
    assert (await session.run("echo mine > a; cat a ../../session"))["stdout"] == "mine\n"


async def test_an_inspection_can_write_nothing(confined):
    make_repository(confined.root)
    result = await confined.approve("touch a .git/a ~/.cache/a ../a; git status -s; ls", reach="read-only")
    assert result["stdout"] == "sub\n"
    assert not list(confined.root.parent.rglob("a"))


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
async def test_the_network_is_closed_until_it_is_granted(isolated, kind):
    with socket.socket(type=getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            server.listen()
        server.setblocking(False)
        receive = (lambda: server.accept()[0].close()) if kind == "SOCK_STREAM" else lambda: server.recv(1)
        command = python(
            f"import socket; s = socket.socket(type=socket.{kind}); s.connect({server.getsockname()}); "
            "s.send(b'x'); s.send(b'x')"
        )
        assert '"reach": "network"' in (await isolated.run(command))["stderr"]
        with pytest.raises(BlockingIOError):
            receive()
        assert (await isolated.approve(command, reach="network"))["exit_code"] == 0
        receive()


async def test_the_socket_of_a_program_outside_cannot_be_reached(isolated):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/server")
        server.listen()
        command = python(f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/server')")
        assert (await isolated.run(command))["exit_code"] == 1
        assert (await isolated.approve(command, reach="unsandboxed"))["exit_code"] == 0


async def test_a_command_cannot_signal_greenroom(open_shell):
    session = await open_shell("bubblewrap")
    assert (await session.run(f"kill -0 {os.getpid()}"))["exit_code"] == 1


async def test_a_git_file_that_points_elsewhere_opens_nothing(confined, outside):
    make_repository(outside)
    (confined.root / ".git").write_text(f"gitdir: {outside}/.git\n")
    assert (await confined.run(f"touch {outside}/.git/new"))["exit_code"] != 0


async def test_a_broken_bubblewrap_gives_way_to_nono(open_shell, monkeypatch):
    await open_shell("nono")
    monkeypatch.setattr(
        SandboxBackend, "find_program", lambda self, name: shutil.which("false" if name == "bwrap" else name)
    )
    enforcement = await (await open_shell("auto")).shell.enforcement()
    assert (enforcement.label, enforcement.backend) == ("sandboxed", "nono")
    assert enforcement.details[1].startswith("bubblewrap cannot be used")


async def test_a_sandbox_that_hides_nothing_is_not_believed(sandbox, confined, monkeypatch):
    monkeypatch.setattr(Policy, "hidden_paths", lambda self: [])
    shell = ShellSession(Policy(root=confined.root, sandbox=sandbox)).shell
    enforcement = await shell.enforcement()
    assert enforcement.label == "unsandboxed" and "hides nothing" in enforcement.details[1]


async def test_the_label_says_when_the_network_is_open(open_shell):
    session = await open_shell(sandbox_network=True)
    assert (await session.shell.enforcement()).label == "sandboxed + network"
    ask = await session.review("make", reach="network")
    assert (ask.reason, ask.reach, ask.wider) == ("", "network", ("unsandboxed",))


@pytest.mark.parametrize("failures", [2, 100])
async def test_a_command_is_started_again_if_a_path_vanished_under_bubblewrap(
    open_shell, monkeypatch, failures
):
    session, arguments, left = await open_shell("bubblewrap"), bubblewrap.arguments, iter(range(failures))

    def stale(layout, **options):
        vanished = [] if next(left, None) is None else ["--bind", str(session.root / "gone"), "/tmp"]
        return [*vanished, *arguments(layout, **options)]

    monkeypatch.setattr(bubblewrap, "arguments", stale)
    result = await session.run("echo once >> log; cat log")
    if failures == 2:
        assert (result["exit_code"], result["stdout"], result["stderr"], session.shown) == (
            0,
            "once\n",
            "",
            "once\n",
        )
    else:
        assert (
            result["exit_code"] == 1
            and result["stderr"].count("bwrap:") == session.shown.count("bwrap:") == 1
        )


async def test_a_command_that_only_sounds_like_bubblewrap_runs_once(confined):
    await confined.run('echo once >> log; echo "bwrap: Can\'t find it" >&2; exit 1')
    assert (confined.root / "log").read_text() == "once\n" and "bwrap:" in confined.shown


async def test_the_users_own_command_gets_advice_that_the_user_can_follow(confined, outside):
    for command, advice in [
        (f"echo x > {outside}/y", "sandbox_writable"),
        ("echo 'Could not resolve host' >&2", "sandbox_network"),
        ("echo 'Permission denied (publickey)' >&2", "another terminal"),
    ]:
        said = (await confined.typed(command))["stderr"]
        assert advice in said and "reach" not in said
    assert "bash_timeout" in (await confined.typed("sleep 100", timeout_secs=0.01))["stderr"]


async def test_other_terminals_are_closed_but_a_command_can_make_its_own(isolated):
    controller, terminal = os.openpty()
    try:
        assert (await isolated.run(f": < {os.ttyname(terminal)}"))["exit_code"] == 1
    finally:
        os.close(controller)
        os.close(terminal)
    own = python("import os, pty; a, b = pty.openpty(); os.write(b, b'own'); print(os.read(a, 3))")
    result = await isolated.run(own)
    if isolated.policy.sandbox == "nono" and not isolated.shell.resources.backend.has_namespaces:
        assert '"reach": "network"' in result["stderr"]
        result = await isolated.approve(own, reach="network")
    assert result["stdout"] == "b'own'\n"


async def test_the_modes_and_times_of_files_outside_cannot_be_changed(confined, outside):
    if confined.policy.sandbox == "nono" and not confined.shell.resources.backend.has_namespaces:
        pytest.skip("needs namespaces")
    (file := outside / "kept").touch()
    before = file.stat()
    result = await confined.run(
        f"chmod 777 {file}; touch -c -d 2001-01-01 {file}; touch a /dev/null && chmod 700 a"
    )
    assert result["exit_code"] == 0
    assert (file.stat().st_mode, file.stat().st_mtime) == (before.st_mode, before.st_mtime)
