"""The gateway's entry point: it loads litellm, says whether that worked, and then serves requests.

Its arguments, if it is to leave a fork server, are that server's folder, fingerprint and idle seconds.
"""

import asyncio
import sys
from pathlib import Path

from greenroom.core.models.gateway.messages import GatewayFailure
from greenroom.core.models.providers.certificates import trust_in_whole_process
from greenroom.core.workers import fork_server
from greenroom.core.workers.channel import Channel
from greenroom.core.workers.child import preload, run_worker


def main(channel: Channel) -> None:
    trust_in_whole_process()
    error = preload("greenroom.core.models.gateway.serving", channel)
    if error:
        channel.send(GatewayFailure("broken", f"{type(error).__name__}: {error}"))
        return
    if sys.argv[1:]:
        folder, fingerprint, idle_seconds = sys.argv[1:]
        channel = fork_server.start(channel, Path(folder), fingerprint, float(idle_seconds))
    channel.send(None)

    from greenroom.core.models.gateway.serving import serve

    asyncio.run(serve(channel))


if __name__ == "__main__":
    run_worker(main)
