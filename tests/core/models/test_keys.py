import os

import keyring
import pytest
from keyring.backends import fail

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import ModelError, ModelRequest
from greenroom.core.models.probe import probe
from greenroom.core.models.providers.catalogue import default_model
from greenroom.core.models.providers.keys import forget_key, hold_key, key_source, save_key, stored_keys
from greenroom.core.models.providers.known import HOSTED
from tests.support.keyrings import MemoryKeyring
from tests.support.provider import Provider
from tests.support.provider_client import HELLO, KEY, hear

OPENAI = HOSTED["openai"]


@pytest.fixture(autouse=True)
def ring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", MemoryKeyring())
    return keyring.get_keyring()


async def test_a_saved_key_is_used_and_is_in_no_file(provider, greenroom_home, ring):
    save_key(OPENAI, "an-earlier-key")
    assert stored_keys() == ("an-earlier-key",)
    save_key(OPENAI, f" {KEY}\n")
    assert (key_source(OPENAI), stored_keys(), default_model()) == ("keyring", (KEY,), OPENAI.model)
    assert not any(path.read_bytes() for path in greenroom_home.rglob("*") if path.is_file())
    provider.add("a")
    await hear(LiteLLMModel("openai/mock", api_base=provider.url))
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
    forget_key(OPENAI)
    assert (key_source(OPENAI), ring.passwords) == (None, {})


async def test_the_environment_wins_and_a_locked_keyring_is_named(provider, ring, monkeypatch):
    save_key(OPENAI, "the-stored-key")
    ring.locked = True
    model = LiteLLMModel("openai/mock", api_base=provider.url)
    assert stored_keys() == ()
    with pytest.raises(ModelError, match=r"locked.*OPENAI_API_KEY"):
        await hear(model)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    provider.add("a")
    await hear(model)
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("kind", ["none", "plain file"])
def test_without_a_system_keyring_nothing_is_saved(ring, monkeypatch, kind):
    ring.priority = 0.5
    if kind == "none":
        monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    with pytest.raises(ConfigurationError, match=r"no system keyring.*Set OPENAI_API_KEY"):
        save_key(OPENAI, KEY)
    assert (key_source(OPENAI), ring.passwords) == (None, {})


@pytest.mark.parametrize("key", ["", "  ", "sk-a\nb", "sk-…"])
def test_a_badly_pasted_key_is_refused(key):
    with pytest.raises(ConfigurationError, match="Paste it again"):
        save_key(OPENAI, key)


async def test_a_held_key_comes_first_is_masked_and_stays_out_of_the_environment(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key-that-was-refused")
    hold_key(OPENAI, KEY)
    provider.add("a")
    await hear(LiteLLMModel("openai/mock", api_base=provider.url))
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert stored_keys() == (KEY,) and KEY not in os.environ.values()
    save_key(OPENAI, "a-later-key")
    assert stored_keys() == ("a-later-key",)


@pytest.mark.parametrize("address", ["api_base", "base_url"])
async def test_a_key_among_the_settings_is_the_one_that_is_sent(provider, monkeypatch, address):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key-for-openai-alone")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.origin}/elsewhere")
    provider.add("a")
    await hear(
        LiteLLMModel("openai/mock"), ModelRequest(HELLO.messages, {address: provider.url, "api_key": KEY})
    )
    (request,) = provider.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")


@pytest.mark.parametrize(
    ("key", "named_beside_it", "sent"),
    [("sk-proj-made-up", False, False), ("sk-proj-made-up", True, True), ("the-servers-own", False, True)],
)
async def test_a_key_from_openai_goes_to_no_other_server_unasked(monkeypatch, key, named_beside_it, sent):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with Provider(["OK"]) as provider:
        if named_beside_it:
            monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        await probe("openai/mock", provider.url, {})
    assert (key in str(provider.requests[0].headers)) == sent
