import pytest
from msgspec.structs import replace

from greenroom.core import CodeActAgent, Completion, ContextOverflow, Delta, Session, SessionError, events
from greenroom.core.workspace.tools.todos import todos_tool
from tests.support.agents import agent_with, logged, script, told
from tests.support.provider import Fault, Provider


class SmallModel:
    """Scripted, with a window that it enforces at four characters a token."""

    name = "small"

    def __init__(self, replies, window, *, tells_window=True):
        self.replies, self.window, self.tells_window = list(replies), window, tells_window
        self.turns, self.parts, self.overflows = [], [], 0

    async def stream(self, request):
        tokens = sum(len(message.content) for message in request.messages) // 4
        if tokens > self.window:
            self.overflows += 1
            raise ContextOverflow("The request is too long.")
        text = "\n".join(message.content for message in request.messages[1:])
        summarising = request.messages[0].content.startswith("You write the notes")
        (self.parts if summarising else self.turns).append(text)
        yield Delta("<think>hm</think>the notes" if summarising else self.replies.pop(0))
        yield Completion(events.Usage(tokens, 1), window=self.window if self.tells_window else None)


START = script('kept = 1\ncall_tool("write_todos", {"todos": [{"content": "mend it", "status": "pending"}]})')


async def run(model, session=None, task="THE TASK"):
    agent = CodeActAgent(name="coder", model=model, tools=[todos_tool()])
    return await agent.run(task, session=session)


@pytest.mark.parametrize("tells_window", [True, False])
async def test_old_observations_go_first(tells_window):
    model = SmallModel(
        [*(script(f"'{n}' * 3000") for n in range(10, 22)), "done"], 10_000, tells_window=tells_window
    )
    outcome = await run(model)
    assert outcome.value == "done"
    assert (model.parts, bool(model.overflows)) == ([], not tells_window)
    assert "dropped to save room" in model.turns[-1]
    assert "1010" not in model.turns[-1]
    assert "2121" in model.turns[-1]
    assert "1010" in logged(outcome.session, events.ScriptFinished)[0].observation


async def test_room_is_made_before_the_price_rises():
    class Tiered(SmallModel):
        async def stream(self, request):
            async for piece in super().stream(request):
                yield replace(piece, price_step=5_000) if isinstance(piece, Completion) else piece

    outcome = await run(Tiered([*(script(f"'{n}' * 1000") for n in range(10, 30)), "done"], 1_000_000))
    sent = [reply.usage.input_tokens for reply in logged(outcome.session, events.ReplyFinished)]
    assert 3_000 < max(sent) < 5_000


async def test_then_it_is_summarised_and_task_todos_and_variables_survive():
    model = SmallModel(
        [START, *(script(f"# {n} {'x' * 3000}") for n in range(30)), script("kept"), "done"], 6_000
    )
    outcome = await run(model)
    assert (outcome.value, model.overflows) == ("done", 0)
    assert len(logged(outcome.session, events.Compacted)) > 2
    for part in (
        "THE TASK",
        "Your notes:\nthe notes",
        "[pending] mend it",
        "variables: kept",
        "Observation:\n1",
    ):
        assert part in model.turns[-1]
    assert len(logged(outcome.session, events.ScriptStarted)) == 32


async def test_a_history_too_long_to_summarise_is_cut_into_parts():
    outcome = await run(SmallModel([*(script(f"# mark{n} {'x' * 5000}") for n in range(20)), "done"], 10**6))
    model = SmallModel(["done again"], 3_000, tells_window=False)
    model.name = "smaller"
    assert (await run(model, outcome.session, "go on")).value == "done again"
    assert len(model.parts) > 5
    whole = "".join(part.partition("The next part:\n")[2] for part in model.parts) + model.turns[0]
    assert all(f"mark{n} " in whole for n in range(20))
    assert "THE TASK" in model.turns[0]
    assert "go on" in model.turns[0]


async def test_a_message_that_can_never_fit_is_a_plain_stop():
    model = SmallModel([], 1_000)
    outcome = await run(model, task="x" * 10_000)
    assert (outcome.message, model.overflows) == ("The request is too long.", 1)


async def test_compact_on_request_is_kept_for_later_runs():
    model = SmallModel([script("'a detail'"), "done", "done again"], 10**6)
    agent, session = CodeActAgent(name="coder", model=model), Session()
    with pytest.raises(SessionError, match="nothing to compact"):
        await agent.compact(session)
    await agent.run("THE TASK", session=session)
    await agent.compact(session)
    await agent.run("go on", session=session)
    assert "a detail" in model.parts[0]
    assert "a detail" not in model.turns[-1]
    assert model.turns[-1].endswith("the notes\n\ngo on")


TOO_LONG = Fault(
    400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."
)


@pytest.mark.parametrize(
    ("steps", "status"),
    [([TOO_LONG, "the notes", "done"], "done"), ([TOO_LONG, "the notes", TOO_LONG], "failed")],
)
async def test_a_plain_400_compacts_and_retries_a_bounded_number_of_times(steps, status):
    with Provider([START, *steps]) as provider:
        outcome = await CodeActAgent(name="coder", model="openai/mock", api_base=provider.url).run("THE TASK")
    assert (outcome.status, len(provider.requests)) == (status, 4)
    assert "THE TASK" in provider.requests[-1].messages[-1]["content"]


@pytest.mark.parametrize("earlier", [0, 1])
async def test_a_message_that_can_never_fit_does_not_wedge_the_session(earlier):
    model, session = SmallModel(["done"] * 3, 3_000, tells_window=False), Session()
    for _ in range(earlier):
        await run(model, session)
    await run(model, session, "x" * 100_000)
    assert (await run(model, session, "a short one")).value == "done"
    assert "a short one" in model.turns[-1]


async def test_a_long_message_that_fits_reaches_the_model_whole():
    model = SmallModel(["y" * 14_000, "done"], 10_000)
    message = "a long paste " * 1_500
    outcome = await run(model, (await run(model)).session, message)
    assert logged(outcome.session, events.Compacted)
    assert model.turns[-1].endswith(message)


async def test_an_empty_summary_does_not_erase_the_conversation():
    agent = agent_with("a detail", "<think>too long a thought", "done")
    session = (await agent.run("go")).session
    await agent.compact(session)
    await agent.run("go on", session=session)
    assert "a detail" in told(agent)
