"""Merging the sources of settings into the settings in force."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from greenroom.core.settings.checking import checked
from greenroom.core.settings.schema import Settings
from greenroom.core.settings.sources import (
    from_environment,
    parse,
    project_file,
    read_file,
    save_settings,
    user_file,
)
from greenroom.core.settings.trusting import digest_of, is_trusted, needs_trust

_FLAGS = "The command line"


def load_settings(root: Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The user's file, then the project's, then the environment, then `overrides` (the flags).

    A later value replaces an earlier one, but lists and tables add up. An override of None is left out.
    """
    settings = _apply_project_file(_user_settings(root), root)
    settings = _apply(settings, from_environment(root), "The environment")
    flags = {key: value for key, value in (overrides or {}).items() if value is not None}
    return _apply(settings, checked(flags, _FLAGS, Path()), _FLAGS)


def save_default_model(root: Path, model: str, api_base: str | None = None) -> None:
    """Make it the model of every project. `api_base` must be an address that the user gave for that.

    Otherwise only the user's own file counts: a flag's or a project's address must not spread to other projects.
    """
    own = _user_settings(root).for_model(model)
    save_settings(model=model, api_base=api_base or own.api_base, context_window=own.context_window)


def _user_settings(root: Path) -> Settings:
    """What the user's own file sets, which holds in every project."""
    path = user_file()
    written = parse(read_file(path), path, tomllib.loads)
    return _apply(Settings(), checked(written, str(path), root), str(path))


def _apply_project_file(settings: Settings, root: Path) -> Settings:
    path = project_file(root)
    content = read_file(path)
    if not content or path.resolve() == user_file().resolve():
        return settings
    written = parse(content, path, tomllib.loads)
    values = checked(written, str(path), root)
    digest = digest_of(content)
    withheld = {}
    if not is_trusted(root, digest):
        withheld = {key: written[key] for key, value in values.items() if needs_trust(key, value, settings)}
    settings = _apply(
        settings, {key: value for key, value in values.items() if key not in withheld}, str(path)
    )
    return structs.replace(settings, untrusted=withheld, project_digest=digest)


def _apply(settings: Settings, values: dict[str, Any], source: str) -> Settings:
    if "model" in values:
        settings = settings.for_model(values["model"])
    merged = {key: _merge(getattr(settings, key), value) for key, value in values.items()}
    sources = dict(settings.sources)
    for key, value in values.items():
        sources[key] = source
        if isinstance(value, tuple | dict):
            for item in value:
                sources[f"{key}.{item}"] = source
    return structs.replace(settings, **merged, sources=sources)


def _merge(earlier: Any, later: Any) -> Any:
    if isinstance(later, tuple):
        return tuple(dict.fromkeys(earlier + later))
    if isinstance(later, dict):
        return earlier | later
    return later
