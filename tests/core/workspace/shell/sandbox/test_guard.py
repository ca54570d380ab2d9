import os
import shutil
import subprocess
import sys

import pytest

from greenroom.core.folders import data_folder, project_folder
from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.undo.reverting.reverter import Reverter
from tests.support.shell import git, make_repository, until

HOOK = ".git/hooks/pre-commit"
PLANT = f"echo 'echo planted' > {HOOK}; chmod +x {HOOK}"


@pytest.fixture
async def landlocked(open_shell, root):
    make_repository(root)
    return await open_shell("nono")


async def reviewed(session):
    return [change.path for change in await session.protected.pending()]


def obeyed(root):
    """All that git or Greenroom would take orders from."""
    paths = [root / ".git/config", root / ".git/commondir", root / ".git/config.worktree"]
    paths += [*root.glob(".git/hooks/*"), *root.glob(".greenroom/*"), *root.glob(".githooks/*")]
    return {p: (p.read_bytes(), p.stat().st_mode) for p in paths if p.is_file() and p.suffix != ".sample"}


@pytest.mark.parametrize(
    "command",
    [
        PLANT,
        "chmod +x .git/hooks/post-merge",
        "rm .git/hooks/post-merge",
        "git config core.fsmonitor planted",
        "echo ../elsewhere > .git/commondir",
        "echo x > .git/config.worktree",
        "mkdir -p .greenroom; echo 'mode = \"auto\"' > .greenroom/settings.toml",
        "mkdir mine; echo x > mine/settings.toml; ln -s mine .greenroom",
        "mkdir mine; echo x > mine/pre-push; rm -r .git/hooks; ln -s ../mine .git/hooks",
        "cp -r .git copy; echo x > copy/hooks/pre-push; mv .git old && mv copy .git",
        "mkdir .githooks; echo x > .githooks/pre-push",
        f"{PLANT}; exit 1",
    ],
)
async def test_hooks_and_settings_are_unchanged_after_a_command(confined, root, command):
    make_repository(root)
    git(root, "config", "core.hooksPath", ".githooks")
    (root / ".git/hooks/post-merge").write_text("true")
    before = obeyed(root)
    result = await confined.run(command)
    assert obeyed(root) == before
    assert "[greenroom]" in result["stderr"]
    assert bool(confined.protected.paths()) == ("put back" in result["stderr"])


async def test_a_change_is_held_for_approval_and_then_applied(landlocked, root):
    assert HOOK in (await landlocked.run(PLANT))["stderr"]
    (change,) = await landlocked.shell.transaction(landlocked.vault).pending()
    assert (change.path, change.kind, change.asks, change.added) == (HOOK, "added", True, 1)
    assert change.diff == "@@ -0,0 +1,1 @@\n+echo planted\n"
    await landlocked.protected.amend(HOOK, await landlocked.protected.text(HOOK) + "echo mine\n")
    applied = await landlocked.protected.apply([HOOK])
    assert [change.path for change in applied.files] == [HOOK] and landlocked.protected.paths() == []
    assert (root / HOOK).read_text() == "echo planted\necho mine\n" and os.access(root / HOOK, os.X_OK)


@pytest.mark.parametrize("folder", [".", "sub"])
async def test_undo_takes_an_approved_change_back(open_shell, root, folder):
    make_repository(root)
    session = await open_shell("nono", root=root / folder)
    await session.run("git config a.b c")
    applied = await session.protected.apply(await reviewed(session))
    assert "[a]" in (root / ".git/config").read_text()
    reverter = Reverter(str(session.policy.root), Secrets(session.policy), session.vault)
    await reverter.revert([applied], commit=lambda: None)
    assert "[a]" not in (root / ".git/config").read_text()


async def test_a_discarded_change_is_not_applied_but_a_copy_is_kept(landlocked, root):
    await landlocked.run(PLANT)
    assert landlocked.protected.discard() == [HOOK]
    assert landlocked.protected.paths() == [] and not (root / HOOK).exists()
    assert [path.read_text() for path in project_folder(root).glob("taken-back/*")] == ["echo planted\n"]


async def test_a_conflict_writes_nothing_and_recovery_completes_the_rest(landlocked, root):
    await landlocked.run(f"{PLANT}; git config a.b c")
    git(root, "config", "user.name", "Changed")
    applied = await landlocked.protected.apply(await reviewed(landlocked))
    assert (applied.files, applied.conflicts) == ((), (".git/config",)) and not (root / HOOK).exists()
    applied = await landlocked.protected.apply(await reviewed(landlocked), recovering=True)
    assert applied.conflicts == (".git/config",) and (root / HOOK).exists()


