"""What a server offers, as plain data that a session can keep."""

from typing import Any

from msgspec import Struct


class CatalogueEntry(Struct, frozen=True):
    """One tool of an MCP server, with the JSON schemas of its arguments and its result."""

    name: str
    description: str
    parameters: dict[str, Any]
    result: dict[str, Any] | None = None


class Catalogue(Struct, frozen=True):
    """An MCP server's tools, and its instructions for using them."""

    tools: tuple[CatalogueEntry, ...]
    instructions: str = ""
