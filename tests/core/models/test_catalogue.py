import socket
import subprocess
import sys

import pytest

from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import ModelError, ModelRequest
from greenroom.core.models.providers.catalogue import default_model, efforts_of, provider_of, search_models
from greenroom.core.models.providers.known import HOSTED, LOCAL
from greenroom.core.models.providers.local import local_models
from tests.support.provider import Reply
from tests.support.provider_client import HELLO, KEY, hear


def test_a_search_finds_chat_models_with_window_and_price():
    found = search_models("Sonnet anthropic/")
    assert found[0].name == HOSTED["anthropic"].model
    assert all("sonnet" in info.name.lower() for info in found)
    assert found[0].window >= 200_000
    assert 0.1 < found[0].input_price < found[0].output_price < 1000
    assert not [info for info in search_models() if "text-embedding-3" in info.name or "dall-e" in info.name]


def test_models_for_other_work_or_with_too_small_a_window_are_not_listed():
    listed = {info.name: info for info in search_models()}
    words = ("audio", "realtime", "search-preview", "search-api", "sonar", "guard", "moderation", "-tts")
    assert not [name for name in listed for word in words if word in name.lower()]
    assert min(info.window for info in listed.values() if info.window) >= 32_000
    assert {hosted.model for hosted in HOSTED.values()} | {"openai/gpt-4o", "openai/gpt-5.5-pro"} <= set(
        listed
    )


@pytest.mark.parametrize(
    ("name", "efforts"),
    [
        ("anthropic/claude-haiku-4-5", "default low medium high"),
        ("claude-sonnet-5-5", "default low medium high xhigh max"),
        ("openai/responses/gpt-5.5", "default none low medium high xhigh"),
        ("mistral/mistral-medium-latest", "default none high"),
        ("openai/gpt-4o", ""),
        ("bedrock/us.deepseek.r1-v1:0", ""),  # It reasons, and takes no effort.
        ("hosted_vllm/gpt-5.5", ""),
        ("script:replies.json", ""),
    ],
)
def test_a_model_has_the_efforts_that_the_table_gives_it(name, efforts):
    assert efforts_of(name) == tuple(efforts.split())


@pytest.mark.parametrize("hosted", HOSTED.values(), ids=HOSTED)
async def test_each_effort_that_is_offered_changes_the_request(hosted, provider):
    provider.then = "a"
    address = provider.origin if hosted.name in ("anthropic", "gemini") else provider.url
    model = LiteLLMModel(hosted.model, api_base=address, api_key=KEY)
    await hear(model)
    for effort in efforts_of(hosted.model)[1:]:
        await hear(model, ModelRequest(HELLO.messages, {"reasoning_effort": effort}))
    assert len({request.raw for request in provider.requests}) == len(efforts_of(hosted.model))


def test_a_search_forgives_a_typo_and_takes_no_pattern():
    assert "sonnet" in search_models("sonet 4", limit=1)[0].name
    assert search_models("(*[zzqq") == []


def test_the_keys_present_decide_the_default_and_the_order(monkeypatch):
    assert default_model() is None
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    assert default_model() == search_models()[0].name == HOSTED["gemini"].model
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert default_model() == HOSTED["openai"].model


@pytest.mark.parametrize("hosted", HOSTED.values(), ids=HOSTED)
async def test_each_default_model_is_current_and_gets_its_key(hosted, provider, monkeypatch):
    monkeypatch.setenv(hosted.variables[0], KEY)
    provider.add("a")
    address = provider.origin if hosted.name in ("anthropic", "gemini") else provider.url
    heard = await hear(LiteLLMModel(default_model(), api_base=address))
    assert (heard.text, heard.completion.window) == ("a", search_models(hosted.model)[0].window)
    assert heard.completion.usage.cost > 0
    assert KEY in str(provider.requests[0].headers)


def test_a_bare_name_or_an_alias_has_a_provider():
    names = ("claude-sonnet-latest", "gpt-5.5", "ollama/a", "zzqq")
    assert [provider_of(name) for name in names] == ["anthropic", "openai", "ollama_chat", ""]


def test_searching_does_not_import_litellm():
    code = "import sys; from greenroom.core.models.providers.catalogue import *; search_models(); print(*sys.modules)"
    assert "litellm" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize("server", LOCAL.values(), ids=LOCAL)
async def test_a_local_server_lists_models_that_can_then_be_asked(server, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    provider.pages["/api/tags"] = {"models": [{"name": "team/coder:7b", "size": 1}]}
    provider.pages["/v1/models"] = {"object": "list", "data": [{"id": "team/coder:7b", "object": "model"}]}
    provider.add(Reply('x = "<think>"', piece=12))
    address = provider.origin if server.name == "ollama" else provider.url
    [info] = local_models(server, address)
    heard = await hear(LiteLLMModel(info.name, api_base=address))
    assert (heard.text, heard.completion.usage.cost) == ('x = "<think>"', 0)
    assert provider.requests[0].body["model"] == "team/coder:7b"
    assert KEY not in str([request.headers for request in provider.requests + provider.other_requests])


def test_a_local_server_that_is_absent_or_something_else(provider):
    with pytest.raises(ModelError, match="does not look like Ollama"):
        local_models(LOCAL["ollama"], provider.origin)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match=r"Cannot reach LM Studio at 127\.0\.0\.1"):
            local_models(LOCAL["lm_studio"], f"http://127.0.0.1:{closed.getsockname()[1]}/v1")


@pytest.mark.parametrize("entry", [{"meta": {"n_ctx": 4096, "n_ctx_train": 8192}}, {"max_model_len": 4096}])
async def test_the_window_of_a_local_server_is_asked_for_once(provider, entry):
    provider.pages["/v1/models"] = {"data": [{"id": "other", "meta": None}, {"id": "coder", **entry}]}
    provider.then = "a"
    model = LiteLLMModel("hosted_vllm/coder", api_base=provider.url)
    assert [(await hear(model)).completion.window for _ in range(2)] == [4096, 4096]
    assert len(provider.other_requests) == 1
