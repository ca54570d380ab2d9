"""`auto` asks before what undo could not bring back."""

from pathlib import Path

import pytest

from greenroom.core import events
from tests.support.agents import bash

ASKS = {
    "rm -rf .git": "the git repository",
    "rm -rf .git/objects": "the git repository",
    "rm -rf lib": "the git repository in lib",
    "cd lib && sudo rm -r ./.git/": "the git repository in lib",
    "rm -rf ./* .[a-z]*": "the git repository",
    'rm -rf "$PWD"': "the git repository",
    "git clean -ffd": "the git repository in lib",
    "git clean -fdx": "data/huge.bin (over 100 MiB)",
    "git -C data clean -fX": "data/huge.bin",
    "rm -r data": "data/huge.bin",
    "for n in 1 2; do rm data/*.bin; done": "data/huge.bin",
    "bash -c 'rm data/{huge,other}.bin'": "data/huge.bin",
    "find . -name '*.bin' -delete": "data/huge.bin",
    "find data -type f | xargs rm": "data/huge.bin",
    "mv a data/huge.bin": "data/huge.bin",
    "echo > data/huge.bin": "data/huge.bin",
    "cp -r other/data .": "data/huge.bin",
    "cp -a other/data/. data": "data/huge.bin",
    "cp -t data other/data/huge.bin": "data/huge.bin",
    "ln -sf ../a data/huge.bin": "data/huge.bin",
    'for f in data/*; do rm "$f"; done': "data/huge.bin",
    "D=data; rm -rf ${D}/": "data/huge.bin",
    "ls data/*.bin | xargs rm": "data/huge.bin",
    "cd d && bash <<'EOF'\nrm -rf ../.git\nEOF": "the git repository",
    "sh <<< 'rm -r data'": "data/huge.bin",
    "mv .git /tmp/elsewhere": "the git repository",
    "find . -type f -delete": "the git repository",
    "find . -path './data/*' -delete": "data/huge.bin",
    "truncate -s 0 data/huge.bin": "data/huge.bin",
}
RUNS = [
    "rm -rf build node_modules dist .venv",
    "rm -rf node_modules/left/.git",
    "rm -f .git/index.lock",
    "rm -r d run.log .env data/deep",
    "rm data",
    "rm -f to-data",
    "git clean -fd",
    "git clean -ndx",
    "git clean -fdx build",
    "find . -name __pycache__ -type d -exec rm -rf {} +",
    "find . -name '*.pyc' -delete",
    "mv data/huge.bin d/",
    "cp a data",
    "cp -r d data",
    "cp -n other/data/huge.bin data",
    "find . -path '*/__pycache__/*' -delete",
    "find . -type l -delete",
    r"find . -regex '.*\.pyc' -delete",
    "find . -type f -not -path '*/.git/*' ! -name '*.bin' -delete",
    "find . -name __pycache__ -prune -exec rm -rf {} +",
    "gzip data/huge.bin",
    "echo more >> data/huge.bin 2>/dev/null",
    "echo rm -rf .git",
    "cat > notes <<'EOF'\nrm -rf .git\nEOF",
    'rm -rf "$tmp"',
]


async def reason_for(project, command, **arguments):
    """Why a command asks, without running it."""
    toolbox = await project.agent.toolsets[0].open(project.session.vault)
    (shell,) = [tool for tool in toolbox.tools if tool.name == "bash"]
    return (await shell.review({"command": command, **arguments}, None)).reason


@pytest.fixture
async def risky(project):
    if not (await project.workspace.shell.enforcement()).sandboxed:
        pytest.skip("without a sandbox every command asks")
    project.sh("git init -q lib; git init -q node_modules/left; ln -s data to-data")
    project.sh(
        "truncate -s 101M data/huge.bin build/huge.bin; mkdir -p other/data; touch other/data/huge.bin"
    )
    return project


async def test_auto_asks_where_the_command_shows_a_loss_and_not_for_everyday_work(risky):
    for command, named in ASKS.items():
        reason = await reason_for(risky, command)
        assert reason.startswith("Undo could not bring back ") and named in reason, (command, reason)
    assert dict.fromkeys(RUNS, "") == {command: await reason_for(risky, command) for command in RUNS}


async def test_auto_asks_where_stdin_shows_a_loss(risky):
    for command, stdin in [
        ("bash", "set -e\nrm -r data\n"),
        ("cd data && timeout 9 sh -s", "rm huge.bin"),
        ("xargs rm -rf", "build\ndata\n"),
        ("xargs -0 -n 1 rm", "a\0data/huge.bin\0"),
    ]:
        assert "data/huge.bin" in await reason_for(risky, command, stdin=stdin), command
    assert await reason_for(risky, "cat > notes", stdin="rm -r data") == ""
    assert await reason_for(risky, "xargs rm -rf", stdin="build node_modules\n") == ""


async def test_nothing_is_removed_while_it_asks_and_no_rule_is_offered(risky):
    outcome = await risky.agent.run("SCRIPT\n" + bash("rm -rf .git"), session=risky.session)
    assert (outcome.status, outcome.pending.ask.rules, risky.has(".git/HEAD")) == ("waiting", (), True)


async def test_the_repository_around_a_sub_folder_is_guarded_too(risky, open_project):
    assert "the git repository in" in await reason_for(open_project(root=risky.root / "d"), "rm -rf ../.git")


async def test_in_the_home_folder_auto_asks_before_all_but_inspection_and_rules(open_project):
    home = open_project(root=Path.home(), allow=["make"])
    if not (await home.workspace.shell.enforcement()).sandboxed:
        pytest.skip("this sandbox cannot confine a command in the home folder")
    assert [await reason_for(home, command) for command in ("ls", "make test")] == ["", ""]
    await home.turn("echo x > notes.txt")
    assert home.asked[0].startswith(
        "Undo covers no command here, since the workspace takes in the whole home"
    )
    assert "home folder" in home.session.latest(events.FilesChanged).irreversible[0]
