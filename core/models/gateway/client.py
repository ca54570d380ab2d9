"""This process's end of the gateway. Threads do the waiting, so any event loop can use it."""

import asyncio
import itertools
import os
import pickle
import queue
import socket
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, suppress

from greenroom.core.children import start_module
from greenroom.core.folders import data_folder
from greenroom.core.models.gateway import fork_server as spare
from greenroom.core.models.gateway.installation import fingerprint, starting_environment
from greenroom.core.models.gateway.messages import (
    Cancel,
    Environment,
    Failed,
    Greeting,
    Order,
    Piece,
    Question,
    Rehearsal,
    Start,
)
from greenroom.core.models.model import Delta

_SERVER = "greenroom.core.models.gateway.server"


class _Gateway:
    """One life of the gateway process. It ends when its channel closes, as that does when this process dies."""

    def __init__(self) -> None:
        self.alive = True
        self.rehearsed: str | None = None
        self.listeners: dict[int, Callable[[Piece], None]] = {}
        self.channel: socket.socket | None = None
        self._environment: dict[bytes, bytes] | None = None
        self._outbox: queue.SimpleQueue[tuple[Order, bytes] | None] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="gateway reader", daemon=True).start()

    def send(self, order: Order) -> None:
        self._outbox.put((order, pickle.dumps(order)))

    def share_environment(self) -> None:
        if (environment := dict(os.environb)) != self._environment:
            self._environment = environment
            self.send(Environment(dict(os.environ)))

    def _run(self) -> None:
        end: Greeting = None
        try:
            with _reached(_spare_seconds) as self.channel:
                end = self._read(self.channel)
        except OSError as error:
            end = Failed("broken", str(error))
        finally:
            with _lock:
                self.alive = False
            self._outbox.put(None)
            for listener in list(self.listeners.values()):
                listener(end or Failed("crashed"))

    def _read(self, channel: socket.socket) -> Greeting:
        with suppress(EOFError, ConnectionError, pickle.UnpicklingError), channel.makefile("rb") as answers:
            greeting: Greeting = pickle.load(answers)
            if greeting:
                return greeting
            threading.Thread(target=self._write, args=(channel,), name="gateway writer", daemon=True).start()
            while True:
                request, piece = pickle.load(answers)
                if listener := self.listeners.get(request):
                    listener(piece)
        return None

    def _write(self, channel: socket.socket) -> None:
        with suppress(OSError):  # The gateway died, and the reader tells whoever waits.
            for order, data in iter(self._outbox.get, None):
                match order:
                    case Start(request) if request not in self.listeners:
                        pass  # It was cancelled while litellm loaded.
                    case Rehearsal() if self.listeners:
                        pass  # It would only hold up the real request.
                    case _:
                        channel.sendall(data)


@contextmanager
def _reached(spare_seconds: float) -> Iterator[socket.socket]:
    """The channel to a gateway: one that the spare forks, or else a child."""
    channel, arguments = None, []
    if spare_seconds and sys.platform == "linux":
        with suppress(OSError):
            folder, mark = data_folder() / "spare", fingerprint()
            channel, arguments = spare.connect(folder, mark), [str(folder), mark, str(spare_seconds)]
    if channel:
        with channel:
            yield channel
        return
    channel, theirs = socket.socketpair()
    with channel:
        with theirs:
            process = start_module(
                _SERVER, *arguments, channel=theirs.fileno(), environment=starting_environment()
            )
        try:
            yield channel
        finally:
            process.kill()
            process.wait()


_lock = threading.Lock()
_gateway: _Gateway | None = None
_spare_seconds = 0.0
_ids = itertools.count()


def keep_warm(seconds: float) -> None:
    """From now on, take a gateway from the spare, or leave one that outlasts this process by `seconds`."""
    global _spare_seconds
    _spare_seconds = seconds


def warm(model: str) -> None:
    with _lock:
        gateway = _running()
        if gateway.rehearsed != model:
            gateway.rehearsed = model
            gateway.send(Rehearsal(model))


async def ask(question: Question) -> AsyncGenerator[Piece, None]:
    """Yield deltas, then a `Completion` or a `Failed`. Closing the generator cancels the request."""
    loop = asyncio.get_running_loop()
    pieces: asyncio.Queue[Piece] = asyncio.Queue()

    def listener(piece: Piece) -> None:
        with suppress(RuntimeError):  # The loop was closed with the request still open.
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

    with _lock:
        gateway, request = _running(), next(_ids)
        gateway.listeners[request] = listener
    try:
        gateway.send(Start(request, question))
        while isinstance(piece := await pieces.get(), Delta):
            yield piece
    except BaseException:
        gateway.send(Cancel(request))
        raise
    finally:
        del gateway.listeners[request]
    yield piece


def _running() -> _Gateway:
    global _gateway
    if _gateway is None or not _gateway.alive:
        _gateway = _Gateway()
    _gateway.share_environment()
    return _gateway


def _disown() -> None:
    """A fork has the channel but not the threads, and must not keep its parent's gateway alive."""
    global _gateway, _lock
    if _gateway and _gateway.channel and _gateway.channel.fileno() >= 0:
        os.close(_gateway.channel.detach())
    _gateway, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_disown)
