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
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

import msgspec

from greenroom.core.checks import check_kind
from greenroom.core.errors import ConfigurationError
from greenroom.core.mcp.background import Background
from greenroom.core.mcp.catalogue import Catalogue
from greenroom.core.mcp.connection import Connection
from greenroom.core.mcp.permission import Permission
from greenroom.core.mcp.tools import finder, fit_prompt, remote_tool
from greenroom.core.session.vault import Vault
from greenroom.core.settings.schema import McpServer
from greenroom.core.text.strings import both_ends, counted
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Toolbox
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.book import Rule
from greenroom.core.workspace.workspace import Workspace

_INSTRUCTIONS_SHOWN = 1500


class McpToolset:
    """A server's tool is called as `SERVER.TOOL`. Connections last until `aclose`, or the program's end.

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
            Connection(name, server, self._policy.root)
            for name, server in checked.items()
            if not self._policy.read_only
        ]
        self._wait = wait
        self._lock = threading.Lock()
        self._background: Background | None = None
        self._first_starts: dict[str, Future[Any]] = {}
        self._patient_until = 0.0

    def warm(self) -> None:
        """Start the servers in the background, so that the first run need not wait for them."""
        if self._connections:
            self._started()

    async def open(self, vault: Vault) -> Toolbox:
        if not self._connections:
            return Toolbox(tools=())
        background = self._started()
        await self._wait_for_unknown(vault)
        permission = Permission(self._policy, self._allow, vault)
        servers: dict[str, list[Tool]] = {}
        instructions: dict[str, str] = {}
        notices = []
        for connection in self._connections:
            name, send = connection.name, partial(self._send, connection)
            if catalogue := _catalogue(connection, vault):
                servers[name] = [remote_tool(name, listed, send, permission) for listed in catalogue.tools]
                instructions[name] = catalogue.instructions
            if problem := connection.problem:
                notices.append(problem)
            elif not catalogue:
                notices.append(f"The MCP server {name!r} is still starting. Its tools will join a later run.")

        def look_again() -> None:
            """For the next run's sake, and off this one's path."""
            with suppress(RuntimeError):  # It was closed meanwhile.
                background.loop.call_soon_threadsafe(self._look_again)

        unlisted = fit_prompt(servers)
        tools = [remote for remotes in servers.values() for remote in remotes]
        tools += [finder(servers)] if unlisted else []
        planning = self._policy.mode == "plan"
        for offered in tools if planning else ():
            offered.listed = False
        return Toolbox(
            tools=tools,
            prompt="" if planning else self._prompt(servers, unlisted, instructions),
            # A server that starts again within the run may get a newer key.
            mask=lambda text: reduce(lambda text, each: each.mask(text), self._connections, text),
            secrets=[secret for each in self._connections for secret in each.secrets()],
            notices=notices,
            absent=[f"{each.name}." for each in self._connections if each.name not in servers],
            release=look_again,
        )

    def close(self) -> None:
        """End the servers and wait for them. A later run starts them again."""
        with self._lock:
            background, self._background = self._background, None
            if background:
                atexit.unregister(self.close)
                for closing in [background.submit(connection.close()) for connection in self._connections]:
                    closing.result()
                background.close()

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)

    async def __aenter__(self) -> Self:
        self.warm()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _started(self) -> Background:
        with self._lock:
            if self._background is None:
                self._background = background = Background()
                self._first_starts = {
                    each.name: background.submit(each.ready()) for each in self._connections
                }
                self._patient_until = time.monotonic() + self._wait
                atexit.register(self.close)
            return self._background

    async def _wait_for_unknown(self, vault: Vault) -> None:
        starts = [self._first_starts[each.name] for each in self._connections if not _catalogue(each, vault)]
        if waiting := [asyncio.wrap_future(start) for start in starts if not start.done()]:
            await asyncio.wait(waiting, timeout=max(0, self._patient_until - time.monotonic()))

    def _look_again(self) -> None:
        for connection in self._connections if self._background else ():
            connection.refresh()

    async def _send(
        self, connection: Connection, tool: str, arguments: dict[str, Any], report: Callable[[str], None]
    ) -> Any:
        return await asyncio.wrap_future(self._started().submit(connection.call(tool, arguments, report)))

    def _prompt(
        self, servers: Mapping[str, list[Tool]], unlisted: list[str], instructions: Mapping[str, str]
    ) -> str:
        lines = ["# MCP servers", "A tool named SERVER.TOOL belongs to one of these."]
        for connection in self._connections:
            name = connection.name
            line = counted(len(servers[name]), "tool") if name in servers else "not available now"
            line += ", not listed here: look them up with find_tools." if name in unlisted else "."
            if text := " ".join(instructions.get(name, "").split()):
                line += f" It says of itself: {both_ends(text, _INSTRUCTIONS_SHOWN)}"
            lines.append(f"- {name}: {line}")
        return "\n".join(lines)


def _catalogue(connection: Connection, vault: Vault) -> Catalogue | None:
    """The session keeps a copy, so that a resumed script finds its tools whether or not the server is up."""
    table = vault.table("mcp")
    key = hashlib.sha256(msgspec.json.encode((connection.name, connection.server))).hexdigest()
    kept = table.get(key)
    if (live := connection.catalogue) is None:
        return None if kept is None else msgspec.json.decode(kept, type=Catalogue)
    if (encoded := msgspec.json.encode(live)) != kept:
        table[key] = encoded
    return live


def _checked(name: str, server: McpServer | Mapping[str, Any]) -> McpServer:
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise ConfigurationError(f"The MCP server name {name!r} may hold only letters, digits, _ and -.")
    try:
        return msgspec.convert(server, McpServer)
    except msgspec.ValidationError as error:
        raise ConfigurationError(f"The MCP server {name!r} is wrong: {error}.") from None
