import os
import re
import threading

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from greenroom.core.workspace.index import file_index
from tests.support.files import ProjectTools, put


def listed_by_git(project):
    paths = project.sh("git ls-files -coz --exclude-standard").split(b"\0")[:-1]
    return sorted(path for path in map(os.fsdecode, paths) if os.path.lexists(project.root / path))


_name = st.sampled_from(["a", "b", "ab", "a.c", ".h", "a b", "[a]", "{a,b}", "#a", "!a", "a-", "a*"])
_piece = st.sampled_from(
    [*"ab*?/. #!", "**", "/**/", ".c", "[ab]", "[!a]", "[a", "{a,b}", "\\", "[[:alpha:]]", "[+-9]", "[a/]"]
)
_line = st.tuples(
    st.sampled_from(["", "", "!", "/"]), st.lists(_piece | _name, min_size=1, max_size=3).map("".join)
)
_rules = st.lists(_line.map("".join), max_size=5).map("\n".join)
_FILES = [
    f"{folder}{name}" for folder in ("", "a/", "a/b/", "a b/") for name in ("ab", "a.c", "[a]", "{a,b}", ".h")
]
_FILES += ["b", "#a", "!a", "a-", "a*", "a/a", "a/b/a", "a/b/b"]


def test_the_index_agrees_with_git(project, freshness):
    project.put(dict.fromkeys(_FILES, ""))
    project.sh("git init -q")

    @settings(max_examples=80)
    @given(_rules, _rules, _rules, st.lists(st.sampled_from(_FILES), max_size=2))
    def check(top, inner, exclude, tracked):
        # Versions of git differ on stars that follow a name, and none follows its own manual in `**\\/`.
        assume(not re.search(r"[^/!\n]\*\*|\*\\/", f"{top}\n{inner}\n{exclude}"))
        project.put({".gitignore": top, "a/.gitignore": inner, ".git/info/exclude": exclude})
        project.sh(
            "rm -f .git/index; git --literal-pathspecs add -f -- " + " ".join(f"'{p}'" for p in tracked)
        )
        expected = listed_by_git(project)
        assert project.files.index.paths() == expected
        shown = [child.path for child in project.files.index.children("") if not child.is_folder]
        assert sorted(shown) == [path for path in expected if "/" not in path]

    check()


@pytest.mark.parametrize(
    "init", ["git init -q", "git init -q --object-format=sha256", "git init -q && git config index.version 4"]
)
def test_tracked_files_count_though_ignored(project, init):
    long = "build/" + "x" * 200
    project.put({".gitignore": "build\r\n*.log\r\n", long: "", "build/junk": "", "z.log": "", "y.log": ""})
    project.sh(f"{init} && git add -f {long} && git add -fN z.log")
    assert project.files.index.paths() == listed_by_git(project) == [".gitignore", long, "z.log"]
    assert [child.path for child in project.files.index.children("build")] == [long]


@pytest.mark.parametrize("version", [2, 4])
def test_a_split_index_tracks_what_git_says(project, version):
    project.put({".gitignore": "*.log\n"} | {f"{number:03}.log": "" for number in range(400)})
    project.sh(f"git init -q; git config index.version {version}; git config splitIndex.maxPercentChange 100")
    for command in [
        "git add -f [012]*.log; git update-index --split-index",
        "git rm -q --cached 007.log",
        "git rm -q --cached 1*.log 2[0-7]*.log; git add -f 399.log",
        "echo changed > 001.log; git add -f 001.log 150.log",
    ]:
        project.sh(command)
        assert project.sh("git rev-parse --shared-index-path").strip()
        assert project.files.index.paths() == listed_by_git(project), command


@pytest.mark.parametrize(
    ("section", "applies"),
    [
        ("include", True),
        ('includeIf "gitdir:root/"', True),
        ('includeIf "gitdir:ROOT/"', False),
        ('includeIf "gitdir/i:ROOT/.git"', True),
        ('includeIf "gitdir:~/"', False),
        ('includeIf "onbranch:ma*"', True),
        ('includeIf "onbranch:topic/"', False),
        ('includeIf "hasconfig:remote.*.url:https://example.com/**"', True),
        ('includeIf "hasconfig:remote.*.url:https://example.org/**"', False),
        ("other", False),
    ],
)
def test_included_settings_count_as_for_git(project, home, section, applies):
    project.put({"a": "", "b": ""})
    project.sh("git init -q; git remote add origin https://example.com/a/b")
    put(home, {"git/outer": "[include] path = inner ; nested\n", "a #1": "a\n", "b": "b\n"})
    put(home, {"git/inner": '[Core]\r\n\texcludesFile = "~/a #\\\n1" # quoted\r\n[x]\nexcludesFile = ~/b\n'})
    with open(home / ".gitconfig", "a") as config:
        config.write(f"[{section}]\n\tpath = git/outer\n")
    assert project.files.index.paths() == listed_by_git(project) == (["b"] if applies else ["a", "b"])
    for command in ["git config -f ~/git/inner core.excludesFile '~/b'", "git checkout -qb topic/x"]:
        project.sh(command)
        assert project.files.index.paths() == listed_by_git(project), command


