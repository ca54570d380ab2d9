"""What real providers do on the wire beyond a plain reply or a plain error, through litellm itself."""

import json

import pytest

from greenroom.core import CodeActAgent
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import ContextOverflow, ModelError, ModelRequest
from greenroom.core.models.providers.known import LOCAL
from tests.support.provider import Fault, Reply
from tests.support.provider_client import HELLO, KEY, hear

GROQ = "groq/openai/gpt-oss-120b"
OPENROUTER = "openrouter/openai/gpt-6.2-sol"
CLAUDE = "anthropic/claude-sonnet-4-6"
GEMINI = "gemini/gemini-pro-latest"
RESPONSES = "openai/responses/gpt-5.5"
CHUNK = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}


def model(provider, name, **options):
    address = provider.url
    if name.startswith(("anthropic/", "gemini/", "ollama")):
        address = provider.origin
    return LiteLLMModel(name, api_base=address, api_key=KEY, retry_wait=0.001, **options)


def groq_error(code, *, in_stream):
    error = {
        "message": "Tool call validation failed: attempted to call tool 'search'",
        "type": "invalid_request_error",
        "code": code,
        "failed_generation": "The context length is too long, and I have insufficient_quota.",
    }
    if in_stream:
        return Reply("Let me look", last_frame={"error": error | {"status_code": 400}})
    return Fault(400, body=json.dumps({"error": error}))


def openrouter_error(code, message="Provider disconnected"):
    choice = {"index": 0, "delta": {"content": ""}, "finish_reason": "error"}
    return Reply(
        "Half a", last_frame=CHUNK | {"error": {"code": code, "message": message}, "choices": [choice]}
    )


@pytest.mark.parametrize("name", [GROQ, "openai/gpt-4o"])
@pytest.mark.parametrize("in_stream", [False, True])
async def test_a_call_that_the_server_rejects_is_for_the_model_to_mend(provider, name, in_stream):
    provider.add(groq_error("tool_use_failed", in_stream=in_stream))
    completion = (await hear(model(provider, name))).completion
    assert completion.finish == "tool_call"
    assert completion.problem.endswith("attempted to call tool 'search'")
    assert completion.usage.cost > 0


async def test_the_run_goes_on_after_a_rejected_call(provider):
    provider.add(groq_error("tool_use_failed", in_stream=False), "Mended.")
    outcome = await CodeActAgent(name="a", model=model(provider, GROQ)).run("go", max_cost=1)
    assert outcome.value == "Mended."
    assert "attempted to call tool 'search'" in provider.requests[1].messages[-1]["content"]


@pytest.mark.parametrize("kind", ["error", "response.failed"])
async def test_a_failure_within_the_responses_api_is_tried_again(provider, kind):
    error = {"code": "server_error", "message": "Something broke"}
    response = {"id": "resp_1", "object": "response", "created_at": 1, "status": "failed", "output": []}
    frames = {
        "error": {"error": error | {"type": "server_error"}},
        "response.failed": {"response": response | {"error": error}},
    }
    provider.add(Reply("Half a", last_frame={"type": kind, "sequence_number": 9} | frames[kind]), "whole")
    assert (await hear(model(provider, RESPONSES))).text == "whole"


@pytest.mark.parametrize("in_stream", [False, True])
async def test_output_that_groq_cannot_parse_is_asked_for_again(provider, in_stream):
    provider.add(groq_error("output_parse_failed", in_stream=in_stream), "whole")
    heard = await hear(model(provider, GROQ))
    assert (heard.text, len(heard.retries)) == ("whole", 1)


@pytest.mark.parametrize("name", [OPENROUTER, GROQ, "openai/mock", "deepseek/deepseek-v4-pro"])
@pytest.mark.parametrize("code", ["server_error", 502, "rate_limit_exceeded", 429, None])
async def test_an_error_within_a_stream_is_tried_again(provider, name, code):
    provider.add(openrouter_error(code), "whole")
    heard = await hear(model(provider, name))
    assert heard.text == "whole"
    assert heard.retries[0].reason.endswith("It said: Provider disconnected.")
    assert ("rate of requests" in heard.retries[0].reason) == (code in ("rate_limit_exceeded", 429))


async def test_an_error_within_a_stream_that_will_not_pass_is_named(provider):
    provider.add(
        openrouter_error("context_length_exceeded"),
        openrouter_error(402),
        openrouter_error("invalid_prompt", "Flagged"),
    )
    for kind, said in ((ContextOverflow, "window"), (ModelError, "credit"), (ModelError, "refused: Flagged")):
        with pytest.raises(kind, match=said):
            await hear(model(provider, OPENROUTER))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (OPENROUTER, "error"),
        ("deepseek/deepseek-v4-pro", "insufficient_system_resource"),
        ("openai/mock", "network_error"),
        ("hosted_vllm/mock", "abort"),
        (CLAUDE, "malformed_tool_use"),
        (GEMINI, "MALFORMED_RESPONSE"),
    ],
)
async def test_a_reply_that_the_provider_broke_off_is_tried_again_and_then_named(provider, name, reason):
    provider.then = Reply("Half a sen", finish=reason)
    with pytest.raises(ModelError, match=f"{reason}.* Gave up after 2 tries"):
        await hear(model(provider, name, max_retries=1))


