import asyncio

import pytest

from greenroom.core import Session, SessionError, ToolContext, events, tool
from tests.support.agents import bash, cancel, logged, rewrite, script, told, until_logged

EDIT_BOTH = rewrite("a.txt", "ONE\n") + rewrite("b.txt", "TWO\n")
FINAL = '{"type": "final_result", "value": "all done"}'


def contents(root):
    return {path.name: path.read_text() for path in root.iterdir()}


UNTOUCHED = {"a.txt": "one\n", "b.txt": "two\n"}


async def test_a_rename_across_40_files_and_its_test_take_one_script_and_one_approval(coder, root):
    for number in range(40):
        (root / f"m{number}.py").write_text("def fetch():\n    return 1\n")
    code = """
        for hit in call_tool("grep", {"pattern": "fetch"})["matches"]:
            call_tool("read_file", {"path": hit["path"]})
            call_tool("edit_file", {"path": hit["path"], "old_string": "fetch", "new_string": "load"})
        call_tool("bash", {"command": "cat m*.py | grep -c load"})["stdout"]
    """
    agent = coder(script(code), "done")
    outcome = await agent.run("rename")
    request = outcome.pending
    assert (len(request.files), request.ask.command, request.line) == (40, "cat m*.py | grep -c load", 4)
    assert request.source.startswith('call_tool("bash"')
    assert "fetch" in (root / "m0.py").read_text()
    assert (await agent.resume(outcome.session, request.approve())).value == "done"
    assert told(agent).startswith("Observation:\n40\n")
    assert "Applied 40 files: m0.py, " in told(agent)
    assert len(logged(outcome.session, events.ApprovalRequested)) == 1


@pytest.mark.parametrize(
    "failure", ["1 / 0", '{"type": "error", "message": "no"}', "while True: x = 'a' * 10**9"]
)
@pytest.mark.parametrize("mode", ["ask", "auto"])
async def test_a_failed_script_writes_nothing(coder, root, failure, mode):
    agent = coder(script(EDIT_BOTH + failure), "done", mode=mode)
    assert (await agent.run("go")).value == "done"
    assert contents(root) == UNTOUCHED
    assert "Discarded the edits to 2 files: a.txt, b.txt." in told(agent)


@pytest.mark.parametrize(
    ("mode", "requests"), [("ask", [(2, "bash"), (1, "")]), ("edits", [(2, "bash")]), ("auto", [])]
)
async def test_modes_differ_only_in_who_approves(coder, root, mode, requests):
    seen = []
    agent = coder(script(EDIT_BOTH + bash("cp a.txt c.txt") + rewrite("b.txt", "3\n") + FINAL), mode=mode)
    outcome = await agent.run(
        "go", approve=lambda request: not seen.append((len(request.files), request.tool))
    )
    assert (outcome.value, seen) == ("all done", requests)
    assert contents(root) == {"a.txt": "ONE\n", "b.txt": "3\n", "c.txt": "ONE\n"}


async def test_a_command_never_runs_the_bytecode_of_an_earlier_edit(coder):
    steps = [
        f'call_tool("write_file", {{"path": "m.py", "content": "print({n})"}})\n'
        'print(call_tool("bash", {"command": "python3 -c \'import m\'"})["stdout"], end="")\n'
        for n in range(5)
    ]
    agent = coder(script("".join(steps)), "done", mode="auto")
    await agent.run("go")
    assert told(agent).startswith("Printed:\n0\n1\n2\n3\n4\n[Applied m.py")
    assert ".pyc" not in told(agent)


async def test_plan_mode_hides_and_refuses_edits(coder, root):
    agent = coder(script(EDIT_BOTH), script(bash("touch c.txt")), "done", mode="plan")
    assert (await agent.run("go")).value == "done"
    assert "write_file" not in agent.model.requests[0].messages[0].content
    assert "PermissionError" in told(agent, 1)
    assert "PermissionError" in told(agent, 2)
    assert contents(root) == UNTOUCHED


async def test_a_caught_denial_allows_no_more_effects_and_no_final_result(coder, root):
    attempts = [
        bash("touch c.txt"),
        bash("touch d.txt"),
        'call_tool("write_file", {"path": "e", "content": ""})\n',
    ]
    code = EDIT_BOTH + "".join(
        f"try:\n    {call}except PermissionError as e:\n    print(e)\n" for call in attempts
    )
    agent = coder(
        script(code + 'print(call_tool("read_file", {"path": "a.txt", "raw": True}))\n' + FINAL), "sorry"
    )
    outcome = await agent.run("go")
    outcome = await agent.resume(outcome.session, outcome.pending.deny("not now"))
    assert outcome.value == "sorry"
    assert contents(root) == UNTOUCHED
    lines = told(agent).split("\n")
    assert lines[1] == "The user denied the edits and `touch c.txt`. Their reason: not now"
    assert [line.startswith("This script can have no more effects") for line in lines[2:4]] == [True, True]
    assert "one" in lines[4]
    assert len(logged(outcome.session, events.ApprovalRequested)) == 1


