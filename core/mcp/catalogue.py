"""What a server offers, as plain data that a session can keep."""

from typing import Any

from msgspec import Struct


class CatalogueEntry(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    result: dict[str, Any] | None = None


class Catalogue(Struct, frozen=True):
    tools: tuple[CatalogueEntry, ...]
    instructions: str = ""
