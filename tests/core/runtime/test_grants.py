from dataclasses import replace

import pytest

from greenroom.core import (
    ConfigurationError,
    ExecutionPolicy,
    Grants,
    Limits,
    MontyRuntime,
    Mount,
    OneShotExecutor,
    ReplExecutor,
    events,
)
from tests.support.agents import agent_with, logged, script, told

PATH = "from pathlib import Path\nimport os\n"


@pytest.fixture
def grants(tmp_path):
    for name in ("data/a/x.txt", "data/b/x.txt", "out/sub/x.txt", "private/x.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "data/a/up").symlink_to("../b")
    (tmp_path / "data/a/absolute").symlink_to(tmp_path / "data/b")
    (tmp_path / "data/away").symlink_to("../private")
    mounts = [Mount("/data", tmp_path / "data"), Mount("/out", tmp_path / "out", writable=True)]
    return Grants(mounts=mounts, environ={"PROJECT": "acme", "TOKEN": "hush-hush"})


async def test_mounts_are_read_only_unless_told(grants, tmp_path):
    run = OneShotExecutor(grants=grants).execute
    done = await run(PATH + "Path('/out/y').write_text(open('/data/a/x.txt').read())")
    assert done.status == "success"
    assert (tmp_path / "out/y").read_text() == "data/a/x.txt"
    for code in ("Path('/data/y').write_text('')", "Path('/data/a/x.txt').unlink()", "open('/data/y', 'w')"):
        assert "PermissionError" in (await run(PATH + code)).stderr
    assert not (tmp_path / "data/y").exists()


async def test_nothing_else_exists(grants, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLY_THE_HOST", "1")
    run = OneShotExecutor(grants=grants).execute
    for path in (tmp_path / "private/x.txt", "/data/../private/x.txt", "/data/away/x.txt"):
        assert "PermissionError" in (await run(f"open('{path}').read()")).stderr
    assert (await run(PATH + f"Path('{tmp_path}').exists()")).output is False
    assert (
        await run(PATH + "[dict(os.environ), os.getenv('ONLY_THE_HOST'), os.getenv('A', 'd')]")
    ).output == [
        grants.environ,
        None,
        "d",
    ]
    for module in ("socket", "subprocess"):
        assert "ModuleNotFoundError" in (await run(f"import {module}")).stderr


@pytest.mark.parametrize(
    "clock", ["time.time()", "time.monotonic()", "time.time_ns()", "datetime.now()", "date.today()"]
)
async def test_the_clock_is_off_for_an_executor_and_on_for_an_agent(clock):
    code = f"import time\nfrom datetime import date, datetime\n{clock}"
    assert "OSError" in (await OneShotExecutor().execute(code)).stderr
    assert (await OneShotExecutor(grants=Grants(clock=True)).execute(code)).output
    on = agent_with(script(code), "done")
    off = agent_with(script(code), "done", runtime=MontyRuntime(grants=Grants(clock=False)))
    await on.run("go"), await off.run("go")
    assert told(on).startswith("Observation")
    assert "OSError" in told(off)


async def test_an_agent_s_accesses_are_no_calls_and_never_suspend(grants, tmp_path):
    code = PATH + "Path('/out/y').write_text(os.getenv('PROJECT') + open('/data/b/x.txt').read())"
    agent = agent_with(
        script(code), "ok", runtime=MontyRuntime(grants=grants), require_tool_confirmation=True
    )
    outcome = await agent.run("go")
    assert outcome.status == "done"
    assert (tmp_path / "out/y").read_text() == "acmedata/b/x.txt"
    assert not logged(outcome.session, events.CallStarted, events.ApprovalRequested)
    prompt = agent.model.requests[0].messages[0].content
    assert "/out is mounted read-write" in prompt
    assert "hush-hush" not in prompt


async def test_an_agent_s_limits_are_its_runtime_s():
    agent = agent_with(script("while True: pass"), "ok", runtime=MontyRuntime(limits=Limits(seconds=0.1)))
    await agent.run("go")
    assert "may compute for 0.1 s" in told(agent)


@pytest.mark.parametrize("path", ["data", "/", "//data", "/data/", "/a/../b", "/a/./b", "", "/a\0"])
def test_a_mount_point_is_absolute_and_normalised(path, tmp_path):
    with pytest.raises(ConfigurationError, match="mount point") as raised:
        Mount(path, tmp_path)
    assert repr(path) in str(raised.value)


def test_bad_grants_name_the_culprit(grants, tmp_path):
    with pytest.raises(ConfigurationError, match="missing"):
        Mount("/data", tmp_path / "missing")
    with pytest.raises(ConfigurationError, match="/data and /data overlap"):
        Grants(mounts=[*grants.mounts, Mount("/data", tmp_path / "private")])
    with pytest.raises(ConfigurationError, match="/data and /again overlap"):
        Grants(mounts=[*grants.mounts, Mount("/again", tmp_path / "data/a", writable=True)])
    with pytest.raises(ConfigurationError, match="PORT"):
        Grants(environ={"PORT": 80})
    with pytest.raises(ConfigurationError, match="is no mount"):
        Grants(mounts=[("/data", tmp_path)])


async def test_a_mount_whose_folder_became_a_link_is_refused(grants, tmp_path):
    executor = OneShotExecutor(grants=grants)
    (tmp_path / "data").rename(tmp_path / "old")
    (tmp_path / "data").symlink_to("private")
    done = await executor.execute("open('/data/x.txt').read()")
    assert done.status == "rejected"
    assert "/data" in done.stderr


async def test_the_granted_policy_is_the_maximum(grants):
    executor = OneShotExecutor(grants=grants)
    most = executor.granted_policy()
    assert most == ExecutionPolicy(read=["/data"], write=["/out"], environ=["TOKEN", "PROJECT"])
    code = PATH + "[list(os.environ), Path('/data').exists(), Path('/out').exists()]"
    assert (await executor.execute(code, policy=most)).output == [["PROJECT", "TOKEN"], True, True]
    less = replace(most, read=[], environ=["PROJECT"])
    assert (await executor.execute(code, policy=less)).output == [["PROJECT"], False, True]
    assert (await executor.execute(code, policy=ExecutionPolicy())).output == [[], False, False]


async def test_a_sub_folder_has_no_way_out(grants):
    executor, policy = OneShotExecutor(grants=grants), ExecutionPolicy(read=["/data/a", "/out"])
    assert (await executor.execute("open('/data/a/x.txt').read()", policy=policy)).output == "data/a/x.txt"
    for path in (
        "/data/b/x.txt",
        "/data/a/../b/x.txt",
        "/data/a/up/x.txt",
        "/data/a/absolute/x.txt",
        "../b/x.txt",
    ):
        assert "PermissionError" in (await executor.execute(f"open('{path}').read()", policy=policy)).stderr
    assert "PermissionError" in (await executor.execute("open('/out/y', 'w')", policy=policy)).stderr


async def test_a_folder_inside_another_of_the_policy_adds_nothing(grants):
    policy = ExecutionPolicy(read=["/out/sub", "/data", "/data/a"], write=["/out"])
    done = await OneShotExecutor(grants=grants).execute("open('/out/sub/y', 'w').write('1')", policy=policy)
    assert done.status == "success"


@pytest.mark.parametrize(
    ("policy", "excess"),
    [
        ({"write": ["/data/a"]}, ["writing to /data/a"]),
        ({"read": ["/private"]}, ["/private"]),
        ({"read": ["/database"]}, ["/database"]),
        ({"read": ["/"]}, ["reading /"]),
        ({"read": ["/data/../private"]}, ["normalised"]),
        ({"read": ["/data/away"]}, ["link"]),
        ({"read": ["/data/a/up"]}, ["link"]),
        ({"read": ["/data/a/x.txt"]}, ["no such folder"]),
        ({"read": ["/out"], "write": ["/out/sub"]}, ["inside /out"]),
        ({"environ": ["HOME"], "clock": True}, ["the variable HOME", "the clock"]),
    ],
)
async def test_more_than_the_grants_is_refused_before_code_runs(grants, policy, excess):
    ran = []
    executor = OneShotExecutor(grants=grants, functions={"mark": lambda: ran.append(1)})
    done = await executor.execute("mark()", policy=ExecutionPolicy(**policy))
    assert (done.status, ran) == ("rejected", [])
    assert all(words in done.stderr for words in excess)


async def test_a_repl_refuses_a_changed_policy_until_restart(grants):
    repl, narrow = ReplExecutor(grants=grants), ExecutionPolicy(read=["/data/a"])
    await repl.execute("x = open('/data/b/x.txt').read()")
    assert (await repl.execute("x", policy=repl.granted_policy())).status == "success"
    refused = await repl.execute("x", policy=narrow)
    assert refused.status == "rejected"
    assert "Restart" in refused.stderr
    await repl.restart()
    assert "NameError" in (await repl.execute("x", policy=narrow)).stderr
    assert (await repl.execute("1")).status == "rejected"


def test_the_snippet_says_all_that_a_script_can_reach(grants):
    def rows(table: str, limit: int = 10, key="a-default-key") -> list[int]:
        """Count rows."""

    snippet = OneShotExecutor(grants=grants, functions=[rows]).prompt_snippet()
    for words in (
        *("starts afresh", "/data is mounted read-only", "/out is mounted read-write", "PROJECT, TOKEN"),
        *("no clock", "no network and no subprocess", "read_text", "last expression"),
        'def rows(table: str, limit: int = ..., key=...) -> [int]:\n    """Count rows."""',
    ):
        assert words in snippet
    for private in ("acme", "hush-hush", "a-default-key", str(grants.mounts[0].host)):
        assert private not in snippet
    other = ReplExecutor(grants=replace(grants, clock=True)).prompt_snippet(ExecutionPolicy(clock=True))
    assert "persist" in other and "clock works" in other
    assert "/data" not in other


async def test_every_path_method_that_the_snippet_names_works(grants):
    executor = OneShotExecutor(grants=grants)
    uses = {
        "mkdir": "d.mkdir()",
        "write_text": "f.write_text('a')",
        "write_bytes": "f.write_bytes(b'ab')",
        "read_text": "assert f.read_text() == 'ab'",
        "read_bytes": "assert f.read_bytes() == b'ab'",
        "exists": "assert f.exists()",
        "is_file": "assert f.is_file()",
        "is_dir": "assert d.is_dir()",
        "iterdir": "assert list(d.iterdir()) == [f]",
        "glob": "assert list(d.glob('*')) == [f]",
        "stat": "assert f.stat().st_size == 2",
        "rename": "f.rename(d / 'g')",
        "unlink": "(d / 'g').unlink()",
        "rmdir": "d.rmdir()",
    }
    named = executor.prompt_snippet().partition("pathlib.Path: ")[2].partition(".")[0].split(", ")
    assert set(named) == set(uses)
    done = await executor.execute(PATH + "d = Path('/out/d')\nf = d / 'f'\n" + "\n".join(uses.values()))
    assert (done.status, done.stderr) == ("success", "")
