import asyncio
import errno
import os
import tempfile
import zlib
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from greenroom.core import Session
from tests.support.files import APPROVED, ProjectTools, tree


async def test_nothing_is_written_before_apply(project):
    project.put({"a.py": "x = 1\n", "gone": "bye\n", "old": "same\n"})
    before = tree(project.root)
    await project.edit("a.py", "1", "2")
    await project.write_file("new/deep/b", "hi\n")
    await project.delete_file("gone")
    await project.move_file("old", "moved")
    assert tree(project.root) == before
    pending = await project.changeset.pending()
    assert [(c.path, c.kind, c.added, c.removed, c.moved_from, c.warning) for c in pending] == [
        ("a.py", "modified", 1, 1, "", ""),
        ("gone", "deleted", 0, 1, "", "The model did not read it."),
        ("moved", "added", 0, 0, "old", ""),
        ("new/deep/b", "added", 1, 0, "", ""),
        ("old", "deleted", 0, 0, "", ""),
    ]
    assert pending[1].diff == "@@ -1,1 +0,0 @@\n-bye\n"
    inode = (project.root / "old").stat().st_ino
    assert list((await project.apply()).files) == pending
    assert sorted(tree(project.root)) == ["a.py", "moved", "new", "new/deep", "new/deep/b"]
    assert (project.root / "moved").stat().st_ino == inode
    assert project.changeset.paths() == []


async def test_an_edit_that_is_taken_back_is_no_change(project):
    project.put({"f": "a", "g": "a"})
    await project.edit("f", "a", "b")
    await project.edit_file("f", "b", "a")
    await project.write_file("scratch", "x")
    await project.delete_file("scratch")
    await project.move_file("g", "h")
    await project.move_file("h", "g")
    assert project.changeset.paths() == []


@pytest.mark.parametrize("save", ["echo mine > b", "rm b", "echo mine > new", "mkdir new && touch new/x"])
async def test_a_save_during_the_approval_writes_nothing(project, save):
    project.put({"a": "1", "b": "1"})
    for path in "ab":
        await project.edit(path, "1", "2")
    await project.write_file("new", "2")
    project.sh(save)
    before = tree(project.root)
    result = await project.apply()
    assert (result.files, result.conflicts) == ((), ("new" if "new" in save else "b",))
    assert tree(project.root) == before


async def test_a_save_during_the_sync_writes_nothing(project, monkeypatch):
    project.put({"a": "1"})
    await project.edit("a", "1", "2")
    monkeypatch.setattr(os, "fsync", lambda _: project.put({"a": "mine"}))
    assert (await project.apply()).conflicts == ("a",)
    assert tree(project.root)["a"][1] == b"mine"
    assert os.listdir(project.root) == ["a"]


async def test_some_files_can_be_left_out_but_not_half_a_move(project):
    project.put({"a": "1", "b": "1", "source": "precious"})
    for path in "ab":
        await project.edit(path, "1", "2")
    await project.move_file("source", "target")
    assert [change.path for change in (await project.changeset.apply(["a", "source"])).files] == ["a"]
    assert project.changeset.discard() == ["b", "source", "target"]
    assert [project.data(path) for path in ("a", "b", "source")] == [b"2", b"1", b"precious"]
    assert (await project.edit_file("b", "1", "3"))["replacements"] == 1


@pytest.mark.parametrize("left_out", ["ch4", "ch3", "ch2"])
async def test_leaving_out_any_link_of_a_chain_of_moves_loses_no_text(project, left_out):
    project.put({"ch2": "two", "ch3": "three"})
    await project.move_file("ch3", "ch4")
    await project.move_file("ch2", "ch3")
    await project.write_file("ch2", "new")
    await project.changeset.apply([path for path in project.changeset.paths() if path != left_out])
    assert {b"two", b"three"} <= {project.data(path) for path in tree(project.root)}


async def test_a_file_that_needs_a_left_out_ones_place_is_no_conflict(project):
    project.put({"util": "kept"})
    await project.delete_file("util")
    await project.write_file("util/main", "x")
    await project.write_file("other", "x")
    result = await project.changeset.apply(["util/main", "other"])
    assert ([file.path for file in result.files], result.conflicts) == (["other"], ())
    assert project.data("util") == b"kept"


async def test_a_move_of_a_file_that_the_user_has_moved_is_a_conflict(project):
    project.put({"a": "1"})
    await project.move_file("a", "b")
    project.sh("mv a z")
    assert (await project.apply()).conflicts == ("a",)
    assert sorted(tree(project.root)) == ["z"]


async def test_the_users_edit_of_a_moved_file_is_not_blamed_for_its_old_faults(project):
    project.put({"a.py": "def (:\nx = 1\n"})
    await project.move_file("a.py", "b.py")
    await project.changeset.amend("b.py", "def (:\nx = 2\n")
    assert [change.warning for change in await project.changeset.pending()] == ["", ""]