async def test_an_included_hooks_path_asks_even_if_includes_form_a_circle(project):
    project.sh("git init -q; git config include.path ../shared")
    project.put({"shared": "[core]\nhooksPath = hooks\n[include]\npath = shared\npath = shared\n"})
    await project.write_file("hooks/pre-commit", "true\n")
    (change,) = await project.changeset.pending()
    assert "git runs hooks from" in change.warning


def test_in_a_sub_folder_or_worktree_the_outer_rules_apply(project, home, tmp_path):
    project.put({".gitignore": "*.log\n/sub/gen\nscratch\n", "sub/a": "", "sub/b.log": "", "sub/gen/c": ""})
    project.put({"scratch/x.log": ""})
    project.sh("git init -q && git add . && git commit -qm a && git worktree add -q ../tree")
    with (
        ProjectTools(project.root / "sub") as sub,
        ProjectTools(tmp_path / "tree") as worktree,
        ProjectTools(project.root / "scratch") as scratch,
    ):
        assert sub.files.index.paths() == ["a"]
        assert scratch.files.index.paths() == ["x.log"]
        worktree.put({"mine": "", "private": ""})
        assert "mine" in worktree.files.index.paths()
        project.sh(f"echo mine > {home}/ignore; git config --global core.excludesFile '~/ignore'")
        project.sh("echo private > .git/info/exclude; echo a.* >> .gitignore; touch sub/a.x")
        assert worktree.files.index.paths() == listed_by_git(worktree) == [".gitignore", "sub/a"]
        assert sub.files.index.paths() == ["a"]


def test_dependencies_and_builds_are_skipped(project):
    junk = [
        "node_modules/a",
        "target/a",
        "__pycache__/a",
        ".venv/a",
        "env/pyvenv.cfg",
        "env/lib/a",
        "conda/conda-meta/a",
    ]
    project.put(dict.fromkeys([*junk, "src/target/Arm.java", "venv/__init__.py"], ""))
    project.sh("git init -q && git add src")
    assert project.files.index.paths() == ["src/target/Arm.java", "venv/__init__.py"]
    assert [child.name for child in project.files.index.children("")] == ["src", "venv"]


async def test_results_are_never_stale(project, freshness):
    project.put({"d/e/a": "word\n", "b": "none\n"})
    project.sh("git init -q")
    for command in [
        "true",
        "echo word > b",
        "echo none > b",
        "mv d x; mkdir -p d/e; echo word > d/e/new",
        "mv d t; mv x d; mv t x",
        "echo word >> x/e/new",
        "rm -r d; mkdir -p d/e; echo word > d/e/again",
        "echo word >> d/e/again",
        "ln b d/twin; echo word >> d/twin",
        "echo word >> d/twin",
        "echo x > .gitignore",
        "git add -f x",
        "rm -r x; echo word > x2",
    ]:
        project.sh(command)
        lines = project.sh("git grep -n --untracked --no-exclude-standard word").decode().splitlines()
        files = listed_by_git(project)
        hits = [(path, int(line)) for path, line, _ in (line.split(":") for line in lines) if path in files]
        assert (await project.found(), await project.hits("word")) == (files, hits), command


def test_subscribers_hear_of_changes(project, freshness):
    heard = threading.Event()
    project.files.index.children("")
    project.files.index.subscribe(heard.set)
    project.put({"new": ""})
    assert heard.wait(30)


def test_children_do_not_wait_for_a_scan(project, monkeypatch):
    project.put({"slow/a": "", "z": ""})
    entered, release, scandir = threading.Event(), threading.Event(), os.scandir

    def slow(folder):
        if os.path.samestat(os.stat(folder), os.stat(project.root / "slow")):
            entered.set()
            release.wait(60)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", slow)
    scanning = threading.Thread(target=project.files.index.paths)
    scanning.start()
    assert entered.wait(30)
    assert project.files.index.children("") == [("slow", "slow", True), ("z", "z", False)]
    assert scanning.is_alive()
    release.set()
    scanning.join()


async def test_too_many_files_are_said_and_reached_by_path(project, monkeypatch):
    monkeypatch.setattr(file_index, "MOST_ENTRIES", 3)
    project.put(dict.fromkeys(["a", "b", "d/e/f"], ""))
    result = await project.glob("**")
    assert (result["matches"], result["truncated"]) == (["a", "b"], True)
    assert "'path'" in result["note"]
    assert await project.found(path="d") == ["d/e/f"]


def test_listing_looks_at_each_env_file_only_a_few_times(project, monkeypatch):
    project.put({f"{number}/.env": f"TOKEN=the-value-number-{number:03}\n" for number in range(100)})
    looks, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **more: looks.append(str(path)) or stat(path, **more))
    project.files.index.listing()
    assert project.workspace.secrets.mask("the-value-number-099") == "[masked:TOKEN]"
    assert sum(path.endswith("/.env") for path in looks) < 500
