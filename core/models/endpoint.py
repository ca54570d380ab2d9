"""Where a model's requests go, and with which key."""

import os
from typing import NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.addresses import check_address, host_of
from greenroom.core.models.catalogue import provider_of
from greenroom.core.models.keys import clean_key, key_source, stored_key
from greenroom.core.models.providers import HOSTED, LOCAL, Local

_LOCAL_BY_PREFIX = {server.prefix: server for server in LOCAL.values()}


class Endpoint(NamedTuple):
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
        return HOSTED[self.provider].label if self.provider in HOSTED else self.provider or "the provider"


def find_endpoint(name: str, api_base: str | None, api_key: str | None) -> Endpoint:
    """This may read litellm's table and the keyring, so it belongs in a thread."""
    provider = provider_of(name)
    if api_base and not provider:
        provider, name = "openai", f"openai/{name}"
    elif provider == "ollama_chat":
        # Under the prefix `ollama`, litellm flattens the conversation instead of using the model's template.
        name = f"ollama_chat/{name.partition('/')[2]}"
    api_base = api_base or _usual_address(provider)
    api_key, key_from = _find_key(provider, api_key, needed=not api_base)
    return Endpoint(name, provider, api_base and check_address(api_base), api_key, key_from)


def _usual_address(provider: str) -> str | None:
    if provider in HOSTED:
        return os.environ.get(f"{provider.upper()}_BASE_URL") or os.environ.get(
            f"{provider.upper()}_API_BASE"
        )
    return _LOCAL_BY_PREFIX[provider].address() if provider in _LOCAL_BY_PREFIX else None


def _find_key(provider: str, given: str | None, *, needed: bool) -> tuple[str | None, str]:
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
            return None if name.endswith("_TOKEN") else key, name
    variable = hosted.variables[0]
    if stored := stored_key(hosted):
        return stored, f"the key in the system keyring, or set {variable}"
    if needed:
        raise ConfigurationError(
            f"There is no key for {hosted.label}. Set {variable}, or choose another model."
        )
    # A server of one's own seldom wants a key, but the client libraries insist on one.
    return "no-key-was-set", f"{variable}, which is not set"
