"""Good replies in each wire format, through litellm itself."""

import json

import pytest

from greenroom.core.events import Usage
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Message, ModelRequest
from greenroom.core.models.providers.catalogue import search_models
from greenroom.core.models.resolve import resolve_model
from tests.support.provider import Fault, Reply
from tests.support.provider_client import HELLO, KEY, MODELS, hear, model_for

every_wire = pytest.mark.parametrize("wire", MODELS)
HISTORY = ModelRequest([*HELLO.messages, Message("assistant", "Hi"), Message("user", "Go on")])


@every_wire
async def test_a_reply_streams_with_its_reasoning_apart(provider, wire):
    text = '```python\nprint("€ 😀")\n\n\tx = 1\n```\n'
    provider.add(Reply(text, reasoning="Let me think.", piece=3))
    heard = await hear(model_for(provider, wire))
    assert (heard.text, heard.reasoning, heard.completion.finish) == (text, "Let me think.", "stop")
    assert (heard.completion.usage.input_tokens, heard.completion.usage.output_tokens) == (100, 10)
    assert any(KEY in value for value in provider.requests[0].headers.values())


@every_wire
async def test_a_script_may_mention_think_tags(provider, wire):
    text = '```python\ntag = "<think>"\nend = "</think>"\n```'
    provider.add(Reply(text, piece=17))
    assert (await hear(model_for(provider, wire))).text == text


@every_wire
@pytest.mark.parametrize("finish", ["length", "tool_call"])
async def test_how_a_reply_ended_is_reported(provider, wire, finish):
    provider.add(Reply("Listing", finish=finish))
    assert (await hear(model_for(provider, wire))).completion.finish == finish


async def test_geminis_malformed_call_counts_as_a_tool_call(provider):
    provider.add(Reply("", finish="MALFORMED_FUNCTION_CALL"))
    assert (await hear(model_for(provider, "gemini"))).completion.finish == "tool_call"


async def test_a_reply_that_used_up_its_limit_was_cut_whatever_the_provider_says(provider):
    provider.add(Reply("x = ", output_tokens=50))
    heard = await hear(model_for(provider), ModelRequest(HELLO.messages, {"max_output_tokens": 50}))
    assert heard.completion.finish == "length"


async def test_chunks_with_no_choices_or_null_content_lose_nothing(provider):
    provider.add(Reply("all of the text", piece=2, odd_chunks=True, input_tokens=123, output_tokens=45))
    heard = await hear(LiteLLMModel("openai/mock", api_base=provider.url))
    assert (heard.text, heard.completion.usage) == ("all of the text", Usage(123, 45, 0, None))
    assert heard.completion.window is None


async def test_usage_is_estimated_where_the_server_gives_none(provider):
    provider.add(Reply("word " * 20, input_tokens=None))
    heard = await hear(model_for(provider), ModelRequest([Message("user", "word " * 800)]))
    assert heard.completion.usage == Usage(1000, 25, 0, None)


@pytest.mark.parametrize("wire", ["openai", "anthropic", "gemini"])
async def test_cost_follows_the_table_and_cached_tokens_are_cheaper(provider, wire):
    provider.add(Reply("a", input_tokens=10_000), Reply("a", input_tokens=10_000, cached_tokens=9000))
    model, info = model_for(provider, wire), search_models(MODELS[wire])[0]
    cold, cached = (await hear(model)).completion, (await hear(model)).completion
    assert cold.usage.cost == pytest.approx((10_000 * info.input_price + 10 * info.output_price) / 1e6)
    assert (cached.usage.input_tokens, cached.usage.cached_tokens) == (10_000, 9000)
    assert cold.usage.cost / 10 < cached.usage.cost < cold.usage.cost / 2
    assert cold.window == info.window


async def test_geminis_thinking_is_counted_and_priced_as_output(provider):
    provider.add(Reply("a", output_tokens=1000), Reply("a", reasoning="hm", output_tokens=1000))
    model = model_for(provider, "gemini")
    plain, thinking = (await hear(model)).completion.usage, (await hear(model)).completion.usage
    assert (thinking.output_tokens, thinking.cost) == (1000, pytest.approx(plain.cost))


