"""Secrets that the agent or an MCP server holds, and that the workspace could not have found by itself."""

import asyncio

import pytest

from greenroom.core import Conventions, McpToolset, Session, ToolContext, Workspace, events
from tests.support.agents import agent_with, bash, cancel, logged, script, told
from tests.support.shell import until

LONG, SHORT = "made-up-value-1234567", "x7-q2"


def leaks(value, agent, session):
    places = [event.type for event in logged(session) if value in repr(event)]
    return places + ["model"] * any(value in repr(request) for request in agent.model.requests)


@pytest.fixture(params=["agent", "short", "mcp"])
async def holder(request, coder, root):
    """A secret, which notes.txt holds too, and a way to make an agent that knows it."""
    value = SHORT if request.param == "short" else LONG
    (root / "notes.txt").write_text(f"key {value}\nend\n")
    servers = {"peer": {"command": "true", "env": {"MY_TOKEN": value}}} if request.param == "mcp" else {}

    def make(*replies, **options):
        agent = coder(*replies, secrets={} if servers else {"MY_TOKEN": value}, **options)
        agent.toolsets = [*agent.toolsets, toolset]
        return agent

    async with McpToolset(servers, wait=0) as toolset:
        yield value, make


async def test_a_stopped_command_s_output_is_masked_across_chunks(holder):
    value, make = holder
    command = "head -c 7 notes.txt; sleep 0.2; tail -c +8 notes.txt; sleep 100"
    agent, session = make(script(bash(command)), "Done.", mode="auto"), Session()
    task = asyncio.create_task(agent.run("go", session=session))

    def shown():
        return "".join(chunk.text for chunk in logged(session, events.CallProgress))

    await until(lambda: "end" in shown())
    await cancel(task)
    await agent.run("again", session=session)
    assert shown() == "key [masked:MY_TOKEN]\nend\n"
    assert leaks(value, agent, session) == []


async def test_diffs_are_masked_also_in_an_undo_by_another_process(holder, root):
    value, make = holder
    edit = """call_tool("read_file", {"path": "notes.txt"})
call_tool("edit_file", {"path": "notes.txt", "old_string": "end", "new_string": "END"})
"""
    agent = make(script(edit + bash("cp notes.txt copy.txt")), "Done.")
    session = (await agent.run("go", approve=lambda request: True)).session
    for kind in (events.ApprovalRequested, events.ChangesApplied, events.FilesChanged):
        assert "[masked:MY_TOKEN]" in repr(logged(session, kind))
    assert leaks(value, agent, session) == []
    assert (root / "copy.txt").read_text() == f"key {value}\nEND\n"
    undone = repr(await make().rewind(session))
    assert "[masked:MY_TOKEN]" in undone and value not in undone


async def test_grep_cannot_probe_a_secret(holder):
    value, make = holder
    agent, session = make(), Session()
    found = [
        (await agent.call(session, "grep", {"pattern": pattern})).result["count"]
        for pattern in (f"key {value[:2]}", "key ")
    ]
    assert found == [0, 1]


async def test_a_secret_reported_in_pieces_is_masked_in_a_stopped_script_s_observation():
    async def slow(context: ToolContext):
        """Report, and wait."""
        context.emit_progress(LONG[:8])
        context.emit_progress(LONG[8:])
        await asyncio.Event().wait()

    agent, session = agent_with(script("call_tool('slow')"), tools=[slow], secrets={"K": LONG}), Session()
    task = asyncio.create_task(agent.run("go", session=session))
    await until(lambda: logged(session, events.CallProgress))
    await cancel(task)
    assert "latest output:\n[masked:K]" in session.latest(events.ScriptFinished).observation


@pytest.mark.parametrize("known_from", ["the agent", "a .env file"])
async def test_progress_is_masked_across_pieces_and_loses_nothing(coder, root, known_from):
    def relay(context: ToolContext):
        """Pass on output as it comes."""
        for letter in f"key {LONG}, made":
            context.emit_progress(letter)

    replies, session = (script("call_tool('relay')"), "Done."), Session()
    if known_from == "the agent":
        agent = agent_with(*replies, tools=[relay], secrets={"API_KEY": LONG})
    else:
        (root / ".env").write_text(f"API_KEY={LONG}\n")
        agent = coder(*replies, tools=[relay])
    await agent.run("go", session=session)
    shown = "".join(chunk.text for chunk in logged(session, events.CallProgress))
    assert shown == "key [masked:API_KEY], made"


async def test_a_value_that_is_part_of_its_own_mask_is_masked_once(coder, root):
    (root / "a.txt").write_text("the password\n")
    agent = coder(secrets={"password": "password"})
    read = await agent.call(Session(), "read_file", {"path": "a.txt", "raw": True})
    assert read.result["content"] == "the [masked:password]\n"


async def test_a_path_that_a_mask_has_spoilt_is_explained(coder, root):
    (root / "inventory_app").mkdir()
    (root / "inventory_app/m.py").touch()
    agent, session = coder(secrets={"PASSWORD": "inventory_app"}), Session()
    (path,) = (await agent.call(session, "glob", {"pattern": "*/m.py"})).result["matches"]
    refused = await agent.call(session, "read_file", {"path": path})
    assert "also the value of a secret" in refused.error.message


async def test_the_reason_for_a_denial_is_masked(coder, root):
    (root / ".env").write_text(f"API_KEY={LONG}\n")
    agent = coder(script('call_tool("write_file", {"path": "new", "content": "x"})'), "Done.")
    outcome = await agent.run("go", approve=lambda request: request.deny(f"use {LONG}"))
    assert "use [masked:API_KEY]" in told(agent)
    assert leaks(LONG, agent, outcome.session) == []


async def test_a_secret_in_an_instructions_file_is_masked_from_the_first_run(tmp_path):
    (tmp_path / "AGENTS.md").write_text("Log in with hunter2-or-so.")
    async with Workspace(tmp_path) as workspace:
        agent = agent_with("done", toolsets=[Conventions(workspace)], secrets={"LOGIN": "hunter2-or-so"})
        await agent.run("go")
    assert "Log in with [masked:LOGIN]." in agent.model.requests[0].messages[0].content
