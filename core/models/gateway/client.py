"""This process's end of the gateway. Threads do the waiting, so any event loop can use it."""

import asyncio
import io
import itertools
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from greenroom.core.models.gateway.messages import (
    Cancel,
    Environment,
    Failed,
    Order,
    Piece,
    Question,
    Rehearsal,
    Start,
)
from greenroom.core.models.model import Delta

# -P, and a start in the root folder, keep the workspace's files from being imported.
_COMMAND = (sys.executable, "-P", "-m", "greenroom.core.models.gateway.server")
_NEEDED_TO_START = ("PYTHON", "LD_LIBRARY_PATH", "DYLD_", "HOME", "LANG", "LC_")


class _Child:
    """One life of the gateway process. It ends when its input closes, as that does when this process dies."""

    def __init__(self) -> None:
        self.alive = True
        self.listeners: dict[int, Callable[[Piece], None]] = {}
        self.pipes: list[io.FileIO] = []
        self._environment: dict[bytes, bytes] | None = None
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="gateway reader", daemon=True).start()

    def send(self, order: Order) -> None:
        self._outbox.put(pickle.dumps(order))

    def share_environment(self) -> None:
        if (environment := dict(os.environb)) != self._environment:
            self._environment = environment
            self.send(Environment(dict(os.environ)))

    def _run(self) -> None:
        end = Failed("crashed")
        try:
            with subprocess.Popen(
                _COMMAND,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name.startswith(_NEEDED_TO_START)},
                process_group=0,  # Ctrl+C is for the parent to handle.
            ) as process:
                assert isinstance(process.stdin, io.FileIO) and isinstance(process.stdout, io.FileIO)
                self.pipes = [process.stdin, process.stdout]
                threading.Thread(target=self._write, name="gateway writer", daemon=True).start()
                self._read(io.BufferedReader(process.stdout))
                process.kill()
        except OSError as error:
            end = Failed("broken", str(error))
        finally:
            with _lock:
                self.alive = False
            self._outbox.put(b"")
            for listener in list(self.listeners.values()):
                listener(end)

    def _read(self, pipe: io.BufferedReader) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                request, piece = pickle.load(pipe)
                if listener := self.listeners.get(request):
                    listener(piece)

    def _write(self) -> None:
        with suppress(OSError, ValueError):  # The child died, and the reader tells whoever waits.
            while data := memoryview(self._outbox.get()):
                while data:
                    data = data[self.pipes[0].write(data) :]


_lock = threading.Lock()
_child: _Child | None = None
_ids = itertools.count()


def warm(model: str) -> None:
    with _lock:
        _running().send(Rehearsal(model))


async def ask(question: Question) -> AsyncGenerator[Piece, None]:
    """Yield deltas, then a `Completion` or a `Failed`. Closing the generator cancels the request."""
    loop = asyncio.get_running_loop()
    pieces: asyncio.Queue[Piece] = asyncio.Queue()

    def listener(piece: Piece) -> None:
        with suppress(RuntimeError):  # The loop was closed with the request still open.
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

    with _lock:
        child, request = _running(), next(_ids)
        child.listeners[request] = listener
    try:
        child.send(Start(request, question))
        while isinstance(piece := await pieces.get(), Delta):
            yield piece
    except BaseException:
        child.send(Cancel(request))
        raise
    finally:
        del child.listeners[request]
    yield piece


def _running() -> _Child:
    global _child
    if _child is None or not _child.alive:
        _child = _Child()
    _child.share_environment()
    return _child


def _disown() -> None:
    """A fork has the pipes but not the threads, and must not keep its parent's gateway alive."""
    global _child, _lock
    for pipe in _child.pipes if _child else ():
        pipe.close()
    _child, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_disown)