async def test_neither_a_harmless_reason_nor_the_models_own_words_void_a_reply(provider):
    provider.add(Reply('{"finish_reason": "error"}', finish="eos_token", piece=100))
    assert (await hear(model(provider, "openai/mock", max_retries=0))).completion.finish == "stop"


@pytest.mark.parametrize("name", [OPENROUTER, CLAUDE])
async def test_pings_keep_a_long_think_alive(provider, name):
    provider.add("loads this provider's code", Reply("done", pings=14, pace=0.05))
    await hear(model(provider, name))
    assert (await hear(model(provider, name, timeout=0.6, max_retries=0))).text == "done"


async def test_pings_alone_do_not_hold_a_request_for_ever(provider):
    provider.add("loads this provider's code", Reply("never", pings=10_000, pace=0.01))
    await hear(model(provider, OPENROUTER))
    with pytest.raises(ModelError, match="too long with no reply"):
        await hear(model(provider, OPENROUTER, timeout=0.15))


@pytest.mark.parametrize("name", ["openai/gpt-4o", OPENROUTER, CLAUDE, GEMINI, RESPONSES, "ollama_chat/mock"])
async def test_a_finished_reply_on_a_connection_that_stays_open_is_used(provider, name):
    provider.add("whole", Reply("whole", stays_open=True))
    closed = await hear(model(provider, name))
    left_open = await hear(model(provider, name, timeout=1, max_retries=0))
    assert (left_open.text, left_open.completion) == ("whole", closed.completion)


async def test_so_is_one_that_has_only_its_finish_reason(provider):
    finish = CHUNK | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    provider.add(Reply("whole", last_frame=finish, stays_open=True))
    assert (await hear(model(provider, "openai/mock", timeout=1, max_retries=0))).text == "whole"


@pytest.mark.parametrize("effort", [{}, {"reasoning_effort": "low"}])
@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("anthropic/claude-sonnet-5-5", '"display": "summarized"'),
        (GEMINI, '"includeThoughts": true'),
        (RESPONSES, '"summary": "auto"'),
    ],
)
async def test_a_model_that_thinks_out_of_sight_is_asked_for_a_summary(provider, name, asked, effort):
    provider.add("a")
    await hear(model(provider, name), ModelRequest(HELLO.messages, effort))
    assert asked in json.dumps(provider.requests[0].body)


@pytest.mark.parametrize("name", [CLAUDE, "anthropic/claude-haiku-4-5", "openai/gpt-5.5", "openai/o3"])
async def test_asking_for_a_summary_switches_no_thinking_on_and_changes_no_api(provider, name):
    provider.add("a")
    await hear(model(provider, name))
    assert not any(word in str(provider.requests[0].body) for word in ("thinking", "summar"))


async def test_an_account_that_may_not_have_summaries_is_asked_once(provider):
    provider.add(Fault(400, "Your organization must be verified to generate reasoning summaries."), "a", "b")
    assert [(await hear(model(provider, RESPONSES))).text for _ in range(2)] == ["a", "b"]
    assert ["summary" in str(request.body) for request in provider.requests] == [True, False, False]


@pytest.mark.parametrize(("own_key", "cost"), [(True, 0.21), (False, 0.01)])
async def test_openrouter_with_ones_own_key_costs_its_fee_and_the_upstream_bill(provider, own_key, cost):
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10, "cost": 0.01}
    usage |= {"is_byok": own_key, "cost_details": {"upstream_inference_cost": 0.2}}
    choice = {"index": 0, "delta": {"content": ""}, "finish_reason": "stop"}
    provider.add(Reply("a", last_frame=CHUNK | {"choices": [choice], "usage": usage}))
    assert (await hear(model(provider, OPENROUTER))).completion.usage.cost == pytest.approx(cost)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        (GEMINI, 200_000),
        (RESPONSES, 272_000),
        ("dashscope/qwen3-coder-plus", 128_000),  # Its tiers start at 32,000.
        (CLAUDE, None),
        ("openai/mock", None),
    ],
)
async def test_a_reply_says_where_the_price_goes_up(provider, name, step):
    provider.add("a")
    assert (await hear(model(provider, name))).completion.price_step == step


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("0.0.0.0", "http://localhost:11434"),
        ("[::]:8000", "http://localhost:8000"),
        (":8000", "http://localhost:8000"),
        ("::1", "http://[::1]:11434"),
        (' "gpu-box" ', "http://gpu-box:11434"),
        ("gpu-box/ollama", "http://gpu-box:11434/ollama"),
        ("https://gpu-box", "https://gpu-box"),
        ("", "http://localhost:11434"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert LOCAL["ollama"].address() == address
    assert LOCAL["lm_studio"].address() == "http://localhost:1234/v1"


async def test_requests_go_to_ollama_host(provider, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", provider.origin.removeprefix("http://"))
    provider.add("a")
    assert (await hear(LiteLLMModel("ollama/mock"))).text == "a"
