"""Checks of options, which raise a `ConfigurationError` that names the wrong one."""

from collections.abc import Iterable
from typing import Any

from greenroom.core.errors import ConfigurationError


def check_positive(**options: Any) -> None:
    for name, value in options.items():
        if not (_is_number(value) and value > 0):
            raise ConfigurationError(f"{name} must be a number above 0, not {value!r}.")


def check_at_least(option: str, value: Any, least: float, *, whole: bool = True) -> None:
    kind = "a number"
    is_right_kind = _is_number(value)
    if whole:
        kind = "a whole number"
        is_right_kind = is_right_kind and isinstance(value, int)
    if not (is_right_kind and value >= least):
        raise ConfigurationError(f"{option} must be {kind} of at least {least}, not {value!r}.")


def check_switches(**options: object) -> None:
    """Accept only True and False. Text such as "false" is true to Python, and would grant what it should deny."""
    for name, value in options.items():
        if not isinstance(value, bool):
            raise ConfigurationError(f"{name} is True or False, not {value!r}.")


def check_kind(option: str, value: object, kind: Any, wanted: str) -> None:
    """Refuse a value that is no instance of `kind`. The message leaves the value out, since it may be a secret."""
    if not isinstance(value, kind):
        raise ConfigurationError(f"{option} takes {wanted}, not {type(value).__name__}.")


def one_or_many(given: str | Iterable[str]) -> list[str]:
    """The texts of an option that takes several, where a single text counts as one and not as its letters."""
    if isinstance(given, str):
        return [given]
    return list(given)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