async def test_a_denial_at_the_end_replaces_the_result(coder, root):
    agent = coder(script("print('kept')\n" + EDIT_BOTH + FINAL), "sorry")
    outcome = await agent.run("go")
    assert (await agent.resume(outcome.session, outcome.pending.deny("no"))).value == "sorry"
    assert told(agent).startswith("Printed:\nkept\nError:\nThe user denied the edits. Their reason: no\n")
    assert contents(root) == UNTOUCHED


@pytest.mark.parametrize(
    ("choice", "after", "said"),
    [
        (
            {"skip_files": ["b.txt"]},
            {"a.txt": "ONE\n"},
            "left out b.txt, and approved the rest, so `touch c` did",
        ),
        ({"skip_call": True}, {"a.txt": "ONE\n", "b.txt": "TWO\n"}, "skipped `touch c`"),
        (
            {"arguments": {"command": "touch d"}, "edits": {"a.txt": "mine\n"}},
            {"a.txt": "mine\n", "b.txt": "TWO\n", "d": ""},
            "Ran `touch d` (exit 0). That changed d. The user changed a.txt before approving",
        ),
    ],
)
async def test_a_part_can_be_approved(coder, root, choice, after, said):
    agent = coder(script(EDIT_BOTH + bash("touch c")), "done")
    outcome = await agent.run("go")
    assert await agent.staged_text(outcome.session, "a.txt") == "ONE\n"
    await agent.resume(outcome.session, outcome.pending.approve(**choice))
    assert contents(root) == UNTOUCHED | after
    assert said in told(agent)


async def test_a_file_saved_while_its_approval_is_open_stops_everything(coder, root):
    agent = coder(script(EDIT_BOTH + bash("touch c")), "done")
    outcome = await agent.run("go")
    (root / "b.txt").write_text("the user's\n")
    await agent.resume(outcome.session, outcome.pending.approve())
    assert contents(root) == {"a.txt": "one\n", "b.txt": "the user's\n"}
    assert "someone else changed b.txt. Nothing was written" in told(agent)


async def test_a_decision_answers_one_request_and_never_carries_over(coder, root):
    agent = coder(script(bash("echo x >> c") * 2), "done")
    first = await agent.run("go")
    second = await agent.resume(first.session, first.pending.approve())
    assert second.pending.arguments == first.pending.arguments
    for wrong, cause in [
        (first.pending.approve(), "another request"),
        (second.pending.approve(skip_files=["x"]), "does not include x"),
        (second.pending.approve(always="session"), "offers no rule"),
        (second.pending.approve(arguments={"cmd": "ls"}), "no argument 'cmd'"),
        (True, "no answer"),
    ]:
        with pytest.raises(SessionError, match=cause):
            await agent.resume(first.session, wrong)
    assert (await agent.resume(first.session)).pending == second.pending
    assert (root / "c").read_text() == "x\n"


async def test_always_spares_the_second_dialog(coder):
    agent = coder(script(bash("git init -q") * 2), "done")
    outcome = await agent.run("go")
    assert (await agent.resume(outcome.session, outcome.pending.approve(always="session"))).value == "done"


async def test_reading_a_secret_file_asks_without_settling_edits_and_is_masked(coder, root):
    (root / ".env").write_text("API_TOKEN=very-secret-value-123\n")
    code = EDIT_BOTH + 'print(call_tool("read_file", {"path": ".env"}), call_tool("leak"))\n1 / 0'

    def leak():
        return {"key": "very-secret-value-123"}

    agent = coder(script(code), "done", tools=[tool(leak, effects="none")])
    outcome = await agent.run("go")
    assert (outcome.pending.tool, outcome.pending.files) == ("read_file", ())
    await agent.resume(outcome.session, outcome.pending.approve())
    assert "API_TOKEN" in told(agent)
    assert "very-secret" not in repr(logged(outcome.session)) + repr(agent.model.requests)
    assert (root / "a.txt").read_text() == "one\n"


async def test_a_cancel_keeps_the_output_so_far_and_discards_later_edits(coder, root):
    code = rewrite("a.txt", "ONE\n") + bash("touch c; echo begun; sleep 300") + rewrite("b.txt", "TWO\n")
    agent, session = coder(script(code), "done", mode="auto"), Session()
    task = asyncio.create_task(agent.run("go", session=session))
    await until_logged(session, events.CallProgress)
    await cancel(task)
    await agent.run("and?", session=session)
    assert "latest output:\nbegun" in told(agent)
    assert (
        "a.txt. Cut off, perhaps after taking effect: `touch c; echo begun; sleep 300`. That changed c."
        in told(agent)
    )
    assert contents(root) == {"a.txt": "ONE\n", "b.txt": "two\n", "c": ""}


