"""What goes wrong at a provider, through litellm itself."""

import asyncio
import email.utils
import json
import socket
import time
from contextlib import aclosing

import pytest

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import ContextOverflow, ModelError, ModelRequest
from tests.support.provider import Fault, Provider, Reply
from tests.support.provider_client import HELLO, KEY, MODELS, hear, model_for

every_wire = pytest.mark.parametrize("wire", MODELS)


async def failure(model, kind=ModelError, request=HELLO):
    with pytest.raises(ModelError) as caught:
        await hear(model, request)
    message = str(caught.value)
    assert type(caught.value) is kind
    assert not any(noise in message for noise in (KEY, "\n", "Traceback", "litellm.", "Exception", "{"))
    return message


@every_wire
@pytest.mark.parametrize("end", ["stop", "drop", "error"])
async def test_a_stream_that_breaks_off_is_void_and_tried_again(provider, wire, end):
    provider.add(Reply("```python\nx = 1\n", end=end), "whole")
    heard = await hear(model_for(provider, wire))
    assert (heard.text, len(heard.retries), len(provider.requests)) == ("whole", 1, 2)
    assert ("Overloaded" if end == "error" else "stopped before its end") in heard.retries[0].reason


@every_wire
async def test_a_silent_stream_is_given_up(provider, wire):
    provider.then = Reply("a", end="hang")
    assert "0.3 s of silence" in await failure(model_for(provider, wire, timeout=0.3, max_retries=0))


async def test_a_slow_stream_may_outlast_the_timeout(provider):
    provider.add(Reply("0123456789" * 5, piece=1, pace=0.05))
    assert len((await hear(model_for(provider, timeout=2, max_retries=0))).text) == 50


@every_wire
async def test_a_rate_limit_is_waited_out_as_the_provider_asks(provider, wire):
    provider.add(Fault(429, "Slow down", {"Retry-After": "0.2"}), "a")
    heard = await hear(model_for(provider, wire))
    assert [(retry.attempt, retry.wait) for retry in heard.retries] == [(1, 0.2)]
    assert "rate of requests. It said: Slow down." in heard.retries[0].reason
    assert provider.requests[1].at - provider.requests[0].at >= 0.2


async def test_gemini_names_its_wait_in_the_body(provider):
    error = {"code": 429, "message": "You exceeded your current quota", "details": [{"retryDelay": "0.1s"}]}
    provider.add(Fault(429, body=json.dumps({"error": error})), "a")
    assert (await hear(model_for(provider, "gemini"))).retries[0].wait == 0.1


async def test_a_wait_is_visible_and_can_be_cancelled(provider):
    provider.add(Fault(429, headers={"Retry-After": "100"}))
    async with aclosing(model_for(provider).stream(HELLO)) as pieces:
        assert (await anext(pieces)).wait == 100
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(pieces), 0.05)
    assert len(provider.requests) == 1


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_long_wait_stops_and_names_the_time(provider, as_date):
    model = model_for(provider)
    date = email.utils.formatdate
    provider.add(
        lambda _: Fault(429, headers={"Retry-After": date(time.time() + 18_010) if as_date else "18000"})
    )
    assert "a wait of 5 h, until " in await failure(model)
    provider.add("later")
    assert (await hear(model)).text == "later"


@every_wire
async def test_retries_are_bounded_and_back_off(provider, wire):
    provider.add(Fault(503), Fault(500, headers={"Retry-After": "soon"}), "a")
    first, second = (await hear(model_for(provider, wire))).retries
    assert first.wait < second.wait
    provider.then = Fault(502, body="<html><head><title>502 Bad Gateway</title></head></html>")
    message = await failure(model_for(provider, wire, max_retries=2))
    assert message.endswith("It said: 502 Bad Gateway. Gave up after 3 tries.")
    assert len(provider.requests) == 6


