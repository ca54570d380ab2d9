"""The address of a model server."""

import re
from urllib.parse import urlsplit

from greenroom.core.errors import ConfigurationError


def check_address(url: str) -> str:
    """The address without a final slash, or an error."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ConfigurationError(
            "api_base must be an address such as http://localhost:8080/v1, with its http://."
        )
    if "@" in parts.netloc:
        raise ConfigurationError(
            "api_base cannot hold a user name or password. Give the server a key instead."
        )
    return url.strip().rstrip("/")


def ollama_address(ollama_host: str) -> str:
    """The address that OLLAMA_HOST stands for. Its scheme, its host and its port may each be left out."""
    scheme, _, rest = ollama_host.rpartition("://")
    place, slash, path = rest.partition("/")
    if place.count(":") > 1 and not place.startswith("["):
        place = f"[{place}]"
    if not scheme and not re.search(r":\d+$", place):
        place += ":11434"
    # The server listens by the same variable, where these stand for every interface.
    place = re.sub(r"^(0\.0\.0\.0|\[::\]|)(?=:|$)", "localhost", place)
    return f"{scheme or 'http'}://{place}{slash}{path}"


def host_of(url: str) -> str:
    """The part that is safe to show: the rest of an address can hold a key."""
    return urlsplit(url).netloc