async def test_a_move_is_not_a_read(project):
    project.put({"a": "1"})
    await project.move_file("a", "b")
    with pytest.raises(PermissionError, match="not been read"):
        await project.write_file("b", "2")


async def test_staged_edits_live_in_the_vault(project):
    project.put({"a": "1", "b": "1"})
    await project.edit("a", "1", "2")
    await project.read_file("b")
    with ProjectTools(project.root, vault=project.vault) as restarted:
        await restarted.edit_file("b", "1", "2")
        await restarted.apply()
    assert (project.data("a"), project.data("b")) == (b"2", b"2")
    held = {name: [*table.values()] for name, table in project.vault.tables.items() if len(table)}
    assert sorted(held) == ["files.contents", "files.reads"]
    assert sorted(map(zlib.decompress, held["files.contents"])) == [b"1", b"2"]


async def test_the_user_can_amend_a_staged_file(project):
    project.put({"a.py": b"x = 1\r\n"})
    await project.edit("a.py", "1", "2")
    assert await project.changeset.text("a.py") == "x = 2\r\n"
    await project.changeset.amend("a.py", "x = (3\n")
    assert "syntax" in (await project.apply()).files[0].warning
    assert project.data("a.py") == b"x = (3\r\n"
    with pytest.raises(PermissionError, match="changed since"):
        await project.write_file("a.py", "x = 4\n")


@pytest.mark.parametrize(("mode", "plain"), [("ask", True), ("edits", False), ("auto", False)])
async def test_git_and_settings_ask_in_every_mode(project, mode, plain):
    project.sh(
        "mkdir -p .git/hooks .greenroom; ln -s .git/hooks hooks; ln -s ../conf .greenroom/settings.toml"
    )
    for path in ("plain", "hooks/pre-commit", "sub/.GIT/config", ".greenroom/x", "conf"):
        await project.write_file(path, "x")
    project.policy.mode = mode
    assert {change.path: change.asks for change in await project.changeset.pending()} == {
        "plain": plain,
        **dict.fromkeys([".git/hooks/pre-commit", "sub/.GIT/config", ".greenroom/x", "conf"], True),
    }


async def test_a_secret_file_is_shown_only_once_it_was_read(project):
    project.put({"id_rsa": "key text\n", ".env": "PIN=1234\n"})
    await project.delete_file("id_rsa")
    await project.move_file(".env", ".env.old")
    assert [change.diff for change in await project.changeset.pending()] == ["", "", ""]
    await project.tools["read_file"].handler({"path": ".env.old"}, APPROVED)
    await project.edit_file(".env.old", "1234", "1")
    assert "+PIN=1\n" in (await project.changeset.pending())[1].diff


async def test_two_names_of_one_file_cannot_differ(project):
    project.put({"a": "1 2"})
    project.sh("ln a b")
    await project.edit("a", "1", "x")
    await project.edit("b", "2", "y")
    with pytest.raises(OSError, match="one file"):
        await project.apply()
    assert project.data("a") == b"1 2"


async def test_a_file_put_in_place_of_a_hard_link_leaves_its_twin(project):
    project.put({"a": "1"})
    project.sh("ln a twin")
    await project.delete_file("a")
    await project.write_file("a", "2")
    await project.apply()
    assert (project.data("a"), project.data("twin")) == (b"2", b"1")


async def stage_a_bit_of_everything(project):
    project.put({"edited": "old", "shared": "old " * 3000, "gone": "old", "source": "old", "was-file": "old"})
    project.sh("ln shared twin")
    await project.edit("edited", "old", "new")
    await project.edit("shared", "old ", "new", replace_all=True)
    await project.delete_file("gone")
    await project.delete_file("was-file")
    await project.move_file("source", "d/target")
    await project.write_file("was-file/e/new", "new")


def trip(patch, at, action):
    """Make the `at`th change to the disk do something else first."""
    count = iter(range(10_000))

    def tripping(real):
        def call(*args, **kwargs):
            if next(count) == at:
                action()
            return real(*args, **kwargs)

        return call

    for name in ("fsync", "fchmod", "rename", "link", "mkdir", "unlink"):
        patch.setattr(os, name, tripping(getattr(os, name)))


