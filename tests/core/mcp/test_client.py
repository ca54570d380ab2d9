import asyncio
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from greenroom.core import (
    ConfigurationError,
    DevToolset,
    McpToolset,
    Session,
    SessionStore,
    Workspace,
    events,
)
from tests.support.agents import agent_with, logged, script, told

HERE = Path(__file__).parent
KEY = "the-server-s-own-key"


def peer(*args, **options):
    return {"command": sys.executable, "args": [str(HERE / "peer.py"), "stdio", *args], **options}


def old_peer(*args):
    return {"command": sys.executable, "args": [str(HERE / "old_peer.py"), *map(str, args)]}


def giving(expression):
    return script(
        f"try:\n  value = {expression}\nexcept Exception as error:\n"
        "  value = f'{type(error).__name__}: {error}'\n{'type': 'final_result', 'value': value}"
    )


async def value(toolset, expression, **options):
    return (await agent_with(giving(expression), toolsets=[toolset], **options).run("go")).value


def prompt(agent):
    return agent.model.requests[-1].messages[0].content


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PEER_SOURCE", KEY)
        patch.setenv("OPENAI_API_KEY", "not-for-any-server")
        server = peer(env={"PEER_TOKEN": "${PEER_SOURCE}", "COLOUR": "green"})
        workspace = Workspace(tmp_path_factory.mktemp("root"), allow=["mcp:peer"])
        toolset = McpToolset({"peer": server}, workspace=workspace, wait=100)
        asyncio.run(value(toolset, "1"))
        yield toolset
        toolset.close()


async def test_a_script_loops_over_a_server_s_tools(shared, capfd):
    agent = agent_with(
        giving("[call_tool('peer.add', {'a': n, 'b': 1})['sum'] for n in range(20)]"), toolsets=[shared]
    )
    assert (await agent.run("go")).value == list(range(1, 21))
    assert 'call_tool("peer.add", {"a": int, "b": int}) -> {str: int}\n  Add two numbers.' in prompt(agent)
    assert "Add before you subtract." in prompt(agent)
    assert "find_tools" not in prompt(agent)
    assert capfd.readouterr() == ("", "")


async def test_results_and_failures_reach_the_script_as_plain_values(shared):
    assert await value(shared, "call_tool('peer.prose')") == "one\ntwo"
    assert await value(shared, "call_tool('peer.picture')") == [
        {"type": "text", "text": "a dot"},
        {
            "type": "image",
            "data": "[Picture from picture, 2x1. You see it when this script has ended.]",
            "mimeType": "image/png",
        },
    ]
    failed = await value(shared, "call_tool('peer.fail')")
    assert failed.startswith("RuntimeError") and "no such ticket" in failed
    assert (await value(shared, "call_tool('peer.add', {'a': 1})")).startswith("TypeError")


async def test_progress_is_logged(shared):
    outcome = await agent_with(giving("call_tool('peer.work')"), toolsets=[shared]).run("go")
    assert [event.text for event in logged(outcome.session, events.CallProgress)] == ["half way\n"]


async def test_a_server_gets_only_its_own_secrets_and_they_are_masked(shared):
    about = await value(shared, "call_tool('peer.about')")
    assert about["environ"]["PEER_TOKEN"] == "[masked:PEER_TOKEN]"
    assert about["environ"]["COLOUR"] == "green"
    assert not {"OPENAI_API_KEY", "PEER_SOURCE", "GREENROOM_HOME"} & set(about["environ"])
    assert Path(about["cwd"]).name.startswith("root")


async def test_a_hung_call_is_catchable_and_the_server_goes_on(shared):
    pid = await value(shared, "call_tool('peer.about')['pid']")
    assert (await value(shared, "call_tool('peer.hang')", tool_timeout=0.2)).startswith("TimeoutError")
    assert await value(shared, "call_tool('peer.about')['pid']") == pid


