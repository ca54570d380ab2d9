"""The gateway process: it loads litellm, says so, and then serves the socket that is its standard input.

Its arguments, if it is to leave a spare, are the spare's folder, fingerprint and seconds.
"""

import gc
import importlib
import os
import pickle
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from greenroom.core.models.gateway import fork_server as spare
from greenroom.core.models.gateway.messages import Failed, Greeting


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)  # A library may prompt. It gets the null device, as litellm's banners do.
    greeting = _load(channel)
    if greeting is None and sys.argv[1:]:
        folder, fingerprint, seconds = sys.argv[1:]
        channel = spare.leave(channel, Path(folder), fingerprint, float(seconds))
    channel.sendall(pickle.dumps(greeting))
    if greeting is None:
        from greenroom.core.models.gateway.serving import serve

        serve(channel)


def _load(channel: socket.socket) -> Greeting:
    """No thread is left running afterwards, so that the process can fork."""
    done, tell = socket.socketpair()
    with done, ThreadPoolExecutor(1) as thread:
        loaded = thread.submit(_import)
        loaded.add_done_callback(lambda _: tell.close())
        if channel in select.select([channel, done], [], [])[0]:
            os._exit(0)  # A client says nothing before it is greeted, so it has gone.
    error = loaded.exception()
    return Failed("broken", f"{type(error).__name__}: {error}") if error else None


def _import() -> None:
    os.nice(5)  # The screen comes first. On Linux this lowers only the importing thread.
    gc.disable()
    importlib.import_module("greenroom.core.models.gateway.serving")
    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    main()
