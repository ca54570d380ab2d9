"""The tools of MCP servers, for an agent."""

import asyncio
import atexit
import hashlib
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import msgspec

from greenroom.core.checks import check_kind
from greenroom.core.errors import ConfigurationError
from greenroom.core.mcp.catalogue import Catalogue
from greenroom.core.mcp.connection import McpConnection
from greenroom.core.mcp.loop_thread import McpLoopThread
from greenroom.core.mcp.permission import McpPermission
from greenroom.core.mcp.tools import find_tools_tool, fit_prompt, remote_tool
from greenroom.core.session.vault import Vault
from greenroom.core.settings.schema import McpServer
from greenroom.core.text.strings import both_ends, counted
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Toolbox
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.store import Rule
from greenroom.core.workspace.workspace import Workspace

_INSTRUCTIONS_SHOWN = 1500


class McpToolset:
    """The toolset of some MCP servers.

    A server's tool is called as `SERVER.TOOL`. Connections last until `aclose`, or the program's end.

    A `workspace` supplies the mode, the rules and the servers' folder; `allow` adds rules. A run waits for a
    server whose tools it does not know yet, until `wait` seconds after the server was started.
    """

    def __init__(
        self,
        servers: Mapping[str, McpServer | Mapping[str, Any]],
        *,
        workspace: Workspace | None = None,
        allow: Iterable[str] = (),
        wait: float = 10,
    ) -> None:
        if isinstance(allow, str):
            raise ConfigurationError(f"allow takes a list, such as [{allow!r}].")
        self._allow = tuple(allow)
        for rule in self._allow:
            if not "".join(Rule.read(rule).words).startswith("mcp:"):
                raise ConfigurationError(f"The rule {rule!r} would allow no MCP tool. Write 'mcp:{rule}'.")
        check_kind(
            "servers", servers, Mapping, "a dict by name, such as {'docs': {'command': 'docs-server'}}"
        )
        self._policy = workspace.policy if workspace else Policy(root=Path.cwd().resolve())
        checked = {name: _checked(name, server) for name, server in servers.items()}
        self._connections = [
            McpConnection(name, server, self._policy.root)
            for name, server in checked.items()
            if not self._policy.read_only
        ]
        self._wait = wait
        self._lock = threading.Lock()
        self._thread: McpLoopThread | None = None
        self._first_starts: dict[str, Future[Any]] = {}
        self._wait_deadline = 0.0

    def warm(self) -> None:
        """Start the servers in the background, so that the first run need not wait for them."""
        if self._connections:
            self._started()

    async def open(self, vault: Vault) -> Toolbox:
        if not self._connections:
            return Toolbox(tools=())
        thread = self._started()
        await self._wait_for_unknown(vault)
        permission = McpPermission(self._policy, self._allow, vault)
        servers: dict[str, list[Tool]] = {}
        instructions: dict[str, str] = {}
        notices = []
        for connection in self._connections:
            name = connection.name
            send = partial(self._send, connection)
            if catalogue := _catalogue(connection, vault):
                servers[name] = [remote_tool(name, listed, send, permission) for listed in catalogue.tools]
                instructions[name] = catalogue.instructions
            if problem := connection.problem:
                notices.append(problem)
            elif not catalogue:
                notices.append(f"The MCP server {name!r} is still starting. Its tools will join a later run.")

        def refresh_later() -> None:
            """Have the catalogues read again for the next run, without making this one wait."""
            with suppress(RuntimeError):  # It was closed meanwhile.
                thread.loop.call_soon_threadsafe(self._refresh)

        unlisted = fit_prompt(servers)
        tools = [remote for remotes in servers.values() for remote in remotes]
        if unlisted:
            tools.append(find_tools_tool(servers))
        prompt = ""
        if self._policy.mode == "plan":
            for offered in tools:
                offered.listed = False
        else:
            prompt = self._prompt(servers, unlisted, instructions)
        return Toolbox(
            tools=tools,
            prompt=prompt,
            mask=self._mask,
            secrets=[secret for each in self._connections for secret in each.secrets()],
            notices=notices,
            absent=[f"{each.name}." for each in self._connections if each.name not in servers],
            release=refresh_later,
        )

    def close(self) -> None:
        """End the servers and wait for them. A later run starts them again."""
        with self._lock:
            thread = self._thread
            self._thread = None
            if thread:
                atexit.unregister(self.close)
                for closing in [thread.submit(connection.close()) for connection in self._connections]:
                    closing.result()
                thread.close()

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)

    async def __aenter__(self) -> Self:
        self.warm()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _started(self) -> McpLoopThread:
        with self._lock:
            if self._thread is None:
                thread = McpLoopThread()
                self._thread = thread
                self._first_starts = {each.name: thread.submit(each.ready()) for each in self._connections}
                self._wait_deadline = time.monotonic() + self._wait
                atexit.register(self.close)
            return self._thread

    async def _wait_for_unknown(self, vault: Vault) -> None:
        starts = [self._first_starts[each.name] for each in self._connections if not _catalogue(each, vault)]
        waiting = [asyncio.wrap_future(start) for start in starts if not start.done()]
        if waiting:
            await asyncio.wait(waiting, timeout=max(0, self._wait_deadline - time.monotonic()))

    def _refresh(self) -> None:
        if self._thread is None:
            return
        for connection in self._connections:
            connection.refresh()

    def _mask(self, text: str) -> str:
        """Each mask is looked up anew, since a server that starts again within a run may get a newer key."""
        for connection in self._connections:
            text = connection.mask(text)
        return text

    async def _send(
        self, connection: McpConnection, tool: str, arguments: dict[str, Any], report: Callable[[str], None]
    ) -> Any:
        return await asyncio.wrap_future(self._started().submit(connection.call(tool, arguments, report)))

    def _prompt(
        self, servers: Mapping[str, list[Tool]], unlisted: list[str], instructions: Mapping[str, str]
    ) -> str:
        lines = ["# MCP servers", "A tool named SERVER.TOOL belongs to one of these."]
        for connection in self._connections:
            name = connection.name
            line = "not available now"
            if name in servers:
                line = counted(len(servers[name]), "tool")
            if name in unlisted:
                line += ", not listed here: look them up with find_tools"
            line += "."
            text = " ".join(instructions.get(name, "").split())
            if text:
                line += f" It says of itself: {both_ends(text, _INSTRUCTIONS_SHOWN)}"
            lines.append(f"- {name}: {line}")
        return "\n".join(lines)


def _catalogue(connection: McpConnection, vault: Vault) -> Catalogue | None:
    """The session keeps a copy, so that a resumed script finds its tools whether or not the server is up."""
    table = vault.table("mcp")
    key = hashlib.sha256(msgspec.json.encode((connection.name, connection.server))).hexdigest()
    kept = table.get(key)
    live = connection.catalogue
    if live is None:
        if kept is None:
            return None
        return msgspec.json.decode(kept, type=Catalogue)
    encoded = msgspec.json.encode(live)
    if encoded != kept:
        table[key] = encoded
    return live


def _checked(name: str, server: McpServer | Mapping[str, Any]) -> McpServer:
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise ConfigurationError(f"The MCP server name {name!r} may hold only letters, digits, _ and -.")
    try:
        return msgspec.convert(server, McpServer)
    except msgspec.ValidationError as error:
        raise ConfigurationError(f"The MCP server {name!r} is wrong: {error}.") from None