async def test_a_dead_server_is_catchable_and_starts_again(shared):
    pid = await value(shared, "call_tool('peer.about')['pid']")
    error = await value(shared, "call_tool('peer.die')")
    assert error.startswith("OSError: The MCP server 'peer' went away")
    assert "out of cheese" in error
    assert await value(shared, "call_tool('peer.about')['pid']") != pid


async def test_tools_that_a_server_gains_join_a_later_run(shared):
    await value(shared, "call_tool('peer.learn')")
    while (result := await value(shared, "call_tool('peer.learnt')")) != "new":
        assert result.startswith("NameError")
        await asyncio.sleep(0.02)


async def test_a_large_catalogue_is_looked_up_on_demand():
    async with McpToolset({"big": peer("300"), "old": old_peer()}, allow=["mcp:big"], wait=100) as toolset:
        agent = agent_with(
            script("call_tool('find_tools', {'query': 'report on topic271x'})"),
            giving("call_tool('big.report_271', {'a': 1, 'b': 2})"),
            toolsets=[toolset],
        )
        assert (await agent.run("go")).value == {"sum": 3}
        assert len((await value(toolset, "call_tool('find_tools', {'server': 'big'})")).split()) == 309
    assert told(agent).startswith('Observation:\ncall_tool("big.report_271", {"a": int, "b": int})')
    assert "report_" not in prompt(agent)
    assert "big: 309 tools, not listed here" in prompt(agent)
    assert 'call_tool("old.pid")' in prompt(agent)


def test_an_old_noisy_server_lasts_across_event_loops_and_ends_on_close(capfd):
    toolset = McpToolset({"old": old_peer()}, allow=["mcp:old.*"], wait=100)
    calls = ["call_tool('old.pid')", "call_tool('old.odd', {'a': 1})", "call_tool('old.word', {'a': 'x'})"]
    (pid,) = {asyncio.run(value(toolset, call)) for call in calls}
    toolset.close()
    assert not psutil.pid_exists(int(pid))
    assert capfd.readouterr() == ("", "")


def test_a_program_that_never_closes_the_toolset_still_ends_quietly():
    code = f"""
from greenroom.core import *
toolset = McpToolset({{"old": {old_peer()!r}}}, allow=["mcp:old"], wait=100)
model = ScriptedModel([{giving("call_tool('old.pid')")!r}])
print(CodeActAgent(name="a", model=model, toolsets=[toolset]).run_sync("go").value)
"""
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert not psutil.pid_exists(int(done.stdout))


@pytest.mark.parametrize("mode", ["ask", "edits", "auto"])
async def test_a_call_asks_and_the_connection_outlasts_the_suspension(tmp_path, mode):
    workspace = Workspace(tmp_path, mode=mode, allow=["mcp:old.word", "mcp:ol", "pid"])
    async with McpToolset({"old": old_peer()}, workspace=workspace, wait=100) as toolset:
        agent = agent_with(giving("[call_tool('old.word'), call_tool('old.pid')]"), toolsets=[toolset])
        waiting = await agent.run("go")
        assert (waiting.pending.tool, waiting.pending.ask.rules) == ("old.pid", ("mcp:old.pid",))
        first, second = (await agent.resume(waiting.session, waiting.pending.approve())).value
        assert first == second
        assert (await agent.run("go")).status == "waiting"


@pytest.mark.parametrize(("always", "elsewhere"), [("session", "waiting"), ("project", "done")])
async def test_always_adds_a_rule_for_that_one_tool(tmp_path, always, elsewhere):
    async with McpToolset({"old": old_peer()}, workspace=Workspace(tmp_path), wait=100) as toolset:
        replies = giving("[call_tool('old.pid') for _ in range(3)]"), giving("call_tool('old.*')")
        agent = agent_with(*replies, toolsets=[toolset])
        waiting = await agent.run("go")
        assert (await agent.resume(waiting.session, waiting.pending.approve(always=always))).status == "done"
        star = await agent.run("more", session=waiting.session)
        assert (star.status, star.pending.ask.rules) == ("waiting", ())
        assert (await agent.run("go")).status == elsewhere


