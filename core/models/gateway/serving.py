"""Carrying out one client's orders, until it has gone. Only the gateway process imports this."""

import asyncio
import os
import pickle
import socket
import threading
from collections.abc import Callable

from greenroom.core.models.gateway.calling import call, rehearse
from greenroom.core.models.gateway.diagnosis import diagnose
from greenroom.core.models.gateway.installation import OFFLINE
from greenroom.core.models.gateway.messages import Cancel, Environment, Order, Piece, Rehearsal, Start


def serve(channel: socket.socket) -> None:
    asyncio.run(_serve(channel))


async def _serve(channel: socket.socket) -> None:
    def send(request: int, piece: Piece) -> None:
        channel.sendall(pickle.dumps((request, piece)))

    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Order] = asyncio.Queue()
    threading.Thread(target=_listen, args=(channel, loop, inbox), daemon=True).start()
    tasks: dict[int, asyncio.Task[None]] = {}
    while True:
        match await inbox.get():
            case Environment() as environment:
                _set_environment(environment)
            case Start(request) as start:
                tasks = {key: task for key, task in tasks.items() if not task.done()}
                tasks[request] = loop.create_task(_answer(start, send))
            case Cancel(request) if request in tasks:
                tasks[request].cancel()
            case Rehearsal(model):
                await rehearse(model)


def _listen(channel: socket.socket, loop: asyncio.AbstractEventLoop, inbox: asyncio.Queue[Order]) -> None:
    orders = channel.makefile("rb")
    try:
        while True:
            loop.call_soon_threadsafe(inbox.put_nowait, pickle.load(orders))
    finally:
        os._exit(0)  # The client is gone.


def _set_environment(environment: Environment) -> None:
    variables = environment.variables | OFFLINE
    bypass = variables.get("no_proxy") or variables.get("NO_PROXY", "")
    if bypass != "*" and any(name.lower() in ("http_proxy", "all_proxy") for name in variables):
        # A proxy cannot reach a server on this machine, and should not see its traffic.
        variables["no_proxy"] = variables["NO_PROXY"] = f"localhost,127.0.0.1,{bypass}".rstrip(",")
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


async def _answer(start: Start, send: Callable[[int, Piece], None]) -> None:
    try:
        send(start.id, await call(start.question, lambda delta: send(start.id, delta)))
    except Exception as error:
        send(start.id, diagnose(error))
