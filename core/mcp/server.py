"""Greenroom's tools as an MCP server."""

import asyncio
import base64
from importlib.metadata import version
from typing import Any

from mcp import stdio_server, types
from mcp.server.lowlevel import Server

from greenroom.core.pictures.picture import Picture
from greenroom.core.runtime.code_tool import MontyPythonCodeTool
from greenroom.core.secrets.masks import masker
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.calling import failure
from greenroom.core.tools.tool import Tool
from greenroom.core.values import describe_picture, json_text, to_json
from greenroom.core.workspace.toolset import DevToolset
from greenroom.core.workspace.workspace import Workspace

_READING = ("read_file", "glob", "grep", "outline")


class McpToolServer:
    """The server behind `greenroom mcp`: it offers the code tool, and optionally a workspace's tools.

    Nobody can approve anything here, so only a workspace in `edits` or `auto` mode does more than read.
    """

    def __init__(self, code: MontyPythonCodeTool, workspace: Workspace | None) -> None:
        self._code = code
        self._workspace = workspace
        self._tools: dict[str, Tool] = {}
        if workspace:
            writes = workspace.policy.mode in ("edits", "auto")
            self._tools = {
                name: tool
                for name, tool in DevToolset(workspace).tools.items()
                if name in _READING or (writes and name != "write_todos")  # Nothing here would show todos.
            }
        self._one_at_a_time = asyncio.Lock()

    async def serve(self) -> None:
        """Serve over stdin and stdout, until the client leaves."""
        server: Server[Any] = Server(
            "greenroom", version=version("greenroom"), on_list_tools=self._list, on_call_tool=self._call
        )
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    async def _list(self, context: object, params: object) -> types.ListToolsResult:
        code = types.Tool(
            name=self._code.name,
            description=self._code.description,
            input_schema=self._code.parameters,
            output_schema=self._code.response_schema,
        )
        others = [
            types.Tool(
                name=name,
                description=f"{tool.description} Returns {tool.returns}.",
                input_schema=tool.parameters,
                annotations=types.ToolAnnotations(read_only_hint=name in _READING),
            )
            for name, tool in self._tools.items()
        ]
        return types.ListToolsResult(tools=[code, *others])

    async def _call(self, context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        name = params.name
        arguments = params.arguments or {}
        mask = masker()
        if self._workspace:
            mask = self._workspace.secrets.mask
        images = []

        def take(picture: Picture) -> str:
            data = base64.b64encode(picture.data).decode()
            images.append(types.ImageContent(data=data, mime_type=picture.media_type))
            return describe_picture(picture)

        try:
            result = to_json(await self._run(name, arguments), mask, on_picture=take)
        except Exception as error:
            problem = failure(error)
            text = to_json(f"{problem.kind}: {problem.message}", mask)
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
        structured = result
        if not isinstance(result, dict):
            structured = {"result": result}
        return types.CallToolResult(
            content=[types.TextContent(text=json_text(structured)), *images],
            structured_content=structured,
            is_error=name == self._code.name and result["status"] != "success",
        )

    async def _run(self, name: str, arguments: dict[str, Any]) -> Any:
        if name == self._code.name:
            return await self._code.run(arguments)
        if name not in self._tools:
            served = [self._code.name, *self._tools]
            hint = did_you_mean(name, served) or f" The tools are: {', '.join(served)}."
            raise NameError(f"The tool {name!r} is not served.{hint}")
        # A client may send calls at once, and the tools expect one at a time.
        async with self._one_at_a_time:
            return await self._tools[name].run(arguments)
