"""With the home folder where it really is: outside the temporary folders, which a command may write."""

import shutil

import pytest

from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.store import Rule
from greenroom.core.workspace.shell.rules.verdict import judge
from tests.support.shell import git, make_repository


@pytest.fixture
def tmp_path(outside):
    return outside


@pytest.fixture
def part(root):
    """A sub-folder of a repository whose branch `feat` differs inside it and outside."""
    (root / "web").write_text("main")
    make_repository(root)
    git(root, "switch", "-qc", "feat")
    for name in ("web", "sub/a.txt"):
        (root / name).write_text("feat")
    git(root, "commit", "-qam", "Feat")
    git(root, "switch", "-q", "-")
    return root / "sub"


async def test_credentials_that_are_replaced_or_made_stay_hidden_from_a_running_job(confined, home):
    if not confined.shell.resources.backend.has_namespaces:
        pytest.skip("needs namespaces")
    (home / ".cargo").mkdir(exist_ok=True)
    (home / ".git-credentials").write_text("private")
    (home / "notes").write_text("public")
    names = [".git-credentials", ".aws/credentials", ".cargo/credentials.toml", ".config/gh/hosts.yml"]
    listed = " ".join(names)
    covered = f'until [ -z "$(cat {listed} 2>/dev/null)" ]; do sleep 0.01; done'
    await confined.run(f"(until [ -e go ]; do sleep 0.01; done; cd; {covered}; cat notes {listed}) &")
    for name in [*names, names[0]]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "draft").write_text("private")
        (home / "draft").rename(home / name)
    (confined.root / "go").touch()
    assert (await confined.job(job_id=1, wait_secs=30))["stdout"] == "public"
    assert [(home / name).read_text() for name in names] == ["private"] * 4


async def test_bubblewrap_without_namespaces_stops_a_job_that_it_cannot_hide_them_from(open_shell, home):
    session = await open_shell("bubblewrap")
    session.shell.resources.backend.has_namespaces = False
    await session.run("sleep 300 &")
    (home / ".netrc").write_text("private")
    job = await session.job(job_id=1, wait_secs=30)
    assert not job["running"] and f"Stopped: {home}/.netrc was made or replaced" in job["stderr"]
    assert (await session.run("cat ~/.netrc; echo ran"))["stdout"] == "ran\n"


def test_git_that_would_rewrite_files_outside_always_asks(part, home):
    with (home / ".gitconfig").open("a") as file:
        file.write('[alias]\nco = checkout\nst = status\nup = "!git fetch && git rebase"\n')

    for folder in ("src", "feat"):
        (part / folder).mkdir()
    git(part, "pack-refs", "--all")

    def asking(lines, **options):
        policy, rules = Policy(**{"root": part, "mode": "auto", **options}), [Rule.read("network: git")]
        return [line for line in lines if judge(line, None, policy, rules, sandboxed=True).reason]

    rewriting = [
        *["git switch feat", "git checkout feat", "git switch -c new feat", "git checkout -fb new"],
        *["git stash", "git stash -u", "git stash pop", "git merge feat", "git pull", "git rebase --abort"],
        *["git reset -q --hard", "git cherry-pick feat", "git revert @", "git am x", "git bisect good"],
        *["git restore :/", "git checkout -- ../web", "cd .. && git clean -fd", "git -C .. restore ."],
        *["git stash >/dev/null", "A=1 timeout 9 git -c a.b=c pull", "for b in a; do git switch $b; done"],
        *["bash -c 'git stash'", "git co feat", "git up", "gh pr checkout 1"],
    ]
    assert asking(rewriting) == rewriting
    assert not asking(rewriting, root=part.parent) and not asking(rewriting, sandbox_writable=(part.parent,))
    assert not asking(
        [
            *["git switch -c new", "git checkout -q -b new", "git stash list", "git stash drop", "git st"],
            *["git add -A && git commit -m 'git switch feat'", "git diff", "git reset HEAD~", "git fetch"],
            *["git restore a.txt", "git checkout a.txt", "git checkout feat -- .", "git restore --staged :/"],
            *["git checkout src", "git checkout '*.py'"],
            *["git merge-base a b", "git clean -fd", "git rebase -h", "echo git pull", "git -C /tmp pull"],
        ]
    )


async def test_once_approved_or_typed_git_rewrites_the_whole_tree_and_no_more(
    sandbox, open_shell, part, home
):
    session, web = await open_shell(sandbox, root=part), part.parent / "web"
    ask = await session.review("git switch feat")
    assert (ask.reach, ask.rules) == ("sandboxed", ()) and str(part.parent) in ask.reason
    assert "[greenroom]" not in (await session.approve("git switch feat"))["stderr"]
    assert web.read_text() == "feat"
    await session.typed("git switch -; touch ~/beyond")
    await session.run("echo again > ../web")
    assert web.read_text() == "main" and git(part, "status", "-s") == "" and not (home / "beyond").exists()


async def test_a_work_tree_that_holds_credentials_is_not_opened(confined, home):
    (home / ".ssh").mkdir()
    git(home, "init", "-q")
    assert (await confined.review("git stash")).reach == "unsandboxed"
    with pytest.raises(PermissionError, match="another terminal"):
        await confined.typed("git stash")


async def test_git_in_a_script_is_followed_by_a_warning(sandbox, open_shell, part):
    session = await open_shell(sandbox, root=part)
    for script, warns in [
        ("git switch -qc new; git commit -q --allow-empty -m x", False),
        ("git switch feat 2>/dev/null", True),
        ("git restore :/ 2>&1; true", True),
    ]:
        (part / "script").write_text(script)
        result = await session.run("sh script")
        assert (result["exit_code"], "may now be inconsistent" in result["stderr"]) == (0, warns), script


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
async def test_a_member_of_a_cargo_workspace_builds(sandbox, open_shell, root):
    (root / "api/src").mkdir(parents=True)
    (root / "Cargo.toml").write_text('[workspace]\nmembers = ["api"]\n')
    (root / "Cargo.lock").write_text(
        "# This file is automatically @generated by Cargo.\n# It is not intended for manual editing.\n"
        'version = 3\n\n[[package]]\nname = "api"\nversion = "0.1.0"\n'
    )
    (root / "api/Cargo.toml").write_text('[package]\nname = "api"\nversion = "0.1.0"\n')
    (root / "api/src/lib.rs").write_text("#[test] fn works() {}")
    session = await open_shell(sandbox, root=root / "api")
    assert "1 passed" in (await session.run("cargo test --offline --lib"))["stdout"]
    shutil.rmtree(root / "target")
    (root / "target").symlink_to(root.parent)
    assert (await session.run("touch ../target/beyond"))["exit_code"] == 1
