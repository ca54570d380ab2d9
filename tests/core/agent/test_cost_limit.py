"""A cost limit holds, or the run is refused."""

import pytest

from greenroom.core import CodeActAgent, Completion, Delta, LiteLLMModel
from greenroom.core.events import Usage
from tests.support.agents import agent_with, script
from tests.support.provider import Provider, Reply

LOOK = script('{"type": "observation", "value": 1}')


def served(provider, name, **options):
    return CodeActAgent(name="coder", model=LiteLLMModel(name, api_base=provider.url, api_key="k"), **options)


class Own:
    name = "own"

    def __init__(self, cost):
        self.cost, self.requests = cost, []

    async def stream(self, request):
        self.requests.append(request)
        yield Delta(LOOK)
        yield Completion(Usage(cost=self.cost))


@pytest.mark.parametrize("name", ["openai/mock", "openai/gpt-99", "anthropic/claude-new-99"])
async def test_an_unknown_price_is_refused_before_any_request(name):
    with Provider(["Paid for."]) as provider:
        outcome = await served(provider, name).run("go", max_cost=1)
    assert (outcome.status, provider.requests) == ("failed", [])
    assert name in outcome.message and "input_cost_per_token" in outcome.message


async def test_a_switch_to_an_unknown_price_is_refused_and_the_run_can_go_on():
    with Provider([LOOK, "Done."]) as provider:
        agent = served(provider, "openai/gpt-4o", max_iterations=1)
        session = (await agent.run("go", max_cost=1)).session
        assert "is unknown" in (await served(provider, "openai/mock").resume(session)).message
        assert len(provider.requests) == 1
        assert (await agent.resume(session)).value == "Done."


@pytest.mark.parametrize("name", ["openai/mock", "hosted_vllm/mock"])
@pytest.mark.parametrize("counted", [100, None])
async def test_a_given_price_is_held_to(name, counted):
    price = {"input_cost_per_token": 0, "output_cost_per_token": 0.1}
    with Provider(then=Reply(LOOK, input_tokens=counted)) as provider:
        outcome = await served(provider, name, model_settings=price).run("go", max_cost=0.2)
    assert "its limit is $0.2" in outcome.message and len(provider.requests) == 1


async def test_the_price_of_a_free_server_does_not_lift_the_limit_from_a_paid_model():
    free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
    with Provider(then=Reply(LOOK, input_tokens=100_000)) as provider:
        outcome = await served(provider, "openai/gpt-4o", model_settings=free).run("go", max_cost=0.4)
    assert "its limit is $0.4" in outcome.message and len(provider.requests) == 2


async def test_half_a_price_is_refused():
    with Provider() as provider:
        agent = served(provider, "openai/mock", model_settings={"input_cost_per_token": 1})
        assert "go together" in (await agent.run("go", max_cost=1)).message


async def test_free_models_run_under_a_limit():
    replies = [LOOK, "Done."]
    free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
    with Provider(replies * 2) as provider:
        local, priced = (
            served(provider, "hosted_vllm/mock"),
            served(provider, "openai/mock", model_settings=free),
        )
        for agent in (local, priced, agent_with(*replies)):
            assert (await agent.run("go", max_cost=0.01)).value == "Done."


async def test_a_provider_that_should_report_the_cost_gets_one_request_if_it_does_not():
    with Provider(then=LOOK) as provider:
        outcome = await served(provider, "openrouter/new/model").run("go", max_cost=1)
    assert "without a cost" in outcome.message and len(provider.requests) == 1


@pytest.mark.parametrize(("cost", "requests", "said"), [(None, 1, "without a cost"), (0.4, 3, "limit is $1")])
async def test_a_model_of_ones_own_is_judged_by_its_replies(cost, requests, said):
    model = Own(cost)
    assert said in (await CodeActAgent(name="coder", model=model).run("go", max_cost=1)).message
    assert [request.needs_cost for request in model.requests] == [True] * requests
