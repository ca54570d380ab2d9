import asyncio
import os
import random
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from greenroom.core import DevToolset, SessionError, SessionStore, Workspace, events, tool
from tests.support.agents import agent_with, logged, script


@pytest.fixture
def store(tmp_path):
    return SessionStore(tmp_path / "data" / "sessions")


def saved(store, task, answer="done"):
    with store.create() as session:
        agent_with(answer).run_sync(task, session=session)
    return session.id


def file_of(store, id):
    return store.folder / f"{id}.session"


def test_sessions_are_listed_named_searched_and_deleted(store):
    first, second = (
        saved(store, "Mend the\nparser", "It was the lexer"),
        saved(store, '100% of it\'s "tests"'),
    )
    os.utime(store.folder / f"{first}.lock", (1, 1))
    assert [(info.id, info.name, info.turns, info.status) for info in store.list()] == [
        (second, '100% of it\'s "tests"', 1, "done"),
        (first, "Mend the parser", 1, "done"),
    ]
    assert [info.id for info in store.list("LEXER mend")] == [first]
    assert [info.id for info in store.list("%")] == [second]
    store.rename(first, "parser work")
    assert store.latest() == second
    with store.read("parser work") as by_name, store.read(first[:7]) as by_start:
        assert by_name.id == by_start.id == first
    with pytest.raises(SessionError, match=r"no session 'parser wrok' here\. Did you mean 'parser work'"):
        store.open("parser wrok")
    with pytest.raises(SessionError, match="no session"):
        store.open(f"../sessions/{first}")
    assert store.prune(days=30) == [first]
    store.delete(second)
    assert list(store.folder.iterdir()) == []


def test_an_unused_session_leaves_nothing(store):
    with store.create():
        assert store.latest() is None
    assert list(store.folder.iterdir()) == []


def test_a_store_is_private(store):
    with store.create() as session:
        session.record(events.Notice("x"))
        modes = {stat.S_IMODE(path.stat().st_mode) for path in store.folder.iterdir()}
    assert modes == {0o600}
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (store.folder, store.folder.parent)} == {0o700}


def test_a_session_has_one_writer_and_any_readers(store):
    id = saved(store, "go")
    with store.open(id):
        for action in (store.open, store.delete):
            with pytest.raises(SessionError, match=f"open in another Greenroom.*sessions fork {id}"):
                action(id)
        assert store.prune(days=0) == []
        with store.read(id) as reader:
            assert reader.name == "go"
    store.open(id).close()


def test_a_session_that_is_still_open_here_resumes_by_its_id(store):
    agent = agent_with(
        script("call_tool('one')"),
        "done",
        tools=[tool(lambda: 1, name="one")],
        require_tool_confirmation=True,
        session_store=store,
    )
    outcome = agent.run_sync("go")
    with outcome.session as session:
        assert agent.resume_sync(session.id, outcome.pending.approve()).value == "done"


def test_storage_follows_the_changes_alone(store, tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "large.bin").write_bytes(random.Random(1).randbytes(3_000_000))
    first = script("import os\nbig = os.urandom(500_000).hex() * 5")

    async def stored(turns):
        edits = [
            script(f'call_tool("write_file", {{"path": "{turns}.txt", "content": "{n}"}})')
            for n in range(turns)
        ]
        async with Workspace(root, mode="edits") as workspace:
            agent = agent_with(first, *edits, "done", toolsets=[DevToolset(workspace)], max_iterations=300)
            with store.create() as session:
                assert (await agent.run("go", session=session)).value == "done"
        return file_of(store, session.id).stat().st_size

    short, long = asyncio.run(stored(2)), asyncio.run(stored(200))
    assert 5_000_000 < short < 7_000_000
    assert long - short < 200 * 5_000


def test_a_newer_store_is_refused_untouched(store):
    id = saved(store, "go")
    with closing(sqlite3.connect(file_of(store, id))) as db:
        db.execute("PRAGMA user_version = 2")
    before = file_of(store, id).read_bytes()
    for action in (store.open, store.read, store.fork):
        with pytest.raises(SessionError, match=r"newer Greenroom \(format 2; this one reads 1\)"):
            action(id)
    assert file_of(store, id).read_bytes() == before


