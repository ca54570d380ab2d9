import asyncio
import os
import shutil
import threading

import pytest

from greenroom.core.session.vault import Vault
from greenroom.core.workspace.files import baseline, effects, history, pulse
from tests.support.files import SECRET, Desk, tree

PROJECT = {
    "a": "one\n",
    "d/b": "two\n",
    "d/e/c": b"\0three",
    ".gitignore": "*.log\nbuild\n",
    "x.log": "log\n",
}


@pytest.fixture(autouse=True)
def project(desk):
    desk.put(PROJECT)
    desk.sh("ln -s a link; mkdir empty build; echo built > build/out")


@pytest.mark.parametrize(
    "command",
    [
        "echo uno > a",
        "rm -r d",
        "mv d moved",
        "mkdir -p n/m; echo new > n/m/f; echo new > empty/f",
        "chmod 755 a",
        "ln -sf d/b link; rm a; ln -s nowhere a",
        "rm a; mkdir a; echo x > a/f",
        "rm -r d; echo x > d",
        "ln -f a d/b",
        "ln -f a d/b; echo more >> d/b",
        "cp -p a was; echo ONE > a; touch -r was a; rm was",
    ],
)
async def test_a_command_is_undone_and_redone(desk, freshness, command):
    before = tree(desk.root)
    changed = await desk.command(command)
    after = tree(desk.root)
    assert changed.irreversible == ()
    planned = await desk.history.restore(changed.files, dry_run=True)
    assert tree(desk.root) == after
    undone = await desk.history.restore(changed.files)
    assert (undone, tree(desk.root)) == (planned, before)
    await desk.history.restore(undone.files)
    assert tree(desk.root) == after


async def test_only_the_command_s_own_changes_count(desk):
    assert await desk.command("touch a; mkdir __pycache__") is None
    desk.put({"a": "the user's\n"})
    (change,) = (await desk.command("echo more >> a")).files
    assert change.diff == "@@ -1,1 +1,2 @@\n the user's\n+more\n"


async def test_edits_and_commands_are_undone_together_and_reads_forgotten(desk):
    before = tree(desk.root)
    await desk.edit("a", "one", "1")
    await desk.write_file("n/f", "x")
    await desk.read_file("d/b")
    changes = [*(await desk.apply()).files, *(await desk.command("echo 2 >> a")).files]
    shutil.rmtree(desk.vault.folder)
    await desk.history.restore(changes)
    assert tree(desk.root) == before
    with pytest.raises(PermissionError, match="not been read"):
        await desk.edit_file("d/b", "two", "2")


@pytest.mark.parametrize("between", [True, False])
async def test_the_user_s_own_edit_stops_an_undo(desk, between):
    changes = [*(await desk.command("echo 1 >> a; echo 1 >> d/b")).files]
    desk.sh("echo mine >> a")
    changes += (await desk.command("echo 2 >> a")).files if between else ()
    before = tree(desk.root)
    result = await desk.history.restore(changes)
    assert (result.conflicts, tree(desk.root)) == (("a",), before)
    assert "-mine" in result.files[0].diff
    desk.put({"a": "one\n"})
    assert (await desk.history.restore(changes)).conflicts == ()
    assert desk.data("d/b") == b"two\n"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo more >> x.log", "ignored files: x.log"),
        ("rm -r build", "ignored files: build"),
        ("head -c 6000000 /dev/zero > a", "over 5 MiB: a"),
        ("git commit -qm 2 --allow-empty", "HEAD moved from main"),
        ("git pack-refs --all; git checkout -qb other", "to other"),
        ("rm -rf .git", "repository was removed"),
    ],
)
async def test_what_cannot_be_undone_is_named(desk, command, said):
    desk.sh("git init -q && git add . && git commit -qm 1")
    changed = await desk.command(command)
    assert changed.files == ()
    assert [said in line for line in changed.irreversible] == [True]


@pytest.mark.parametrize(
    ("command", "stays"),
    [
        ("rm .gitignore", ["x.log", "build/out"]),
        ("mv x.log seen; mv build shown", ["seen", "shown/out"]),
        ("echo d >> .gitignore", ["d/b"]),
    ],
)
async def test_undo_spares_files_that_only_came_into_view_or_left_it(desk, command, stays):
    changed = await desk.command(command)
    assert {change.path for change in changed.files} <= {".gitignore"}
    await desk.history.restore(changed.files)
    assert all((desk.root / path).exists() for path in stays)


@pytest.mark.skipif(os.geteuid() == 0, reason="no folder is closed to root")
@pytest.mark.parametrize("mode", [0o000, 0o444])
async def test_undo_spares_the_files_of_a_folder_that_was_closed(desk, mode):
    (desk.root / "d").chmod(mode)
    assert (await desk.command("chmod 755 d")).files == ()


