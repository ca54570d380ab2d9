import keyring
import pytest
from keyring.backends import fail

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.catalogue import default_model
from greenroom.core.models.keys import forget_key, key_source, save_key, stored_keys
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import ModelError
from greenroom.core.models.providers import HOSTED
from tests.support.keyrings import MemoryKeyring
from tests.support.provider_client import KEY, hear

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
