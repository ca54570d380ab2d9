"""What undo takes back."""

import os

import pytest

from greenroom.core import RewindConflict, SessionError, events
from greenroom.core.workspace.index.watcher import Watcher
from tests.support.agents import bash, logged, rewrite
from tests.support.files import tree
from tests.support.shell import until

COMMANDS = [
    "echo uno > a",
    "rm -r d",
    "mv d moved",
    "mkdir -p n/m/empty; echo new > n/m/f; echo new > empty/f",
    "chmod 755 a",
    "ln -sf d/b link; rm a; ln -s nowhere a",
    "rm a; mkdir a; echo x > a/f",
    "rm -r d; echo x > d",
    "ln -f a d/b",
    "ln -f a d/b; echo more >> d/b",
    "cp -p a was; echo ONE > a; touch -r was a; rm was",
    "mv data/raw.csv raw.csv",
    "gzip run.log",
    "echo 5,6 >> data/deep/more.csv; echo new > data/deep/new.csv; rm .env",
    "mv data shown",
    "git clean -fdx -e build -e node_modules",
    "rm -r data/target tools",
    "rm .gitignore",
    "echo d >> .gitignore",
    "rmdir empty; chmod 700 d; chmod 750 data/deep",
    "chmod 700 d/e; rm -r d",
    "mkdir ro; echo x > ro/f; echo 2 > d/b; chmod 555 ro d",
]


@pytest.mark.parametrize("watched", [True, False])
async def test_commands_are_undone_and_redone(project, monkeypatch, watched):
    if not watched:  # As on macOS and in network folders.
        monkeypatch.setattr(Watcher, "watch", lambda self, folder: False)
    project.put(
        {"data/target/labels.csv": "cat\n", "tools/build/run.sh": "", "tools/build/notes.txt": "mine\n"}
    )
    project.sh("git add -f tools/build/run.sh")
    before = tree(project.root)
    for command in COMMANDS:
        await project.turn(command)
        after = tree(project.root)
        assert after != before, command
        planned = await project.undo(dry_run=True)
        assert tree(project.root) == after, command
        undone = await project.undo()
        assert (undone, tree(project.root)) == (planned, before), command
        await project.redo()
        assert tree(project.root) == after, command
        await project.undo()
        assert tree(project.root) == before, command
        project.sh("true")
    assert project.asked == []


async def test_a_file_of_many_megabytes_is_covered_and_stored_once_a_turn(project):
    project.put({"app.db": (original := os.urandom(6_000_000))})
    await project.turn(*[f"echo {number} >> app.db" for number in range(4)], "gzip -1 app.db")
    assert sum(map(len, project.session.vault.table("files.contents").values())) < 7_000_000
    await project.undo()
    assert (project.root / "app.db").read_bytes() == original
    assert not project.has("app.db.gz")


async def test_a_command_that_changes_nothing_logs_nothing(project):
    await project.turn("touch a; mkdir __pycache__; echo x > build/more; echo x > node_modules/left/x")
    assert logged(project.session, events.FilesChanged) == []


async def test_the_log_shows_no_text_of_ignored_files_and_no_secret(open_project):
    project = open_project(secrets=("s3cr3t-Value-0123456789",))
    project.put({"a": "one\n", ".gitignore": "local.json\n", "key": "s3cr3t-Value-0123456789\n"})
    await project.turn("cp key a; echo private > local.json; echo PIN=1234 > .env")
    (changed,) = logged(project.session, events.FilesChanged)
    assert [file.diff for file in changed.files] == ["", "@@ -1,1 +1,1 @@\n-one\n+[masked:secret]\n", ""]
    assert "private" not in repr((await project.undo()).files)


async def test_edits_and_commands_are_undone_together_and_listed_apart(project):
    before = tree(project.root)
    await project.script(
        rewrite("a", "1\n")
        + 'call_tool("write_file", {"path": "n/f", "content": "x"})\n'
        + bash("echo 2 > d/b")
    )
    undone = await project.undo()
    assert ([file.path for file in undone.files], undone.observed) == (["a", "d/b", "n/f"], ("d/b",))
    assert tree(project.root) == before


@pytest.mark.parametrize("between", [True, False])
async def test_the_user_s_own_edit_stops_an_undo_until_it_is_left_out(project, between):
    await project.turn("echo 1 >> a; echo 1 >> d/b")
    first = project.session.messages()[0].seq
    project.sh("echo mine >> a")
    if between:
        await project.turn("echo 2 >> a")
    before = tree(project.root)
    with pytest.raises(RewindConflict) as conflict:
        await project.undo(seq=first)
    assert (conflict.value.conflicts, tree(project.root)) == (("a",), before)
    assert "-mine" in conflict.value.files[0].diff
    with pytest.raises(SessionError, match="does not touch b"):
        await project.undo(seq=first, leave_out=["b"])
    await project.undo(seq=first, leave_out=["a"])
    assert "mine" in project.text("a")
    assert project.text("d/b") == "two\n"


async def test_a_log_or_database_that_changed_again_is_left_and_stops_nothing(project):
    project.put({"app.db": "old"})
    await project.turn("echo 1 | tee -a a run.log app.db app.db-wal")
    project.sh("echo 2 | tee -a run.log app.db-wal")
    undone = await project.undo()
    assert [file.path for file in undone.files] == ["a"]
    assert "app.db-wal, run.log: ignored, and changed again since" in undone.irreversible
    assert project.text("app.db") == "old1\n"


def job(command):
    return f'call_tool("bash", {{"command": {command!r}, "background": True}})\n'


WHEN_TOLD = "until [ -e build/go ]; do sleep 0.01; done; echo job >> d/b; echo made > made"


@pytest.mark.parametrize("goes_on", ["", "; while :; do echo more >> a; sleep 0.001; done"])
async def test_what_a_job_wrote_after_its_turn_is_undone(project, goes_on):
    before = tree(project.root)
    await project.script(job(WHEN_TOLD + goes_on))
    project.sh("touch build/go")
    await until(lambda: project.has("made"))
    (project.root / "build/go").unlink()
    assert "made" in (await project.undo()).observed
    assert tree(project.root) == before


async def test_a_job_s_writes_are_undone_by_a_later_process_but_not_what_followed_them(project, open_project):
    await project.script(job(WHEN_TOLD + "; sleep 300"))
    project.sh("touch build/go")
    await until(lambda: project.has("made"))
    await project.aclose()
    project.sh("sleep 0.02; echo mine > a")
    await open_project(project.session.id).undo()
    assert (project.text("a"), project.text("d/b"), project.has("made")) == ("mine\n", "two\n", False)


async def test_a_job_s_writes_go_with_its_own_turn(project):
    await project.script(job(WHEN_TOLD + "; sleep 300"))
    await project.script(rewrite("a", "second\n"))
    project.sh("touch build/go")
    await until(lambda: project.has("made"))
    await project.undo()
    assert (project.text("a"), project.has("made")) == ("one\n", True)
    await project.redo()
    await project.undo(seq=project.session.messages()[0].seq)
    assert (project.text("a"), project.text("d/b"), project.has("made")) == ("one\n", "two\n", False)


async def test_the_user_s_change_to_the_model_s_edit_is_not_taken_for_a_job_s(project):
    await project.script(rewrite("a", "edited\n") + job(WHEN_TOLD))
    project.sh("echo mine > a")
    with pytest.raises(RewindConflict):
        await project.undo()
