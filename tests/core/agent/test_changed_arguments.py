"""A secret that a hook or the user puts into a call reaches the tool, and neither the log nor the model."""

import pytest

from greenroom.core import Ask, SessionError, events, tool
from tests.support.agents import agent_with, bash, logged, script, told

KEY = "made-up-value-1234567"
MASKED = "[masked:KEY]"
SEND = script("call_tool('send', {'to': 'ann'})")


class Crash(BaseException):
    """Ends a run as a kill would, with nothing more logged."""


def add_key(call):
    call.arguments["key"] = KEY


def assert_no_leak(session, *agents):
    assert MASKED in repr(logged(session))
    assert [event.type for event in logged(session) if KEY in repr(event)] == []
    assert KEY not in repr([agent.model.requests for agent in agents])


@pytest.fixture
def sent():
    return []


@pytest.fixture
def mailer(sent):
    def make(*, crash=False, tool_options=None, **options):
        async def send(to: str, key: str = ""):
            sent.append((to, key))
            if crash:
                raise Crash

        tools = [tool(send, **(tool_options or {}))]
        return agent_with(SEND, "Done.", tools=tools, secrets={"KEY": KEY}, **options)

    return make


@pytest.mark.parametrize("answered_by", ["callback", "another process"])
async def test_a_hook_s_arguments_are_masked_in_the_log_and_true_for_the_approver(
    mailer, sent, store, answered_by
):
    review = {"review": lambda arguments, context: Ask(reason=f"It uses {arguments['key']}.")}
    agent = mailer(before_tool=add_key, tool_options=review)
    asked = []

    def approve(request):
        asked.append(request.arguments)
        return request.approve()

    with store.create() as session:
        await agent.run("go", session=session, approve=approve if answered_by == "callback" else None)
    with store.open(session.id) as session:
        if answered_by == "another process":
            await mailer(tool_options=review).resume(session, approve(session.pending))
        assert asked == [{"to": "ann", "key": KEY}]
        assert sent == [("ann", KEY)]
        assert_no_leak(session, agent)


@pytest.mark.parametrize("author", ["hook", "user"])
async def test_a_call_that_runs_again_after_a_crash_gets_its_true_arguments(mailer, sent, store, author):
    options = {"tool_options": {"idempotent": True}, "require_tool_confirmation": author == "user"}
    agent = mailer(crash=True, before_tool=[add_key] if author == "hook" else [], **options)
    with store.create() as session, pytest.raises(Crash):
        await agent.run(
            "go",
            session=session,
            approve=lambda request: request.approve(arguments={"to": "ann", "key": KEY}),
        )
    with store.open(session.id) as session:
        assert (await mailer(**options).resume(session)).status == "done"
        assert sent == [("ann", KEY)] * 2
        assert_no_leak(session, agent)


async def test_editing_the_logged_request_keeps_the_secret_behind_its_mask(mailer, sent):
    agent = mailer(before_tool=add_key, require_tool_confirmation=True)
    session = (await agent.run("go")).session
    request = session.latest(events.RunStopped).pending
    with pytest.raises(SessionError, match=r"still waits.*mask of a secret"):
        await agent.resume(session, request.approve(arguments={"to": MASKED}))
    await agent.resume(session, request.approve(arguments=request.arguments | {"to": "bob"}))
    assert sent == [("bob", KEY)]
    assert_no_leak(session, agent)


async def test_a_long_running_call_shows_its_true_arguments_only_as_pending(mailer):
    agent = mailer(before_tool=add_key, tool_options={"long_running": True})
    session = (await agent.run("go")).session
    outcome = await agent.resume(session)
    assert outcome.pending.arguments["key"] == KEY
    assert (await agent.resume(session, outcome.pending.complete(1))).status == "done"
    assert_no_leak(session, agent)


async def test_an_edited_command_and_the_user_s_own_are_masked(coder, root):
    agent = coder(script(bash("touch edited")), "Done.", secrets={"KEY": KEY})
    edited = {"command": f"echo {KEY} > edited"}
    session = (await agent.run("go", approve=lambda request: request.approve(arguments=edited))).session
    assert "The user changed `touch edited` before it ran." in told(agent)
    await agent.call(session, "bash", {"command": f"echo {KEY} > own"})
    assert (root / "edited").read_text() == (root / "own").read_text() == f"{KEY}\n"
    assert_no_leak(session, agent)


async def test_a_failing_check_is_masked(coder):
    agent = coder("Done.", "Done.", secrets={"KEY": KEY})
    outcome = await agent.run("go", until=f"false {KEY}", max_rounds=2)
    assert outcome.status == "failed"
    assert_no_leak(outcome.session, agent)


async def test_a_message_that_a_hook_rewrites_is_masked():
    def sign(call):
        call.message += f" Use {KEY}."

    agent = agent_with("Done.", before_agent=sign, secrets={"KEY": KEY})
    assert_no_leak((await agent.run("go")).session, agent)
