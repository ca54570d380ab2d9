"""Where a model's requests go, and with which key."""

import os
from typing import NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.providers.addresses import check_address, host_of
from greenroom.core.models.providers.catalogue import provider_of
from greenroom.core.models.providers.keys import clean_key, key_source, stored_key
from greenroom.core.models.providers.known import HOSTED, LOCAL, Local

_LOCAL_BY_PREFIX = {server.prefix: server for server in LOCAL.values()}
_NO_KEY = "no-key-was-set"
_ISSUED_BY_OPENAI = ("sk-proj-", "sk-svcacct-", "sk-admin-")


class Endpoint(NamedTuple):
    """The provider, address and key for one model's requests."""

    model: str
    """The name as litellm gets it."""
    provider: str
    api_base: str | None
    api_key: str | None
    key_from: str
    """Where the user can mend the key, in words."""

    @property
    def local(self) -> Local | None:
        return _LOCAL_BY_PREFIX.get(self.provider)

    @property
    def label(self) -> str:
        if self.api_base:
            return f"the server at {host_of(self.api_base)}"
        if self.provider in HOSTED:
            return HOSTED[self.provider].label
        return self.provider or "the provider"


def find_endpoint(name: str, api_base: str | None, api_key: str | None) -> Endpoint:
    """The endpoint for a model. This may read litellm's table and the keyring, so it belongs in a thread."""
    provider = provider_of(name)
    given_key = api_key
    if api_base and not provider:
        provider = "openai"
        name = f"openai/{name}"
    elif provider == "ollama_chat":
        # Under the prefix `ollama`, litellm flattens the conversation instead of using the model's template.
        name = f"ollama_chat/{name.partition('/')[2]}"
    api_base = api_base or _usual_address(provider)
    api_key, key_from = _find_key(provider, api_key, needed=not api_base)
    if api_base and not given_key and _would_leak(provider, api_key, api_base):
        api_key = _NO_KEY
        key_from = "OPENAI_BASE_URL, which must name this server before it gets your key for OpenAI"
    if api_base:
        api_base = check_address(api_base)
    return Endpoint(name, provider, api_base, api_key, key_from)


def address_in_environment(provider: str) -> str | None:
    """The address that a variable, such as OPENAI_BASE_URL, gives a provider or a local server."""
    if local := LOCAL.get(provider) or _LOCAL_BY_PREFIX.get(provider):
        return local.address_in_environment()
    if provider not in HOSTED:
        return None
    return os.environ.get(f"{provider.upper()}_BASE_URL") or os.environ.get(f"{provider.upper()}_API_BASE")


def _usual_address(provider: str) -> str | None:
    if provider in _LOCAL_BY_PREFIX:
        return _LOCAL_BY_PREFIX[provider].address()
    return address_in_environment(provider)


def _would_leak(provider: str, key: str | None, address: str) -> bool:
    """Whether a key that OpenAI issued would go to a server that merely speaks OpenAI's API."""
    if provider != "openai" or not (key or "").startswith(_ISSUED_BY_OPENAI):
        return False
    host = host_of(check_address(address))
    return not host.endswith(".openai.com") and host != host_of(address_in_environment(provider) or "")


def _find_key(provider: str, given: str | None, *, needed: bool) -> tuple[str | None, str]:
    """The key to pass to litellm, and where it came from, in words."""
    if given:
        return clean_key(given, "api_key"), "the api_key that was given"
    hosted = HOSTED.get(provider)
    if hosted is None:
        return None, "the provider's key in the environment"
    if key_source(hosted) == "memory":
        return stored_key(hosted), "the key that you typed"
    for name in hosted.variables:
        if value := os.environ.get(name, "").strip():
            key = clean_key(value, name)
            # A token goes in another header, which litellm uses only when it finds the token itself.
            if name.endswith("_TOKEN"):
                return None, name
            return key, name
    variable = hosted.variables[0]
    if stored := stored_key(hosted):
        return stored, f"the key in the system keyring, or set {variable}"
    if needed:
        raise ConfigurationError(
            f"There is no key for {hosted.label}. Set {variable}, or choose another model."
        )
    # A server of one's own seldom wants a key, but the client libraries insist on one.
    return _NO_KEY, f"{variable}, which is not set"
