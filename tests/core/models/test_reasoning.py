"""Signed and encrypted reasoning, through litellm, against servers that check what comes back."""

import json

import pytest
from msgspec import structs

from greenroom.core import CodeActAgent
from greenroom.core.models.model import Message
from tests.support.strict.common import Turn, seal
from tests.support.strict.server import OPENING, StrictServer, called, python, result, stored

THOUGHT = "The test may be wrong, é."
REASONING_SERVERS = ["responses", "anthropic", "bedrock", "gemini", "ollama", "deepseek", "openrouter"]
every_server = pytest.mark.parametrize("kind", REASONING_SERVERS)


def kinds(seen):
    return [kind for kind, _ in seen[2:]]


@every_server
async def test_reasoning_goes_back_with_its_call_and_with_its_answer(kind):
    with StrictServer(kind) as server:
        first = await server.ask(OPENING, Turn(reasoning=THOUGHT, calls=[python("a"), python("b")]))
        assert first.reasoning == THOUGHT
        messages = [*OPENING, stored(first), result("1")]
        second = await server.ask(messages, Turn("It is.", reasoning="So it is."))
        await server.ask([*messages, stored(second), Message("user", "Thanks.")])
    assert server.seen[2:] == [
        ("reasoning", seal(THOUGHT)),
        ("call", "a\nb"),
        ("result", "1"),
        ("reasoning", seal("So it is.")),
        ("assistant", "It is."),
        ("user", "Thanks."),
    ]
    assert not server.refusals


@pytest.mark.parametrize("model", ["openai/gpt-5.5", "groq/openai/gpt-oss-120b"])
async def test_plain_reasoning_is_not_kept_for_a_server_that_would_refuse_it(model):
    with StrictServer("chat", model) as server:
        heard = await server.ask(OPENING, Turn("Yes.", reasoning=THOUGHT))
    assert (heard.reasoning, heard.completion.provider_state) == (THOUGHT, None)


@every_server
async def test_the_reasoning_of_a_call_that_is_not_sent_stays_behind(kind):
    with StrictServer(kind) as server:
        heard = await server.ask(OPENING, Turn(reasoning=THOUGHT, calls=[("python", '{"script": "a"}')]))
        await server.ask([*OPENING, stored(heard), Message("user", heard.completion.problem)])
    assert kinds(server.seen) == ["assistant", "user"]
    assert not server.refusals


@pytest.mark.parametrize("kind", ["responses", "gemini", "ollama", "deepseek", "openrouter"])
async def test_another_models_calls_are_taken_while_thinking_is_on(kind):
    with StrictServer(kind) as server:
        await server.ask([*OPENING, called("", "a"), result("1")], reasoning_effort="low")
    assert server.seen[2:] == [("call", "a"), ("result", "1")]
    assert not server.refusals


@pytest.mark.parametrize("kind", ["anthropic", "bedrock"])
async def test_calls_that_claude_refuses_without_thinking_are_sent_as_text_from_then_on(kind):
    messages = [*OPENING, called("", "a"), result("1")]
    with StrictServer(kind) as server:
        heard = await server.ask(
            messages, Turn(reasoning=THOUGHT, calls=[python("b")]), reasoning_effort="low"
        )
        await server.ask([*messages, stored(heard), result("2")], reasoning_effort="low")
    assert kinds(server.seen) == ["assistant", "user", "reasoning", "call", "result"]
    assert (len(server.refusals), heard.retries) == (1, [])


@pytest.mark.parametrize("kind", ["responses", "anthropic", "bedrock", "openrouter"])
async def test_reasoning_that_no_longer_verifies_is_left_out_and_later_reasoning_is_not(kind):
    with StrictServer(kind) as server:
        first = stored(await server.ask(OPENING, Turn(reasoning=THOUGHT, calls=[python("a")])))
        stale = json.loads(json.dumps(first.provider_state).replace(seal(THOUGHT), seal("another")))
        messages = [*OPENING, structs.replace(first, provider_state=stale), result("1")]
        second = await server.ask(messages, Turn(reasoning="Afresh.", calls=[python("b")]))
        refusals = len(server.refusals)
        await server.ask([*messages, stored(second), result("2")])
    assert kinds(server.seen) == ["call", "result", "reasoning", "call", "result"]
    assert len(server.refusals) == refusals > 0


@pytest.mark.parametrize(
    ("model", "settings"), [("openai/responses/gpt-5.5", {}), ("openai/gpt-5.5", {"reasoning_effort": "low"})]
)
async def test_the_responses_api_is_asked_to_store_nothing(model, settings):
    with StrictServer("responses", model) as server:
        await server.ask(OPENING, **settings)
    assert (server.body["store"], server.body["include"]) == (False, ["reasoning.encrypted_content"])


async def test_commentary_and_a_final_answer_are_kept_apart_both_ways():
    fenced = "```python\n1\n```"
    with StrictServer("responses") as server:
        heard = await server.ask(OPENING, Turn("It is one.", commentary=fenced, reasoning=THOUGHT))
        assert heard.text == f"{fenced}\n\nIt is one."
        await server.ask([*OPENING, stored(heard), Message("user", "Thanks.")])
    assert server.seen[2:5] == [
        ("reasoning", seal(THOUGHT)),
        ("assistant", fenced),
        ("assistant", "It is one."),
    ]
    assert [item["phase"] for item in server.body["input"] if "phase" in item] == [
        "commentary",
        "final_answer",
    ]


@every_server
async def test_an_agents_run_gives_each_server_its_reasoning_back(kind):
    with StrictServer(kind) as server:
        server.turns = [Turn("Adding.", reasoning=THOUGHT, calls=[python("a = 20"), python("a + 22")])]
        await CodeActAgent(name="adder", model=server.model).run("Add.")
    assert sorted(kinds(server.seen)) == ["assistant", "call", "reasoning", "result"]
    assert ("reasoning", seal(THOUGHT)) in server.seen
    assert "42" in server.seen[-1][1]