async def test_writing_to_anthropics_cache_costs_more(provider):
    provider.add(Reply("a"), Reply("a", cache_write_tokens=90))
    model = model_for(provider, "anthropic")
    plain, written = (await hear(model)).completion.usage, (await hear(model)).completion.usage
    assert written.input_tokens == plain.input_tokens
    assert written.cost > plain.cost


@every_wire
async def test_only_claude_gets_cache_markers(provider, wire):
    provider.add("a")
    await hear(model_for(provider, wire), HISTORY)
    sent = provider.requests[0]
    assert sent.raw.count(b"cache_control") == (2 if wire == "anthropic" else 0)
    if wire == "anthropic":
        assert "cache_control" in sent.body["system"][-1]
        assert "cache_control" in sent.messages[-1]["content"][-1]


async def test_parameters_reach_the_server(provider):
    provider.add("a")
    settings = {"temperature": 0.2, "top_k": 7, "max_output_tokens": 99, "seed": 3}
    await hear(LiteLLMModel("openai/mock", api_base=provider.url), ModelRequest(HELLO.messages, settings))
    body = provider.requests[0].body
    assert (body["temperature"], body["top_k"], body["max_tokens"], body["seed"]) == (0.2, 7, 99, 3)


@every_wire
async def test_odd_messages_are_sent_in_a_form_that_providers_take(provider, wire):
    provider.add("a")
    messages = [Message("user", "name\udcff.txt"), Message("assistant", " "), Message("user", "?")]
    await hear(model_for(provider, wire), ModelRequest(messages))
    sent = json.dumps(provider.requests[0].body)
    assert r"name\\udcff.txt" in sent
    assert "(empty)" in sent


@pytest.mark.parametrize(
    ("trained", "chosen", "window"),
    [(131_072, None, 32_768), (8192, None, 8192), (None, None, 32_768), (8192, 50_000, 50_000)],
)
async def test_ollama_is_sent_the_window_that_the_meter_uses(provider, trained, chosen, window):
    if trained:
        provider.pages["/api/show"] = {"model_info": {"llama.context_length": trained}}
    provider.add("a")
    heard = await hear(resolve_model("ollama/mock", api_base=provider.origin, context_window=chosen))
    assert provider.requests[0].body["options"]["num_ctx"] == heard.completion.window == window
    assert heard.completion.usage.cost == 0


@pytest.mark.parametrize(("in_modelfile", "window"), [(65_536, 65_536), (4096, 32_768), (999_999, 131_072)])
async def test_a_modelfile_may_widen_the_window(provider, in_modelfile, window):
    parameters = f'stop                           "<|im_end|>"\nnum_ctx                        {in_modelfile}'
    provider.pages["/api/show"] = {"model_info": {"llama.context_length": 131_072}, "parameters": parameters}
    provider.add("a")
    heard = await hear(resolve_model("ollama/mock", api_base=provider.origin))
    assert provider.requests[0].body["options"]["num_ctx"] == heard.completion.window == window


async def test_a_server_of_ones_own_needs_no_key_and_no_prefix(provider, monkeypatch):
    provider.add("a", "b")
    assert (await hear(LiteLLMModel("my-model", api_base=provider.url + "/"))).text == "a"
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    assert (await hear(LiteLLMModel("openai/my-model", context_window=9))).completion.window == 9
    assert [request.body["model"] for request in provider.requests] == ["my-model", "my-model"]
    assert provider.requests[1].headers["authorization"] == f"Bearer {KEY}"


async def test_a_model_with_only_the_responses_api(provider):
    provider.add(
        Fault(429, headers={"Retry-After": "0.1"}),
        Reply("half", end="stop"),
        Reply("whole", reasoning="hm", cached_tokens=40),
        Reply("cut", finish="length"),
    )
    model = LiteLLMModel("openai/gpt-5.5-pro", api_base=provider.url, retry_wait=0.001)
    heard = await hear(model)
    assert (heard.text, heard.reasoning, len(heard.retries), heard.retries[0].wait) == ("whole", "hm", 2, 0.1)
    assert heard.completion.usage.cached_tokens == 40
    assert heard.completion.usage.cost > 0
    assert (await hear(model)).completion.finish == "length"
    assert {request.path for request in provider.requests} == {"/v1/responses"}
