"""A server over time: started, lost, and started again."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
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
    from greenroom.core.mcp.link import Link

_START_SECONDS = 120
_STDERR_SHOWN = 400
_SECRET_HEADER = re.compile("auth|cookie", re.IGNORECASE)


class Connection:
    """Its methods run on the toolset's own loop. Other threads only read its attributes and its `secrets`."""

    _link: "asyncio.Future[Link | None]"

    def __init__(self, name: str, server: McpServer, cwd: Path) -> None:
        self.name = name
        self.server = server
        self.catalogue: Catalogue | None = None
        self.problem = ""
        """Why it last failed to start, until it does start."""
        self.mask = masker(by_shape=False)
        self._secrets: dict[Secret, None] = {}
        self._cwd = cwd
        self._keeper: asyncio.Task[None] | None = None
        self._keepers: set[asyncio.Task[None]] = set()
        """Also those that are still shutting their server down."""

    async def ready(self) -> "Link | None":
        """Start the server unless it runs, and wait for that to succeed or fail."""
        self._start()
        return await asyncio.shield(self._link)

    async def call(self, tool: str, arguments: dict[str, Any], report: Callable[[str], None]) -> Any:
        link = await self.ready()
        keeper = self._keeper
        if link is None or keeper is None:
            raise ConnectionError(self.problem or f"The MCP server {self.name!r} was closed.")
        call = asyncio.ensure_future(link.call(tool, arguments, lambda text: report(self.mask(text))))
        try:
            # A network error surfaces in the task that holds the connection, and not always in the call.
            await asyncio.wait([call, keeper], return_when=asyncio.FIRST_COMPLETED)
            if call.done():
                with suppress(ConnectionError):
                    return call.result()
        finally:
            call.cancel()
        if self._keeper is keeper:
            self._keeper = None
            keeper.cancel()
        raise ConnectionError(
            f"The MCP server {self.name!r} went away before it answered, so the call may or may not have run. "
            f"The next call connects afresh.{self._last_words()}"
        )

    def secrets(self) -> list[Secret]:
        """Those that the server was started with, and those that it would get if it started now."""
        with suppress(ConfigurationError):  # Then it cannot start, and says so.
            self._secrets |= dict.fromkeys(_secrets(self.server.expanded(), self.server.variables()))
        return list(self._secrets)

    def refresh(self) -> None:
        """Have the catalogue read again, or try again to start a server that did not."""
        if self.problem:
            self._start()
        elif self._keeper:
            self._wake.set()

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        self._keeper = None
        await asyncio.gather(*self._keepers, return_exceptions=True)

    def _start(self) -> None:
        if self._keeper is None or self._keeper.done():
            started = self._link = asyncio.get_running_loop().create_future()
            self._wake = asyncio.Event()
            self._keeper = asyncio.create_task(self._keep(started, self._wake))
            self._keepers.add(self._keeper)
            self._keeper.add_done_callback(self._keepers.discard)
            self._keeper.add_done_callback(lambda _: None if started.done() else started.set_result(None))

    async def _keep(self, started: "asyncio.Future[Link | None]", wake: asyncio.Event) -> None:
        """The SDK's connection must be opened and closed by one task."""
        from greenroom.core.mcp.link import open_link

        self._stderr = bytearray()
        limit = asyncio.timeout(_START_SECONDS)
        try:
            server = self.server.expanded()
            self.mask = masker(self.secrets(), by_shape=False)
            async with limit, open_link(server, self._cwd, self._stderr, wake.set) as link:
                self.catalogue, self.problem = await link.catalogue(), ""
                limit.reschedule(None)
                started.set_result(link)
                while await wake.wait():
                    wake.clear()
                    with suppress(Exception):  # If the server is gone, the next call says so.
                        self.catalogue = await link.catalogue()
        except Exception as error:
            if not started.done():
                why = f"it gave no answer in {_START_SECONDS} s" if limit.expired() else _cause(error)
                self.problem = (
                    f"The MCP server {self.name!r} did not start: {self.mask(why)}.{self._last_words()}"
                )

    def _last_words(self) -> str:
        text = masker(self._secrets)(plain_text(self._stderr.decode(errors="replace"))).strip()
        return f" Its stderr ends: {text[-_STDERR_SHOWN:]}" if text else ""


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).removesuffix(".") or type(error).__name__


def _secrets(server: McpServer, variables: list[str]) -> Iterator[Secret]:
    taken = [(name, os.environ[name]) for name in variables]
    for name, value in (*server.env.items(), *server.headers.items(), ("url", server.url or ""), *taken):
        found = [*secrets_in(name, value)]
        if name in server.headers and _SECRET_HEADER.search(name):
            found += value.split()[-1:]
        yield from ((name, secret) for secret in found if is_distinctive(secret))
