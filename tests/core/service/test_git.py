"""Git's status, diffs, reviews and commits, through the controller, on real repositories."""

import asyncio
import os
import subprocess
from contextlib import aclosing, asynccontextmanager

import pytest

from greenroom.core import GreenroomError, ScriptedModel
from greenroom.core import events as e
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.updates import GitStatus
from tests.support.shell import git, home, root, until  # noqa: F401

OLD_SECRET = "kq83Hs7dLp02MxzW91bv"


def put(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def commit_all(folder, message="Work"):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)


def program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def repo(root):  # noqa: F811
    git(root, "init", "-qb", "main")
    put(root, {"a.txt": "a\n", "b.txt": "b\n", "deep/er/c.txt": "c\n"})
    commit_all(root, "First")
    return root


@asynccontextmanager
async def opened(folder, *replies, statuses=None, **options):
    def publish(update):
        if isinstance(update, GitStatus):
            statuses.append(update)

    model = ScriptedModel(replies)
    watch_files = statuses is not None
    controller = SessionController(
        SessionOptions(folder, **options), publish, model=model, watch_files=watch_files
    )
    async with aclosing(controller):
        await controller.open()
        controller.warm()
        yield controller, model


async def test_the_status_follows_files_and_the_repository(repo):
    statuses = []
    async with opened(repo, statuses=statuses):
        await until(lambda: statuses == [GitStatus("main", {})])
        put(repo, {"deep/er/c.txt": "changed\n"})
        await until(lambda: statuses[-1].marks == {"deep/er/c.txt": "modified"})
        put(repo, {"new dir/x": "", "added\n.txt": "new\n"})
        git(repo, "add", "added\n.txt")
        git(repo, "mv", "a.txt", "moved a.txt")
        (repo / "b.txt").unlink()
        marks = {
            "deep/er/c.txt": "modified",
            "new dir/": "untracked",
            "added\n.txt": "added",
            "moved a.txt": "renamed",
            "b.txt": "deleted",
        }
        await until(lambda: statuses[-1].marks == marks)
        commit_all(repo)
        git(repo, "switch", "-q", "--detach")
        await until(lambda: statuses[-1] == GitStatus(git(repo, "rev-parse", "HEAD")[:7], {}))


async def test_a_conflict_is_marked_from_a_subfolder_and_keeps_a_commit_from_being_made(repo):
    for branch in ("one", "two"):
        git(repo, "switch", "-qc", branch, "main")
        put(repo, {"deep/er/c.txt": branch})
        commit_all(repo)
    assert subprocess.run(["git", "merge", "one"], cwd=repo, capture_output=True).returncode
    put(repo, {"outside.txt": ""})
    statuses = []
    async with opened(repo / "deep", statuses=statuses) as (controller, _):
        await until(lambda: statuses == [GitStatus("two", {"er/c.txt": "conflict"})])
        [file] = await controller.git_diff("HEAD")
        assert file.path == "er/c.txt" and "+<<<<<<<" in file.diff
        with pytest.raises(GreenroomError, match="merge is under way"):
            await controller.plan_commit()


@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_looking_runs_no_program_of_the_repository_outside_the_sandbox(repo, sandbox, greenroom_home):
    (greenroom_home / "settings.toml").write_text(f'sandbox = "{sandbox}"\n')
    ran = repo.parent / "ran"
    named = repo.parent / "named"
    program(named, f"touch {ran}; cat")
    program(repo / ".git/hooks/post-index-change", f"touch {ran}")
    for key in (
        "core.fsmonitor",
        "filter.a=b.clean",
        "diff.own.textconv",
        "diff.own.command",
        "diff.external",
    ):
        git(repo, "config", key, str(named))
    git(repo, "config", "filter.a=b.required", "true")
    put(repo, {".git/info/attributes": "* filter=a=b diff=own\n", "a.txt": "z\n"})
    os.utime(repo / "b.txt", (1, 1))
    statuses = []
    async with opened(repo, statuses=statuses) as (controller, _):
        await until(lambda: statuses == [GitStatus("main", {"a.txt": "modified"})])
        assert [file.diff for file in (await controller.plan_commit()).files] == ["@@ -1,1 +1,1 @@\n-a\n+z\n"]
    assert not ran.exists()
    subprocess.run(["git", "status"], cwd=repo, stdin=subprocess.DEVNULL, capture_output=True)
    assert ran.exists()


