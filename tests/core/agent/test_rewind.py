import subprocess

import pytest

from greenroom.core import RewindConflict, SessionError, events
from tests.support.agents import bash, logged, rewrite, script, told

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
