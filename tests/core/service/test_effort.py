"""Reasoning effort, from a flag, a setting or a request to the controller, as far as the provider."""

from contextlib import aclosing

import pytest

from greenroom.core import CodeActAgent, ScriptedModel
from greenroom.core.errors import ConfigurationError
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.settings import load_settings
from tests.support.provider import Provider

REASONER = "groq/openai/gpt-oss-120b"
PLAIN = "groq/no-reasoning"


@pytest.fixture
def provider(monkeypatch):
    with Provider(then="Done.") as provider:
        monkeypatch.setenv("GROQ_API_KEY", "made-up-key-0123456789")
        monkeypatch.setenv("GROQ_API_BASE", provider.url)
        yield provider


def opened(root, **options):
    return aclosing(SessionController(SessionOptions(root, **options)))


async def effort_of_next_request(controller, provider):
    await controller.send("go")
    sent = provider.requests[-1].body.get("reasoning_effort", "default")
    assert (await controller.status()).effort == sent
    return sent


async def test_a_change_during_a_run_holds_from_its_next_request(tmp_path, provider):
    provider.add('```python\ncall_tool("write_file", {"path": "a", "content": ""})\n```')
    async with opened(tmp_path, model=REASONER, effort="low") as controller:
        assert await controller.send("go") == "waiting"
        await controller.set_effort("high")
        await controller.decide((await controller.status()).pending.approve())
    assert [request.body["reasoning_effort"] for request in provider.requests] == ["low", "high"]


async def test_the_choice_waits_out_a_model_that_lacks_it(tmp_path, provider):
    async with opened(tmp_path, model=REASONER, effort="high") as controller:
        await controller.set_model(PLAIN)
        await controller.reload()
        assert await controller.efforts() == ()
        assert await effort_of_next_request(controller, provider) == "default"
        await controller.set_model(REASONER)
        assert await effort_of_next_request(controller, provider) == "high"


async def test_a_session_keeps_its_effort_until_a_flag_changes_it(tmp_path, provider, monkeypatch):
    monkeypatch.setenv("GREENROOM_EFFORT", "low")
    async with opened(tmp_path, model=REASONER) as controller:
        assert await effort_of_next_request(controller, provider) == "low"
    first = controller.last_session
    monkeypatch.setenv("GREENROOM_EFFORT", "medium")
    async with opened(tmp_path, resume=first) as controller:
        assert await effort_of_next_request(controller, provider) == "low"
    async with opened(tmp_path, resume=first, effort="high") as controller:
        assert await effort_of_next_request(controller, provider) == "high"
    async with opened(tmp_path, model=REASONER) as controller:
        assert await effort_of_next_request(controller, provider) == "medium"
        await controller.switch_session(first)
        assert await effort_of_next_request(controller, provider) == "high"


async def test_the_model_parameter_holds_until_an_effort_is_chosen(tmp_path, provider, greenroom_home):
    (greenroom_home / "settings.toml").write_text('[model_parameters]\nreasoning_effort = "low"\n')
    async with opened(tmp_path, model=REASONER) as controller:
        assert await effort_of_next_request(controller, provider) == "low"
        await controller.set_effort("default", make_default=True)
        assert await effort_of_next_request(controller, provider) == "default"
    assert load_settings(tmp_path).effort == "default"


@pytest.mark.parametrize(("model", "said"), [(REASONER, "default, low, medium, high"), (PLAIN, "no known")])
async def test_a_level_that_the_model_lacks_is_refused(tmp_path, provider, model, said):
    async with opened(tmp_path, model=model, effort="max") as controller:
        with pytest.raises(ConfigurationError, match=said):
            await controller.open()
        await controller.set_effort("default")
        with pytest.raises(ConfigurationError, match=said):
            await controller.set_effort("max")
        assert await effort_of_next_request(controller, provider) == "default"


def test_a_misspelt_setting_names_the_levels(tmp_path):
    with pytest.raises(ConfigurationError, match=r"one of default, none, .* Did you mean 'high'"):
        load_settings(tmp_path, {"effort": "hihg"})


async def test_an_agent_of_the_library_takes_an_effort():
    model = ScriptedModel([lambda request: request.settings["reasoning_effort"]])
    assert (await CodeActAgent(name="a", model=model, reasoning_effort="low").run("go")).value == "low"
    with pytest.raises(ConfigurationError, match="reasoning_effort is one of"):
        CodeActAgent(name="a", model=model, reasoning_effort="lots")
