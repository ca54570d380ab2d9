"""Greenroom's engine. Its names, listed in `api`, load on first use, so that a front end starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from greenroom.core.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    from importlib.util import find_spec

    if name != "__all__" and (name.startswith("_") or find_spec(f"{__name__}.{name}")):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("greenroom.core.api"), name)