async def test_git_s_own_files_are_never_touched(desk):
    desk.sh("git init -q && git add . && git commit -qm 1")
    changed = await desk.command("echo 2 > a; git add a")
    git = tree(desk.root / ".git")
    await desk.history.restore(changed.files)
    assert (desk.data("a"), tree(desk.root / ".git")) == (b"one\n", git)


async def test_another_process_finishes_what_one_began(desk):
    await desk.history.before_effect()
    desk.files.close()
    desk.sh("echo 2 > a")
    with (
        Desk(desk.root, vault=Vault(folder=desk.vault.folder)) as other,
        Desk(desk.root, vault=desk.vault) as resumed,
    ):
        await other.command("true")
        await resumed.history.restore((await resumed.history.after_effect("call")).files)
        assert desk.data("a") == b"one\n"
        assert (await other.command("echo 3 > a")).files[0].diff == "@@ -1,1 +1,1 @@\n-one\n+3\n"


async def test_what_the_user_did_after_a_crash_is_not_the_command_s(desk, monkeypatch):
    monkeypatch.setattr(pulse, "_GRACE_NS", 0)
    monkeypatch.setattr(pulse, "_BEAT_SECONDS", 0.001)
    await desk.history.before_effect()
    desk.sh("echo command > a")
    await asyncio.sleep(0.01)
    monkeypatch.setattr(pulse, "_beating", set())
    desk.sh("sleep 0.05; echo mine > d/b")
    changed = await desk.history.after_effect("call")
    assert [change.path for change in changed.files] == ["a"]
    assert changed.irreversible == ("changes to files that were saved after Greenroom had stopped: d/b",)
    assert os.listdir(desk.vault.folder / "running") == []


@pytest.mark.parametrize("harm", ["rm -r {0}", "for f in {0}/*; do yes | head -c 99999 > $f; done"])
async def test_a_lost_baseline_is_said_and_made_again(desk, harm):
    await desk.history.before_effect()
    desk.files.close()
    desk.sh(harm.format(desk.vault.folder / "baselines"))
    with Desk(desk.root, vault=desk.vault) as resumed:
        assert "record of the files" in (await resumed.history.after_effect("call")).irreversible[0]
        assert len((await resumed.command("echo 2 > a")).files) == 1


async def test_the_baseline_is_private_and_bounded(desk, monkeypatch):
    monkeypatch.setattr(baseline, "_BYTES_ON_DISK", 800_000)
    with Desk(desk.root, vault=desk.vault) as small:
        for _ in range(15):
            assert len((await small.command("head -c 200000 /dev/urandom > a")).files) == 1
        changed = await small.command("head -c 700000 /dev/urandom > z")
        assert changed.irreversible == ("changes to files that could not be kept: z",)
    (file,) = (desk.vault.folder / "baselines").iterdir()
    assert file.stat().st_size < 800_000
    assert (file.stat().st_mode | file.parent.stat().st_mode) & 0o77 == 0


async def test_without_a_folder_nothing_is_written(desk, greenroom_home):
    with Desk(desk.root) as bare:
        await bare.history.restore((await bare.command("rm a")).files)
    assert desk.data("a") == b"one\n"
    assert os.listdir(greenroom_home) == []


@pytest.mark.parametrize(
    ("module", "limit", "said"),
    [(baseline, "MOST_FILES", "has over 1 files"), (effects, "MOST_CHANGED_FILES", "one command: d/b")],
)
async def test_limits_are_said(desk, monkeypatch, module, limit, said):
    monkeypatch.setattr(module, limit, 1)
    assert said in (await desk.command("echo 1 | tee a d/b")).irreversible[0]


async def test_a_slow_first_baseline_holds_up_no_command(desk, monkeypatch):
    release, catch_up = threading.Event(), baseline.Baseline.catch_up
    monkeypatch.setattr(history, "_PATIENCE", 0.01)
    monkeypatch.setattr(baseline.Baseline, "catch_up", lambda *a, **k: release.wait(60) and catch_up(*a, **k))
    desk.history.warm()
    try:
        assert "still being made" in (await desk.command("echo 2 > a")).irreversible[0]
    finally:
        release.set()


async def test_diffs_of_commands_hold_no_secret(desk):
    changed = await desk.command(f"echo {SECRET} > a; echo PIN=1234 > .env")
    assert [change.diff for change in changed.files] == ["", "@@ -1,1 +1,1 @@\n-one\n+[masked:secret]\n"]
