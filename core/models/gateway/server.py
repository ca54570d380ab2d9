"""The gateway process: it takes orders on standard input and answers on standard output."""

import asyncio
import gc
import importlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from greenroom.core.models.gateway.diagnosis import diagnose
from greenroom.core.models.gateway.messages import Cancel, Environment, Failed, Order, Piece, Rehearsal, Start

# Without these, litellm fetches tables and tokenizers from the internet, and loads any .env that it finds.
_LITELLM = {
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}


async def serve(orders: BinaryIO, answers: BinaryIO) -> None:
    def send(request: int, piece: Piece) -> None:
        answers.write(pickle.dumps((request, piece)))
        answers.flush()

    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Order] = asyncio.Queue()
    _set_environment(pickle.load(orders))
    threading.Thread(target=_listen, args=(orders, loop, inbox), daemon=True).start()
    with ThreadPoolExecutor(1) as thread:
        loaded = loop.run_in_executor(thread, _load)
        await asyncio.wait([loaded])

    # Orders that piled up meanwhile are all taken before any starts, so a cancelled one is never sent.
    tasks: dict[int, asyncio.Task[None]] = {}
    while True:
        match await inbox.get():
            case Environment() as environment:
                _set_environment(environment)
            case Start(request) if error := loaded.exception():
                send(request, Failed("broken", f"{type(error).__name__}: {error}"))
            case Start(request) as start:
                tasks = {key: task for key, task in tasks.items() if not task.done()}
                tasks[request] = loop.create_task(_answer(start, send))
            case Cancel(request) if request in tasks:
                tasks[request].cancel()
            case Rehearsal(model) if inbox.empty() and not loaded.exception():
                from greenroom.core.models.gateway.calling import rehearse

                await rehearse(model)


def _listen(orders: BinaryIO, loop: asyncio.AbstractEventLoop, inbox: asyncio.Queue[Order]) -> None:
    try:
        while True:
            loop.call_soon_threadsafe(inbox.put_nowait, pickle.load(orders))
    finally:
        os._exit(0)  # The parent is gone.


def _load() -> None:
    os.nice(5)  # The screen comes first. On Linux this lowers only the importing thread.
    gc.disable()
    importlib.import_module("greenroom.core.models.gateway.calling")
    gc.freeze()
    gc.enable()


def _set_environment(environment: Environment) -> None:
    variables = environment.variables | _LITELLM
    bypass = variables.get("no_proxy") or variables.get("NO_PROXY", "")
    if bypass != "*" and any(name.lower() in ("http_proxy", "all_proxy") for name in variables):
        # A proxy cannot reach a server on this machine, and should not see its traffic.
        variables["no_proxy"] = variables["NO_PROXY"] = f"localhost,127.0.0.1,{bypass}".rstrip(",")
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


async def _answer(start: Start, send: Callable[[int, Piece], None]) -> None:
    from greenroom.core.models.gateway.calling import call

    try:
        send(start.id, await call(start.question, lambda delta: send(start.id, delta)))
    except Exception as error:
        send(start.id, diagnose(error))


if __name__ == "__main__":
    # litellm prints banners, and a library may prompt: neither may touch the pipes.
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (sys.stdin, sys.stdout):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard.fileno())
    asyncio.run(serve(*pipes))
