import os
import subprocess
import sys
import venv

import pytest

from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.environment import command_environment

SECRET = "zq81-hunter2-Lx0w93"


async def test_a_command_gets_only_the_listed_variables(open_shell, monkeypatch):
    for name in ("SOME_API_KEY", "UNLISTED", "LISTED", "JAVA_HOME", "https_proxy"):
        monkeypatch.setenv(name, "x")
    session = await open_shell(env_allowlist=("LISTED",))
    command = "echo $SOME_API_KEY,$UNLISTED,$LISTED,$JAVA_HOME,$https_proxy,$GIT_PAGER"
    assert (await session.run(command))["stdout"] == ",,x,x,x,cat\n"
    session.policy.inherit_env = True
    assert (await session.run(command))["stdout"] == "x,x,x,x,x,cat\n"


def test_what_steers_a_build_is_passed_unless_it_holds_a_secret(root, monkeypatch):
    passed = {
        "PYTHONPATH": "src:lib",
        "NODE_OPTIONS": "--max-old-space-size=4096",
        "CC": "clang",
        "DJANGO_SETTINGS_MODULE": "shop.settings.test",
        "RUSTFLAGS": "-C target-cpu=native",
        "PYTHONHASHSEED": "0",
    }
    withheld = {
        "MAVEN_OPTS": f"-Ddb.password={SECRET}",
        "PYTHON_API_TOKEN": SECRET,
        "NODE_AUTH_TOKEN": SECRET,
        "BASH_ENV": "setup.sh",
        "SSH_AUTH_SOCK": "/run/agent",
    }
    for name, value in (passed | withheld).items():
        monkeypatch.setenv(name, value)
    environment = command_environment(Policy(root=root))
    assert passed.items() <= environment.items() and not withheld.keys() & environment.keys()
    outside = command_environment(Policy(root=root), unsandboxed=True)
    assert withheld.keys() & outside.keys() == {"SSH_AUTH_SOCK"}


async def test_a_withheld_variable_is_named_where_a_command_misses_it(open_shell, monkeypatch):
    for name in ("SHOP_URL", "STAGE"):
        monkeypatch.setenv(name, "a-value")
    session = await open_shell()
    for command, named in [
        (f"'{sys.executable}' -c 'import os; os.environ[\"STAGE\"]'", "STAGE"),
        (r"printf 'shop_url\n  Field required\n'; exit 1", "SHOP_URL"),
        ('echo "$SHOP_URL/${STAGE}"', "SHOP_URL, STAGE"),
    ]:
        said = (await session.run(command))["stderr"]
        assert f"withheld from commands: {named}." in said and "a-value" not in said, command
    for command in [
        "echo STAGE 2 failed; exit 1",
        "echo SHOP_URL is not set",
        "STAGE=test; echo $STAGE $PWD $NEVER_EXPORTED; exit 1",
    ]:
        assert (await session.run(command))["stderr"] == "", command


async def test_python_is_that_of_the_active_virtual_environment(session, monkeypatch):
    venv.create(active := session.root / ".venv", symlinks=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    monkeypatch.setenv("PATH", f"{active}/bin:{os.environ['PATH']}")
    assert (await session.approve("python -c 'import sys; print(sys.prefix)'"))["stdout"] == f"{active}\n"


@pytest.fixture
def installed_in(root, monkeypatch):
    def installed_in(prefix, *, path, active, base="/usr"):
        monkeypatch.setattr(sys, "prefix", str(prefix))
        monkeypatch.setattr(sys, "base_prefix", base)
        monkeypatch.setenv("PATH", path)
        monkeypatch.setenv("VIRTUAL_ENV", str(active))
        environment = command_environment(Policy(root=root))
        return environment["PATH"], environment.get("VIRTUAL_ENV")

    return installed_in


def test_greenrooms_own_environment_is_left_out(installed_in, home):
    own = home / "greenroom/.venv"
    assert installed_in(own, path=f"{own}/bin:/usr/bin:{own}/bin/", active=own) == ("/usr/bin", None)


def test_the_environment_that_uv_run_covered_comes_back(installed_in, home, root):
    own, project = home / "greenroom/.venv", root / ".venv"
    venv.create(project, symlinks=True)
    path = f"{project}/bin:/usr/bin"
    assert installed_in(own, path=f"{own}/bin:{path}", active=own) == (path, str(project))


@pytest.mark.parametrize("place", ["project/.venv", ".virtualenvs/project", "poetry/project-Ab3_x9Zq-py3.12"])
def test_the_projects_environment_stays_when_greenroom_is_installed_in_it(installed_in, home, place):
    path = f"{home / place}/bin:/usr/bin"
    assert installed_in(home / place, path=path, active=home / place) == (path, str(home / place))


def test_the_system_python_stays_on_the_path(installed_in):
    assert installed_in("/usr", path="/usr/bin:/bin", active="")[0] == "/usr/bin:/bin"


async def test_a_secret_is_masked_across_writes_and_through_colour(session):
    (session.root / ".env").write_text(f"TOKEN={SECRET}\n")
    start, end = SECRET[:7], SECRET[7:]
    result = await session.approve(
        rf"cat .env; printf {start}; sleep 0.1; echo {end}; sleep 0.1; printf '{start}\033[1m{end}\n'"
    )
    assert result["stdout"] == session.shown == "TOKEN=" + "[masked:TOKEN]\n" * 3


async def test_a_secret_that_the_command_has_just_written_is_masked(session):
    result = await session.approve("echo TOKEN=new-$RANDOM-$RANDOM-value | tee .env >/dev/null; cat .env")
    assert result["stdout"] == session.shown == "TOKEN=[masked:TOKEN]\n"


SNOOPED = """
import asyncio, os, subprocess, sys
from pathlib import Path
from greenroom.core.workspace.policy import Policy
from tests.support.shell import ShellSession

session = ShellSession(Policy(root=Path(sys.argv[1]), sandbox=sys.argv[2]))
command = f"grep -ao -e SOME_API_KEY -e ORDINARY /proc/{os.getpid()}/environ /proc/$PPID/environ -h"
print(asyncio.run(session.approve(command))["stdout"].split(), flush=True)
subprocess.run("echo $SOME_API_KEY", shell=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_a_command_cannot_read_greenrooms_secrets_from_proc(session, pytestconfig):
    printed = subprocess.check_output(
        [sys.executable, "-c", SNOOPED, session.root, session.policy.sandbox],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "SOME_API_KEY": SECRET, "ORDINARY": "1"},
        text=True,
    )
    found = ["ORDINARY"] if session.policy.sandbox == "off" else []
    assert printed == f"{found}\n{SECRET}\n"