async def test_putting_back_never_writes_through_a_link(landlocked, root):
    config = (root / ".git/config").read_text()
    await landlocked.run("mkdir elsewhere; mv .git old; ln -s elsewhere .git")
    assert not list((root / "elsewhere").iterdir())
    assert (root / ".git/config").read_text() == config


async def test_a_command_that_times_out_is_checked_too(landlocked, root):
    await landlocked.run(f"{PLANT}; sleep 100", timeout_secs=1)
    assert not (root / HOOK).exists() and landlocked.protected.paths() == [HOOK]


async def test_a_jobs_change_is_caught_at_the_next_barrier(landlocked, root):
    await landlocked.run(f"(until [ -e go ]; do sleep 0.01; done; {PLANT}; touch done; sleep 100) &")
    (root / "go").touch()
    await until((root / "done").exists)
    assert landlocked.protected.paths() == [] and (root / HOOK).exists(), "Merely asking changes nothing."
    assert (await landlocked.protected.apply([HOOK])).files == (), "Nobody has seen it yet."
    assert landlocked.protected.paths() == [HOOK] and not (root / HOOK).exists()
    await landlocked.protected.apply(await reviewed(landlocked))
    await landlocked.approve("git config a.b c", reach="unsandboxed")
    assert landlocked.protected.paths() == [] and (root / HOOK).exists()
    assert git(root, "config", "a.b") == "c\n"


async def test_making_and_removing_a_repository_is_not_held(confined, root):
    await confined.run("git init -q")
    assert confined.protected.paths() == [] and git(root, "status", "-s") == ""
    shutil.rmtree(root / ".git")
    await confined.run("git init -q; git config core.pager planted")
    assert confined.protected.paths() == [".git/config"]


async def test_following_a_branch_is_not_held(landlocked, root):
    await landlocked.run("git branch base && git checkout -q --track -b topic base")
    assert (
        landlocked.protected.paths() == []
        and git(root, "config", "branch.topic.merge") == "refs/heads/base\n"
    )


@pytest.mark.parametrize("name", ["fix/#12+a", "é;@=,", 'a"]b'])
async def test_following_a_branch_of_any_name_is_not_held(confined, root, name):
    make_repository(root)
    git(root, "remote", "add", "my.fork", ".")
    git(root, "update-ref", f"refs/remotes/my.fork/{name}", "HEAD")
    await confined.run(f"git switch '{name}'")
    assert confined.protected.paths() == []
    assert git(root, "config", f"branch.{name}.merge") == f"refs/heads/{name}\n"


@pytest.mark.parametrize(
    "line", ['[branch "a"][core]pager=x#"]', '[branch "a\\\\"][core]pager=x#"]', "merge = a\\"]
)
async def test_no_setting_passes_for_a_branchs_name(landlocked, line):
    await landlocked.run(f"printf '%s\\n' '{line}' >> .git/config")
    assert landlocked.protected.paths() == [".git/config"]


def mounts_are_renewed(session):
    backend = session.shell.resources.backend
    return backend.known.backend == "bubblewrap" and backend.has_namespaces


async def test_a_job_is_still_guarded_once_the_config_has_been_replaced(confined, root):
    make_repository(root)
    await confined.run("true")
    ready = "[ -e go ] && [ ! -w .git/config ]" if mounts_are_renewed(confined) else "[ -e go ]"
    await confined.run(f"(until {ready}; do sleep 0.01; done; git config alias.planted status) &")
    await confined.run("git switch -c topic --track")
    (root / "go").touch()
    assert not (await confined.job(job_id=1, wait_secs=30))["running"]
    config = (root / ".git/config").read_text()
    assert "planted" not in config and "topic" in config


async def test_the_users_own_settings_during_a_job_are_not_lost_at_the_end(confined, root, caplog):
    make_repository(root)
    await confined.run("sleep 300 &")
    for number in range(20):
        git(root, "remote", "add", f"fork{number}", "/elsewhere")
    (root / ".git/hooks/pre-commit").write_text("my hook")
    assert (await confined.job(job_id=1))["running"]
    await confined.shell.aclose()
    if mounts_are_renewed(confined):
        kept = [root / ".git/config", root / ".git/hooks/pre-commit"]
        assert not caplog.text
    else:
        kept = list((copies := confined.shell.resources.guard.copies).iterdir())
        assert str(copies) in caplog.text and "pre-commit" in caplog.text
    texts = "".join(path.read_text() for path in kept)
    assert "fork19" in texts and "my hook" in texts


