import asyncio
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from greenroom.core import RewindConflict, SessionError, SessionStore, events, tool
from tests.support.agents import agent_with, bash, cancel, logged, rewrite, script, told, until_logged
from tests.support.shell import Sleep, until

TURNS = (
    *(script("x = 1\n" + rewrite("a.txt", "first\n")), "did first"),
    *(script(rewrite("a.txt", "second\n") + bash("rm b.txt; mkdir d; echo made > d/c.txt")), "did second"),
)
BEFORE = {"a.txt": "one\n", "b.txt": "two\n"}
AFTER_FIRST = {"a.txt": "first\n", "b.txt": "two\n"}
AFTER_SECOND = {"a.txt": "second\n", "c.txt": "made\n"}


def contents(root):
    return {path.name: path.read_text() for path in root.rglob("*.txt")}


def messages(session):
    return [message.text for message in logged(session, events.UserMessage)]


@pytest.fixture
async def worked(coder, store):
    edit_unread = 'call_tool("write_file", {"path": "a.txt", "content": ""})'
    agent = coder(*TURNS, script("x"), script(edit_unread), "did third", mode="auto")
    with store.create() as session:
        await agent.run("do first", session=session)
        await agent.run("do second", session=session)
        yield agent, session


async def test_undo_takes_back_files_and_conversation_and_redo_returns_them(worked, root):
    agent, session = worked
    planned = await agent.rewind(session, dry_run=True)
    assert contents(root) == AFTER_SECOND
    undone = await agent.rewind(session)
    assert undone.message == "do second"
    assert [file.path for file in undone.files] == [file.path for file in planned.files]
    assert {file.path for file in undone.files} == {"a.txt", "b.txt", "d/c.txt"}
    assert (contents(root), messages(session)) == (AFTER_FIRST, ["do first"])
    await agent.rewind(session)
    assert (contents(root), messages(session)) == (BEFORE, [])
    assert session.name == "(undone) do first"
    with pytest.raises(SessionError, match="nothing to undo"):
        await agent.rewind(session)
    await agent.redo(session)
    assert (contents(root), messages(session)) == (AFTER_FIRST, ["do first"])
    await agent.redo(session)
    assert (contents(root), messages(session)) == (AFTER_SECOND, ["do first", "do second"])
    with pytest.raises(SessionError, match="nothing to redo"):
        await agent.redo(session)
    await agent.rewind(session, session.entries(events.UserMessage)[0].seq)
    assert contents(root) == BEFORE


async def test_going_back_clears_variables_and_reads_and_tells_the_model(worked, root):
    agent, session = worked
    await agent.rewind(session)
    await agent.run("do third", session=session)
    assert "Your variables are gone" in told(agent, -3)
    assert "second" not in repr(agent.model.requests[-1].messages[1:])
    assert "NameError" in told(agent, -2)
    assert "read" in told(agent)
    assert contents(root) == AFTER_FIRST
    with pytest.raises(SessionError, match="nothing to redo"):
        await agent.redo(session)


async def test_a_fork_has_the_conversation_but_no_variables_or_reads(worked, store, root):
    agent, session = worked
    with store.open(store.fork(session.id)) as fork:
        await agent.run("do third", session=fork)
        assert messages(fork) == ["do first", "do second", "do third"]
    assert "forked" in told(agent, -3)
    assert "NameError" in told(agent, -2)
    assert contents(root) == AFTER_SECOND
    assert messages(session) == ["do first", "do second"]


async def test_a_fork_of_a_suspended_session_cannot_repeat_its_effect(coder, store, root):
    agent = coder(script(rewrite("a.txt", "new") + bash("touch c.txt")), "done")
    with store.create() as session:
        await agent.run("go", session=session)
        with store.open(store.fork(session.id)) as fork:
            assert fork.pending is None
            assert (await agent.resume(fork)).value == "done"
    assert contents(root) == BEFORE


async def test_the_users_later_edits_stop_an_undo_where_they_collide(worked, root):
    agent, session = worked
    (root / "mine.txt").write_text("mine\n")
    (root / "a.txt").write_text("also mine\n")
    with pytest.raises(RewindConflict) as conflict:
        await agent.rewind(session)
    assert conflict.value.conflicts == ("a.txt",)
    assert contents(root) == AFTER_SECOND | {"a.txt": "also mine\n", "mine.txt": "mine\n"}
    assert messages(session) == ["do first", "do second"]
    (root / "a.txt").write_text("second\n")
    await agent.rewind(session)
    assert contents(root) == AFTER_FIRST | {"mine.txt": "mine\n"}


async def test_undo_at_a_dialog_drops_the_request(coder, root):
    agent = coder(script(rewrite("a.txt", "new") + bash("touch c.txt")), script("1"), "done")
    session = (await agent.run("go")).session
    await agent.rewind(session)
    assert (session.pending, session.interrupted) == (None, False)
    assert (await agent.run("other", session=session)).value == "done"
    assert contents(root) == BEFORE


async def test_a_commit_is_named_and_left_alone(coder, root, store):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    commit = "git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm all"
    agent = coder(script(rewrite("a.txt", "new") + bash(commit)), "done", mode="auto")
    with store.create() as session:
        await agent.run("go", session=session)
        git = {path: path.read_bytes() for path in (root / ".git").rglob("*") if path.is_file()}
        undone = await agent.rewind(session)
    assert "commit" in " ".join(undone.irreversible)
    assert contents(root) == BEFORE
    assert git == {path: path.read_bytes() for path in git}


