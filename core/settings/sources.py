"""Reading and saving the sources of settings: two files and the environment."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from greenroom.core.errors import ConfigurationError
from greenroom.core.folders import make_private, replace_file, settings_folder
from greenroom.core.settings.checking import TYPES, checked
from greenroom.core.text.content import decode
from greenroom.core.workspace.policy import PROJECT_SETTINGS

_LARGEST = 1 << 20
_Document = TypeVar("_Document")


def user_file() -> Path:
    return settings_folder() / "settings.toml"


def project_file(root: Path) -> Path:
    return root / PROJECT_SETTINGS / "settings.toml"


def read_file(path: Path) -> bytes:
    """The content of a settings file. One that is missing is empty."""
    try:
        if not path.exists():
            return b""
        if not path.is_file() or path.stat().st_size > _LARGEST:
            raise ConfigurationError(f"{path} must be an ordinary file of at most 1 MiB.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from None


def parse(content: bytes, path: Path, loads: Callable[[str], _Document]) -> _Document:
    read = decode(content)
    # Settings hold rules and paths, which must not rest on a detected encoding.
    if read is None or read.strays or not read.codec.startswith("utf"):
        raise ConfigurationError(f"{path} must be saved as UTF-8.")
    try:
        return loads(read.text)
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{path} is not valid TOML: {error}") from None


def from_environment(root: Path) -> dict[str, Any]:
    """`GREENROOM_MODE=plan` and the like. A list or a table is written as in TOML."""
    values: dict[str, Any] = {}
    for key in TYPES:
        name = f"GREENROOM_{key.upper()}"
        text = os.environ.get(name, "").strip()
        if not text:
            continue
        value = text
        if text.startswith(("[", "{")):
            try:
                value = tomllib.loads(f"value = {text}")["value"]
            except tomllib.TOMLDecodeError as error:
                raise ConfigurationError(f"{name} is not a valid TOML value: {error}") from None
        values |= checked({key: value}, name, root, strict=False)
    return values


def save_settings(**values: Any) -> None:
    """Set keys in the user's file, all or none. None removes one. The file's comments and layout stay."""
    import tomlkit

    path = user_file()
    content = read_file(path)
    parse(content, path, tomllib.loads)  # A broken file is reported as loading would report it.
    document = parse(content, path, tomlkit.parse)
    for key, value in values.items():
        if value is None:
            document.pop(key, None)
        else:
            checked({key: value}, "Not saved", Path.cwd())
            document[key] = value
    try:
        make_private(path.resolve().parent)
        replace_file(path, document.as_string().encode())
    except OSError as error:
        raise ConfigurationError(f"Cannot save {path}: {error.strerror}.") from None
