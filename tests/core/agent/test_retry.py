"""Correcting a failed script without writing it again."""

import pytest

from greenroom.core import events
from tests.support.agents import bash, logged, rewrite, script, told

PADDING = f"# {'-' * 400}\n"
MISSING_EDIT = (
    'call_tool("read_file", {"path": "b.txt"})\n'
    'call_tool("edit_file", {"path": "b.txt", "old_string": "twoo", "new_string": "2"})\n'
)


def retry(**fields):
    return script(repr({"type": "retry", **fields}))


async def test_a_missed_edit_costs_only_its_correction(coder, root):
    failing = PADDING + rewrite("a.txt", "1\n") + MISSING_EDIT
    agent = coder(script(failing), retry(replace=[["twoo", "two"]]), "done")
    asked = []
    session = (await agent.run("go", approve=lambda request: asked.append(request) or True)).session
    assert '{"type": "retry", "replace"' in told(agent, 1)
    assert [[file.path for file in request.files] for request in asked] == [["a.txt", "b.txt"]]
    assert ((root / "a.txt").read_text(), (root / "b.txt").read_text()) == ("1\n", "2\n")
    assert logged(session, events.ScriptStarted)[1].code == failing.replace("twoo", "two")


async def test_the_model_may_look_before_it_retries(coder, root):
    look = script('call_tool("read_file", {"path": "b.txt"})')
    again = script('# A typo.\n{"type": "retry", "replace": [["twoo", "two"]]}')
    agent = coder(script(PADDING + bash("true") + MISSING_EDIT), look, again, "done", mode="auto")
    await agent.run("go", approve=lambda request: True)
    assert "repeating what it ran" in told(agent, 1)
    assert (root / "b.txt").read_text() == "2\n"


async def test_a_script_whose_edits_were_written_is_not_run_again(coder):
    agent = coder(script(PADDING + rewrite("a.txt", "1") + bash("true") + MISSING_EDIT), retry(), "done")
    await agent.run("go", approve=lambda request: True)
    assert "retry" not in told(agent, 1)
    assert "no failed script" in told(agent, 2)


@pytest.mark.parametrize(
    ("first", "again", "problem"),
    [
        ("1", retry(), "no failed script"),
        ("1 / 0 + 0", retry(replace=[["0", "1"]]), "'0' stands 2 times"),
        ("1 / 0", retry(replace=["0"]), "list of [old, new] pairs"),
    ],
)
async def test_a_retry_that_cannot_be_made_runs_nothing(coder, first, again, problem):
    agent = coder(script(first), again, "done")
    session = (await agent.run("go")).session
    assert problem in told(agent)
    assert len(logged(session, events.ScriptStarted)) == 1


async def test_a_denied_script_is_not_offered_again(coder):
    agent = coder(script(PADDING + bash("touch x")), retry(), "done")
    await agent.run("go", approve=lambda request: False)
    assert "retry" not in told(agent, 1)
    assert "no failed script" in told(agent, 2)
