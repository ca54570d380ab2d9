"""What undo leaves because it may be the only copy, and bringing back what it replaced."""

import gzip
import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from greenroom.core import SessionError
from tests.support.agents import bash, rewrite
from tests.support.files import tree

LARGE = "".join(f"line {number}\n" for number in range(2000))


async def test_the_archive_of_a_file_over_100_mib_stays(project):
    project.sh("truncate -s 101M run.log")
    await project.script(rewrite("a", "new\n") + bash("gzip -1 run.log; echo 2 > d/b"))
    undone = await project.undo()
    assert undone.irreversible == (
        "run.log: undo has no copy of the earlier content",
        "run.log.gz: left, as perhaps the only copy of run.log",
    )
    assert (project.has("run.log.gz"), project.text("a"), project.text("d/b")) == (True, "one\n", "two\n")


@pytest.mark.parametrize(
    ("commands", "stays"),
    [
        (["split -b 5000 big part-; rm big"], "part-aa"),
        (["gzip -c big > a; rm big"], "a"),
        (["mv big a"], "a"),
        (["gzip -k big", "rm big"], "big.gz"),
        (["mv build/out kept"], "kept"),
        (["mv node_modules/left/pad.js a"], "a"),
        (["mv build shown"], "shown/out"),
        (["tar czf built.tgz build; rm -r build"], "built.tgz"),
        (["mv a b; cp big a"], "b"),
    ],
)
async def test_what_may_be_the_only_copy_stays_and_undo_says_why(project, small_limit, commands, stays):
    project.put({"big": LARGE})
    project.sh("true")
    for command in commands:
        await project.turn(command)
    held = (project.root / stays).read_bytes()
    for _ in commands:
        undone = await project.undo()
    assert (project.root / stays).read_bytes() == held
    assert any(stays in note for note in undone.irreversible)


async def test_what_a_file_that_stays_held_before_can_be_restored(project):
    await project.turn("mv build/out a")
    await project.undo()
    await project.restore("a")
    assert project.text("a") == "one\n"


async def test_a_large_file_that_came_and_went_is_no_loss(project, small_limit):
    before = tree(project.root)
    await project.turn("seq 9000 > big; seq 9000 > a", "rm big; echo 1 > a; echo made > made")
    assert (await project.undo()).irreversible == ()
    assert tree(project.root) == before


async def test_an_unpacked_archive_is_undone_though_its_files_look_old(project):
    project.sh("mkdir old; echo x > old/f; touch -d 2001-01-01 old/f; tar cf old.tar old; rm -r old")
    if project.sh("stat -c %W a").strip() in ("0", "?"):
        pytest.skip("the file system records no birth times")
    await project.turn("tar xf old.tar")
    await project.undo()
    assert not project.has("old")


@pytest.mark.skipif(os.geteuid() == 0, reason="no folder is closed to root")
@pytest.mark.parametrize("mode", ["000", "444"])
async def test_the_files_of_a_folder_that_was_closed_are_spared(project, mode):
    project.sh(f"chmod {mode} d")
    await project.turn("chmod 755 d")
    await project.undo()
    project.sh("chmod 755 d")
    assert project.text("d/b") == "two\n"


async def test_a_save_during_a_command_can_be_left_out_or_restored_later(project, open_project):
    turn = await project.begin("echo begun; until [ -e build/go ]; do sleep 0.01; done; echo 2 > d/b")
    project.sh("echo mine > a; touch build/go")
    await turn
    assert (await project.undo(leave_out=["a"])).observed == ("d/b",)
    assert project.text("a") == "mine\n"
    await project.redo()
    await project.undo()
    await project.turn("echo later > a")
    await project.aclose()
    shutil.rmtree(project.store.folder / "baselines")

    again = open_project(project.session.id)
    await again.restore("a")
    assert again.text("a") == "mine\n"
    assert await again.restore("a") == ()
    displaced = again.agent.restorable(again.session)[0]
    assert (displaced.path, displaced.replaced_by) == ("a", "restore")
    await again.restore([displaced])
    assert again.text("a") == "later\n"
    with pytest.raises(SessionError, match=r"has removed or overwritten d/bb\. Did you mean 'd/b'"):
        await again.restore("d/bb")


async def test_a_folder_is_restored_whole(project):
    await project.turn("mkdir -p n/m; echo 1 > n/f; echo 2 > n/m/g")
    await project.undo()
    assert [file.path for file in await project.restore("n")] == ["n/f", "n/m/g"]


def damage(file, table, column, where):
    with closing(sqlite3.connect(file)) as database, database:
        for rowid, data in database.execute(f"SELECT rowid, {column} FROM {table} WHERE {where}").fetchall():
            harmed = data[:-6] + bytes([data[-6] ^ 1]) + data[-5:]
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [harmed, rowid])


