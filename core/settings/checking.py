"""Checking settings as they were written, and converting them to typed values."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import msgspec

from greenroom.core.checks import check_kind
from greenroom.core.errors import ConfigurationError
from greenroom.core.settings.schema import McpServer, SettingValues
from greenroom.core.text.strings import did_you_mean

TYPES: dict[str, Any] = SettingValues.__annotations__

_SECRET_NAME = re.compile(
    r"(api_?key|secret(s|_access_key)?|password|(^|auth_|access_|api_|session_)token)$", re.IGNORECASE
)
_KEY = re.compile(r" *(\w+\+|\w+ *(,|$))")
_OWN_PARAMETERS = ("model", "api_base", "base_url", "messages", "stream")
_NUMBERS = ("temperature", "top_p", "top_k", "max_output_tokens", "timeout")


def checked(values: Mapping[str, Any], source: str, base: Path, *, strict: bool = True) -> dict[str, Any]:
    """The values with their proper types. A mistake raises an error that names `source` and the key.

    Relative paths start from `base`.
    """

    def path(_: type, value: Any) -> Path:
        if not isinstance(value, str | Path) or not value:
            raise TypeError("Expected a path")
        try:
            return (base / Path(value).expanduser()).resolve()
        except RuntimeError as error:
            raise ValueError(str(error)) from None

    result = {}
    for key, value in values.items():
        try:
            _check_name(key, TYPES, "setting")
            _check_table(key, value)
            result[key] = msgspec.convert(value, TYPES[key], strict=strict, dec_hook=path)
        except ConfigurationError as error:
            raise ConfigurationError(f"{source}: {error}") from None
        except msgspec.ValidationError as error:
            raise ConfigurationError(f"{source}: {key} is wrong. {_explain(key, value, error)}") from None
    return result


def _check_name(name: str, known: Iterable[str], kind: str) -> None:
    if name not in known:
        _refuse_secret(name)
        raise ConfigurationError(f"{name!r} is not a {kind}.{did_you_mean(name, known)}")


def _refuse_secret(name: str) -> None:
    if _SECRET_NAME.search(name):
        raise ConfigurationError(
            f"{name!r} does not belong in settings. Keep keys in the environment or the system keyring."
        )


def _check_table(key: str, table: Any) -> None:
    """Check the names in a table, which msgspec would take or refuse without a hint."""
    if not isinstance(table, dict):
        return
    for name, value in table.items():
        if key == "model_parameters":
            _refuse_secret(name)
            if name in _NUMBERS:
                check_kind(f"model_parameters.{name}", value, int | float, "a number without quotes")
            if name in _OWN_PARAMETERS or name in TYPES:
                raise _misplaced(name, key)
        elif key == "keys" and name in TYPES and not _is_shortcut(name, value):
            raise _misplaced(name, key)
        elif key == "mcp_servers" and isinstance(value, dict):
            for field in value:
                if field in TYPES:
                    raise _misplaced(field, f"{key}.{name}")
                _check_name(field, McpServer.__struct_fields__, f"setting of the MCP server {name!r}")
            try:
                msgspec.convert(value, McpServer)
            except msgspec.ValidationError as error:
                raise ConfigurationError(
                    f"The MCP server {name!r} is wrong. {_in_toml_terms(error)}"
                ) from None


def _is_shortcut(name: str, value: Any) -> bool:
    """Three of the workbench's actions share their name with a setting."""
    if name not in ("keys", "mode", "model") or not isinstance(value, str):
        return False
    return _KEY.match(value.lower()) is not None and value not in get_args(TYPES["mode"])


def _misplaced(name: str, table: str) -> ConfigurationError:
    return ConfigurationError(f"{name!r} cannot be set in {table}. A setting goes above the first [table].")


def _explain(key: str, value: Any, error: msgspec.ValidationError) -> str:
    kind = TYPES[key]
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        choices = get_args(kind)
        return f"It must be one of {', '.join(choices)}.{did_you_mean(str(value).lower(), choices)}"
    return _in_toml_terms(error, key)


def _in_toml_terms(error: msgspec.ValidationError, key: str = "") -> str:
    text = str(error).replace(" | null", "").replace("`object`", "`table`")
    return re.sub(r" - at `\$\.?", f" at `{key}", text) + "."
