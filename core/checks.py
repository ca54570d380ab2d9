"""Refusing an option of the wrong kind where it is given, by name."""

from typing import Any

from greenroom.core.errors import ConfigurationError


def check_positive(**options: Any) -> None:
    for name, value in options.items():
        if not (_is_number(value) and value > 0):
            raise ConfigurationError(f"{name} must be a number above 0, not {value!r}.")


def check_at_least(option: str, value: Any, least: float, *, whole: bool = True) -> None:
    if not (_is_number(value) and value >= least) or (whole and not isinstance(value, int)):
        kind = "a whole number" if whole else "a number"
        raise ConfigurationError(f"{option} must be {kind} of at least {least}, not {value!r}.")


def check_switches(**options: object) -> None:
    """Text such as "read-only" or "false" is true to Python, and would grant what it was meant to withhold."""
    for name, value in options.items():
        if not isinstance(value, bool):
            raise ConfigurationError(f"{name} is True or False, not {value!r}.")


def check_kind(option: str, value: object, kind: Any, wanted: str) -> None:
    """The value itself is left out of the message, since it may hold a secret."""
    if not isinstance(value, kind):
        raise ConfigurationError(f"{option} takes {wanted}, not {type(value).__name__}.")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
