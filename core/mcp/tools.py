"""An MCP server's catalogue as Greenroom tools, and `find_tools` to look them up."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from greenroom.core.approval import Ask
from greenroom.core.mcp.catalogue import CatalogueEntry
from greenroom.core.mcp.permission import McpPermission
from greenroom.core.runtime.runtime import call_tool_lines
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.function import tool
from greenroom.core.tools.schema import shape
from greenroom.core.tools.tool import Tool

Send = Callable[[str, dict[str, Any], Callable[[str], None]], Awaitable[Any]]

_PROMPT_ROOM = 8000
"""Characters of the prompt for the tools of all servers together."""
_MOST_FOUND = 10


class _RemoteTool(Tool):
    def problems(self, arguments: dict[str, Any]) -> list[str]:
        try:
            return super().problems(arguments)
        except Exception:  # Such as a pattern that only JavaScript reads. The server checks arguments too.
            return []


def remote_tool(server: str, listing: CatalogueEntry, send: Send, permission: McpPermission) -> Tool:
    async def review(arguments: dict[str, Any], context: ToolContext) -> Ask:
        return await permission.review(server, listing.name)

    async def handler(arguments: dict[str, Any], context: ToolContext) -> Any:
        await permission.admit(server, listing.name, context.decision)
        return await send(listing.name, arguments, context.emit_progress)

    remote = _RemoteTool(
        name=f"{server}.{listing.name}", description=listing.description, handler=handler, review=review
    )
    # One malformed schema must not cost the prompt its other tools.
    with suppress(AttributeError, TypeError):
        shape(listing.parameters)
        remote.parameters = listing.parameters
        if listing.result:
            remote.returns = shape(listing.result)
        else:
            remote.returns = "str"
    return remote


def fit_prompt(servers: Mapping[str, Sequence[Tool]]) -> list[str]:
    """Keep the largest catalogues out of the prompt until the rest fit, and name their servers."""
    sizes = {name: len(call_tool_lines(tools)) for name, tools in servers.items()}
    room = _PROMPT_ROOM
    unlisted = []
    for name in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[name]
        if room < 0:
            unlisted.append(name)
            for remote in servers[name]:
                remote.listed = False
    return unlisted


def find_tools_tool(servers: Mapping[str, Sequence[Tool]]) -> Tool:
    async def find_tools(query: str = "", server: str | None = None) -> str:
        """How to call the MCP tools that best match some keywords or a name. With no query, all their names."""
        if server is not None and server not in servers:
            raise LookupError(f"There is no MCP server {server!r}.{did_you_mean(server, servers)}")
        tools = [remote for name in servers if server in (None, name) for remote in servers[name]]
        words = query.lower().split()
        if not words:
            return "\n".join(remote.name for remote in tools)
        scores = {remote.name: _score(remote, words) for remote in tools}
        found = sorted((remote for remote in tools if scores[remote.name]), key=lambda t: -scores[t.name])
        if not found:
            return f"No tool matches.{did_you_mean(query, scores)} With no query, you get all the names."
        text = call_tool_lines(found[:_MOST_FOUND])
        if len(found) > _MOST_FOUND:
            text += f"\n({len(found) - _MOST_FOUND} more match less well.)"
        return text

    return tool(find_tools, effects="none", idempotent=True)


def _score(remote: Tool, words: list[str]) -> int:
    name = remote.name.lower()
    description = remote.description.lower()
    score = 0
    for word in words:
        if word in (name, name.partition(".")[2]):
            score += 10
        if word in name:
            score += 3
        if word in description:
            score += 1
    return score