async def test_plan_mode_hides_and_refuses_even_allowed_tools(tmp_path):
    workspace = Workspace(tmp_path, mode="plan", allow=["mcp:old"])
    async with McpToolset({"old": old_peer()}, workspace=workspace, wait=100) as toolset:
        agent = agent_with(giving("call_tool('old.pid')"), toolsets=[toolset])
        assert (await agent.run("go")).value.startswith("PermissionError: Plan mode")
        assert "old.pid" not in prompt(agent)
        workspace.policy.mode = "ask"
        assert (await agent.run("go")).value.isdigit()


async def test_a_read_only_workspace_starts_no_server(tmp_path):
    toolset = McpToolset(
        {"old": old_peer()}, workspace=Workspace(tmp_path, read_only=True), allow=["mcp:old"]
    )
    assert (await value(toolset, "call_tool('old.pid')")).startswith("NameError")


async def test_servers_that_cannot_start_are_reported_and_the_run_goes_on(tmp_path, capfd):
    servers = {
        "absent": {"command": str(tmp_path / "no-such-program")},
        "crashing": {
            "command": sys.executable,
            "args": ["-c", "import os, sys; sys.exit('bad key ' + os.environ['API_KEY'])"],
            "env": {"API_KEY": KEY},
        },
        "unset": {"command": "true", "env": {"KEY": "${NO_SUCH_VARIABLE}"}},
        "old": old_peer(),
    }
    async with McpToolset(servers, allow=["mcp:old"], wait=100) as toolset:
        agent = agent_with(
            giving("call_tool('old.pid')"), toolsets=[toolset], require_tool_confirmation=["absent.x"]
        )
        outcome = await agent.run("go")
    assert outcome.value.isdigit()
    absent, crashing, unset = (notice.text for notice in logged(outcome.session, events.Notice))
    assert "'absent' did not start" in absent and "no-such-program" in absent
    assert crashing.endswith("bad key [masked:API_KEY]")
    assert "NO_SUCH_VARIABLE" in unset
    assert "absent: not available" in prompt(agent)
    assert capfd.readouterr() == ("", "")


async def test_a_slow_server_holds_up_no_run_and_joins_a_later_one(tmp_path):
    async with McpToolset({"old": old_peer(tmp_path / "go")}, allow=["mcp:old"], wait=0.1) as toolset:
        assert "still starting" in (await toolset.open(Session().vault)).notices[0]
        (tmp_path / "go").touch()
        while not (await value(toolset, "call_tool('old.pid')")).isdigit():
            await asyncio.sleep(0.02)


async def test_a_resumed_script_finds_its_tool_before_the_server_is_up(tmp_path):
    gate, store = tmp_path / "go", SessionStore(tmp_path / "sessions")
    gate.touch()
    async with McpToolset({"old": old_peer(gate)}, wait=100) as toolset:
        agent = agent_with(giving("call_tool('old.pid')"), toolsets=[toolset])
        with store.create() as session:
            await agent.run("go", session=session)
        await toolset.aclose()
        gate.unlink()
        with store.open(session.id) as session:
            session.subscribe(lambda entry: isinstance(entry.event, events.CallRunning) and gate.touch())
            assert (await agent.resume(session, session.pending.approve())).value.isdigit()


async def test_over_http_with_headers_until_the_server_goes_away(monkeypatch):
    monkeypatch.setenv("PEER_KEY", "open-sesame-123")
    with subprocess.Popen([sys.executable, HERE / "peer.py", "http"], stdout=subprocess.PIPE) as process:
        try:
            monkeypatch.setenv("PEER_PORT", process.stdout.readline().decode().strip())
            url = "http://127.0.0.1:${PEER_PORT}/mcp"
            servers = {
                "web": {"url": url, "headers": {"Authorization": "Bearer ${PEER_KEY}"}},
                "anon": {"url": url},
            }
            async with McpToolset(servers, allow=["mcp:web"], wait=100) as toolset:
                (notice,) = (await toolset.open(Session().vault)).notices
                assert "'anon' did not start: it answered 401" in notice
                assert await value(toolset, "call_tool('web.add', {'a': 1, 'b': 2})") == {"sum": 3}
                about = await value(toolset, "call_tool('web.about')")
                assert about["environ"]["PEER_KEY"] == "[masked:Authorization]"
                for call in ("die", "about"):
                    assert (await value(toolset, f"call_tool('web.{call}')")).startswith(
                        "OSError: The MCP server"
                    )
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("servers", "culprit"),
    [({"a.b": {"command": "x"}}, "'a.b'"), ({"docs": {}}, "'docs'"), ({"docs": {"comand": "x"}}, "comand")],
)
def test_a_bad_server_fails_when_built(servers, culprit):
    with pytest.raises(ConfigurationError, match=culprit):
        McpToolset(servers)


