"""Providers' keys: from the user's typing, the environment or the system keyring, and never from a file.

The keyring can take a while, or ask the user to unlock it, so call these functions off a screen's loop.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal

from greenroom.core.errors import ConfigurationError
from greenroom.core.folders import data_folder, make_private
from greenroom.core.models.providers.known import HOSTED, Hosted

_SERVICE = "greenroom"

_held: dict[Hosted, str] = {}
"""The keys that the user has typed since launch."""


def key_source(provider: Hosted) -> Literal["memory", "environment", "keyring"] | None:
    """Where the provider's key is. This alone does not open the keyring."""
    if provider in _held:
        return "memory"
    if any(os.environ.get(name, "").strip() for name in provider.variables):
        return "environment"
    if _marker(provider).exists():
        return "keyring"
    return None


def stored_key(provider: Hosted) -> str | None:
    """The key in memory or in the keyring, unless the environment's is the one to use."""
    if key_source(provider) != "keyring":
        return _held.get(provider)
    marker = _marker(provider)
    return _read(provider, marker, marker.stat().st_mtime_ns)


def stored_keys() -> tuple[str, ...]:
    """The stored keys that may be used, for a workspace to mask. One that cannot be read is left out."""
    keys = []
    for provider in HOSTED.values():
        with suppress(ConfigurationError):
            keys.append(stored_key(provider))
    return tuple(filter(None, keys))


def hold_key(provider: Hosted, key: str) -> None:
    """Use this key until the process ends. Unlike one in the environment, no program that it starts gets it."""
    _held[provider] = clean_key(key, f"The key for {provider.label}")


def save_key(provider: Hosted, key: str) -> None:
    import keyring

    key = clean_key(key, f"The key for {provider.label}")
    with _keyring_errors_explained(provider):
        # Backends that write to a plain file rank below 1.
        backends = getattr(keyring.get_keyring(), "backends", [keyring.get_keyring()])
        if not backends or backends[0].priority < 1:
            raise keyring.errors.NoKeyringError
        backends[0].set_password(_SERVICE, provider.variables[0], key)
        make_private(_marker(provider).parent)
        _marker(provider).touch()
    _read.cache_clear()
    if provider in _held:  # Dropping it instead could bring back the environment's key, which it replaced.
        _held[provider] = key


def forget_key(provider: Hosted) -> None:
    import keyring

    with _keyring_errors_explained(provider), suppress(keyring.errors.PasswordDeleteError):
        _marker(provider).unlink(missing_ok=True)
        keyring.delete_password(_SERVICE, provider.variables[0])


def clean_key(key: str, what: str) -> str:
    """The key without the space that pasting leaves around it."""
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ConfigurationError(f"{what} is empty or holds a character that no key has. Paste it again.")
    return key


def _marker(provider: Hosted) -> Path:
    """An empty file which says that the keyring has a key. Without one, the keyring is left closed."""
    return data_folder() / "in-keyring" / provider.name


@cache
def _read(provider: Hosted, *_version: object) -> str | None:
    """The key in the keyring. It is cached until `_version` changes."""
    import keyring

    with _keyring_errors_explained(provider):
        return keyring.get_password(_SERVICE, provider.variables[0])


@contextmanager
def _keyring_errors_explained(provider: Hosted) -> Iterator[None]:
    from keyring.errors import NoKeyringError

    instead = f"Set {provider.variables[0]} in the environment instead."
    try:
        yield
    except NoKeyringError:
        raise ConfigurationError(f"This machine has no system keyring to keep a key in. {instead}") from None
    except Exception as error:  # Each backend has errors of its own, such as D-Bus's.
        raise ConfigurationError(f"The system keyring failed ({error}). {instead}") from None
