"""The gateway's event loop, which carries out its client's commands. Only the gateway process imports this."""

import asyncio
import os

from greenroom.core.models.gateway.calling import call
from greenroom.core.models.gateway.diagnosis import diagnose
from greenroom.core.models.gateway.installation import OFFLINE
from greenroom.core.models.gateway.messages import (
    CancelRequest,
    GatewayCommand,
    GatewayReply,
    SetEnvironment,
    StartRequest,
)
from greenroom.core.workers.channel import Channel
from greenroom.core.workers.child import listen


async def serve(channel: Channel) -> None:
    loop = asyncio.get_running_loop()
    inbox = asyncio.Queue[GatewayCommand]()
    listen(channel, lambda command: loop.call_soon_threadsafe(inbox.put_nowait, command))
    tasks: dict[int, asyncio.Task[None]] = {}
    while True:
        match await inbox.get():
            case SetEnvironment(variables):
                _set_environment(variables)
            case StartRequest(request_id) as start:
                tasks = {key: task for key, task in tasks.items() if not task.done()}
                tasks[request_id] = loop.create_task(_answer(start, channel))
            case CancelRequest(request_id) if request_id in tasks:
                tasks[request_id].cancel()


def _set_environment(given: dict[str, str]) -> None:
    variables = given | OFFLINE
    bypass = variables.get("no_proxy") or variables.get("NO_PROXY", "")
    if bypass != "*" and any(name.lower() in ("http_proxy", "all_proxy") for name in variables):
        # A proxy cannot reach a server on this machine, and should not see its traffic.
        variables["no_proxy"] = variables["NO_PROXY"] = f"localhost,127.0.0.1,{bypass}".rstrip(",")
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


async def _answer(start: StartRequest, channel: Channel) -> None:
    def send(reply: GatewayReply) -> None:
        channel.send((start.id, reply))

    try:
        send(await call(start.request, send))
    except Exception as error:
        send(diagnose(error))
