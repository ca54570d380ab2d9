import pytest

from greenroom.core import LineComment, SessionError, events
from tests.support.agents import bash, logged, rewrite, script, told

MIDDLE = "".join(f"{number}\n" for number in range(9))
OLD = f"first\n{MIDDLE}last\n"
NEW = f"FIRST\n{MIDDLE}LAST\n"
EDITS = rewrite("a.txt", NEW) + rewrite("b.txt", "TWO\n")
FINAL = '{"type": "final_result", "value": "all done"}'
COMMENT = LineComment("a.txt", 11, "Say END.\nNothing else.", quote="LAST")


def edit(path, old, new):
    return f'call_tool("edit_file", {{"path": {path!r}, "old_string": {old!r}, "new_string": {new!r}}})\n'


def texts(root):
    return (root / "a.txt").read_text(), (root / "b.txt").read_text()


@pytest.fixture(autouse=True)
def two_hunks(root):
    (root / "a.txt").write_text(OLD)


async def test_the_command_runs_without_what_is_left_out_and_the_model_hears_of_it(coder, root):
    agent = coder(script(EDITS + bash("cat a.txt b.txt > seen") + FINAL), "I see.")
    waiting = await agent.run("go")
    request = waiting.pending
    for wrong, cause in [
        (request.approve(skip_hunks={"a.txt": [2]}), "has 2 hunks"),
        (request.approve(skip_hunks={"a.txt": [0]}, edits={"a.txt": NEW}), "also edited"),
        (request.send_back(comments=[LineComment("c", 1, "?")]), "does not include c"),
    ]:
        with pytest.raises(SessionError, match=cause):
            await agent.resume(waiting.session, wrong)
    decision = request.approve(skip_hunks={"a.txt": [0]}, skip_files=["b.txt"], run_anyway=True)
    assert (await agent.resume(waiting.session, decision)).value == "I see."
    assert texts(root) == (f"first\n{MIDDLE}LAST\n", "two\n")
    assert (root / "seen").read_text() == "".join(texts(root))
    assert "Left out of a.txt, and not written:\n@@ -1,4 +1,4 @@\n-first\n+FIRST\n" in told(agent)
    assert "Applied a.txt. Discarded the edits to b.txt. Ran `cat" in told(agent)
    assert "left out b.txt, and 1 of 2 hunks of a.txt, which was not written." in told(agent)


@pytest.mark.parametrize("scripts", [[EDITS + bash("touch c") + EDITS], [EDITS + bash("touch c"), EDITS]])
async def test_what_was_left_out_is_not_written_unasked_later(coder, root, scripts):
    agent = coder(*map(script, scripts), "done", mode="edits")
    first = await agent.run("go")
    second = await agent.resume(first.session, first.pending.approve(skip_hunks={"a.txt": [0, 1]}))
    assert [file.path for file in second.pending.files] == ["a.txt"]
    assert texts(root) == (OLD, "TWO\n")


async def test_a_moved_file_loses_only_the_hunk(coder, root):
    move = 'call_tool("move_file", {"path": "a.txt", "to": "z.txt"})\n'
    agent = coder(script(rewrite("a.txt", NEW) + move), "done")
    waiting = await agent.run("go")
    await agent.resume(waiting.session, waiting.pending.approve(skip_hunks={"z.txt": [1]}))
    assert (root / "z.txt").read_text() == f"FIRST\n{MIDDLE}last\n" and not (root / "a.txt").exists()


async def test_edits_that_are_sent_back_outlast_a_look_a_failure_and_a_restart(coder, root, store):
    look = 'call_tool("read_file", {"path": "a.txt", "raw": True})'
    spoil = edit("a.txt", "LAST", "spoilt") + 'call_tool("write_file", {"path": "c", "content": ""})\n1 / 0'
    replies = script(EDITS + bash("touch c")), script(look), script(spoil)
    agent = coder(*replies, mode="edits", session_store=store, max_iterations=3)
    waiting = await agent.run("go")
    decision = waiting.pending.send_back(comments=[COMMENT], skip_hunks={"a.txt": [0]}, skip_files=["b.txt"])
    assert (await agent.resume(waiting.session, decision)).status == "failed"
    assert "comment on line 11 of a.txt:\n> LAST\nSay END.\nNothing else." in told(agent, 1)
    assert "nothing was written and `touch c` did not run" in told(agent, 1)
    assert "Your edits to a.txt are still staged" in told(agent, 1)
    assert "first" in told(agent, 2) and "LAST" in told(agent, 2)
    ends = logged(waiting.session, events.ScriptFinished)
    assert [(bool(end.declined), end.held) for end in ends] == [
        (True, ("a.txt",)),
        *[(False, ("a.txt",))] * 2,
    ]
    waiting.session.close()

    agent = coder(*replies, script(edit("a.txt", "LAST", "END")), "done", mode="auto", session_store=store)
    again = await agent.resume(waiting.session.id)
    assert [file.path for file in again.pending.files] == ["a.txt"]
    assert texts(root) == (OLD, "two\n")
    assert (await agent.resume(again.session, again.pending.approve())).value == "done"
    assert texts(root) == (f"first\n{MIDDLE}END\n", "two\n") and not (root / "c").exists()
    assert "still staged" not in told(agent)
    again.session.close()


@pytest.mark.parametrize("ending", ["approve", "deny", "undo"])
async def test_a_mere_answer_brings_the_edits_back_to_be_settled(coder, root, ending):
    agent = coder(script(EDITS), "It's 'needed'.", "Fine.", "Fine.")
    first = await agent.run("go")
    second = await agent.resume(first.session, first.pending.send_back("Why?"))
    assert second.pending.files == first.pending.files
    if ending == "approve":
        assert (await agent.resume(first.session, second.pending.approve())).value == "It's 'needed'."
    elif ending == "deny":
        await agent.resume(first.session, second.pending.deny())
    else:
        await agent.rewind(first.session)
    assert (await agent.run("and now?", session=first.session)).value == "Fine."
    assert texts(root) == ((NEW, "TWO\n") if ending == "approve" else (OLD, "two\n"))


async def test_a_comment_with_an_approval_reaches_the_model_before_it_ends(coder, root):
    agent = coder(script(EDITS + FINAL), "Noted.")
    outcome = await agent.run("go", approve=lambda request: request.approve(comments=[COMMENT]))
    assert (outcome.value, texts(root)) == ("Noted.", (NEW, "TWO\n"))
    assert "Say END." in told(agent)
