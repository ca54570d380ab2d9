"""Connecting a model: finding that its key is missing, and remembering the user's choice and key."""

from pathlib import Path
from typing import NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.providers.endpoint import find_endpoint
from greenroom.core.models.providers.keys import hold_key, key_source, save_key
from greenroom.core.models.providers.known import HOSTED, Hosted
from greenroom.core.settings import save_default_model


class ModelConnection(NamedTuple):
    """A model that the user chose, and the way to reach it."""

    model: str
    api_base: str | None
    provider: Hosted | None = None
    """None for a local server."""
    key: str = ""
    """The provider's key, if the user typed one."""


def provider_without_key(model: str, api_base: str | None) -> Hosted | None:
    """The model's provider, if it needs a key and has none. This may wait for the system's keyring."""
    # A name with no prefix would need litellm's table, which is not worth a wait at each launch.
    provider = HOSTED.get(model.partition("/")[0])
    if provider:
        try:
            find_endpoint(model, api_base, None)
        except ConfigurationError:
            return provider
    return None


def save_connection(connection: ModelConnection, root: Path, *, make_default: bool) -> list[str]:
    """Keep the choice for later launches. Returns a warning for each part that holds only for this one."""
    warnings = []
    if make_default:
        # Only a local server's address is the user's choice. A provider's comes from the settings.
        address = None if connection.provider else connection.api_base
        try:
            save_default_model(root, connection.model, address)
        except ConfigurationError as error:
            warnings.append(f"{error} The choice holds until you quit.")
    if connection.provider and connection.key:
        try:
            _save_key(connection.provider, connection.key)
        except ConfigurationError as error:
            hold_key(connection.provider, connection.key)
            warnings.append(f"The key is kept only until you quit. {error}")
    return warnings


def _save_key(provider: Hosted, key: str) -> None:
    if key_source(provider) == "environment":
        raise ConfigurationError(
            f"The environment's key comes first at each launch. Set {provider.variables[0]} to the new one."
        )
    save_key(provider, key)