async def test_a_damaged_version_in_the_session_is_named_and_the_rest_restored(project):
    await project.turn("cp a a.bak; echo 1 | tee a d/b made")
    (digest,) = [
        file.after.partition(":")[2] for file in (await project.undo(dry_run=True)).files if file.path == "a"
    ]
    damage(project.store.folder / f"{project.session.id}.session", "vault", "value", f"key = '{digest}'")
    undone = await project.undo()
    assert "a: the session's copy is damaged" in undone.irreversible
    assert (project.text("d/b"), project.has("made"), project.text("a.bak")) == ("two\n", False, "one\n")


async def test_a_damaged_copy_in_the_baseline_is_named_and_made_again(project):
    await project.turn("true")
    damage(next(project.store.folder.glob("baselines/*.v2")), "contents", "data", "true")
    await project.turn("echo 1 > a")
    assert "a: undo has no copy of the earlier content" in (await project.undo()).irreversible
    await project.turn("echo one > a", "true")
    await project.turn("echo 2 > a")
    await project.undo()
    assert project.text("a") == "one\n"


NAMES = ["a", "b", "new", "x.log", "y.log", "data/p", "data/q", "big", "data/big", "a.gz", "big.gz"]


def random_command(chance, number):
    one, other = chance.sample(NAMES, 2)
    return chance.choice(
        [
            f"cp {one} {other}",
            f"mv {one} {other}",
            f"rm {one}",
            f"gzip -f {one}",
            f"gzip -c {one} > {other}",
            f"cat {one} > {other}",
            f"cat {one} >> {other}",
            f"echo made-{number} > {one}",
        ]
    )


def on_disk(root):
    """Each file's bytes, and all that can be unpacked from them."""
    found = []
    for _, data in tree(root).values():
        while isinstance(data, bytes):
            found.append(data)
            data = None
            with suppress(OSError, EOFError):
                data = gzip.decompress(found[-1]) or None
    return found


@pytest.mark.parametrize("seed", range(4))
async def test_undo_loses_no_content_whatever_the_commands(open_project, small_limit, tmp_path, seed):
    chance = random.Random(seed)
    for round in range(8):
        (root := tmp_path / f"round-{round}").mkdir()
        project = open_project(root=root)
        small = {name: f"content of {name}\n".encode() for name in ("a", "b", "x.log", "data/p")}
        large = {name: LARGE.replace("line", name).encode() for name in ("big", "data/big")}
        project.put({".gitignore": "*.log\ndata/\n"} | small | large)
        project.sh("true")
        before = tree(root)
        turns = [[random_command(chance, at) for at in range(chance.randint(1, 5))] for _ in range(2)]
        for commands in turns:
            await project.turn(*([" ; ".join(commands)] if chance.random() < 0.5 else commands))
        files_then = {data for _, data in tree(root).values() if isinstance(data, bytes)}
        held = [data for data in large.values() if any(data in each for each in on_disk(root))]

        notes = [note for _ in turns for note in (await project.undo()).irreversible]

        # What undo has no copy of is still on disk, and with nothing to report all is as it was.
        assert all(any(data in each for each in on_disk(root)) for data in held), turns
        assert notes or tree(root) == before, turns
        # Every version from before the turns or before the undo is on disk, or can be restored.
        within_reach = {*on_disk(root)}
        for saved in project.agent.restorable(project.session):
            (root / saved.path).unlink(missing_ok=True)
            await project.restore([saved])
            within_reach.add((root / saved.path).read_bytes())
        assert files_then | {*small.values()} <= within_reach, turns
        await project.aclose()


async def test_a_file_with_no_copy_is_renamed_back_whatever_its_size(project):
    project.sh("truncate -s 101M data/huge.bin")
    inode = (project.root / "data/huge.bin").stat().st_ino
    await project.turn("mv data store", "mv store kept; echo new > new.py")
    assert (await project.undo()).irreversible == ()
    assert (project.root / "data/huge.bin").stat().st_ino == inode
    assert not project.has("kept") and not project.has("new.py")
    await project.redo()
    assert (project.root / "kept/huge.bin").stat().st_ino == inode


async def test_a_database_that_a_program_holds_open_is_left(project):
    with closing(sqlite3.connect(project.root / "app.db", isolation_level=None)) as server:
        server.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (n); INSERT INTO rows VALUES (1)")
        turn = await project.begin("echo 2 > a; echo begun; until [ -e build/go ]; do sleep 0.01; done")
        server.execute("INSERT INTO rows VALUES (2)")
        project.sh("touch build/go")
        await turn
        assert "open in a running program" in (await project.undo()).irreversible[0]
        server.execute("INSERT INTO rows VALUES (3)")
    with closing(sqlite3.connect(project.root / "app.db")) as later:
        assert later.execute("SELECT n FROM rows").fetchall() == [(1,), (2,), (3,)]
    assert project.text("a") == "one\n"
