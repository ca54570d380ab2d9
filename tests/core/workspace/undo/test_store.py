"""The baseline's budget and lifetime."""

import os
import shutil
from collections import namedtuple

import pytest

from greenroom.core import CodeActAgent, DevToolset, Workspace
from greenroom.core.workspace.undo.baseline import baseline, budget, scanner
from greenroom.core.workspace.undo.recording import effects
from tests.support.agents import bash
from tests.support.files import tree
from tests.support.undo import OneScriptATurn

IMAGES = {f"assets/{number}.png": b"\0" + os.urandom(50_000) for number in range(30)}
SOURCES = {f"src/{number}.py": f"old = {number}\n" * 6000 for number in range(10)}


def stored(project):
    return sum(file.stat().st_size for file in project.store.folder.glob("baselines/*.v2"))


@pytest.mark.parametrize("sources_come_later", [False, True])
async def test_text_comes_before_pictures(project, monkeypatch, sources_come_later):
    monkeypatch.setattr(budget, "BYTES_ON_DISK", 1_000_000)
    project.put(IMAGES)
    if sources_come_later:
        await project.turn("true")
    project.put(SOURCES)
    before = tree(project.root)
    await project.turn("sed -i s/old/new/ src/*.py")
    await project.undo()
    assert (project.asked, tree(project.root)) == ([], before)


async def test_a_file_with_no_room_for_a_copy_is_still_moved_back(project, monkeypatch):
    monkeypatch.setattr(budget, "BYTES_ON_DISK", 200_000)
    project.put(IMAGES)
    before = tree(project.root)
    await project.turn("mv assets/9.png logo.png")
    await project.undo()
    assert tree(project.root) == before


async def test_short_launches_add_up(project, open_project, monkeypatch):
    monkeypatch.setattr(baseline, "PATIENCE", 0)
    monkeypatch.setattr(baseline, "_BATCH_BYTES", 200_000)
    monkeypatch.setattr(baseline.Baseline, "_copy_in_background", lambda self, record_first=False: None)
    project.put(IMAGES)
    sizes = []
    for _ in range(3):
        launch = open_project()
        await launch.turn("true")
        await launch.aclose()
        sizes.append(stored(project))
    assert sizes[0] + 150_000 < sizes[1] < sizes[2] - 150_000 < 1_500_000


async def test_the_store_gives_way_when_the_disk_gets_tight(project, monkeypatch):
    project.put(IMAGES)
    await project.turn("true")
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: namedtuple("Usage", "free")(40_000))
    await project.turn("echo 2 > a", "true")
    await project.undo()
    await project.aclose()
    assert project.text("a") == "one\n"
    assert stored(project) < 600_000


async def test_the_store_is_private_and_bounded(project, monkeypatch):
    monkeypatch.setattr(budget, "BYTES_ON_DISK", 800_000)
    await project.turn(*["head -c 200000 /dev/urandom > a"] * 12)
    await project.aclose()
    (file,) = project.store.folder.glob("baselines/*")
    assert file.stat().st_size < 800_000
    assert (file.stat().st_mode | file.parent.stat().st_mode) & 0o77 == 0


async def test_pruning_spares_what_a_running_command_will_need(project, open_project, monkeypatch):
    monkeypatch.setattr(budget, "BYTES_ON_DISK", 800_000)
    turn = await project.begin("echo 2 > d/b; echo begun; until [ -e build/go ]; do sleep 0.01; done")
    await open_project().turn(*["head -c 200000 /dev/urandom > noise"] * 4)
    project.sh("touch build/go")
    await turn
    await project.undo()
    assert project.text("d/b") == "two\n"


async def test_the_store_goes_with_the_last_session(project, open_project):
    other = open_project()
    for each in (project, other):
        await each.turn("echo 2 >> a")
        await each.aclose()
    project.store.delete(other.session.id)
    assert stored(project)
    project.store.prune(0)
    assert os.listdir(project.store.folder) == []


async def test_a_session_in_memory_leaves_no_file(project, greenroom_home):
    async with Workspace(project.root, mode="auto") as workspace:
        agent = CodeActAgent(name="coder", model=OneScriptATurn(), toolsets=[DevToolset(workspace)])
        await agent.rewind((await agent.run("SCRIPT\n" + bash("rm a"))).session)
    assert project.text("a") == "one\n"
    assert [path for path in greenroom_home.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("module", "limit", "command", "said"),
    [
        (scanner, "MOST_FILES", "echo 1 > a", "has over 1 files"),
        (effects, "MOST_CHANGED_FILES", "echo 1 | tee a d/b", "of one command: d/b"),
        (scanner, "MOST_IN_IGNORED_FOLDER", "rm -r data", "no copy were removed: data"),
    ],
)
async def test_limits_are_said(project, monkeypatch, module, limit, command, said):
    monkeypatch.setattr(module, limit, 1)
    await project.turn(command)
    assert said in (await project.undo()).irreversible[0]