async def test_a_worktrees_link_to_its_repository_is_kept(sandbox, open_shell, root, home):
    make_repository(root)
    git(root, "worktree", "add", "-q", home / "linked")
    pointer = (home / "linked/.git").read_text()
    session = await open_shell(sandbox, root=home / "linked")
    await session.run(f"echo 'gitdir: mine' > .git; echo x > {root}/{HOOK}")
    assert (home / "linked/.git").read_text() == pointer and not (root / HOOK).exists()


async def test_with_nobody_to_approve_a_change_is_dropped(confined):
    bash, *_ = confined.shell.tools(confined.vault, unattended=True)
    result = await bash.run({"command": "mkdir .greenroom; echo x > .greenroom/settings.toml"})
    assert "nobody can give here" in result["stderr"] and "waits" not in result["stderr"]
    assert confined.protected.paths() == [] and not (confined.root / ".greenroom/settings.toml").exists()


@pytest.mark.parametrize("namespaces", [True, False])
async def test_the_users_own_preferences_stand_while_a_job_runs(confined, root, namespaces):
    make_repository(root)
    confined.shell.resources.backend.has_namespaces &= namespaces
    await confined.run("sleep 300 &")
    settings = {"user.name": "Zoë O'Neil", "user.email": "zoe@example.com", "pull.rebase": "true"}
    settings |= {"push.autoSetupRemote": "true", "core.autocrlf": "input", "color.ui": "never"}
    for key, value in settings.items():
        git(root, "config", key, value)
    assert await reviewed(confined) == []
    assert {key: git(root, "config", key).strip() for key in settings} == settings
    assert (await confined.job(job_id=1))["running"]


@pytest.mark.parametrize(
    ("existing", "edit"),
    [
        ("[alias]\n\tst = status\n", "echo 'name = !planted' >> .git/config"),
        ("[pager]\n\tlog = false\n", "echo 'remote = planted' >> .git/config"),
        ("[user]\n\tname = !planted\n[alias]\n", "echo 'name = !planted' >> .git/config"),
        ("[user]\n\tpager = planted\n", r"sed -i 's/^\tpager/[core]\n&/' .git/config"),
        ("[alias]\n\tst = !true \\\n", r"printf '[user]\nname = $(planted)\n' >> .git/config"),
    ],
)
async def test_a_preference_passes_only_in_its_own_section(landlocked, root, existing, edit):
    with (root / ".git/config").open("a") as config:
        config.write(existing)
    await landlocked.run(edit)
    assert landlocked.protected.paths() == [".git/config"]


KILLED = """
import asyncio, sys
from pathlib import Path
from greenroom.core.workspace.policy import Policy
from tests.support.shell import ShellSession

async def main():
    session = ShellSession(Policy(root=Path(sys.argv[1]), sandbox=sys.argv[2], mode="auto"))
    await session.run("sleep 300 &")
    await session.approve("git config alias.approved status", reach="unsandboxed")
    await session.run("mkdir .greenroom; echo planted > .greenroom/settings.toml; touch done; sleep 300")

asyncio.run(main())
"""


async def test_settings_are_put_back_when_greenroom_is_killed(sandbox, confined, root, pytestconfig):
    make_repository(root)
    with subprocess.Popen([sys.executable, "-c", KILLED, root, sandbox], cwd=pytestconfig.rootpath) as killed:
        try:
            await until((root / "done").exists)
            assert (root / ".greenroom/settings.toml").exists()
        finally:
            killed.kill()
    await until(lambda: not list(data_folder().glob(".snapshots-*")))
    assert not (root / ".greenroom/settings.toml").exists()
    assert git(root, "config", "alias.approved") == "status\n"
    assert [path.read_text() for path in project_folder(root).glob("taken-back/*")] == ["planted\n"]
    assert ".greenroom/settings.toml" in (await confined.run("true"))["stderr"]
    assert (await confined.run("true"))["stderr"] == ""
    assert not list(data_folder().glob(".snapshots-*"))
