"""Several Greenrooms in one folder, and one that crashed."""

import asyncio
import os
import shutil

import pytest

from greenroom.core import DevToolset, Workspace, events
from greenroom.core.workspace.fs import activity
from tests.support.agents import cancel, rewrite

WAITS = "echo begun; until [ -e build/go ]; do sleep 0.01; done"


@pytest.mark.parametrize("store", ["sessions", "a library's own"])
async def test_another_session_s_edits_are_its_own(project, open_project, store):
    other = open_project(store=store)
    turn = await project.begin(f"{WAITS}; echo 2 > d/e/c")
    await other.script(rewrite("a", "theirs\n"))
    await other.turn("echo theirs > d/b")
    async with Workspace(project.root, mode="auto") as served:
        await DevToolset(served).call("write_file", {"path": "by-mcp", "content": "x"})
    project.sh("touch build/go")
    await turn
    undone = await project.undo()
    assert ([file.path for file in undone.files], undone.irreversible) == (["d/e/c"], ())
    await other.undo(seq=other.session.messages()[0].seq)
    assert (project.text("a"), project.text("d/b")) == ("one\n", "two\n")


async def test_a_command_that_only_waits_is_no_rival(project, open_project):
    other = open_project()
    project.put({"fix.sh": "echo fixed > a"})
    turn = await project.begin("echo begun; sleep 300")
    await other.turn("sh fix.sh")
    await cancel(turn)
    assert (await project.undo()).files == ()
    await other.undo()
    assert project.text("a") == "one\n"


async def test_what_either_of_two_commands_may_have_done_counts_for_neither(project, open_project):
    other = open_project()
    project.put({"fix.sh": "echo fixed > d/b"})
    turn = await project.begin(WAITS)
    await other.turn("sh fix.sh")
    project.sh("touch build/go")
    await turn
    for each in (project, other):
        assert (await each.undo()).irreversible == (
            "changes that another Greenroom's command may have made: d/b",
        )
    assert project.text("d/b") == "fixed\n"
    await other.restore("d/b")
    assert project.text("d/b") == "two\n"


async def test_what_the_user_did_after_a_crash_is_not_the_command_s(
    project, open_project, monkeypatch, greenroom_home
):
    monkeypatch.setattr(activity, "_GRACE_NS", 0)
    monkeypatch.setattr(activity, "_HEARTBEAT_SECONDS", 0.001)
    turn = await project.begin("echo command > a; echo begun; sleep 300")
    await asyncio.sleep(0.03)
    shutil.copytree(project.store.folder, project.store.folder.with_name("crashed"))
    shutil.copytree(greenroom_home / "running", greenroom_home / "as it was")
    await cancel(turn)
    shutil.copytree(greenroom_home / "as it was", greenroom_home / "running", dirs_exist_ok=True)
    project.sh("sleep 0.05; echo mine > d/b; rm d/e/c")
    resumed = open_project(project.session.id, store="crashed")
    undone = await resumed.undo()
    assert undone.irreversible == ("changes that may have been made after the command had ended: d/b, d/e/c",)
    assert (project.text("a"), project.text("d/b")) == ("one\n", "mine\n")
    assert not project.has("d/e/c")
    assert os.listdir(greenroom_home / "running") == []


@pytest.mark.parametrize("harm", ["rm -r {0}", "for f in {0}/*; do rm $f; yes | head -c 99999 > $f; done"])
async def test_a_baseline_that_is_lost_during_a_command_is_said_and_made_again(project, harm):
    turn = await project.begin(WAITS)
    project.sh(harm.format(project.store.folder / "baselines") + "; touch build/go")
    await turn
    assert "record of the files" in project.session.latest(events.FilesChanged).irreversible[0]
    await project.turn("echo 2 > a")
    await project.undo()
    assert project.text("a") == "one\n"