@pytest.mark.parametrize(
    ("wire", "fault"),
    [
        ("openai", Fault(400, "This model's maximum context length is 8192 tokens.")),
        ("openai", Fault(400, body="context is too long")),
        ("openai", Fault(400, "the request exceeds the available context size, try increasing it")),
        ("openai", Fault(413, "Request Entity Too Large")),
        ("anthropic", Fault(400, "prompt is too long: 210000 tokens > 200000 maximum")),
        ("gemini", Fault(400, "The input token count (9) exceeds the maximum number of tokens allowed (8).")),
        ("ollama", Fault(500, "the input length exceeds the context length")),
    ],
)
async def test_an_overflow_is_told_apart(provider, wire, fault):
    provider.add(fault)
    await failure(model_for(provider, wire), ContextOverflow)


@pytest.mark.parametrize(
    ("wire", "fault", "said"),
    [
        *((wire, Fault(401, f"Incorrect API key provided: {KEY}"), "not accept the key") for wire in MODELS),
        ("gemini", Fault(400, "API key not valid. Please pass a valid API key."), "not accept the key"),
        *((wire, Fault(404, "no such model"), f"not have the model '{MODELS[wire]}'") for wire in MODELS),
        ("ollama", Fault(404), "ollama pull mock"),
        ("openai", Fault(403, f"Key {KEY} is for another region"), "Key [key] is for another region"),
        ("openai", Fault(429, body='{"error": {"message": "Pay", "code": "insufficient_quota"}}'), "credit"),
        ("anthropic", Fault(400, "Your credit balance is too low"), "out of credit"),
        ("openai", Fault(400, "temperature is out of range"), "refused: temperature is out of range."),
        *((wire, Reply("a", finish="filtered"), "content filter") for wire in MODELS if wire != "ollama"),
    ],
)
async def test_what_will_not_pass_is_said_plainly_and_not_tried_again(provider, wire, fault, said):
    provider.add(fault, "fine")
    model = model_for(provider, wire)
    assert said in await failure(model)
    assert len(provider.requests) == 1
    assert (await hear(model)).text == "fine"


@every_wire
async def test_an_unreachable_server_is_named_by_its_host_alone(provider, wire):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        message = await failure(model_for(provider, wire, api_base=f"http://{host}/a-key"))
    assert message.startswith(f"Cannot reach the server at {host}: connection refused.")
    assert "tries" not in message


async def test_a_server_that_has_answered_is_waited_for():
    with Provider(["a"]) as provider:
        model = model_for(provider, max_retries=2)
        await hear(model)
    assert "Gave up after 3 tries" in await failure(model)


async def test_a_web_page_is_not_a_reply(provider):
    provider.then = Fault(200, body="<html>Sign in</html>", headers={"Content-Type": "text/html"})
    assert "other than a model's reply" in await failure(model_for(provider))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("anthropic/claude-sonnet-4-6", "no key for Anthropic. Set ANTHROPIC_API_KEY"),
        ("gpt-5.5", "no key for OpenAI. Set OPENAI_API_KEY"),
        ("antropic/claude-sonnet-4-6", "Did you mean 'anthropic/claude-sonnet-4-6'"),
        ("zzzzqq", "Unknown model 'zzzzqq'"),
    ],
)
async def test_a_model_that_cannot_be_asked(name, said):
    assert said in await failure(LiteLLMModel(name))


async def test_bad_options_are_named(provider):
    assert "api_key" in await failure(model_for(provider, api_key="sk-…"))
    assert "timeout" in await failure(model_for(provider), request=ModelRequest([], {"timeout": "long"}))
    with pytest.raises(ConfigurationError, match="http://"):
        LiteLLMModel("openai/a", api_base="localhost:8080")
    with pytest.raises(ConfigurationError, match="password"):
        LiteLLMModel("openai/a", api_base="http://me:open-sesame@localhost")
    with pytest.raises(ConfigurationError, match="provider/model"):
        LiteLLMModel("openai/")
