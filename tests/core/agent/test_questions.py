"""`ask_user` in the library."""

import pytest

from greenroom.core import (
    DevToolset,
    Question,
    QuestionToolset,
    SessionError,
    SessionStore,
    Workspace,
    tool,
)
from greenroom.core import events as e
from tests.support.agents import agent_with, logged, script, told

ASK = 'reply = call_tool("ask_user", {"question": "Which?", "options": ["red", "blue"]})\n'
WRITE = 'call_tool("write_file", {"path": "a.txt", "content": "a"})\n'


@pytest.mark.parametrize("mode", ["ask", "edits"])
async def test_a_question_outlasts_its_session_and_leaves_staged_edits_staged(tmp_path, mode):
    root = tmp_path / "project"
    root.mkdir()
    store = SessionStore(tmp_path / "sessions")
    reply = script(WRITE + ASK + '{"type": "final_result", "value": reply}')
    async with Workspace(root, mode=mode, allow_bash=False) as workspace:
        agent = agent_with(reply, toolsets=[DevToolset(workspace), QuestionToolset()])
        with store.create() as session:
            await agent.run("Paint it.", session=session)
            assert logged(session, e.ApprovalRequested, e.ChangesApplying, e.ChangesDiscarded) == []
        with store.open(session.id) as session:
            question = Question.of((await agent.resume(session)).pending)
            assert (question.text, question.options) == ("Which?", ("red", "blue"))
            assert not (root / "a.txt").exists()
            outcome = await agent.resume(session, question.choose(2), approve=lambda request: True)
    assert outcome.value == {"answer": "blue"}
    assert (root / "a.txt").read_text() == "a"


async def test_the_model_learns_what_came_of_each_question():
    agent = agent_with(script(ASK + "1 / 0"), script(ASK), script(ASK), "Done.", toolsets=[QuestionToolset()])
    outcome = await agent.run("Paint it.")
    question = Question.of(outcome.pending)
    for unusable in (lambda: question.choose(0), lambda: question.choose(3), lambda: question.answer(" ")):
        with pytest.raises(SessionError):
            unusable()

    outcome = await agent.resume(outcome.session, question.answer("green"))
    assert "The user answered `Which?` with `green`." in told(agent)
    with pytest.raises(SessionError):
        await agent.resume(outcome.session, question.choose(1))  # Another question waits now.

    await agent.resume(outcome.session, Question.of(outcome.pending).decline("You decide."))
    assert "The user declined to answer. You decide." in told(agent)

    await agent.run("Never mind.", session=outcome.session)
    assert logged(outcome.session, e.ScriptFinished)[-1].effects == "[The user did not answer `Which?`.]"


@pytest.mark.parametrize("arguments", [{"question": " "}, {"question": "Which?", "options": ["a", ""]}])
async def test_a_blank_question_or_option_is_an_error_for_the_script(arguments):
    agent = agent_with(script(f'call_tool("ask_user", {arguments})'), "Done.", toolsets=[QuestionToolset()])
    assert (await agent.run("Ask.")).status == "done"
    assert "must have some text" in told(agent)


async def test_a_program_that_cannot_answer_is_not_asked_and_may_have_a_tool_of_that_name(tmp_path):
    @tool(long_running=True)
    def ask_user(question: str, options: list[str]) -> str:
        return "ticket-7"

    async with Workspace(tmp_path, allow_bash=False) as workspace:
        agent = agent_with(script(ASK), "Done.", toolsets=[DevToolset(workspace)])
        assert (await agent.run("Paint it.", approve=lambda request: True)).value == "Done."

        agent = agent_with(script(ASK), tools=[ask_user], toolsets=[DevToolset(workspace)])
        pending = (await agent.run("Paint it.")).pending
        assert (pending.ticket, Question.of(pending)) == ("ticket-7", None)
