"""Talking to one MCP server through the official SDK."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from greenroom.core.mcp.catalogue import Catalogue, CatalogueEntry
from greenroom.core.mcp.results import script_value
from greenroom.core.settings.schema import McpServer

_MOST_PAGES = 1000
_STDERR_KEPT = 64 << 10

# With no handler, Python would print what the SDK logs, such as a server's stray line, on the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class McpClient:
    """An open session with an MCP server, which lists and calls its tools."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def catalogue(self) -> Catalogue:
        tools: list[types.Tool] = []
        if self._client.server_capabilities.tools:
            tools = await self._list_tools()
        listings = {
            tool.name: CatalogueEntry(
                tool.name, tool.description or "", tool.input_schema, tool.output_schema
            )
            for tool in tools
        }
        return Catalogue(tuple(listings.values()), self._client.instructions or "")

    async def call(self, name: str, arguments: dict[str, Any], report: Callable[[str], None]) -> Any:
        """Raises `ConnectionError` if the server is gone, and `RuntimeError` if the call failed."""

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            if message:
                report(f"{message}\n")
            elif total:
                report(f"{progress:g} of {total:g}\n")
            else:
                report(f"{progress:g}\n")

        try:
            result = await self._client.call_tool(name, arguments, progress_callback=progress)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise ConnectionError(str(error)) from error
        except MCPError as error:
            raise RuntimeError(str(error)) from error
        if result.is_error:
            texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
            raise RuntimeError("\n".join(texts) or f"{name} failed, and the server did not say why.")
        return await asyncio.to_thread(script_value, result, name)

    async def _list_tools(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor, cache_mode="refresh")
            tools += page.tools
            cursor = page.next_cursor
            if not cursor:
                break
        return tools


@asynccontextmanager
async def open_client(
    server: McpServer, cwd: Path, stderr: bytearray, on_change: Callable[[], None]
) -> AsyncIterator[McpClient]:
    """Start or reach a server, and open a session with it.

    `stderr` gets the end of what the server writes there. `on_change` is called when its tools change.
    """

    async def on_message(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            on_change()

    async def refuse_unauthorised(response: httpx2.Response) -> None:
        """The SDK would report only that the server answered with an error."""
        if response.status_code in (401, 403) and response.request.method == "POST":
            raise PermissionError(f"it answered {response.status_code} {response.reason_phrase}")

    async with AsyncExitStack() as stack:
        if server.url:
            http = httpx2.AsyncClient(
                headers=server.headers,
                timeout=httpx2.Timeout(30, read=None),  # The agent's `tool_timeout` ends a call.
                event_hooks={"response": [refuse_unauthorised]},
            )
            transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        else:
            # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to this environment.
            program = StdioServerParameters(
                command=os.path.expanduser(server.command or ""), args=[*server.args], env=server.env, cwd=cwd
            )
            transport = stdio_client(program, await stack.enter_async_context(_stderr_pipe(stderr)))
        info = types.Implementation(name="greenroom", version=version("greenroom"))
        client = await stack.enter_async_context(
            Client(transport, client_info=info, message_handler=on_message)
        )
        tools = client.server_capabilities.tools
        if tools and tools.list_changed:
            listening = asyncio.create_task(_subscribe(client, on_change))
            stack.push_async_callback(asyncio.wait, [listening])
            stack.callback(listening.cancel)
        yield McpClient(client)


async def _subscribe(client: Client, on_change: Callable[[], None]) -> None:
    """Since the protocol of 2026-07-28, a server announces changes only to a client that asks."""
    with suppress(Exception):  # An older one refuses. Either way the list is read again after each run.
        async with client.listen(tools_list_changed=True) as changes:
            on_change()  # For any that came before the server agreed.
            async for _ in changes:
                on_change()


@asynccontextmanager
async def _stderr_pipe(tail: bytearray) -> AsyncIterator[Any]:
    """The writing end of a pipe that never fills."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)

    def drain() -> None:
        with suppress(BlockingIOError):
            tail.extend(os.read(reader, _STDERR_KEPT))
        del tail[:-_STDERR_KEPT]

    loop = asyncio.get_running_loop()
    loop.add_reader(reader, drain)
    try:
        with open(writer, "w") as file:
            try:
                yield file
            finally:
                loop.remove_reader(reader)
                drain()
    finally:
        os.close(reader)