async def test_diffs_are_masked_and_a_review_gets_only_this_branch_s_changes(repo):
    put(repo, {".env": f"API_TOKEN={OLD_SECRET}\n", "b.txt": f"uses {OLD_SECRET}\n"})
    commit_all(repo)
    git(repo, "branch", "topic")
    put(repo, {"later.txt": "only on main\n"})
    commit_all(repo)
    git(repo, "switch", "-q", "topic")
    git(repo, "mv", "a.txt", "moved.txt")
    commit_all(repo)
    put(repo, {".env": "API_TOKEN=\n", "b.txt": "b\n", "new.txt": "fresh\n", "big.txt": "x" * 3_000_000})
    async with opened(repo, "Nothing found.", until="false") as (controller, model):
        files = {file.path: file for file in await controller.git_diff("main")}
        assert {path: file.kind for path, file in files.items()} == {
            ".env": "modified",
            "b.txt": "modified",
            "big.txt": "added",
            "later.txt": "deleted",
            "moved.txt": "added",
            "new.txt": "added",
        }
        assert files["moved.txt"].moved_from == "a.txt" and "too large" in files["big.txt"].warning
        assert "-uses " in files["b.txt"].diff and OLD_SECRET not in repr(files)
        assert [file.path for file in await controller.git_diff("main...topic")] == ["moved.txt"]
        for ref in ("nonesuch", "--output=made", "a.txt", "main; touch made"):
            with pytest.raises(GreenroomError, match="knows no branch"):
                await controller.git_diff(ref)
        assert await controller.review("main") == "done"
    told = "\n".join(message.content for message in model.requests[0].messages)
    assert "+fresh" in told and "only on main" not in told and OLD_SECRET not in told


async def test_a_commit_holds_only_what_was_seen_and_a_failure_changes_nothing(repo, monkeypatch):
    monkeypatch.setenv("OWN_VARIABLE", "from my shell")
    hook = repo / ".git/hooks/pre-commit"
    program(hook, 'echo "refused $OWN_VARIABLE"; exit 1')
    put(repo, {"a.txt": "seen\n", "*.txt": "a pattern\n", "left.txt": "", ".env": "A=1\n"})
    (repo / "b.txt").unlink()
    before = git(repo, "status", "--porcelain")
    async with opened(repo, "```\nDrafted\n```") as (controller, model):
        plan = await controller.plan_commit()
        assert plan.left_out == {".env"}
        left_out = {".env", "left.txt"}
        assert await controller.draft_commit_message(plan, left_out) == "Drafted"
        question = model.requests[0].messages[-1].content
        assert "+seen" in question and "First" in question and "left.txt" not in question
        with pytest.raises(GreenroomError, match="refused from my shell"):
            await controller.commit(plan, "#1 Mine", left_out)
        hook.unlink()
        put(repo, {"a.txt": "not seen\n"})
        with pytest.raises(GreenroomError, match=r"Changed since you saw it: a\.txt"):
            await controller.commit(plan, "#1 Mine", left_out)
        assert git(repo, "status", "--porcelain") == before
    async with opened(repo) as (controller, _):
        plan = await controller.plan_commit()
        put(repo, {"late.txt": ""})
        assert await controller.commit(plan, await controller.kept_commit_message(), left_out)
        assert await controller.kept_commit_message() == ""
        [(_, _, notice)] = await controller.entries(e.Notice)
        assert notice.text.startswith("Committed ") and notice.text.endswith(" #1 Mine")
    assert git(repo, "show", "--format=%an", "--name-status") == "Test\n\nA\t*.txt\nM\ta.txt\nD\tb.txt\n"
    assert git(repo, "status", "--porcelain") == "?? .env\n?? late.txt\n?? left.txt\n"


async def test_an_undo_names_the_commit_that_stays_and_the_model_is_told_of_it(repo):
    async with opened(repo, "Done.", "Seen.") as (controller, model):
        await controller.send("go")
        put(repo, {"a.txt": "mine\n"})
        await controller.commit(await controller.plan_commit(), "Mine")
        [stays] = (await controller.undo(dry_run=True)).irreversible
        assert stays.startswith("your commit ") and stays.endswith(" Mine")
        await controller.send("and now?")
        assert "[The user committed " in model.requests[-1].messages[-1].content


async def test_what_is_staged_is_shown_whole_and_committed_as_staged(repo):
    put(repo, {"a.txt": "staged\n", "b.txt": "later\n"})
    git(repo, "add", "a.txt")
    put(repo, {"a.txt": "not staged\n"})
    async with opened(repo / "deep") as (controller, _):
        plan = await controller.plan_commit()
        assert [(file.path, file.diff[-8:]) for file in plan.files] == [("../a.txt", "+staged\n")]
        git(repo, "add", "b.txt")
        with pytest.raises(GreenroomError, match="staged has changed"):
            await controller.commit(plan, "Second")
        git(repo, "reset", "-q", "b.txt")
        await controller.commit(plan, "Second")
    assert git(repo, "show", "HEAD:a.txt") == "staged\n"
    assert git(repo, "status", "--porcelain") == " M a.txt\n M b.txt\n"


async def test_a_first_commit_can_be_stopped_in_its_hook_and_then_made(root):  # noqa: F811
    put(root, {"a.txt": "a\n"})
    async with opened(root) as (controller, _):
        with pytest.raises(GreenroomError, match="no git repository"):
            await controller.plan_commit()
        git(root, "init", "-q")
        hook = root / ".git/hooks/pre-commit"
        program(hook, "touch ../started; sleep 60")
        plan = await controller.plan_commit()
        committing = asyncio.create_task(controller.commit(plan, "First"))
        await until((root.parent / "started").exists)
        await controller.stop()
        assert not await committing
        assert git(root, "status", "--porcelain") == "?? a.txt\n"
        program(hook, "echo formatted > a.txt; git add a.txt")
        assert await controller.commit(plan, "First")
        assert "A hook changed" in (await controller.entries(e.Notice))[0].event.text
