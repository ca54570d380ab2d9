"""Sessions as released versions stored them. Never remake one: each must keep opening, whole.

v1.session is scripted. Its first turn changed a.txt with a tool and made b.txt with a command. Its second waits for
approval, with an edit staged, a variable set and a line printed.
"""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from greenroom.core import DevToolset, SessionStore, Workspace, events
from tests.support.agents import agent_with, logged, told
from tests.support.undo import Project

STORED = Path(__file__).with_name("stored")


@pytest.fixture
async def stored(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "a.txt").write_text("first\n")
    (root / "b.txt").write_text("made\n")
    store = SessionStore(shutil.copytree(STORED, tmp_path / "sessions"))
    async with Workspace(root) as workspace:
        with store.open("v1") as session:
            yield agent_with(*["used"] * 3, "Done.", toolsets=[DevToolset(workspace)]), session, root


async def test_version_1_is_whole(stored):
    _, session, _ = stored
    assert (session.name, session.state, dict(session.artifacts)) == (
        "version 1",
        {"n": 1},
        {"note": b"kept"},
    )
    assert [message.text for message in logged(session, events.UserMessage)] == [
        "Do the first",
        "Do the second",
    ]
    assert len(logged(session)) == 43
    assert session.pending.files[0].diff.endswith("-first\n+second\n")


async def test_version_1_resumes_and_undoes(stored):
    agent, session, root = stored
    assert (await agent.resume(session, session.pending.approve())).value == "Done."
    assert told(agent).startswith("Printed:\nbefore\nObservation:\nsecond 7")
    await agent.rewind(session, session.entries(events.UserMessage)[0].seq)
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a.txt": "original\n"}


def test_a_call_that_was_stored_without_the_field_is_still_known_as_cut_off(tmp_path):
    store = SessionStore(tmp_path)
    with store.create() as session:
        for message in ("Stopped: the user cancelled it.", "Outcome unknown: it crashed.", "Not run: no."):
            session.record(events.CallFinished("1.1", "bash", error=events.Failure("RuntimeError", message)))
    with closing(sqlite3.connect(tmp_path / f"{session.id}.session")) as db, db:
        db.execute("UPDATE events SET body = json_remove(body, '$.cut_off')")
    with store.read(session.id) as old:
        assert [call.cut_off for call in logged(old)] == ["stopped", "unknown", None]


async def test_undo_keeps_a_file_that_a_released_turn_moved_out_of_an_ignored_folder(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "kept.txt").write_text("tracked\n")
    (tmp_path / "raw.csv").write_text("1,2\n")
    await asyncio.sleep(0.02)
    project = Project(root, SessionStore(tmp_path / "sessions"), sandbox="off")
    await project.turn("mv ../raw.csv .; mv kept.txt moved.txt; echo new > made.txt")
    changed = project.session.latest(events.FilesChanged)
    # The first release saw no difference between the three new files, and warned of none.
    project.session.record(events.FilesChanged(changed.call_id, (*changed.files, *changed.left_alone)))
    await project.aclose()
    with closing(sqlite3.connect(tmp_path / "sessions" / f"{project.session.id}.session")) as db, db:
        db.execute("DELETE FROM events WHERE json_extract(body, '$.origins_checked')")
    project = Project(root, project.store, project.session.id)
    undone = await project.agent.rewind(project.session)
    await project.aclose()
    assert sorted(path.name for path in root.iterdir()) == ["kept.txt", "raw.csv"]
    assert "raw.csv: came from where undo has no copy" in undone.irreversible