def test_a_damaged_session_is_named_and_the_others_open(store):
    whole, damaged = saved(store, "whole"), saved(store, "damaged")
    file_of(store, damaged).write_bytes(b"not a database" * 500)
    with pytest.raises(SessionError, match=f"{damaged}.session is damaged"):
        store.open(damaged)
    assert {info.id: info.status for info in store.list()} == {whole: "done", damaged: "unreadable"}
    store.open(whole).close()
    store.delete(damaged)


def test_what_is_whole_of_a_file_cut_short_can_be_forked_and_carried_on(store):
    agent = agent_with(*[script("'x' * 9000")] * 30, "done")
    with store.create() as session:
        agent.run_sync("the task", session=session)
    os.truncate(file_of(store, session.id), file_of(store, session.id).stat().st_size // 2)
    with pytest.raises(SessionError, match=f"sessions fork {session.id}"):
        store.open(session.id)
    with store.open(store.fork(session.id)) as fork:
        assert 5 < len(logged(fork, events.ScriptFinished)) < 30
        assert agent.run_sync("go on", session=fork).value == "done"


def test_a_full_disk_is_named_and_the_session_carries_on_afterwards(store):
    effects = []

    def fetch():
        effects.append(1)
        return "x" * 100_000

    agent = agent_with(
        script("for n in range(20):\n    try: call_tool('fetch')\n    except: pass"), "done", tools=[fetch]
    )
    with store.create() as session:
        session.log._db.execute("PRAGMA max_page_count = 200")  # SQLite then fails as it does on a full disk.
        with pytest.raises(SessionError, match=rf"{session.id}\.session: database or disk is full"):
            agent.run_sync("go", session=session)
    assert 0 < len(effects) < 20
    with store.open(session.id) as session:
        assert agent.resume_sync(session).value == "done"
    assert len(effects) == 20


def test_state_that_a_full_disk_refused_is_saved_with_the_next_step(store):
    with store.create() as session:
        session.log._db.execute("PRAGMA max_page_count = 20")
        session.state["large"] = "x" * 200_000
        with pytest.raises(SessionError, match="full"):
            session.record(events.Notice("one"))
        session.log._db.execute("PRAGMA max_page_count = 2000")
        session.record(events.Notice("two"))
    with store.open(session.id) as session:
        assert "large" in session.state


def test_a_name_wins_over_the_start_of_an_id_and_run_takes_it(store):
    agent = agent_with("one", "two", session_store=store)
    with agent.run_sync("go").session as first, agent.run_sync("go").session as second:
        store.rename(second.id, first.id[:3])
    with agent.run_sync("go on", session=first.id[:3]).session as found:
        assert found.id == second.id


def test_a_session_can_be_read_where_no_file_can_grow(store):
    with agent_with("done", session_store=store).run_sync("the task").session:
        pass
    code = (
        "import resource, sys; from greenroom.core import SessionStore\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "print(*[(info.name, info.status) for info in SessionStore(sys.argv[1]).list()])"
    )
    listed = subprocess.check_output([sys.executable, "-B", "-c", code, store.folder], text=True)
    assert listed == "('the task', 'done')\n"


def test_pruning_removes_the_drafts_that_a_kill_left(store):
    store.folder.mkdir(parents=True)
    for name in ("old.draft", "old.draft-journal"):
        (store.folder / name).touch()
        os.utime(store.folder / name, (0, 0))
    (store.folder / "being-made.draft").touch()
    assert store.prune(days=0) == []
    assert os.listdir(store.folder) == ["being-made.draft"]


def test_a_reader_knows_whether_a_writer_has_the_session(store):
    with store.create() as session:
        session.record(events.UserMessage("go"))
        with store.read(session.id) as reader:
            assert reader.open_elsewhere and not session.open_elsewhere
    with store.read(session.id) as reader:
        assert not reader.open_elsewhere