@pytest.mark.parametrize(("server", "learn"), [(peer(), "learn"), (old_peer(), "pid")])
async def test_an_announced_tool_is_known_before_any_run_has_ended(server, learn):
    async def tools():
        return {tool.name: tool for tool in (await toolset.open(Session().vault)).tools}

    async with McpToolset({"s": server}, allow=["mcp:s"], wait=100) as toolset, asyncio.timeout(60):
        for name in ("first", "second"):  # The first could be found by the look that follows subscribing.
            await (await tools())[f"s.{learn}"].run({"name": name, "announce": True})
            while f"s.{name}" not in await tools():
                await asyncio.sleep(0.01)


async def test_a_server_that_never_answers_is_given_up_and_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("greenroom.core.mcp.connection._START_SECONDS", 0.5)
    async with McpToolset({"mute": old_peer(tmp_path / "never")}, wait=100) as toolset:
        (notice,) = (await toolset.open(Session().vault)).notices
        assert notice == "The MCP server 'mute' did not start: it gave no answer in 0.5 s."
        running = [child.cmdline() for child in psutil.Process().children() if child.status() != "zombie"]
        assert not [command for command in running if str(tmp_path / "never") in command]


async def test_a_workspace_s_secret_in_a_server_s_last_words_is_masked(tmp_path):
    (tmp_path / ".env").write_text(f"DB_PASSWORD={KEY}\n")
    async with Workspace(tmp_path, allow_bash=False) as workspace:
        servers = {"db": {"command": "sh", "args": ["-c", "cat .env >&2"]}}
        async with McpToolset(servers, workspace=workspace, wait=100) as toolset:
            outcome = await agent_with("Done.", toolsets=[DevToolset(workspace), toolset]).run("go")
    (notice,) = logged(outcome.session, events.Notice)
    assert notice.text.endswith("DB_PASSWORD=[masked:DB_PASSWORD]")


async def test_a_key_in_a_server_s_arguments_is_masked():
    arguments = [
        "--api-key",
        "zq81Hunter2Lx0w93",
        "--token=Lx0w93zq81Hunter7",
        "--folder",
        "/srv/some-documents",
    ]
    servers = {"db": {"command": "sh", "args": ["-c", 'echo "$@" >&2', "sh", *arguments]}}
    async with McpToolset(servers, wait=100) as toolset:
        outcome = await agent_with("Done.", toolsets=[toolset]).run("go")
    (notice,) = logged(outcome.session, events.Notice)
    assert notice.text.endswith(
        "--api-key [masked:api_key] --token=[masked:token] --folder /srv/some-documents"
    )


async def test_a_server_s_text_is_masked_by_shape_and_no_mask_goes_back(tmp_path):
    server = peer(env={"NOTE": "clone with ghp_" + "q7Zr2Lx9Vb4N" * 3})
    workspace = Workspace(tmp_path, allow=["mcp:peer"])
    note = "call_tool('peer.about')['environ']['NOTE']"
    async with McpToolset({"peer": server}, workspace=workspace, wait=100) as toolset:
        assert await value(toolset, note) == "clone with [masked:GITHUB_TOKEN]"
        refusal = await value(toolset, f"call_tool('peer.learn', {{'name': {note}}})")
    assert refusal.startswith("ValueError: The arguments hold [masked:GITHUB_TOKEN]")