async def test_what_the_users_own_command_changed_is_their_own_edit(worked, root):
    agent, session = worked
    await agent.call(session, "bash", {"command": "echo mine > mine.txt; echo mine > a.txt"})
    with pytest.raises(RewindConflict, match=r"a\.txt"):
        await agent.rewind(session)
    await agent.call(session, "bash", {"command": "echo second > a.txt"})
    await agent.rewind(session)
    assert contents(root) == AFTER_FIRST | {"mine.txt": "mine\n"}


async def test_what_the_check_changed_belongs_to_the_turn(coder, root):
    agent = coder(script(rewrite("a.txt", "new\n")), "done", mode="auto")
    outcome = await agent.run("go", until="echo formatted > a.txt")
    await agent.rewind(outcome.session)
    assert contents(root) == BEFORE


async def test_other_tools_effects_are_named(coder):
    agent = coder(
        script("call_tool('send')\ncall_tool('send')"), "done", tools=[tool(lambda: 1, name="send")]
    )
    undone = await agent.rewind((await agent.run("go")).session)
    assert undone.irreversible == ("whatever send did outside the workspace",)


async def test_redo_sets_aside_a_summary_made_since_the_undo():
    agent = agent_with("did first", "did second", "the notes", "did third")
    session = (await agent.run("do first")).session
    await agent.run("do second", session=session)
    await agent.rewind(session)
    await agent.compact(session)
    await agent.redo(session)
    await agent.run("do third", session=session)
    assert "did second" in repr(agent.model.requests[-1].messages)


SLOW = "echo more >> a.txt; echo made > c.txt; echo begun; sleep 300"


async def crash_in_command(store, work):
    """The session as a process killed during `SLOW` would have left it."""
    with store.create() as session:
        task = asyncio.create_task(work(session))
        await until_logged(session, events.CallProgress)
        copy = store.folder.with_name("crashed")
        shutil.copytree(store.folder, copy)
        await cancel(task)
    return SessionStore(copy).open(session.id)


@pytest.mark.parametrize("looks_first", [False, True])
async def test_undo_after_a_crash_covers_the_command_that_was_cut_off(coder, store, root, looks_first):
    first, agent = (coder(script(rewrite("a.txt", "new\n") + bash(SLOW)), mode="auto") for _ in range(2))
    with await crash_in_command(store, lambda session: first.run("go", session=session)) as session:
        if looks_first:
            await agent.call(session, "bash", {"command": "ls"})
        planned = await agent.rewind(session, dry_run=True)
        assert [file.path for file in planned.files] == ["a.txt", "c.txt"]
        await agent.rewind(session)
    assert contents(root) == BEFORE


async def test_a_crash_in_the_users_own_command_is_reported_once(coder, store):
    first, agent = coder(), coder("one", "two")
    with await crash_in_command(store, lambda own: first.call(own, "bash", {"command": SLOW})) as session:
        await agent.run("go", session=session)
        await agent.run("on", session=session)
        (notice,) = logged(session, events.Notice)
    assert notice.text.startswith(f"Outcome unknown: Greenroom stopped during `{SLOW}`")


async def test_a_fork_drops_the_remains_of_a_script_whose_entries_are_lost(coder, store, root):
    replies = script(rewrite("a.txt", "new") + bash("touch c.txt")), script("'afresh'"), "done"
    with store.create() as session:
        await coder(*replies).run("go", session=session)
    with closing(sqlite3.connect(store.folder / f"{session.id}.session")) as db, db:
        db.execute("UPDATE events SET body = '{' WHERE type = 'turn_started'")
    agent = coder(*replies, mode="auto")
    with store.open(store.fork(session.id)) as fork:
        await agent.run("again", session=fork)
    assert told(agent).startswith("Observation:\nafresh")
    assert contents(root) == BEFORE


def serve(sleep):
    return script(f'call_tool("bash", {{"command": "{sleep}", "background": True}})')


async def test_undo_stops_the_jobs_that_its_turns_started_and_no_others(coder):
    earlier, undone, own = sleeps = Sleep(), Sleep(), Sleep()
    agent = coder(serve(earlier), "did first", serve(undone), "did second", mode="auto")
    session = (await agent.run("do first")).session
    await agent.run("do second", session=session)
    await agent.call(session, "bash", {"command": str(own), "background": True})
    assert (await agent.rewind(session, dry_run=True)).jobs == (str(undone),)
    await until(lambda: all(sleep.count() for sleep in sleeps))
    assert (await agent.rewind(session)).jobs == (str(undone),)
    assert [sleep.count() for sleep in sleeps] == [1, 0, 1]
    await agent.redo(session)
    assert [ended.job_id for ended in logged(session, events.JobEnded)] == [2]


async def test_an_undo_that_conflicts_stops_no_job(coder, root):
    agent = coder(script(rewrite("a.txt", "new\n")), serve(sleep := Sleep()), "done", mode="auto")
    session = (await agent.run("go")).session
    await until(sleep.count)
    (root / "a.txt").write_text("mine\n")
    with pytest.raises(RewindConflict):
        await agent.rewind(session)
    assert sleep.count() == 1


async def test_undo_leaves_another_session_s_job_of_the_same_number(coder):
    old = (await coder(serve(Sleep()), "done", mode="auto").run("go")).session
    agent = coder(serve(sleep := Sleep()), "done", mode="auto")
    await agent.run("go")
    await until(sleep.count)
    assert (await agent.rewind(old)).jobs == ()
    assert sleep.count() == 1
