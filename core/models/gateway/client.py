"""Greenroom's side of the gateway. Threads do the waiting, so any event loop can use it."""

import asyncio
import itertools
import os
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import closing, contextmanager, suppress

from greenroom.core.folders import data_folder
from greenroom.core.models.gateway.installation import fingerprint, starting_environment
from greenroom.core.models.gateway.messages import (
    CancelRequest,
    GatewayCommand,
    GatewayFailure,
    GatewayReply,
    GatewayRequest,
    LoadResult,
    SetEnvironment,
    StartRequest,
)
from greenroom.core.models.model import Delta
from greenroom.core.workers import fork_server
from greenroom.core.workers.channel import Channel, ChannelClosed, encode
from greenroom.core.workers.parent import WorkerProcess

_SERVER_MODULE = "greenroom.core.models.gateway.server"
_FORK_SERVER_FOLDER = "spare"


class _Connection:
    """The connection to one gateway process, from its start to its death."""

    def __init__(self) -> None:
        self.alive = True
        self.listeners: dict[int, Callable[[GatewayReply], None]] = {}
        """By the id of each open request."""
        self._environment: dict[bytes, bytes] | None = None
        self._outbox = queue.SimpleQueue[tuple[GatewayCommand, bytes] | None]()
        threading.Thread(target=self._run, name="gateway reader", daemon=True).start()

    def send(self, command: GatewayCommand) -> None:
        """Queue a command. It is encoded here, so that the caller gets the error if it cannot be."""
        self._outbox.put((command, encode(command)))

    def update_environment(self) -> None:
        environment = dict(os.environb)
        if environment != self._environment:
            self._environment = environment
            self.send(SetEnvironment(dict(os.environ)))

    def _run(self) -> None:
        failure = GatewayFailure("crashed")
        try:
            with _open_gateway(_keep_warm_seconds) as channel:
                load_failure: LoadResult = channel.receive()
                if load_failure:
                    failure = load_failure
                else:
                    self._exchange(channel)
        except ChannelClosed:
            pass
        except OSError as error:
            failure = GatewayFailure("broken", str(error))
        finally:
            with _lock:
                self.alive = False
            self._outbox.put(None)
            for listener in list(self.listeners.values()):
                listener(failure)

    def _exchange(self, channel: Channel) -> None:
        """Send commands and hand out replies, until the channel closes."""
        threading.Thread(target=self._write, args=(channel,), name="gateway writer", daemon=True).start()
        while True:
            request_id, reply = channel.receive()
            if listener := self.listeners.get(request_id):
                listener(reply)

    def _write(self, channel: Channel) -> None:
        with suppress(ChannelClosed):  # The reader tells whoever waits.
            for command, data in iter(self._outbox.get, None):
                if isinstance(command, StartRequest) and command.id not in self.listeners:
                    continue  # It was cancelled while litellm loaded.
                channel.send_encoded(data)


@contextmanager
def _open_gateway(keep_warm_seconds: float) -> Iterator[Channel]:
    """The channel to a new gateway: one from the fork server, or else a child process."""
    channel = None
    arguments = []
    if keep_warm_seconds and sys.platform == "linux":
        with suppress(OSError):
            folder = data_folder() / _FORK_SERVER_FOLDER
            installation = fingerprint()
            channel = fork_server.connect(folder, installation)
            arguments = [str(folder), installation, str(keep_warm_seconds)]
    if channel:
        with closing(channel):
            yield channel
        return
    worker = WorkerProcess(_SERVER_MODULE, *arguments, environment=starting_environment())
    try:
        yield worker.channel
    finally:
        worker.stop()


_lock = threading.Lock()
_connection: _Connection | None = None
_keep_warm_seconds = 0.0
_request_ids = itertools.count()


def keep_warm(seconds: float) -> None:
    """From now on, get gateways from the fork server, or leave one that outlasts this process by `seconds`."""
    global _keep_warm_seconds
    _keep_warm_seconds = seconds


def warm(model: str = "") -> None:
    """Start the gateway if it is not running, and return at once. One gateway serves every model."""
    with _lock:
        _connected()


async def ask(request: GatewayRequest) -> AsyncGenerator[GatewayReply, None]:
    """Yield deltas, then a `Completion` or a `GatewayFailure`. Closing the generator cancels the request."""
    loop = asyncio.get_running_loop()
    replies = asyncio.Queue[GatewayReply]()

    def listener(reply: GatewayReply) -> None:
        with suppress(RuntimeError):  # The loop was closed with the request still open.
            loop.call_soon_threadsafe(replies.put_nowait, reply)

    with _lock:
        connection = _connected()
        request_id = next(_request_ids)
        connection.listeners[request_id] = listener
    try:
        connection.send(StartRequest(request_id, request))
        reply = await replies.get()
        while isinstance(reply, Delta):
            yield reply
            reply = await replies.get()
    except BaseException:
        connection.send(CancelRequest(request_id))
        raise
    finally:
        del connection.listeners[request_id]
    yield reply


def _connected() -> _Connection:
    """The live connection, made if need be. The caller holds the lock."""
    global _connection
    if _connection is None or not _connection.alive:
        _connection = _Connection()
    _connection.update_environment()
    return _connection


def _forget_connection() -> None:
    """A fork has none of the connection's threads, so it starts a gateway of its own."""
    global _connection, _lock
    _connection = None
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_forget_connection)