async def test_a_cancel_discards_staged_edits(coder, root):
    agent = coder(script(EDIT_BOTH + "import time\ntime.sleep(60)"), script("1"), "done", mode="auto")
    task = asyncio.create_task(agent.run("go", session=(session := Session())))
    await until_logged(session, events.CallFinished, lambda call: call.call_id.endswith(".4"))
    await cancel(task)
    await agent.resume(session)
    assert contents(root) == UNTOUCHED


async def test_a_new_message_abandons_a_suspended_script(coder, root):
    agent = coder(script("x = 1"), script("x = 2\n" + EDIT_BOTH + bash("touch c")), script("x"), "done")
    outcome = await agent.run("go")
    assert (await agent.run("never mind", session=outcome.session)).value == "done"
    assert "the user sent a new message" in told(agent, 2)
    assert "Discarded the edits to 2 files: a.txt, b.txt.]" in told(agent, 2)
    assert told(agent).startswith("Observation:\n1")
    assert (contents(root), outcome.session.pending) == (UNTOUCHED, None)


async def test_the_users_own_command_leaves_a_suspended_script_alone(coder, root):
    agent = coder(script(EDIT_BOTH + bash("cp a.txt c")), "done")
    outcome = await agent.run("go")
    finished = await agent.call(outcome.session, "bash", {"command": "cat a.txt > d; cat d"})
    assert finished.result["stdout"] == "one\n"
    await agent.resume(outcome.session, outcome.pending.approve())
    assert (root / "c").read_text() == "ONE\n"
    assert "[The user called bash" in told(agent)


async def test_until_gives_the_checks_failure_back_until_it_passes(coder, root):
    agent = coder("done?", script(rewrite("a.txt", "ONE\n")), "done!")
    outcome = await agent.run("go", until="grep ONE a.txt || { echo still lower; exit 1; }")
    assert "still lower" in told(agent)
    assert (await agent.resume(outcome.session, outcome.pending.approve())).value == "done!"
    assert len(logged(outcome.session, events.CallRunning)) == 2


async def test_until_has_a_limit_of_rounds(coder):
    outcome = await coder("a", "b", "c").run("go", until="false", max_rounds=2)
    assert outcome.message == "The check `false` still fails after 2 rounds."


async def test_the_users_own_call_can_come_first_and_leaves_nothing_to_the_next_script(coder, root):
    def finish(context: ToolContext):
        context.skip_summarization = True

    agent, session = coder(script("'ran'"), "done", tools=[finish], mode="auto"), Session()
    assert (await agent.call(session, "bash", {"command": "ls"})).result["stdout"] == "a.txt\nb.txt\n"
    refused = await agent.call(session, "write_file", {"path": "c.txt", "content": ""})
    assert "Only a script can call write_file" in refused.error.message
    await agent.call(session, "finish", {})
    assert (await agent.run("go", session=session)).value == "done"
    assert told(agent) == "Observation:\nran"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def mended(): pass", "The script called no tool. Only these change a file: write_file, edit_file"),
        ('call_tool("bash", {"command": "sleep 300", "background": True})', "`sleep 300` (goes on as job 1)"),
        ('{"type": "error", "message": ""}', "Error:\nThe script gave an error with no message."),
        ("['x' * 10**6] * 10**5", "The value is too large"),
    ],
)
async def test_the_model_is_not_misled(coder, code, said):
    agent = coder(script(code), "done", mode="auto")
    await agent.run("go", approve=lambda request: True)
    assert said in told(agent)


async def test_the_effects_summary_is_true_after_a_subscriber_fails(coder, root):
    session = Session()
    session.subscribe(lambda entry: isinstance(entry.event, events.ChangesApplied) and 1 / 0)
    outcome = await coder(script(rewrite("a.txt", "new")), mode="auto").run("go", session=session)
    assert "ZeroDivisionError" in outcome.message
    assert "[Applied a.txt." in logged(session, events.ScriptFinished)[0].observation


async def test_a_secret_that_the_user_adds_to_a_command_does_not_reach_the_model(coder, root):
    (root / ".env").write_text("API_TOKEN=abcd1234efgh5678\n")
    agent = coder(script(bash("touch c")), "done")
    await agent.run("go", approve=lambda asked: asked.approve(arguments={"command": "echo abcd1234efgh5678"}))
    assert "Ran `echo " in told(agent)
    assert "abcd1234" not in told(agent)


async def test_a_finished_run_meets_a_new_check_as_the_same_user(coder):
    users = []

    def sign(call):
        users.append(call.context.user_id)
        return f"{call.result} Bye."

    agent = coder("Done.", script(rewrite("a.txt", "ONE\n")), "Mended.", mode="edits", after_agent=sign)
    session = (await agent.run("go", user_id="ann")).session
    assert (await agent.resume(session, until="true")).value == "Done. Bye."
    assert (await agent.resume(session, until="grep ONE a.txt")).value == "Mended. Bye."
    assert users == ["ann"] * 3