async def test_a_failure_at_any_step_leaves_all_or_nothing(tmp_path):
    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    failures = 0
    for at in range(40):
        with ProjectTools(tmp_path / str(at)) as project, pytest.MonkeyPatch.context() as patch:
            await stage_a_bit_of_everything(project)
            before = tree(project.root)
            trip(patch, at, fail)
            try:
                assert len((await project.apply()).files) == 7
            except OSError as error:
                failures += 1
                assert "could not be written: No space left" in str(error)
                assert tree(project.root) == before
    assert failures > 8


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
async def test_a_kill_at_any_step_is_completed(tmp_path):
    with ProjectTools(tmp_path / "whole") as whole:
        await stage_a_bit_of_everything(whole)
        await whole.apply()
    for at in range(100):
        with ProjectTools(tmp_path / str(at)) as project:
            await stage_a_bit_of_everything(project)
            if (child := os.fork()) == 0:
                try:
                    trip(pytest.MonkeyPatch(), at, lambda: os.kill(os.getpid(), 9))
                    asyncio.run(project.apply())
                finally:
                    os._exit(0)
            killed = os.waitpid(child, 0)[1] != 0
            result = await project.changeset.apply(project.changeset.paths(), recovering=True)
            assert (len(result.files), result.conflicts) == (7, ())
            assert tree(project.root) == tree(whole.root)
        if not killed:
            break
    assert 15 < at < 99


@pytest.mark.parametrize("written", [4096, 9000])
async def test_recovery_mends_a_torn_hard_link_and_spares_the_user(project, written):
    await stage_a_bit_of_everything(project)
    with open(project.root / "shared", "r+b") as file:
        file.write((b"new" * 3000)[:written])
    project.put({"edited": "mine"})
    result = await project.changeset.apply(project.changeset.paths(), recovering=True)
    assert (len(result.files), result.conflicts) == (6, ("edited",))
    assert (project.data("twin"), project.data("edited")) == (b"new" * 3000, b"mine")


async def test_a_cancelled_apply_finishes_and_reports_first(project):
    await project.write_file("a", "1")
    results = []

    async def settle():
        results.append(await project.apply())
        await asyncio.sleep(60)

    task = asyncio.create_task(settle())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert (len(results[0].files), project.data("a"), project.changeset.paths()) == (1, b"1", [])


_PATHS = ["a", "b.log", "d", "d/a", "d/e/a", "n/a", "link", "to-d", "to-d/a", ".gitignore", "d/.gitignore"]
_path = st.sampled_from(_PATHS)
_text = st.sampled_from(["x\n", "a\n", "*.log\n", "e/\nn\n", "y\r\nx"])
_call = st.one_of(
    st.tuples(st.just("write_file"), _path, _text),
    st.tuples(st.just("edit_file"), _path, st.just("x"), _text),
    st.tuples(st.just("delete_file"), _path),
    st.tuples(st.just("move_file"), _path, _path),
)


async def _everything_seen(project):
    seen = [await project.found(), await project.hits(".")]
    for path in _PATHS:
        try:
            seen.append(await project.read_file(path, raw=True))
        except OSError:
            seen.append(None)
    return seen


@settings(max_examples=60)
@given(st.lists(_call, max_size=10))
@example([("delete_file", "to-d"), ("write_file", "to-d/a", "x"), ("write_file", "to-d", "x")])
async def test_reading_through_a_changeset_equals_reading_after_applying_it(calls):
    with tempfile.TemporaryDirectory() as root, ProjectTools(root) as project:
        project.put({"a": "x\n", "b.log": "x\r\n", "d/a": "x", "d/e/a": "x"})
        project.sh("ln -s a link; ln -s d to-d")
        for name, *arguments in calls:
            with suppress(OSError):
                await project.read_file(arguments[0])
            with suppress(OSError, ValueError):
                await getattr(project, name)(*arguments)
        staged = await _everything_seen(project)
        assert (await project.apply()).conflicts == ()
        assert await _everything_seen(project) == staged


async def test_a_write_to_the_folder_that_hookspath_names_asks(project):
    project.policy.mode = "auto"
    project.sh("git init -q && git config core.hooksPath .githooks")
    for path in (".githooks/pre-commit", "plain"):
        await project.write_file(path, "x")
    assert [change.asks for change in await project.changeset.pending()] == [True, False]


@pytest.fixture
def stored(tmp_path):
    """The tools on a session's vault, and the statements that reach SQLite."""
    session, statements = Session(), []
    session.log._db.set_trace_callback(statements.append)
    with ProjectTools(tmp_path / "root", vault=session.vault) as project:
        yield project, session, statements


async def test_searches_load_each_staged_version_once_and_see_the_latest(stored):
    project, session, statements = stored
    project.put({"a.txt": "one\n"})
    await project.edit("a.txt", "one", "two")
    session.record()
    statements.clear()
    for _ in range(3):
        assert await project.hits("two") == [("a.txt", 1)]
    assert [sum(f"files.staged.{table}" in each for each in statements) for table in ("before", "after")] == [
        0,
        1,
    ]
    await project.edit("a.txt", "two", "three")
    assert (await project.hits("two"), await project.hits("three")) == ([], [("a.txt", 1)])


def test_naming_the_staged_files_takes_one_query(stored):
    project, _, statements = stored
    statements.clear()
    assert project.changeset.paths() == [] and len(statements) == 1
