"""Branches, stashes, HEAD and nested repositories."""

import re

import pytest

from greenroom.core import SessionError
from tests.support.files import tree

NESTED = "git init -q lib; cd lib; echo 1 > f; git add .; git commit -qm 1"


@pytest.mark.parametrize(
    ("prepare", "command", "said"),
    [
        ("git branch feat/x", "git branch -D feat/x", "the branch feat/x was deleted"),
        ("git branch feat; git pack-refs --all", "git branch -D feat", "the branch feat was deleted"),
        ("git tag v1", "git tag -d v1", "the tag v1 was deleted"),
        (
            "git branch old; git commit -qm 2 --allow-empty",
            "git branch -f old HEAD",
            "the branch old was moved",
        ),
        ("echo 2 > a; git stash -q", "git stash drop", "a stash was dropped"),
        ("true", "git commit -qm 2 --allow-empty", "HEAD moved from main"),
        (NESTED, "git -C lib commit -qm 2 --allow-empty", "HEAD in lib moved"),
        (
            NESTED + "; cd ..; git -c protocol.file.allow=always submodule -q add ./lib sub",
            "git -C sub commit -qm 2 --allow-empty",
            "HEAD in sub moved",
        ),
    ],
)
async def test_a_change_to_refs_is_named_with_the_command_that_reverses_it(project, prepare, command, said):
    def refs():
        return project.sh("for repo in . lib sub; do git -C $repo show-ref --head; done; true")

    project.sh(prepare)
    before = refs()
    await project.turn(command)
    (note,) = (await project.undo(dry_run=True)).irreversible
    assert said in note
    assert refs() != before
    project.sh(re.search("`(.*)`", note)[1])
    assert refs() == before
    assert (await project.undo()).irreversible == ()


async def test_undo_after_a_switch_is_refused_until_the_branch_is_back(project):
    project.sh(
        "git switch -qc feature; echo f > f; echo 2 > a; git add .; git commit -qm f; git switch -q main"
    )
    await project.turn("echo made > made", "git switch feature")
    with pytest.raises(SessionError, match="Go back with `git switch main`"):
        await project.undo()
    assert project.sh("git status --short") == "?? made\n"
    await project.agent.call(project.session, "bash", {"command": "git switch main"})
    assert (await project.undo()).irreversible == ()
    assert project.sh("git status --short") == ""


async def test_a_new_branch_on_the_same_commit_stops_nothing(project):
    await project.turn("git switch -c fix; echo 2 > a")
    undone = await project.undo()
    assert "the branch fix was made" in undone.irreversible
    assert project.text("a") == "one\n"


async def test_the_changes_of_a_popped_stash_stay(project):
    project.sh("echo stashed > a; git stash -q")
    await project.turn("git stash pop")
    await project.undo()
    assert project.text("a") == "stashed\n"


@pytest.mark.parametrize(
    ("command", "where"), [("rm -rf lib", "lib"), ("mv lib/.git /tmp/x-$$; rm -r /tmp/x-$$", "lib")]
)
async def test_a_removed_repository_is_named_and_its_files_return(project, command, where):
    project.sh(NESTED)
    await project.turn(command)
    assert (await project.undo()).irreversible == (f"a git repository was removed from: {where}",)
    assert project.text("lib/f") == "1\n"


async def test_git_s_own_files_are_never_written(project):
    await project.turn("echo 2 > a; git add a")
    git = tree(project.root / ".git")
    await project.undo()
    assert (project.text("a"), tree(project.root / ".git")) == ("one\n", git)


async def test_what_came_and_went_within_the_turn_is_no_loss(project):
    before = tree(project.root)
    scratch = "git init -q scratch; mkdir dist; echo dist >> .git/info/exclude"
    await project.turn(
        "echo 2 > a; echo new > new", "git stash -q", "git stash pop", scratch, "rm -rf scratch dist"
    )
    assert (await project.undo()).irreversible == ()
    assert tree(project.root) == before


@pytest.mark.parametrize("then", ["true", "git init -q"])
async def test_the_archive_of_a_deleted_repository_stays(project, then):
    await project.turn(f"tar czf history.tgz .git; rm -rf .git; {then}")
    notes = (await project.undo()).irreversible
    assert notes[0] == "a git repository was removed from: the workspace"
    assert "git branch" not in " ".join(notes)
    assert project.has("history.tgz")
