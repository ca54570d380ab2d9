"""The shell behind the real engine. Only the model is scripted."""

import asyncio

import pytest

from greenroom.core import CodeActAgent, DevToolset, ScriptedModel, Session, Workspace
from greenroom.core.events import CallProgress
from tests.support.shell import Sleep, machine_has, make_repository, until


@pytest.fixture
async def coder(root, sandbox):
    if not machine_has(sandbox):
        pytest.skip(f"needs the {sandbox} sandbox")
    make_repository(root)
    async with Workspace(root, sandbox=sandbox) as workspace:

        def coder(*commands, mode):
            workspace.policy.mode = mode
            script = "\n".join(f'call_tool("bash", {{"command": {command!r}}})' for command in commands)
            model = ScriptedModel([f"```python\n{script}\n```", "Done."])
            return CodeActAgent(name="coder", model=model, toolsets=[DevToolset(workspace)])

        yield coder


async def test_always_means_no_second_request(coder, root):
    agent = coder("git status", "touch a", "touch b", mode="ask")
    waiting = await agent.run("Go")
    assert (waiting.pending.ask.command, waiting.pending.ask.rules) == ("touch a", ("touch",))
    outcome = await agent.resume(waiting.session, waiting.pending.approve(always="session"))
    assert outcome.value == "Done." and (root / "b").exists()


async def test_the_rule_comes_from_the_command_as_the_user_edited_it(coder, root):
    agent = coder("touch a", "mkdir e", "touch b", mode="ask")
    waiting = await agent.run("Go")
    answer = waiting.pending.approve(always="session", arguments={"command": "mkdir d"})
    assert (await agent.resume(waiting.session, answer)).pending.ask.command == "touch b"
    assert (root / "e").exists() and not (root / "a").exists()


@pytest.mark.parametrize("approved", [True, False])
async def test_new_project_settings_are_put_to_the_user_in_auto_mode(coder, root, approved):
    agent = coder("mkdir .greenroom; echo x > .greenroom/notes", mode="auto")
    waiting = await agent.run("Go")
    assert [file.path for file in waiting.pending.files] == [".greenroom/notes"]
    assert not (root / ".greenroom/notes").exists()
    await agent.resume(waiting.session, waiting.pending.approve() if approved else waiting.pending.deny())
    assert (root / ".greenroom/notes").exists() == approved


async def test_stdin_is_masked_in_the_log_like_the_command(root):
    secret = "zq81-hunter2-Lx0w93"
    async with Workspace(root, sandbox="off", secrets=[secret]) as workspace:
        agent = CodeActAgent(name="coder", model=ScriptedModel([]), toolsets=[DevToolset(workspace)])
        await agent.call(session := Session(), "bash", {"command": "tee copy", "stdin": secret})
    assert (root / "copy").read_text() == secret
    assert secret not in repr(list(session.entries()))


async def test_a_cancelled_run_ends_its_command_and_keeps_the_output(coder):
    agent, session = coder(f"echo so far; {(sleep := Sleep())} & {sleep}", mode="auto"), Session()
    task = asyncio.create_task(agent.run("Go", session=session))
    await until(lambda: sleep.count() == 2)
    task.cancel()
    await asyncio.wait([task])
    assert sleep.count() == 0
    assert "".join(entry.event.text for entry in session.entries(CallProgress)) == "so far\n"


async def test_what_a_job_does_to_settings_is_put_to_the_user_at_the_script_s_end(coder, root):
    job = "until [ -e go ]; do sleep 0.01; done; mkdir .greenroom; echo x > .greenroom/notes; touch done; sleep 100"
    agent = coder(f"({job}) &", mode="auto")

    async def let_the_job_write(call):
        (root / "go").touch()
        await until((root / "done").exists)

    agent.after_tool = let_the_job_write
    assert [file.path for file in (await agent.run("Go")).pending.files] == [".greenroom/notes"]
    assert not (root / ".greenroom/notes").exists()
