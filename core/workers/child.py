"""The worker's side: its entry point, the messages from its parent, and its limits."""

import gc
import importlib
import os
import queue
import resource
import select
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from greenroom.core.workers.channel import Channel


def run_worker(main: Callable[[Channel], None]) -> NoReturn:
    """Call `main` with the channel to the parent. The process ends as soon as that returns or raises."""
    try:
        channel = Channel(socket.socket(fileno=os.dup(0)))
        os.dup2(1, 0)  # A library that prompts must read the null device, and not the channel.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold keys and files' text.
        main(channel)
    finally:
        os._exit(0)


def listen(channel: Channel, deliver: Callable[[Any], object]) -> None:
    """Pass each message to `deliver`, on a thread that ends the process once the parent has gone.

    So a worker ends with its parent even in the middle of a job.
    """

    def read() -> None:
        try:
            while True:
                deliver(channel.receive())
        finally:
            os._exit(0)

    threading.Thread(target=read, name="parent listener", daemon=True).start()


def messages(channel: Channel, *, idle_seconds: float | None = None) -> Iterator[Any]:
    """The parent's messages, for a worker that does one job at a time. They end if none comes for so long."""
    inbox = queue.SimpleQueue[Any]()
    listen(channel, inbox.put)
    while True:
        try:
            yield inbox.get(timeout=idle_seconds)
        except queue.Empty:
            return


def preload(module: str, channel: Channel) -> BaseException | None:
    """Import a slow module at low priority, and return the error if that fails.

    Unlike `listen`, this leaves no thread running, so the process can fork afterwards. The parent must send
    nothing until it has heard from the worker: anything on the channel is taken to mean that it has gone.
    """

    def load() -> None:
        os.nice(5)  # The screen comes first. On Linux this lowers only the importing thread.
        gc.disable()
        importlib.import_module(module)
        gc.freeze()
        gc.enable()

    finished, closed_when_finished = socket.socketpair()
    with finished, ThreadPoolExecutor(1) as thread:
        loading = thread.submit(load)
        loading.add_done_callback(lambda _: closed_when_finished.close())
        readable, _, _ = select.select([channel.fileno(), finished.fileno()], [], [])
        if channel.fileno() in readable:
            os._exit(0)
    return loading.exception()


def limit_memory(size: int) -> None:
    """Make allocations fail beyond so many bytes in all."""
    with suppress(ValueError, OSError):  # There is a lower limit already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """End the process if the block takes more processor time than this. A signal stops even native code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
