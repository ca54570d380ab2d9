"""Keeping a connection to one MCP server, and making it again when it is lost."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from greenroom.core.errors import ConfigurationError
from greenroom.core.mcp.catalogue import Catalogue
from greenroom.core.secrets.masks import Secret, masker
from greenroom.core.secrets.value_kinds import is_distinctive
from greenroom.core.secrets.variables import secrets_in
from greenroom.core.settings.schema import McpServer
from greenroom.core.text.terminal_output import plain_text

if TYPE_CHECKING:
    from greenroom.core.mcp.client import McpClient

_START_SECONDS = 120
_STDERR_SHOWN = 400
_SECRET_HEADER = re.compile("auth|cookie", re.IGNORECASE)


class McpConnection:
    """One configured MCP server: it is started on demand, and its catalogue is kept up to date.

    The methods run on the toolset's own loop. Other threads only read the attributes and `secrets`.
    """

    _client: "asyncio.Future[McpClient | None]"

    def __init__(self, name: str, server: McpServer, cwd: Path) -> None:
        self.name = name
        self.server = server
        self.catalogue: Catalogue | None = None
        self.problem = ""
        """Why it last failed to start, until it does start."""
        self.mask = masker(by_shape=False)
        self._secrets: dict[Secret, None] = {}
        self._cwd = cwd
        self._task: asyncio.Task[None] | None = None
        """The task that holds the connection open."""
        self._tasks: set[asyncio.Task[None]] = set()
        """Also those that are still shutting their server down."""

    async def ready(self) -> "McpClient | None":
        """Start the server unless it runs, and wait for that to succeed or fail."""
        self._start()
        return await asyncio.shield(self._client)

    async def call(self, tool: str, arguments: dict[str, Any], report: Callable[[str], None]) -> Any:
        client = await self.ready()
        task = self._task
        if client is None or task is None:
            raise ConnectionError(self.problem or f"The MCP server {self.name!r} was closed.")
        call = asyncio.ensure_future(client.call(tool, arguments, lambda text: report(self.mask(text))))
        try:
            # A network error surfaces in the task that holds the connection, and not always in the call.
            await asyncio.wait([call, task], return_when=asyncio.FIRST_COMPLETED)
            if call.done():
                with suppress(ConnectionError):
                    return call.result()
        finally:
            call.cancel()
        if self._task is task:
            self._task = None
            task.cancel()
        raise ConnectionError(
            f"The MCP server {self.name!r} went away before it answered, so the call may or may not have run. "
            f"The next call connects afresh.{self._stderr_note()}"
        )

    def secrets(self) -> list[Secret]:
        """The secrets that the server was started with, and those that it would get if it started now."""
        with suppress(ConfigurationError):  # Then it cannot start, and says so.
            self._secrets |= dict.fromkeys(_secrets(self.server.expanded(), self.server.variables()))
        return list(self._secrets)

    def refresh(self) -> None:
        """Have the catalogue read again, or try again to start a server that did not."""
        if self.problem:
            self._start()
        elif self._task:
            self._reread.set()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _start(self) -> None:
        if self._task is None or self._task.done():
            self._client = asyncio.get_running_loop().create_future()
            started = self._client

            def release_waiters(_: object) -> None:
                if not started.done():
                    started.set_result(None)

            self._reread = asyncio.Event()
            self._task = asyncio.create_task(self._hold_open(started, self._reread))
            self._tasks.add(self._task)
            self._task.add_done_callback(self._tasks.discard)
            self._task.add_done_callback(release_waiters)

    async def _hold_open(self, started: "asyncio.Future[McpClient | None]", reread: asyncio.Event) -> None:
        """Connect, and read the catalogue whenever asked. The SDK needs one task to both open and close."""
        from greenroom.core.mcp.client import open_client

        self._stderr = bytearray()
        limit = asyncio.timeout(_START_SECONDS)
        try:
            server = self.server.expanded()
            self.mask = masker(self.secrets(), by_shape=False)
            async with limit, open_client(server, self._cwd, self._stderr, reread.set) as client:
                self.catalogue = await client.catalogue()
                self.problem = ""
                limit.reschedule(None)
                started.set_result(client)
                while await reread.wait():
                    reread.clear()
                    with suppress(Exception):  # If the server is gone, the next call says so.
                        self.catalogue = await client.catalogue()
        except Exception as error:
            if not started.done():
                why = _cause(error)
                if limit.expired():
                    why = f"it gave no answer in {_START_SECONDS} s"
                self.problem = (
                    f"The MCP server {self.name!r} did not start: {self.mask(why)}.{self._stderr_note()}"
                )

    def _stderr_note(self) -> str:
        text = masker(self._secrets)(plain_text(self._stderr.decode(errors="replace"))).strip()
        if not text:
            return ""
        return f" Its stderr ends: {text[-_STDERR_SHOWN:]}"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).removesuffix(".") or type(error).__name__


def _options(args: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each argument as a name and a value, such as `api_key` and what follows `--api-key`."""
    for before, argument in pairwise(("", *args)):
        name = "argument"
        value = argument
        if argument.startswith("--"):
            name, _, value = argument.partition("=")
        elif before.startswith("--") and "=" not in before:
            name = before
        yield name.lstrip("-").replace("-", "_"), value


def _secrets(server: McpServer, variables: list[str]) -> Iterator[Secret]:
    taken = [(name, os.environ[name]) for name in variables]
    settings = [
        *server.env.items(),
        *server.headers.items(),
        ("url", server.url or ""),
        *_options(server.args),
    ]
    for name, value in (*settings, *taken):
        found = [*secrets_in(name, value)]
        if name in server.headers and _SECRET_HEADER.search(name):
            found += value.split()[-1:]
        yield from ((name, secret) for secret in found if is_distinctive(secret))
